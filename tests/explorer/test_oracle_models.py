"""The search against figures from TLC and Stateright, and from a separate plain search of the same rules."""

import pytest

from dovetail.explorer.search.engine import explore
from dovetail.explorer.search.replay import Ending
from tests.explorer.oracle_models import (
    Allocator,
    CoffeeCan,
    TerminationDetection,
    TokenRing,
    TwoPhaseCommit,
    WaterJugs,
)


def size(result):
    """Distinct states, generated states and levels."""
    return result.states, result.transitions, result.depth + 1


def verdicts(result):
    return {name: finding.verdict for name, finding in result.findings.items()}


@pytest.mark.parametrize(("managers", "expected"), [(3, (288, 1_146, 11)), (5, (8_832, 58_146, 17))])
def test_two_phase_commit_agrees_and_can_end_either_way(managers, expected):
    result = explore(TwoPhaseCommit(managers), ["agreement", "never_all_commit", "never_all_abort"])
    assert size(result) == expected
    assert verdicts(result) == {"agreement": "holds", "never_all_commit": "violated", "never_all_abort": "violated"}


@pytest.mark.parametrize(("managers", "classes"), [(3, 80), (5, 314), (6, 553), (7, 920)])
def test_two_phase_commit_has_one_state_for_each_symmetry_class(managers, classes):
    result = explore(TwoPhaseCommit(managers, symmetry=True), ["agreement", "never_all_commit"])
    assert result.states == classes
    assert verdicts(result) == {"agreement": "holds", "never_all_commit": "violated"}
    assert len(result.findings["never_all_commit"].trace.steps) == 3 * managers + 1


def test_the_jugs_measure_four_in_six_steps():
    result = explore(WaterJugs(), ["never_four"])
    trace = result.findings["never_four"].trace
    assert (len(trace.steps), trace.final) == (6, (4, 3))
    assert size(result) == (16, 97, 8)


def test_the_token_ring_of_six_nodes_and_six_values_stabilizes():
    result = explore(TokenRing(6, 6), ["stabilizes"])
    assert (result.states, result.transitions) == (46_656, 248_832)
    assert verdicts(result) == {"stabilizes": "holds"}


@pytest.mark.parametrize(("nodes", "values"), [(6, 5), (4, 3)])
def test_the_token_ring_stabilizes_with_one_value_fewer_than_nodes(nodes, values):
    assert verdicts(explore(TokenRing(nodes, values), ["stabilizes"])) == {"stabilizes": "holds"}


@pytest.mark.parametrize(("nodes", "values"), [(6, 4), (4, 2)])
def test_the_token_ring_can_cycle_with_two_values_fewer(nodes, values):
    trace = explore(TokenRing(nodes, values), ["stabilizes"]).findings["stabilizes"].trace
    assert (trace.ending, trace.loop, trace.final) == (Ending.LASSO, 0, trace.initial)


def test_termination_is_detected():
    result = explore(TerminationDetection(3), ["sound", "detects"])
    assert size(result) == (302, 1_817, 9)
    assert verdicts(result) == {"sound": "holds", "detects": "holds"}


def test_termination_may_go_undetected_without_fairness():
    result = explore(TerminationDetection(3, fair=False), ["sound", "detects"])
    assert verdicts(result) == {"sound": "holds", "detects": "violated"}


def test_the_allocator_has_its_published_size():
    assert size(explore(Allocator(), [])) == (400, 1_633, 6)


@pytest.mark.parametrize(("clients", "resources", "states"), [(False, False, 400), (True, False, 86), (True, True, 50)])
def test_a_weakly_fair_allocator_can_starve_a_client(clients, resources, states):
    allocator = Allocator(symmetric_clients=clients, symmetric_resources=resources)
    result = explore(allocator, ["exclusive", "returns", "obtains", "rests"])
    assert result.states == states
    assert verdicts(result) == {"exclusive": "holds", "returns": "holds", "obtains": "violated", "rests": "violated"}
    trace = result.findings["obtains"].trace
    assert trace.loop == 1
    assert all(trace.obligation in allocator.obligations(step.target) for step in trace.steps)


def test_the_coffee_can_ends_with_one_bean():
    result = explore(CoffeeCan(100), ["parity", "ends"])
    assert (result.states, result.transitions) == (5_150, 20_002)
    assert verdicts(result) == {"parity": "holds", "ends": "holds"}
    assert set(result.deadlocks) == {(1, 0), (0, 1)}
