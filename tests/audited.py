"""Manifests for the tests of `audit`, and running it on them."""

import json
from typing import NamedTuple

import pytest
import yaml

from dovetail._cli import main
from dovetail.audit import rounds
from dovetail.audit.rounds import MOST_DEPARTURES

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
PINNED = {"nodeSelector": {"karpenter.sh/nodepool": "default"}}


def document(api_version, kind, name, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}} | body


def one_of(key, *values):
    return {"key": key, "operator": "In", "values": list(values)}


def pool(name="default", *, types=("m5.large", "m5.xlarge"), budgets=None, node=(), metadata=(), requires=(), **spec):
    requirements = [one_of("karpenter.sh/capacity-type", "on-demand"), *requires]
    template = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": requirements + ([one_of(INSTANCE_TYPE, *types)] if types else []),
    }
    disruption = spec.pop("disruption", {"consolidateAfter": "Never"}) | (
        {} if budgets is None else {"budgets": budgets}
    )
    spec |= {"disruption": disruption, "template": {"metadata": dict(metadata), "spec": template | dict(node)}}
    return document("karpenter.sh/v1", "NodePool", name, spec=spec)


def node_class(name="default", status=(), **spec):
    terms = [{"tags": {"team": "a"}}]
    valid = {"role": "node", "amiSelectorTerms": [{"alias": "al2023@latest"}], "subnetSelectorTerms": terms}
    spec = {
        key: value for key, value in (valid | {"securityGroupSelectorTerms": terms} | spec).items() if value is not None
    }
    return document("karpenter.k8s.aws/v1", "EC2NodeClass", name, spec=spec, status=dict(status))


def pod_template(name, cpu="500m", annotations=(), requests=(), **spec):
    limits = {key: amount for key, amount in dict(requests).items() if "/" in key or key.startswith("hugepages-")}
    resources = {"requests": {"cpu": cpu} | dict(requests)} | ({"limits": limits} if limits else {})
    container = {"name": "app", "image": "app", "resources": resources}
    metadata = {"labels": {"app": name}, "annotations": dict(annotations)}
    return {"metadata": metadata, "spec": {"containers": [container]} | spec}


def selector(name):
    return {"matchLabels": {"app": name}}


def deployment(name="web", replicas=1, *, kind="Deployment", **pod):
    spec = {"replicas": replicas, "selector": selector(name), "template": pod_template(name, **pod)}
    if kind == "DaemonSet":
        del spec["replicas"]
    return document("apps/v1", kind, name, spec=spec)


def job(name="batch", parallelism=1, **pod):
    return document("batch/v1", "Job", name, spec={"parallelism": parallelism, "template": pod_template(name, **pod)})


def pdb(app="web", name=None, **spec):
    return document("policy/v1", "PodDisruptionBudget", name or app, spec={"selector": selector(app)} | spec)


def hpa(least, most, app="web"):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": app}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return document("autoscaling/v2", "HorizontalPodAutoscaler", app, spec=spec)


def apart(key=HOSTNAME, app="web"):
    term = {"topologyKey": key, "labelSelector": selector(app)}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def spread(key, when="DoNotSchedule", app="web", **more):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when, "labelSelector": selector(app)}
    return {"topologySpreadConstraints": [rule | more]}


class Audited(NamedTuple):
    code: int
    out: str
    err: str
    report: dict

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def summary(self):
        return sorted((each["severity"], each["property"], each["object"], each["field"]) for each in self.findings)

    @property
    def only(self):
        (finding,) = self.findings
        return finding


@pytest.fixture
def audit(tmp_path, capsys, monkeypatch):
    """Audit documents, or with none the paths among the arguments.

    Every scenario is searched with `departures`, or with None as deep as the command itself would.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)

    def run(*given, departures=0):
        monkeypatch.setattr(rounds, "MOST_DEPARTURES", MOST_DEPARTURES if departures is None else departures)
        arguments = [str(each) for each in given if not isinstance(each, dict)]
        arguments += [] if departures is None else ["--departures", str(departures)]
        if documents := [each for each in given if isinstance(each, dict)]:
            (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(documents, sort_keys=False))
            arguments.append("cluster.yaml")
        workers = [] if "--workers" in arguments else ["--workers", "1"]
        report = tmp_path / ".report.json"
        report.unlink(missing_ok=True)
        with pytest.raises(SystemExit) as exit_:
            main(["audit", *workers, "-o", f"json={report}", *arguments])
        return Audited(
            exit_.value.code, *capsys.readouterr(), json.loads(report.read_text()) if report.exists() else {}
        )

    return run
