"""Each property can fail, and its options narrow it. Where Karpenter never breaks one, the test breaks Karpenter."""

import pytest
from attrs import evolve

from dovetail.controllers.disruption import methods, queue
from dovetail.controllers.objects.launching import offers
from dovetail.controllers.objects.registry import built_in
from dovetail.controllers.provisioning import lifecycle
from dovetail.controllers.termination import nodes as termination
from dovetail.properties.catalog import properties_in
from tests.controllers.clusters import (
    DRIFTED,
    EAGER,
    PROTECTED,
    RUNNING,
    WEB,
    broken,
    judged,
    only,
    settled,
)
from tests.support import node, pdb, pod, pool, workload

PIPELINED = {"pipelinedBudgets": True}
SICK = node("x", ready=False)
ONE_PAUSE = {"staleReads": 0}
WEB_POOL = (pool(), workload())
SELF_BLOCK = {"nodes": [SICK], "behaviors": PIPELINED}
LATE_POD = {"nodes": [node("a")], "events": [{"apply": "Pod/db"}], "bounds": ONE_PAUSE}

# A property; the manifests and keys of a scenario that breaks it; and part of the complaint.
CASES = {
    "nodes-within-limit": ((pool(limits={"nodes": "1"}), workload(replicas=2)), {}, "has 2 nodes; its limit is 1"),
    "resources-within-limit": (
        (pool(limits={"cpu": 4}), workload(replicas=2)),
        {"behaviors": {"softLimits": True}},
        "has 8 cpu; its limit is 4",
    ),
    "replicas-kept": (
        (pool(replicas=2),),
        {"nodes": [node("a")], "events": [{"scale": {"NodePool/default": 1}}], "bounds": only(noCapacity=1)},
        "deletes a as one too many",
    ),
    "pods-scheduled": (WEB_POOL, {"bounds": only(neverReady=1)}, "Pod web-1 stays pending"),
    "drain-within-budget": (
        WEB_POOL,
        {"nodes": [*DRIFTED, node("x")], "events": [{"notReady": "Node/x"}]},
        "2 nodes deleting or NotReady (a, x); its budget is 1",
    ),
    "truthful-outcome": (
        WEB_POOL,
        {"nodes": [*DRIFTED, SICK], "behaviors": PIPELINED, "events": [settled(ready="Node/x")]},
        "deletes a, and records the command as failed",
    ),
    "start-slot-released": (WEB_POOL, {"nodes": [*DRIFTED, SICK], "behaviors": PIPELINED}, "still counts a"),
    "empty-means-empty": ((pool(disruption=EAGER), pod("db")), LATE_POD, "deleted as empty while it runs db"),
    "protected-pods-stay": ((pool(disruption=EAGER), pod("db", annotations=PROTECTED)), LATE_POD, "while it runs db"),
    "min-available": (
        (pool(template={"terminationGracePeriod": "1h"}), workload(), pdb(minAvailable=1)),
        {"nodes": DRIFTED},
        "down to 0 Ready pods; PDB web asks for 1",
    ),
    "one-instance-per-claim": (WEB_POOL, {"bounds": only(restart=1)}, "is launched twice"),
    "no-surplus-launch": (WEB_POOL, {"events": [{"scale": {WEB: 0}}]}, "never runs a pod"),
    "no-disruption": (WEB_POOL, {"nodes": DRIFTED}, "starts as Drifted"),
    "taint-before-delete": (
        (pool(),),
        {"nodes": [node("a", drifted=True)], "bounds": {**only(restart=1), "staleReads": 1}},
        "Node a has no disruption taint when its command deletes it",
    ),
    "no-stuck-command": ((pool(disruption=EAGER),), SELF_BLOCK, "never leaves the queue"),
    "no-stale-taint": ((pool(disruption=EAGER),), SELF_BLOCK, "Node x stays tainted"),
    "drift-completes": ((pool(), workload(annotations=PROTECTED)), {"nodes": DRIFTED}, "Node a is drifted"),
    "termination-completes": (
        (pool(), workload(annotations=PROTECTED)),
        {"nodes": RUNNING, "events": [{"expire": "Node/a"}]},
        "it still runs web-1",
    ),
    "no-leaked-instance": (WEB_POOL, {"bounds": only(restart=1)}, "no NodeClaim owns it"),
    "state-syncs": (WEB_POOL, {"bounds": {**ONE_PAUSE, "faults": {"noCapacity": 1}}}, "which no longer exists"),
    "cluster-settles": (WEB_POOL, {"bounds": only(noCapacity="always")}, "created and deleted for ever"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_property_fails_and_blames_only_its_own_pool(name):
    documents, keys, complaint = CASES[name]
    result = judged(name, *documents, **keys)
    assert result.verdict == "violated"
    assert complaint in result.message
    closed = pool("other", limits={"cpu": 0}, template={"taints": [{"key": "other", "effect": "NoSchedule"}]})
    assert judged({name: {"pool": "other"}}, *documents, closed, **keys).verdict == "holds"


def test_every_property_has_a_test_here_in_which_it_fails():
    below = {
        "budget-respected",
        "replace-before-delete",
        "drain-order",
        "placement-valid",
        "pods-schedulable",
        "settles-at",
    }
    with_the_workloads = {"rollout-completes", "jobs-survive"}
    assert {*CASES, *below, *with_the_workloads} == set(properties_in(built_in()))


def fails_only_when_broken(name, documents, keys, sabotage):
    healthy = judged(name, *documents, **keys)
    assert (healthy.verdict, healthy.exercised) == ("holds", True)
    sabotage()
    return judged(name, *documents, **keys).message


def test_budget_respected_catches_a_loop_that_ignores_budgets(monkeypatch):
    message = fails_only_when_broken(
        "budget-respected",
        [pool(disruption={"consolidateAfter": "0s"})],
        {"nodes": [node("idle", count=2)]},
        lambda: monkeypatch.setattr(methods, "start_gate", lambda *_, **__: 5),
    )
    assert message == "NodePool default admits 2 nodes with 0 in use; its budget is 1"


def test_replace_before_delete_catches_a_queue_that_waits_only_for_the_launch(monkeypatch):
    class Hasty:
        INITIALIZED = queue.Condition.LAUNCHED

    message = fails_only_when_broken(
        "replace-before-delete", WEB_POOL, {"nodes": DRIFTED}, lambda: monkeypatch.setattr(queue, "Condition", Hasty)
    )
    assert message == "NodeClaim a is deleted before its replacement default-1 is initialized"


@pytest.mark.parametrize(
    "later",
    [workload("later", kind="DaemonSet", cpu=1), pod("later", cpu=1, priorityClassName="system-node-critical")],
)
def test_drain_order_catches_a_drain_without_tiers(monkeypatch, later):
    pods = [WEB, "Pod/later"] if later["kind"] == "Pod" else [WEB]
    message = fails_only_when_broken(
        "drain-order",
        [*WEB_POOL, later],
        {"nodes": [node("a", *pods)], "events": [{"expire": "Node/a"}]},
        lambda: monkeypatch.setattr(termination, "drain_tier", lambda _: (False, False)),
    )
    assert message.endswith("is evicted while web-1 is still on a")


def test_placement_valid_catches_a_provider_that_ignores_the_requirements(monkeypatch):
    def offers_spot(setup, name, request, sold_out):
        return offers(setup, name, evolve(request, capacity_types=("spot",)), sold_out)

    message = fails_only_when_broken(
        "placement-valid", WEB_POOL, {}, lambda: monkeypatch.setattr(lifecycle, "offers", offers_spot)
    )
    assert message == "NodeClaim default-1 does not meet its pool's requirement on karpenter.sh/capacity-type"


def test_pods_schedulable_fails_for_a_pod_that_no_type_holds():
    assert judged("pods-schedulable", pool(), workload(cpu=5)).message.startswith(f"No pool or node can hold {WEB} ")


def test_a_surplus_launch_is_found_even_if_the_node_is_then_removed():
    result = judged("no-surplus-launch", pool(disruption=EAGER), workload(), events=[{"scale": {WEB: 0}}])
    assert result.message == "Node default-1 is removed as empty, and has never run a pod"


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"nodes": {"default": 1}, "pending": 0}, None),
        ({"nodes": {"default": 2}}, "The cluster ends with 1 node in default, not 2"),
        ({"pending": 1}, "The cluster ends with 0 pending pods, not 1"),
    ],
)
def test_settles_at_compares_the_end(wanted, message):
    assert judged({"settles-at": wanted}, *WEB_POOL).message == message


@pytest.mark.parametrize(("floor", "verdict"), [(1, "holds"), (2, "violated"), ("50%", "holds"), ("51%", "violated")])
def test_at_least_is_a_count_or_a_share_of_the_replicas(floor, verdict):
    check = {"min-available": {"atLeast": floor}}
    assert judged(check, pool(), workload(replicas=2), nodes=[*DRIFTED, node("b", WEB)]).verdict == verdict


def test_a_workload_option_leaves_other_workloads_out():
    checks = [{"min-available": {"id": name, "atLeast": 1, "workload": f"Deployment/{name}"}} for name in ("web", "db")]
    assert broken(*WEB_POOL, workload("db"), nodes=[*DRIFTED, node("b", "Deployment/db")], check=checks) == {"web"}


def test_a_resource_option_checks_that_limit_alone():
    checks = [{"resources-within-limit": {"id": name, "resource": name}} for name in ("cpu", "memory")]
    limited = pool(limits={"cpu": 4, "memory": "1Ti"})
    assert broken(limited, workload(replicas=2), behaviors={"softLimits": True}, check=checks) == {"cpu"}


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"reasons": ["Empty"]}, "holds"),
        ({"schedule": "0 9 * * *", "duration": "8h"}, "violated"),
        ({"schedule": "0 20 * * *", "duration": "8h"}, "holds"),
    ],
)
def test_no_disruption_covers_only_its_reasons_and_hours(options, verdict):
    assert judged({"no-disruption": options}, *WEB_POOL, nodes=DRIFTED).verdict == verdict


def test_lowering_a_limit_does_not_break_it():
    lowered = settled(patch={"NodePool/default": {"spec": {"limits": {"nodes": "0", "cpu": 1}}}})
    assert not broken(pool(limits={"nodes": "1", "cpu": 4}), workload(), events=[lowered])


def test_a_property_whose_subject_never_occurs_is_not_exercised():
    result = judged("no-stuck-command", *WEB_POOL)
    assert (result.verdict, result.exercised) == ("holds", False)
