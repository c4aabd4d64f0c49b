"""Which changes to a Node kube-scheduler can tell from none."""

import pytest
from attrs import evolve

from dovetail.checking.assembly.start import Start
from dovetail.controllers.nomination.transforms import transforms
from dovetail.controllers.objects.kinds import NODES, PDBS
from dovetail.controllers.objects.labels import HOSTNAME, INITIALIZED, NOT_READY, ZONE
from dovetail.explorer.runtime.model import Shortcuts
from tests.controllers.nomination.volcano_manifests import CLASSES
from tests.support import node, pod, pool, scenario, verdicts, workload

SPREAD = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}


def seen(**rules):
    loaded = scenario(pool(), workload(**rules), nodes=[node("a")]).scenario
    return transforms(loaded)[NODES], Start(loaded, None).rows[NODES]["a"]


@pytest.mark.parametrize(
    ("rules", "exists"),
    [({}, False), ({"topologySpreadConstraints": [SPREAD]}, True), ({"tolerations": [{"operator": "Exists"}]}, True)],
)
def test_a_tainted_node_is_absent_unless_a_pod_could_use_it_or_count_it(rules, exists):
    transform, ready = seen(**rules)
    tainted = transform(evolve(ready, taints=frozenset({NOT_READY})))
    assert (tainted is not None, tainted != transform(ready)) == (exists, True)


@pytest.mark.parametrize(("rules", "differs"), [({}, False), ({"nodeSelector": {INITIALIZED: "true"}}, True)])
def test_initialization_shows_only_to_a_pod_that_selects_on_it(rules, differs):
    transform, ready = seen(**rules)
    assert (transform(evolve(ready, initialized=False)) != transform(ready)) is differs


def test_budgets_are_seen_whole_where_a_pod_could_be_preempted():
    assert PDBS in transforms(scenario(pool(), workload(), workload("other")).scenario)
    assert PDBS not in transforms(
        scenario(pool(), workload(), workload("urgent", priorityClassName="system-node-critical")).scenario
    )


def test_a_pod_on_a_tainted_node_still_makes_a_nominees_anti_affinity_count():
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": "small"}}}
    averse = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    loaded = scenario(
        pool(limits={"cpu": 0}),
        *CLASSES,
        pod("far", cpu=1, priorityClassName="high", **averse),
        pod("victim", cpu=3, priorityClassName="low"),
        pod("nominee", cpu=2, priorityClassName="high", **averse),
        pod("small", cpu="1500m", priorityClassName="low"),
        nodes=[node("closed", "Pod/far", ready=False), node("open", "Pod/victim")],
        bounds={"total": 0},
        invariants=[{"name": "kept-off", "expression": "pods.all(p, p.owner != 'Pod/small' || p.node != 'open')"}],
        check=["kept-off"],
    )
    assert verdicts(loaded) == verdicts(loaded, shortcuts=Shortcuts(lazy_staleness=False)) == {"kept-off": "holds"}
