import pytest

from dovetail.controllers.cluster.pool_state import ClaimState, counted_as
from dovetail.scenarios.loader import load
from tests.controllers.clusters import (
    PROTECTED,
    SIZES,
    WEB,
    broken,
    disrupts,
    ends,
    judged,
    last_steps,
    only,
    settled,
    told,
)
from tests.support import node, pod, pool, run, scenario, story, workload

ALL_AT_ONCE = {"budgets": [{"nodes": "100%"}]}
TWO_DRIFTED = [node("a", drifted=True, count=2)]


def scale(replicas):
    return [settled(scale={"NodePool/default": replicas})]


def pods_of(each):
    return "+".join(each.pods) or "empty"


def test_it_launches_the_cheapest_type_with_no_pod_asking():
    assert ends(pool(replicas=2), instanceTypes=SIZES) == {"small small"}


def test_with_the_gate_off_it_launches_nothing():
    assert ends(pool(replicas=2), featureGates={"StaticCapacity": False}) == {""}


def test_it_stops_at_its_limit():
    assert ends(pool(replicas=3, limits={"nodes": 2})) == {"medium medium"}


def test_it_does_not_grow_for_a_pod():
    assert ends(pool(replicas=1), workload(replicas=2), nodes=[node("a", WEB)]) == {"medium pending"}
    assert broken(pool(replicas=1), workload(replicas=2), nodes=[node("a", WEB)]) == set()


def test_a_pod_that_its_cheapest_type_cannot_hold_is_unschedulable():
    assert broken(pool(replicas=1), workload(), instanceTypes=SIZES) == {"pods-schedulable"}


def test_its_empty_nodes_are_not_consolidated():
    eager = {"consolidateAfter": "0s"}
    assert not disrupts(pool(replicas=1, disruption=eager), pool("other", disruption=eager), nodes=[node("a")])


def test_a_lost_node_is_replaced():
    assert ends(pool(replicas=1), nodes=[node("a")], events=[{"interrupt": "Node/a"}], instanceTypes=SIZES) == {"small"}


def test_a_pool_that_allows_no_type_creates_claims_for_ever():
    nothing = {"requirements": [{"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["huge"]}]}
    assert "nothing that it allows is on offer" in told("cluster-settles", pool(replicas=1, template=nothing))


@pytest.mark.parametrize(
    ("replicas", "left"),
    [(3, "Pod/db Pod/w+Pod/x Pod/z"), (2, "Pod/db Pod/w+Pod/x"), (1, "Pod/db")],
)
def test_scaling_down_takes_empty_nodes_then_cheap_ones_and_protected_ones_last(replicas, left):
    pods = [pod("db", annotations=PROTECTED), *(pod(name, cpu=1) for name in "xwz")]
    nodes = [node("a", "Pod/db"), node("b", "Pod/x", "Pod/w"), node("c", "Pod/z"), node("d")]
    found = ends(pool(replicas=4), *pods, nodes=nodes, events=scale(replicas), describe=pods_of)
    assert found == {left}


@pytest.mark.parametrize(("version", "spared"), [("v1.8.0", False), ("v1.8.1", True), ("v1.8", True)])
def test_a_claim_that_has_not_launched_goes_first(version, spared):
    keys = {"karpenter": version, "nodes": [node("a", WEB)]}
    check = {"min-available": {"atLeast": 1}}
    result = judged(check, pool(replicas=2), workload(), events=[{"scale": {"NodePool/default": 1}}], **keys)
    assert (result.verdict == "holds") == spared


def test_scaling_down_keeps_the_replicas():
    result = judged("replicas-kept", pool(replicas=3), nodes=[node("a", count=3)], events=scale(1))
    assert (result.verdict, result.exercised) == ("holds", True)


def test_a_failed_claim_that_is_being_deleted_still_counts_and_costs_a_healthy_node():
    keys = {"nodes": [node("a")], "events": [{"scale": {"NodePool/default": 1}}], "bounds": only(noCapacity=1)}
    assert judged("replicas-kept", pool(replicas=2), **keys).message.startswith(
        "NodePool default deletes a as one too many"
    )


def test_drift_replaces_every_node_within_the_budget():
    assert broken(pool(replicas=2), nodes=TWO_DRIFTED) == set()
    assert ends(pool(replicas=2), nodes=TWO_DRIFTED, instanceTypes=SIZES) == {"small small"}


@pytest.mark.parametrize(("limit", "faults"), [(3, set()), (2, {"drift-completes"})])
def test_drift_needs_room_under_the_limit_and_never_passes_it(limit, faults):
    check = ["drift-completes", {"nodes-within-limit": {"count": "all"}}]
    static = pool(replicas=2, limits={"nodes": limit}, disruption=ALL_AT_ONCE)
    assert broken(static, nodes=TWO_DRIFTED, check=check) == faults


def test_drift_starts_several_commands_in_one_pass():
    steps = told(
        {"no-disruption": {"reasons": ["Drifted"]}}, pool(replicas=2, disruption=ALL_AT_ONCE), nodes=TWO_DRIFTED
    )
    assert steps.count("decides to replace") == 2


@pytest.mark.parametrize(("kind", "verb", "verdict"), [("Node", "patch", "violated"), ("NodeClaim", "create", "holds")])
def test_a_failed_taint_leaks_the_reservation_and_a_failed_create_does_not(kind, verb, verdict):
    bounds = only(writeError={"times": 1, "kind": kind, "verb": verb})
    result = judged(
        "drift-completes", pool(replicas=1, limits={"nodes": 2}), nodes=[node("a", drifted=True)], bounds=bounds
    )
    assert result.verdict == verdict
    if verdict == "violated":
        assert (
            result.trace.steps[-1].detail
            == "no room for a replacement: limits.nodes is 2, with 1 counted and 1 reserved"
        )


def test_a_command_that_fails_gives_its_candidate_back_to_the_count():
    check = [{"settles-at": {"nodes": {"default": 1}}}, "drift-completes"]
    assert broken(pool(replicas=1), nodes=[node("a", drifted=True)], bounds=only(noCapacity=1), check=check) == set()


@pytest.mark.thorough
def test_the_stalled_rollout_is_the_loop_of_the_report():
    (result,) = run(load("static-drift-stall", variant="every-time")).properties
    assert result.trace.loop is not None
    assert not result.trace.dead_end
    turn = "\n".join(story(result)[result.trace.loop :])
    logged = (
        "disruption: creates NodeClaim default-1",
        "static deprovisioning: deletes NodeClaim default-1",
        "as failed (its replacement default-1 is gone)",
    )
    places = [turn.index(line) for line in logged]
    assert places == sorted(places)


def test_a_claim_that_goes_at_once_may_be_counted_for_good():
    loaded = scenario(pool(replicas=2), nodes=[node("a")], events=[{"scale": {"NodePool/default": 1}}])
    system, steps = last_steps(loaded, "static provisioning", "scenario", "static deprovisioning")
    assert {len(counted_as(system.truth(each.target), "default", ClaimState.DELETING)) for each in steps} == {0, 1}


def test_a_candidate_that_goes_while_its_command_starts_stays_pending_disruption():
    events = [{"delete": "NodeClaim/a", "force": True}]
    loaded = scenario(pool(replicas=2), nodes=[node("a", drifted=True), node("b")], events=events)
    system, steps = last_steps(loaded, "disruption, pauses", "scenario", "disruption")
    assert ["a"] in [counted_as(system.truth(each.target), "default", ClaimState.PENDING_DISRUPTION) for each in steps]
