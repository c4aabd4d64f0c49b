"""Volcano's actions, queues and Jobs, seen through how whole runs end."""

from fractions import Fraction

import pytest

from dovetail.controllers.objects.resources import Resources
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.volcano import turns
from dovetail.volcano.objects import Queue
from dovetail.volcano.shares import divide
from tests.controllers.nomination.volcano_manifests import (
    GANG,
    NO_LAUNCHES,
    PREEMPT,
    PREEMPTOR,
    RECLAIM,
    STOCK,
    VICTIM,
    cluster,
    endings,
    group,
    member,
    members,
    queue,
    volcano_job,
)
from tests.support import node, pdb, pod, pool, run, story, verdicts, workload

PLAIN = {"total": 0, "pauses": 0, "staleReads": 0}
HOLDS = {"pods-scheduled": "holds"}


def fixed(*documents, **keys):
    """How plain runs end in a cluster that cannot grow."""
    return endings(cluster(*documents, nodepool=NO_LAUNCHES, bounds=PLAIN, **keys))


PREEMPTED = {((("Pod/p",),), ())}
SPARED = {((("Pod/v",),), ("Pod/p",))}


def test_a_job_of_higher_priority_preempts_whatever_the_budget():
    assert fixed(*VICTIM, *PREEMPTOR, pdb("v", minAvailable=1)) == PREEMPTED


@pytest.mark.parametrize(
    ("documents", "keys"),
    [
        ([*VICTIM, *PREEMPTOR], {"protects": True}),
        ([*VICTIM, *PREEMPTOR], {"actions": STOCK}),
        ([*VICTIM, group("urgent"), member("p", "urgent", priorityClassName="high")], {}),
        ([*VICTIM, group("urgent", 1, "high"), member("p", "urgent", preemptionPolicy="Never")], {}),
        ([*VICTIM, queue("other"), group("urgent", 1, "high", queue="other"), member("p", "urgent")], {}),
        ([group("batch"), member("v", "batch", priorityClassName="system-node-critical"), *PREEMPTOR], {}),
        ([pod("v"), *PREEMPTOR], {}),
    ],
    ids=["gang", "action off", "equal jobs", "Never", "another queue", "critical", "not Volcano's"],
)
def test_what_spares_a_victim(documents, keys):
    assert fixed(*documents, **keys) == SPARED


def test_a_protected_gang_gives_up_any_member_beyond_its_minimum():
    pods = [group("batch"), member("a", "batch", cpu=2), member("b", "batch", cpu=2)]
    preemptor = [group("urgent", 1, "high"), member("p", "urgent", cpu=2)]
    found = fixed(*pods, *preemptor, protects=True, nodes=[node("n1", "Pod/a", "Pod/b")])
    assert found == {(((f"Pod/{kept}", "Pod/p"),), ()) for kept in "ab"}


def test_a_gang_binds_whole_or_not_at_all():
    assert fixed(*GANG, actions=STOCK, nodes=[node("n1")]) == {(((),), ("Pod/w0", "Pod/w1"))}
    assert fixed(*GANG, actions=STOCK, nodes=[node("n1"), node("n2")]) == {((("Pod/w0",), ("Pod/w1",)), ())}


def test_a_nominee_waits_for_its_node_even_when_another_is_idle():
    assert endings(cluster(*VICTIM, *PREEMPTOR, policy="ignored", bounds=PLAIN)) == {(((), ("Pod/p",)), ())}
    (result,) = run(cluster(*VICTIM, *PREEMPTOR, policy="ignored", check=["no-surplus-launch"])).properties
    assert "Volcano binder: binds p to n1" in story(result)


def test_backfill_places_a_pod_that_asks_for_nothing():
    idler = [group("idle"), member("p", "idle", cpu=0)]
    for actions in (STOCK, PREEMPT):
        assert fixed(*VICTIM, *idler, actions=actions) == {((("Pod/p", "Pod/v"),), ())}
    assert fixed(*VICTIM, *idler, actions=["allocate"]) == SPARED


def reclaiming(lender):
    borrowed = [group("batch", 2, queue="lender"), member("a", "batch", cpu=2), member("b", "batch", cpu=2)]
    claimant = [group("fair"), member("p", "fair", cpu=2)]
    return lender, *borrowed, *claimant


TWO_ON_ONE = [node("n1", "Pod/a", "Pod/b")]


def test_reclaim_takes_back_a_queues_share():
    found = fixed(*reclaiming(queue("lender")), actions=RECLAIM, nodes=TWO_ON_ONE)
    assert found == {(((f"Pod/{kept}", "Pod/p"),), ()) for kept in "ab"}


@pytest.mark.parametrize("lender", [queue("lender", reclaimable=False), queue("lender", weight=3)])
def test_reclaim_respects_a_queue_that_refuses_or_deserves_more(lender):
    assert fixed(*reclaiming(lender), actions=RECLAIM, nodes=TWO_ON_ONE) == {((("Pod/a", "Pod/b"),), ("Pod/p",))}


def test_reclaim_recovers_from_a_failed_delete():
    bounds = {"total": 1, "faults": {"writeError": {"times": 1, "verb": "delete", "kind": "Pod"}}}
    assert verdicts(cluster(*reclaiming(queue("lender")), actions=RECLAIM, nodes=TWO_ON_ONE, bounds=bounds)) == HOLDS


def test_what_one_queue_cannot_use_goes_to_the_others_by_weight():
    queues = [Queue("capped", capability=Resources(cpu=1)), Queue("light"), Queue("heavy", weight=2)]
    deserved = divide(Resources(cpu=11), dict.fromkeys(queues, Resources(cpu=20)))
    assert [deserved[each.name]["cpu"] for each in queues] == [1, Fraction(10, 3), Fraction(20, 3)]


@pytest.mark.parametrize(
    ("capability", "spec", "pending"),
    [
        (2, {"members": 1}, 2),
        (4, {"members": 1}, 1),
        (4, {"members": 2}, 2),
        (6, {"members": 2, "minResources": {"cpu": 7}}, 2),
        (6, {"members": 2, "minResources": {"cpu": 6}}, 0),
        (9, {"members": 3}, 2),
    ],
)
def test_pods_that_their_queue_or_gang_can_never_start_are_excused(capability, spec, pending):
    documents = [
        queue("small", capability={"cpu": capability}),
        group("g", queue="small", **spec),
        members("w", "g", 2),
    ]
    loaded = cluster(*documents, nodes=[node("n1"), node("n2")], bounds=PLAIN)
    assert verdicts(loaded) == HOLDS
    assert {len(left) for _, left in endings(loaded)} == {pending}


@pytest.mark.parametrize(("cpu", "verdict"), [(8, "holds"), (12, "violated")])
def test_a_gang_is_excused_only_if_the_pool_has_no_room_for_all_of_it(cpu, verdict):
    assert verdicts(cluster(*VICTIM, *GANG, nodepool=pool(limits={"cpu": cpu}))) == {"pods-scheduled": verdict}


def test_karpenter_launches_for_a_pod_that_its_queue_will_never_admit():
    documents = [queue("small", capability={"cpu": 2}), group("g", queue="small"), member("p", "g")]
    (result,) = run(cluster(*documents, nodes=[], check=["no-surplus-launch"])).properties
    assert result.inevitable
    assert "Volcano: leaves p pending (queue small would be over its share)" in story(result)


def test_a_volcano_job_is_admitted_once_there_are_nodes_for_it():
    loaded = cluster(volcano_job("train", 2), actions=STOCK, nodes=[], check=["pods-scheduled", "placement-valid"])
    assert set(verdicts(loaded).values()) == {"holds"}
    assert endings(loaded) == {((("Job/train-worker",),) * 2, ())}


def test_a_volcano_job_cannot_preempt_in_a_cluster_too_full_to_admit_it():
    documents = [*VICTIM, volcano_job("train", 1, priorityClassName="high")]
    assert fixed(*documents) == {((("Pod/v",),), ("Job/train-worker",))}
    assert fixed(*documents, actions=["allocate", "preempt"]) == {((("Job/train-worker",),), ())}


def test_a_failed_binding_is_tried_again():
    bounds = {"total": 1, "faults": {"writeError": 1}}
    assert verdicts(cluster(*GANG, nodes=[node("n1"), node("n2")], bounds=bounds)) == HOLDS


def test_members_placed_in_one_session_keep_apart():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "w"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    documents = [group("g", 2), members("w", "g", 2, cpu=1, affinity=apart)]
    loaded = cluster(*documents, nodes=[node("n1"), node("n2")], check=["placement-valid"])
    (result,) = run(loaded).properties
    assert (result.verdict, result.exercised) == ("holds", True)
    assert endings(loaded) == {((("Deployment/w",),) * 2, ())}


def test_merging_a_crowd_of_replicas_loses_no_ending(monkeypatch):
    documents = [group("g", 5), members("w", "g", 5, cpu=1)]
    nodes = [node("n1"), node("n2"), node("n3")]
    merged = fixed(*documents, nodes=nodes)
    monkeypatch.setattr(turns, "_CROWD", 1000)
    assert merged == fixed(*documents, nodes=nodes)
    assert len(merged) == 4


REPLICATED_GANG = [group("training", 2, "high"), members("w", "training", 2)]
REPLICATED_VICTIM = [group("batch"), members("v", "batch", 1)]


@pytest.mark.parametrize(
    ("documents", "keys"),
    [
        ([*VICTIM, *REPLICATED_GANG], {"policy": "blocking"}),
        ([*VICTIM, *REPLICATED_GANG], {"policy": "settle"}),
        ([*VICTIM, *REPLICATED_GANG], {"policy": "ignored", "events": [{"finish": "Pod/v"}], "bounds": PLAIN}),
        (
            [*REPLICATED_VICTIM, *PREEMPTOR],
            {"policy": "victimGate", "nodes": [node("n1", "Deployment/v")], "bounds": PLAIN},
        ),
        ([workload(replicas=2, schedulerName="volcano")], {"nodes": [node("n1")]}),
    ],
)
def test_symmetry_changes_no_verdict_and_no_ending(documents, keys):
    loaded = cluster(*documents, check=["pods-scheduled", "no-surplus-launch", "placement-valid"], **keys)
    reduced, full = run(loaded), run(loaded, shortcuts=Shortcuts(symmetry=False))
    assert reduced.complete
    assert full.complete
    assert [(p.verdict, p.inevitable) for p in reduced.properties] == [
        (p.verdict, p.inevitable) for p in full.properties
    ]
    assert reduced.outcomes == full.outcomes


def test_preempt_before_allocate_keeps_a_pod_from_binding_and_the_trace_says_so():
    (result,) = run(cluster(*PREEMPTOR, actions=["preempt", "allocate"], nodes=[node("n1")])).properties
    assert any("runs before allocate promises it n1" in line for line in story(result))
