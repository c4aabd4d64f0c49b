"""Which changes to a Node kube-scheduler can tell from none."""

import pytest
from attrs import evolve

from dovetail.checking.assembly.start import Start
from dovetail.controllers.nomination.transforms import transforms
from dovetail.controllers.objects.kinds import NODES, PDBS
from dovetail.controllers.objects.labels import INITIALIZED, NOT_READY, ZONE
from tests.support import node, pool, scenario, workload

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
