import pytest
from attrs import evolve

from dovetail.controllers.nomination.preemption import may_preempt, outranked_nominees, preemptions
from dovetail.controllers.objects.labels import ZONE
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget
from tests.controllers.scheduling.builders import DEDICATED, node, spec, term, where

N1, N2 = node("n1"), node("n2")


def urgent(cpu=4, **fields):
    return Pod("urgent", spec("urgent", cpu, priority=100, **fields))


def running(name, on, cpu=4, priority=0, **fields):
    """Pods whose names start with one letter are replicas of one workload."""
    return Pod(name, spec(name[0], cpu, priority=priority), node=on, **fields)


def budget(app):
    return PodDisruptionBudget(app, "default", where("app", "In", app))


def choices(pod, *pods, nodes=(N1, N2), allowed=()):
    return [f"{each.node}: {' '.join(each.victims)}" for each in preemptions(pod, nodes, pods, dict(allowed))]


def test_only_pods_of_lower_priority_are_victims():
    assert choices(urgent(), running("a", "n1", priority=100), running("b", "n2", priority=99)) == ["n2: b"]
    assert choices(urgent(), running("a", "n1", priority=100), nodes=[N1]) == []


def test_the_most_important_pods_are_spared_first():
    pods = [running("a", "n1", 2, priority=1), running("b", "n1", 1, priority=2), running("c", "n1", 1, priority=3)]
    assert choices(urgent(1), *pods, nodes=[N1]) == ["n1: a"]
    assert choices(urgent(3), *pods, nodes=[N1]) == ["n1: a b"]


def test_a_lower_top_priority_beats_fewer_victims():
    pods = [running("a", "n1", priority=2), running("b1", "n2", 2, priority=1), running("b2", "n2", 2, priority=1)]
    assert choices(urgent(), *pods) == ["n2: b1 b2"]


def test_fewer_victims_win_even_at_negative_priority():
    pods = [running("a", "n1", priority=-5), running("b1", "n2", 2, priority=-5), running("b2", "n2", 2, priority=-5)]
    assert choices(urgent(), *pods) == ["n1: a"]


def test_ties_between_nodes_and_between_replicas_are_alternatives():
    pods = [running("a1", "n1", 2), running("a2", "n1", 2), running("b", "n2")]
    assert choices(urgent(2), *pods) == ["n1: a1", "n1: a2", "n2: b"]


def test_an_outcome_is_dropped_only_if_another_node_is_certain_to_do_better():
    mixed = [running("a", "n1", 2), running("b1", "n1", 1), running("b2", "n1", 1)]
    assert choices(urgent(2), *mixed, nodes=[N1]) == ["n1: a", "n1: b1 b2"]
    assert choices(urgent(2), *mixed, running("c", "n2")) == ["n1: a", "n2: c"]


def test_a_budget_outweighs_priority_but_does_not_stop_preemption():
    pods = [running("a", "n1"), running("b", "n2", priority=50)]
    assert choices(urgent(), *pods, allowed={budget("a"): 1}) == ["n1: a"]
    assert choices(urgent(), *pods, allowed={budget("a"): 0}) == ["n2: b"]
    assert choices(urgent(), *pods, allowed={budget("a"): 0}, nodes=[N1]) == ["n1: a"]


def test_a_pod_beyond_its_budget_is_spared_before_a_more_important_one():
    pods = [running("a", "n1", 2), running("b", "n1", 2, priority=50)]
    assert choices(urgent(2), *pods, allowed={budget("a"): 0}, nodes=[N1]) == ["n1: b"]


def test_a_budget_with_an_empty_selector_protects_nobody():
    everything = PodDisruptionBudget("all", "default", ())
    pods = [running("a", "n1"), Pod("b", spec("b", 4, priority=50, namespace="other"), node="n2")]
    assert choices(urgent(), *pods, allowed={everything: 0}) == ["n1: a"]


def test_victims_are_taken_for_anti_affinity_but_never_from_another_node():
    assert choices(urgent(1, anti_affinity=term(ZONE, "a")), running("a", "n1", 1), running("b", "n2", 1)) == ["n1: a"]


def test_preemption_cannot_help_on_a_tainted_node():
    assert choices(urgent(), running("a", "n1"), nodes=[node("n1", taints=[DEDICATED])]) == []


def test_room_promised_to_an_equal_nominee_cannot_be_taken():
    rival = evolve(urgent(), name="rival", nominated="n1")
    assert choices(urgent(), rival, running("a", "n1", deleting=True), nodes=[N1]) == []


def test_a_pod_whose_policy_is_never_may_not_preempt():
    assert may_preempt(urgent(), [N1], [])
    assert not may_preempt(urgent(preempts=False), [N1], [])


@pytest.mark.parametrize(
    ("nodes", "victim", "eligible"),
    [
        ([N1], running("a", "n1", deleting=True, preempted=True), False),
        ([N1], running("a", "n1", deleting=True), True),
        ([N1], running("a", "n1", preempted=True), True),
        ([N1], running("a", "n1", priority=100, deleting=True, preempted=True), True),
        ([node("n1", taints=[DEDICATED])], running("a", "n1", deleting=True, preempted=True), True),
        ([N2], running("a", "n1", deleting=True, preempted=True), True),
    ],
)
def test_a_nominee_waits_only_for_a_preempted_pod_to_leave_a_usable_node(nodes, victim, eligible):
    assert may_preempt(evolve(urgent(), nominated="n1"), nodes, [victim]) == eligible


def test_preempting_takes_the_node_from_nominees_of_lower_priority():
    pods = [
        Pod("lower", spec(), nominated="n1"),
        Pod("equal", spec(priority=100), nominated="n1"),
        Pod("elsewhere", spec(), nominated="n2"),
        Pod("bound", spec(), nominated="n1", node="n1"),
    ]
    assert outranked_nominees(urgent(), "n1", pods) == ("lower",)
