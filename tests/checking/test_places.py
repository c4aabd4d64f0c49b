from pathlib import Path

import pytest

from dovetail.checking.places import places_of
from dovetail.reports.result import Verdict
from tests.reports.readers import place_in, sarif_run
from tests.reports.samples import holding, inconclusive, run_of, violated

SCENARIO = """\
apiVersion: dovetail/v1
kind: Scenario
manifests: [cluster.yaml]
nodes:
  - {name: old, count: 2, pool: cpu, instanceType: m5.large}
  - {name: unmanaged, instanceType: m5.large}
expect: {state-syncs: violated}
variants:
  tight:
    patches:
      NodePool/cpu: {spec: {limits: {nodes: 2}}}
"""
CLUSTER = """\
apiVersion: karpenter.sh/v1  # pool
kind: NodePool
metadata: {name: cpu}
spec:
  limits:
    cpu: 100
    memory: 1Gi
    nodes: 1
  disruption:
    consolidateAfter: Never
  template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}}
---
apiVersion: apps/v1  # web
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: app}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  maxUnavailable: 1
"""
POOL, WEB = "NodePool/cpu", "Deployment/shop/web"


@pytest.mark.parametrize(
    ("variant", "result", "text"),
    [
        (None, violated(object=POOL), "nodes: 1"),
        ("tight", violated(object=POOL), "NodePool/cpu: {spec"),
        (None, violated("resources-within-limit", object=POOL, message="NodePool cpu has 8Gi memory; its"), "memory:"),
        (None, violated("budget-respected", object=POOL), "disruption:"),
        (None, violated("pods-scheduled", object=WEB), "# web"),
        (None, violated("min-available", object=WEB), "maxUnavailable"),
        (None, violated("no-stuck-command", object="NodeClaim/cpu-3"), "# pool"),
        (None, violated("empty-means-empty", object="Node/old-2"), "consolidateAfter"),
        (None, violated("termination-completes", object="Node/unmanaged"), "name: unmanaged"),
        (None, violated("cluster-settles", object="the cluster"), "dovetail/v1"),
        (None, holding("state-syncs", expected=Verdict.VIOLATED), "expect:"),
        ("tight", inconclusive(), "tight:"),
    ],
)
def test_a_verdict_points_at_the_line_to_look_at(tmp_path, variant, result, text):
    (tmp_path / "cluster.yaml").write_text(CLUSTER)
    (tmp_path / "scenario.yaml").write_text(SCENARIO)
    (place,) = places_of([run_of(result, file=str(tmp_path / "scenario.yaml"), variant=variant)]).values()
    assert text in Path(place.file).read_text().splitlines()[place.line - 1]


def test_a_file_that_has_gone_or_changed_does_not_cost_the_report(tmp_path):
    (tmp_path / "broken.yaml").write_text("{")
    assert places_of([run_of(violated(), file=str(tmp_path / name)) for name in ("gone.yaml", "broken.yaml")]) == {}


def test_sarif_names_the_limit_from_the_current_folder(dovetail, scenario, monkeypatch):
    path = scenario()
    monkeypatch.chdir(path.parent)
    (result,) = sarif_run(dovetail("gate", path, "-o", "sarif").out)["results"]
    file, line = place_in(result)
    assert (file, path.read_text().splitlines()[line - 1].strip()) == ("batch.yaml", "nodes: '1'")


@pytest.mark.parametrize("check", ["no-claims", {"no-claims": {"id": "other"}}])
def test_sarif_points_at_the_expression_of_an_invariant(dovetail, scenario, check):
    path = scenario(invariants=[{"name": "no-claims", "expression": "claims.size() == 0"}], check=[check])
    (result,) = sarif_run(dovetail("gate", path, "-o", "sarif").out)["results"]
    assert "expression:" in path.read_text().splitlines()[place_in(result)[1] - 1]
