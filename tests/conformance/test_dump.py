"""A dump that the real kubectl takes, with the line that the docs give."""

import json
import shlex
import subprocess
from pathlib import Path

from benchmarks.dumps import disruption_budget, machine, node_pool, workload
from dovetail.scenarios.manifests.documents import KUBECTL_GET
from tests.conformance import programs
from tests.conformance.api import manifest, path_of

CUSTOM = {"NodePool": "karpenter.sh", "NodeClaim": "karpenter.sh", "EC2NodeClass": "karpenter.k8s.aws"}


def plural(kind):
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def definition(kind, group):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": plural(kind)},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural(kind)}.{group}", spec=spec)


def test_the_docs_give_the_line_that_the_errors_do():
    assert KUBECTL_GET in (Path(__file__).parents[2] / "docs/clusters.md").read_text()


def test_why_reads_what_kubectl_writes(plane, dovetail, tmp_path):
    def kubectl(*words):
        command = [programs.find("kubectl"), "--kubeconfig=kubeconfig", f"--cache-dir={tmp_path}", *words]
        return subprocess.run(command, cwd=plane.folder, capture_output=True, text=True, check=True).stdout

    api = plane.api
    for kind, group in CUSTOM.items():
        api.create(definition(kind, group))
        plane.wait_for(
            f"the API of {kind}", lambda k=kind, g=group: api.send("GET", f"/apis/{g}/v1/{plural(k)}")[0] == 200
        )
    pods = [*workload("web", ["a", None], cpu="3"), *workload("logs", ["a"], cpu="50m", kind="DaemonSet")]
    for each in (node_pool(), *machine("a"), *pods, disruption_budget("web", minAvailable=1)):
        del each["metadata"]["uid"]
        if each["kind"] in CUSTOM:
            api.must("POST", f"/apis/{each['apiVersion']}/{plural(each['kind'])}", each)
            continue
        stored = api.create(each)
        if each["kind"] == "Node":
            api.must("PUT", path_of(each), stored | {"spec": each["spec"]})
        if each["kind"] == "Pod":
            api.must("PUT", f"{path_of(each)}/status", stored | {"status": stored["status"] | each["status"]})
    _, *words, _, name = shlex.split(KUBECTL_GET)
    (tmp_path / name).write_text(kubectl(*words))

    result = dovetail("why", tmp_path / name, "-o", "json")
    assert result.code == 0, result.err or result.out
    found = json.loads(result.out)["why"]
    assert [(each["pods"], each["outlook"]) for each in found["pending"]] == [(["web-1"], "launches")]
    assert [each["object"] for each in found["nodes"][0]["blockers"]] == ["PodDisruptionBudget/web"]
