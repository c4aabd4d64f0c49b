import pytest

from tests.controllers.clusters import RUNNING, SIZES, broken, ends, judged, only
from tests.support import pool, workload

REMEMBERS = {"behaviors": {"rememberSoldOut": True}}
ANY_CAPACITY = {"requirements": []}


def sold_out(**scope):
    return only(noCapacity={"times": "always", **scope})


def test_only_a_provider_that_remembers_falls_back_to_the_next_type():
    keys = {"instanceTypes": SIZES, "zones": ["a", "b"], "bounds": sold_out(instanceType="medium")}
    assert "pods-scheduled" in broken(pool(), workload(), **keys)
    assert ends(pool(), workload(), **keys, **REMEMBERS) == {"large"}


def test_it_falls_back_to_another_zone():
    keys = {"zones": ["a", "b"], "bounds": sold_out(zone="a"), "describe": lambda each: each.zone}
    assert ends(pool(), workload(), **keys, **REMEMBERS) == {"b"}


def test_it_falls_back_from_spot_to_on_demand():
    assert ends(pool(template=ANY_CAPACITY), workload(), bounds=sold_out(capacityType="spot"), **REMEMBERS) == {
        "medium"
    }


def test_it_falls_back_to_another_pool():
    tiny = {"requirements": [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["medium"]}]}
    keys = {"instanceTypes": SIZES, "bounds": sold_out(instanceType="medium"), "describe": lambda each: each.pool}
    assert ends(pool(template=tiny, weight=10), pool("other"), workload(), **keys, **REMEMBERS) == {"other"}


@pytest.mark.parametrize("replicas", [{}, {"replicas": 1}], ids=["dynamic", "static"])
def test_a_shortage_is_forgotten(replicas):
    check = {"settles-at": {"nodes": {"default": 1}, "pending": 0}}
    assert judged(check, pool(**replicas), workload(), bounds=only(noCapacity=1), **REMEMBERS).verdict == "holds"


@pytest.mark.parametrize(("collects", "left"), [(False, {"no-leaked-instance"}), (True, set())])
def test_the_collector_ends_an_instance_whose_claim_was_forced_away(collects, left):
    keys = {"events": [{"delete": "NodeClaim/a", "force": True}], "behaviors": {"collectInstances": collects}}
    assert broken(pool(), workload(), nodes=RUNNING, **keys) == left


def test_the_collector_spares_owned_and_unmanaged_instances():
    nodes = [*RUNNING, {"name": "own", "instanceType": "medium"}]
    assert ends(pool(), workload(replicas=3), nodes=nodes, behaviors={"collectInstances": True}) == {
        "medium medium medium"
    }


@pytest.mark.parametrize(("early", "verdict"), [(0, "holds"), (1, "violated")])
def test_a_stranded_claim_is_looked_for_only_once(early, verdict):
    bounds = {"pauses": 1, "staleReads": 0, "earlyTimers": early, "faults": {"noCapacity": 1}, "total": 3}
    assert judged("state-syncs", pool(), workload(), karpenter="latest", bounds=bounds).verdict == verdict


def test_looks_do_not_pile_up_while_launches_keep_failing():
    assert (
        judged("one-instance-per-claim", pool(), workload(), karpenter="latest", bounds=sold_out()).verdict == "holds"
    )
