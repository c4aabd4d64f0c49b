from functools import partial
from pathlib import Path

import pytest

from dovetail.checking.check import check
from dovetail.checking.places import place_of
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.search.caps import Caps
from dovetail.reports.result import ClusterObject, Trace
from dovetail.scenarios.loader import load
from tests.reports.readers import place_in, sarif_run
from tests.support import run

SCENARIO = """\
apiVersion: dovetail/v1
kind: Scenario
manifests: [cluster.yaml]
nodes:
  - {name: old, count: 2, pool: cpu, instanceType: m5.large}
  - {name: unmanaged, instanceType: m5.large}
bounds: {total: 0}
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
DRAWN = Trace(steps=(), start=(ClusterObject(kind="Node", name="old-2", phase="ready", parent="cpu"),))


def line_at(place):
    return Path(place.file).read_text().splitlines()[place.line - 1]


@pytest.fixture
def loaded(tmp_path):
    (tmp_path / "cluster.yaml").write_text(CLUSTER)
    (tmp_path / "scenario.yaml").write_text(SCENARIO)
    return partial(load, tmp_path / "scenario.yaml")


@pytest.mark.parametrize(
    ("variant", "culprit", "field", "owner", "text"),
    [
        (None, POOL, "spec.limits.nodes", "", "nodes: 1"),
        ("tight", POOL, "spec.limits.nodes", "", "NodePool/cpu: {spec"),
        (None, POOL, "spec.disruption.budgets", "", "disruption:"),
        (None, WEB, "", "", "# web"),
        (None, WEB, "spec.maxUnavailable", "PodDisruptionBudget/shop/web", "maxUnavailable"),
        (None, "NodeClaim/old-2", "", "", "# pool"),
        (None, "Node/old-2", "spec.disruption.consolidateAfter", "", "consolidateAfter"),
        (None, "Node/unmanaged", "", "", "name: unmanaged"),
    ],
)
def test_a_breach_points_at_the_line_to_look_at(loaded, variant, culprit, field, owner, text):
    place = place_of(Breach("p", culprit, "", field, owner), DRAWN, loaded(variant=variant).origins)
    assert text in line_at(place)


def test_a_verdict_with_no_breach_points_at_its_expectation_or_its_variant(loaded):
    places = {each.name: each.place for each in run(loaded()).properties}
    assert "expect:" in line_at(places["state-syncs"])
    assert "tight:" in line_at(check(loaded(variant="tight"), caps=Caps(states=0)).run.properties[-1].place)


def test_sarif_names_the_limit_from_the_current_folder(dovetail, scenario, monkeypatch):
    path = scenario()
    monkeypatch.chdir(path.parent)
    (result,) = sarif_run(dovetail("gate", path, "-o", "sarif").out)["results"]
    file, line = place_in(result)
    assert (file, path.read_text().splitlines()[line - 1].strip()) == ("batch.yaml", "nodes: '1'")


@pytest.mark.parametrize("checked", ["no-claims", {"no-claims": {"id": "other"}}])
def test_sarif_points_at_the_expression_of_an_invariant(dovetail, scenario, checked):
    path = scenario(invariants=[{"name": "no-claims", "expression": "claims.size() == 0"}], check=[checked])
    (result,) = sarif_run(dovetail("gate", path, "-o", "sarif").out)["results"]
    assert "expression:" in path.read_text().splitlines()[place_in(result)[1] - 1]
