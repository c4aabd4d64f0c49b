"""What each `volcanoNominations` policy makes of five situations, and why `settle` needs all its parts."""

import pytest
from attrs import evolve

from dovetail.controllers.cluster.state import BINDINGS
from dovetail.controllers.objects.kinds import PODS
from dovetail.controllers.objects.workloads import Unplaced
from dovetail.controllers.provisioning import credit, demand
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.volcano import preempt, scheduler
from tests.controllers.nomination.volcano_manifests import (
    GANG,
    PREEMPT,
    PREEMPTOR,
    STOCK,
    VICTIM,
    cluster,
    endings,
    group,
    member,
)
from tests.support import node, run, story, verdicts

BOTH = ["no-surplus-launch", "pods-scheduled"]


def one_preemptor(policy, **keys):
    return cluster(*VICTIM, *PREEMPTOR, policy=policy, **{"check": BOTH, **keys})


def gang_over_a_victim(policy):
    return cluster(*VICTIM, *GANG, policy=policy)


def victim_may_finish(policy):
    return cluster(*VICTIM, *GANG, policy=policy, events=[{"finish": "Pod/v"}])


def idle_node(policy, actions=STOCK):
    return cluster(*GANG, policy=policy, actions=actions, nodes=[node("n1")])


def write_fails(policy, verb="delete", name="v", check=("pods-scheduled",)):
    fault = {"writeError": {"times": 1, "verb": verb, "kind": "Pod", "name": name}}
    return one_preemptor(policy, bounds={"total": 1, "faults": fault}, check=list(check))


def mark_fails(policy):
    return write_fails(policy, "patch")


def fate(loaded):
    found = verdicts(loaded)
    assert "inconclusive" not in found.values()
    failures = {"no-surplus-launch": "spurious", "pods-scheduled": "deadlock"}
    return " ".join(failures[name] for name, verdict in found.items() if verdict == "violated") or "clean"


POLICIES = ("blocking", "ignored", "victimGate", "settle")
TABLE = {
    one_preemptor: ("clean", "spurious", "spurious", "clean"),
    gang_over_a_victim: ("deadlock", "clean", "deadlock", "clean"),
    victim_may_finish: ("deadlock", "deadlock", "deadlock", "clean"),
    idle_node: ("deadlock", "deadlock", "deadlock", "clean"),
    write_fails: ("deadlock", "clean", "deadlock", "clean"),
    mark_fails: ("deadlock", "clean", "deadlock", "clean"),
}


@pytest.mark.parametrize(
    ("situation", "policy", "expected"),
    [(situation, *cell) for situation, row in TABLE.items() for cell in zip(POLICIES, row, strict=True)],
)
def test_each_policy_in_each_situation(situation, policy, expected):
    assert fate(situation(policy)) == expected


def test_both_workers_are_nominated_to_one_node_and_the_victim_is_never_touched():
    (result,) = run(gang_over_a_victim("blocking")).properties
    lines = story(result)
    assert [line for line in lines if "nominates" in line] == [f"Volcano: nominates w{n} to n1" for n in (0, 1)]
    assert not any("evictor" in line for line in lines)
    assert lines[-1] == "provisioner: launches nothing for w0, w1 (nominated to n1, and so taken as served)"
    assert result.inevitable


def test_ignoring_nominations_binds_the_gang_on_two_new_nodes():
    assert endings(gang_over_a_victim("ignored")) == {((("Pod/v",), ("Pod/w0",), ("Pod/w1",)), ())}


def test_ignoring_nominations_gives_the_preemptor_a_new_node_when_the_eviction_fails():
    assert ((("Pod/p",), ("Pod/v",)), ()) in endings(write_fails("ignored"))


@pytest.mark.parametrize("policy", ["ignored", "victimGate"])
def test_a_victim_that_finishes_is_a_race(policy):
    (result,) = run(victim_may_finish(policy)).properties
    assert result.inevitable is False


@pytest.mark.parametrize("policy", ["ignored", "victimGate"])
def test_only_a_victim_that_exits_quickly_can_avoid_the_spurious_node(policy):
    quick = [group("batch"), member("v", "batch", terminationGracePeriodSeconds=1)]
    assert run(one_preemptor(policy)).properties[0].inevitable is True
    assert run(cluster(*quick, *PREEMPTOR, policy=policy, check=BOTH)).properties[0].inevitable is False


@pytest.mark.parametrize("policy", POLICIES)
def test_with_preempt_on_an_idle_node_is_no_trap(policy):
    assert fate(idle_node(policy, PREEMPT)) == "clean"


@pytest.mark.parametrize("policy", ["blocking", "settle"])
def test_a_lost_nomination_costs_a_node(policy):
    assert fate(write_fails(policy, "patch", "p", BOTH)) == "spurious"


def test_there_is_no_deadlock_if_a_nominee_may_preempt_again(monkeypatch):
    monkeypatch.setattr(preempt, "ineligibility", lambda session, pod: None)
    assert fate(gang_over_a_victim("blocking")) == "clean"


def test_there_is_no_deadlock_if_a_rolled_back_preemption_nominates_nobody(monkeypatch):
    status_of = scheduler.status_of

    def on_commit_only(session, pod):
        kept = {name: each for name, each in session.discarded.items() if not each.victims}
        return status_of(evolve(session, discarded=FrozenMap(kept)), pod)

    monkeypatch.setattr(scheduler, "status_of", on_commit_only)
    assert fate(gang_over_a_victim("blocking")) == "clean"


def test_ignoring_nominations_can_stick_if_a_boot_overtakes_quicker_work():
    bounds = {"pauses": 0, "staleReads": 0, "earlyTimers": 2}
    assert fate(cluster(*VICTIM, *GANG, policy="ignored", bounds=bounds)) == "deadlock"


def launches_before_the_delete(loaded):
    lines = story(run(loaded).properties[0])
    return lines.index("provisioner: plans 1 node in default for p") < lines.index("Volcano evictor: deletes pod v")


def test_without_the_wait_a_node_is_launched_before_the_delete_is_seen(monkeypatch):
    monkeypatch.setattr(demand, "held_by_nomination", lambda view, pod: None)
    assert fate(one_preemptor("settle")) == "spurious"
    assert launches_before_the_delete(one_preemptor("settle"))


def test_without_the_credit_a_node_is_launched_while_the_victim_terminates(monkeypatch):
    monkeypatch.setattr(credit, "departing", lambda view, node: [])
    assert fate(one_preemptor("settle")) == "spurious"


def test_credit_taken_from_the_cache_launches_a_node_after_one_stale_read(monkeypatch):
    def from_the_cache(view, node):
        return [pod.spec for pod in view[PODS].values() if pod.node == node and pod.deleting]

    monkeypatch.setattr(credit, "departing", from_the_cache)
    assert fate(one_preemptor("settle", bounds={"staleReads": 0})) == "clean"
    assert fate(one_preemptor("settle")) == "spurious"


@pytest.mark.parametrize("situation", [victim_may_finish, idle_node])
def test_without_counting_the_whole_gang_it_deadlocks(monkeypatch, situation):
    hidden = {Unplaced.SCHEDULABLE: "it is Schedulable"}
    monkeypatch.setattr(demand, "hidden_by_reason", lambda view, pod: hidden.get(pod.unplaced))
    assert fate(situation("settle")) == "deadlock"


@pytest.mark.parametrize("situation", [gang_over_a_victim, write_fails])
def test_crediting_live_pods_of_lower_priority_deadlocks(monkeypatch, situation):
    def also_the_living(view, node):
        return [each.spec for each in view[BINDINGS].values() if each.node == node and each.spec.group == "batch"]

    monkeypatch.setattr(credit, "departing", also_the_living)
    assert fate(situation("settle")) == "deadlock"


def test_blocking_only_while_a_victim_terminates_has_both_failures(monkeypatch):
    def while_terminating(view, pod):
        return "it waits" if any(each.node == pod.nominated and each.deleting for each in view[PODS].values()) else None

    monkeypatch.setattr(demand, "held_by_nomination", while_terminating)
    assert fate(one_preemptor("ignored")) == "spurious"
    assert launches_before_the_delete(one_preemptor("ignored"))
    assert fate(victim_may_finish("ignored")) == "deadlock"
