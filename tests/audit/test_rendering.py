"""Kustomizations, charts and templates."""

import json
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from tests import audited, repositories
from tests.audited import deployment, document, pdb, pool
from tests.repositories import doubts, line_at, program, write
from tests.support import read_manifests

audit, renderers = audited.audit, repositories.renderers
pytestmark = pytest.mark.usefixtures("renderers")

BASE = {
    "base/kustomization.yaml": {"resources": ["pool.yaml", "web.yaml"]},
    "base/pool.yaml": pool(),
    "base/web.yaml": (deployment(replicas=3), pdb(minAvailable=2)),
    "overlays/eu/kustomization.yaml": {"resources": ["../../base"], "namespace": "eu"},
}
BLOCKED = (deployment("db"), pdb("db", minAvailable=1))
CHART = {
    "app/Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0"},
    "app/values.yaml": {"least": 2},
    "app/templates/all.yaml": "{{/* A comment\nof two lines */}}\n"
    + yaml.safe_dump_all([pool(), deployment(replicas=3), pdb(minAvailable="N_")]).replace("N_", "{{ .Values.least }}"),
}
JSON_PATCH = "- op: replace\n  path: /spec/minAvailable\n  value: 3\n"
TO_PDB = {"kind": "PodDisruptionBudget"}


def overlay(**more):
    return {"overlays/us/kustomization.yaml": {"resources": ["../../base"]} | more}


@pytest.fixture
def server(tmp_path_factory):
    """Serves a folder on loopback, and lists the requests."""

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            served.requests.append(self.path)

    folder = tmp_path_factory.mktemp("served")
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as served:
        served.requests, served.folder, served.url = [], folder, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.mark.parametrize(
    ("files", "place"),
    [
        (overlay(replicas=[{"name": "web", "count": 2}], namePrefix="us-"), ("base/web.yaml", "minAvailable: 2")),
        (
            overlay(patches=[{"path": "pdb.yaml"}]) | {"overlays/us/pdb.yaml": pdb(minAvailable=3)},
            ("overlays/us/pdb.yaml", "minAvailable: 3"),
        ),
        (
            overlay(patches=[{"path": "ops.yaml", "target": TO_PDB}]) | {"overlays/us/ops.yaml": JSON_PATCH},
            ("overlays/us/ops.yaml", "value: 3"),
        ),
        (
            {
                "overlays/us/kustomization.yaml": "resources: [../../base]\npatches:\n- target: {kind: "
                "PodDisruptionBudget}\n  patch: |\n    - op: replace\n      path: /spec/minAvailable\n      value: 3\n"
            },
            ("overlays/us/kustomization.yaml", "value: 3"),
        ),
    ],
    ids=["base", "merge patch", "JSON patch", "inline patch"],
)
def test_a_finding_of_one_overlay_points_at_the_line_that_sets_the_field(audit, files, place):
    write(BASE | files)
    result = audit(".", "-o", "sarif=out.sarif")
    assert (result.code, result.only["clusters"], line_at(result.only), doubts(result)) == (1, ["us"], place, [])
    (alert,) = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert alert["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == place[0]
    assert alert["message"]["text"].startswith("in us: ")


def test_a_finding_that_overlays_share_is_said_once(audit):
    write(BASE | overlay(namespace="us") | {"base/web.yaml": BLOCKED})
    assert audit(".").only["clusters"] == ["eu", "us"]


def test_kubectl_stands_in_for_kustomize_and_with_neither_the_rest_is_judged(audit, monkeypatch, tmp_path):
    write(BASE | {"plain.yaml": (pool("other"), *BLOCKED)})
    kubectl = program("kubectl")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    result = audit(".")
    assert (result.only["file"], "kustomize, which is not on PATH" in doubts(result)[0]) == ("plain.yaml", True)
    (tmp_path / "bin" / "kubectl").symlink_to(kubectl)
    assert audit("overlays").code == 0


@pytest.mark.parametrize("broken", [{"resources": ["../../base", "gone.yaml"]}, {"patches": [{"patch": "kind: A"}]}])
def test_an_overlay_that_cannot_be_rendered_withholds_only_its_own_verdict(audit, tmp_path, broken):
    write(BASE | overlay(**broken))
    assert audit(".").code == 3
    write({"base/web.yaml": deployment(cpu=99)})
    result = audit(".")
    assert (result.only["property"], len(doubts(result))) == ("pods-schedulable", 1)
    assert str(tmp_path.parent) not in json.dumps(result.report)


def test_an_empty_kustomization_is_not_passed_over(audit):
    write(BASE | {"more/kustomization.yaml": ""})
    assert "this kustomization is empty" in doubts(audit("."))[0]


def test_a_file_that_no_kustomization_lists_is_counted_and_not_judged(audit):
    write(BASE | {"base/old.yaml": BLOCKED})
    result = audit(".")
    assert (result.code, result.report["audit"]["unlisted"]) == (0, ["base/old.yaml"])


@pytest.mark.parametrize("name", ["base/web.yaml", "overlays/us/app.conf", "app/values.yaml", "app/templates/all.yaml"])
def test_a_report_never_replaces_what_the_programs_read(audit, name):
    generator = [{"name": "app", "files": ["conf=app.conf"]}]
    write(BASE | CHART | overlay(configMapGenerator=generator) | {"overlays/us/app.conf": "a"})
    before = Path(name).read_text()
    assert (audit("overlays/us", "app", "-o", f"markdown={name}").code, Path(name).read_text()) == (2, before)


@pytest.mark.parametrize(
    "remote",
    [
        "resources: [../../base, URL/db.yaml]",
        "resources: [../../base]\nBases: [URL/db.yaml]",
        "resources: [../../base]\npatches: [{Path: URL/db.yaml}]",
        "resources: [../../base]\nconfigMapGenerator: [{name: a, files: [k=URL/db.yaml]}]",
        "resources: [../../base]\ncomponents: [URL/repo.git//part]",
        "resources: [../../base]\nhelmCharts: [{name: db, repo: 'URL'}]",
        "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: \"URL/db.yaml\"}']",
    ],
)
def test_nothing_is_downloaded_unasked(audit, server, remote):
    write(BASE | {"overlays/us/kustomization.yaml": remote.replace("URL", server.url)})
    result = audit("overlays/us")
    assert (result.code, server.requests) == (3, [])
    assert "--allow-downloads" in doubts(result)[0]


def test_a_remote_base_is_left_out_or_accepted_or_downloaded(audit, server):
    write(BASE | overlay(resources=["../../base", f"{server.url}/db.yaml"]) | {server.folder / "db.yaml": BLOCKED})
    assert audit("overlays/us").report["audit"]["workloads"] == ["Deployment/web"]
    write(
        {
            ".dovetail.yaml": {
                "accept": [{"field": "resources", "object": "Kustomization/overlays/us", "reason": "CRDs"}]
            }
        }
    )
    assert audit("overlays/us").code == 0
    assert audit("overlays/us", "--allow-downloads").only["file"] == "overlays/us/kustomization.yaml"


def test_a_plugin_runs_only_when_asked(audit, tmp_path):
    generator = document("example.com/v1", "Maker", "db")
    generator["metadata"]["annotations"] = {"config.kubernetes.io/function": "exec: {path: ./make.sh}"}
    script = f"#!/bin/sh\ncat >{tmp_path}/ran\ncat <<END\n{yaml.safe_dump_all(BLOCKED)}END\n"
    write(
        BASE | overlay(generators=["maker.yaml"]) | {"overlays/us/maker.yaml": generator, "overlays/us/make.sh": script}
    )
    Path("overlays/us/make.sh").chmod(0o755)
    assert (audit("overlays/us").code, Path("ran").exists()) == (3, False)
    assert audit("overlays/us", "--allow-plugins").only["object"] == "PodDisruptionBudget/db"


def test_each_values_file_is_a_cluster_and_a_finding_points_into_the_template(audit):
    write(CHART | {"app/values-prod.yaml": {"least": 3}, "app/values-dev.yaml": {"least": 1}})
    result = audit(".")
    assert (result.report["audit"]["clusters"], result.only["clusters"]) == (["dev", "prod"], ["prod"])
    assert line_at(result.only) == ("app/templates/all.yaml", "minAvailable: {{ .Values.least }}")


def test_a_charts_other_files_are_input_only_if_a_template_can_read_them(audit):
    write(CHART | {"app/report.md": "old", "app/files/db.txt": yaml.safe_dump_all(BLOCKED)})
    assert audit("app", "-o", "markdown=app/report.md").code == 0
    write({"app/templates/db.yaml": '{{ .Files.Get "files/db.txt" }}'})
    assert audit("app").only["file"] == "app/templates/db.yaml"


def test_a_dependency_is_vendored_or_local_or_downloaded_when_asked(audit, server):
    def depend_on(repository):
        dependency = {"name": "db", "version": "1.0.0", "repository": repository}
        write(CHART | {"app/Chart.yaml": CHART["app/Chart.yaml"] | {"dependencies": [dependency]}})

    write({"db/Chart.yaml": CHART["app/Chart.yaml"] | {"name": "db"}, "db/templates/db.yaml": BLOCKED})
    subprocess.run(["helm", "package", "db", "-d", server.folder], check=True, capture_output=True)
    subprocess.run(["helm", "repo", "index", server.folder], check=True)
    depend_on("file://../db")
    assert audit(".").only["file"] == "db/templates/db.yaml"
    depend_on(server.url)
    write({"app/values.schema.json": json.dumps({"$ref": f"{server.url}/schema.json"})})
    result = audit("app")
    assert (result.code, result.report["audit"]["workloads"], server.requests) == (3, ["Deployment/web"], [])
    assert (audit("app", "--allow-downloads").code, Path("app/charts").exists()) == (1, False)
    Path("app/charts").mkdir()
    Path("db").rename("app/charts/db")
    assert audit(".").only["file"] == "app/charts/db/templates/db.yaml"


def test_terraform_is_read_with_its_expressions_as_placeholders(audit):
    node_pool = yaml.safe_dump(pool(budgets=[{"nodes": "0"}]))
    node_class = yaml.safe_dump(audited.node_class(role="ROLE")).replace("ROLE", '"${roles["node"]}"')
    indented = "".join(f"    {line}\n" for line in node_pool.splitlines())
    write(
        {"main.tf": f'resource "x" "y" {{\n  yaml_body = <<-YAML\n{indented}  YAML\n}}\n', "class.yaml.tpl": node_class}
    )
    result = audit(".")
    assert (line_at(result.only), doubts(result)) == (("main.tf", "- nodes: '0'"), [])


def test_a_loop_over_values_is_one_placeholder_and_a_mistake_beside_an_expression_is_bad_input(audit):
    loop = "%{ for each in TEAMS ~}\n        - ${each}\n%{ endfor ~}"
    text = yaml.safe_dump(pool(requires=[audited.one_of("team", "TEAM")], budgets=[{"nodes": "0"}]))
    write({"pool.yaml": text.replace("        - TEAM", loop)})
    result = audit(".")
    assert (result.only["property"], "`${each}` is a placeholder" in doubts(result)[0]) == ("budget-opens", True)
    write({"pool.yaml": text.replace("TEAM", "${each}\n<<<<<<< HEAD")})
    assert audit(".").code == 2


@pytest.mark.parametrize(
    "files",
    [
        {"gpu.yaml": "apiVersion: karpenter.sh/v1\nkind: NodePool\n%{ for a in b }\nspec: {}\n"},
        {"gpu.tf": 'manifest = {\n  kind = "NodePool"\n}'},
    ],
)
def test_a_pool_that_cannot_be_read_may_be_the_one_that_a_workload_needs(audit, files):
    write(files | {"all.yaml": (pool(), deployment(cpu=99))})
    result = audit(".")
    assert (result.code, result.findings, len(doubts(result))) == (3, [], 1)


@pytest.mark.parametrize("path", ["base", "base/kustomization.yaml", "app", "app/Chart.yaml"])
def test_other_commands_read_them_too(monkeypatch, tmp_path, path):
    monkeypatch.chdir(tmp_path)
    write(BASE | CHART)
    assert "Deployment/web" in map(str, read_manifests([Path(path)]).documents)
