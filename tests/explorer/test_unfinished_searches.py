"""Reviews, stopping early and the horizon, made small enough to compare with the naive checker."""

from random import Random

import pytest
from attrs import evolve, frozen

from dovetail.explorer.search import evidence, levels, replay
from dovetail.explorer.search.caps import Stop
from dovetail.explorer.search.engine import explore
from tests.explorer.naive_checker import NaiveChecker
from tests.explorer.random_systems import PROPERTIES, Walk, random_crowd, random_places
from tests.explorer.test_search_against_naive import assert_agreement, cost_of


@pytest.fixture(autouse=True)
def _early_reviews(monkeypatch):
    monkeypatch.setattr(levels, "_FIRST_CYCLE_CHECK", 2)
    monkeypatch.setattr(evidence, "_FIRST_PART", 2)


@pytest.fixture
def _short_glimpses(monkeypatch):
    monkeypatch.setattr(evidence, "_LARGEST_IN_PARTIAL_CHECK", 2)
    monkeypatch.setattr(evidence, "FIRST_UNFOLDING", 1)
    monkeypatch.setattr(replay, "FIRST_UNFOLDING", 1)


def random_walk(random, kind=Walk):
    places = random_places(random, most=10, departures=True, clocks=random.random() < 0.3)
    return kind(places, random.choice((None, 2)))


def random_systems():
    for seed in range(150):
        random = Random(seed)
        if seed % 15:
            yield random_walk(random)
        else:
            yield evolve(random_crowd(random), reduction=random.choice(("exact", "blurred")))


def findings_of(system):
    for names in (PROPERTIES, *([name] for name in PROPERTIES)):
        result = explore(system, names)
        yield from ((result, name, finding) for name, finding in result.findings.items())


def assert_true_as_far_as_it_goes(naive, result, name, finding):
    simplest = naive.simplest_violation(name)
    searched = -1 if result.departures is None else result.departures
    if finding.verdict == "holds":
        assert simplest is None
        assert not naive.time_can_stop()
    elif finding.verdict == "inconclusive":
        assert simplest is None or simplest[0] or simplest[1] > searched
    else:
        naive.confirm(name, finding.trace)
        if not simplest[0] and simplest[1] <= searched:
            assert cost_of(finding.trace)[:2] == simplest[:2]
        inevitable = simplest[:2] == (False, 0) and naive.is_inevitable(name)
        assert finding.inevitable == (None if result.departures is None else inevitable)


def test_reviews_change_no_finding():
    for system in random_systems():
        assert_agreement(system)


@pytest.mark.usefixtures("_short_glimpses")
def test_what_a_glimpse_misses_is_found_at_the_end_of_the_level():
    for system in random_systems():
        assert_agreement(system, fewest_steps=False)


@pytest.mark.usefixtures("_short_glimpses")
def test_a_search_that_runs_out_of_patience_claims_only_what_is_true(monkeypatch):
    monkeypatch.setattr(levels, "_EARLY_STOP_STATES", 2)
    within_plain_runs = 0
    for system in random_systems():
        naive = NaiveChecker(system.unreduced())
        for result, name, finding in findings_of(system):
            assert_true_as_far_as_it_goes(naive, result, name, finding)
            assert (finding.verdict == "violated") == (naive.simplest_violation(name) is not None)
            within_plain_runs += result.departures is None
    assert within_plain_runs


@frozen
class Fenced(Walk):
    """The last two places are beyond the horizon, and after a departure only the last."""

    def exceeds_constraint(self, state, departures):
        return state[0] >= len(self.places) - (1 if departures else 2)


@pytest.mark.parametrize("patience", [4, 1000])
def test_nothing_holds_if_a_state_was_left_out_and_every_violation_is_real(monkeypatch, patience):
    monkeypatch.setattr(levels, "_EARLY_STOP_STATES", patience)
    verdicts = set()
    for seed in range(200):
        system = random_walk(Random(seed), Fenced)
        naive = NaiveChecker(system)
        left_out = any(system.exceeds_constraint(state, taken) for state, (taken, _) in naive.distances.items())
        for result, name, finding in findings_of(system):
            assert_true_as_far_as_it_goes(naive, result, name, finding)
            if finding.verdict != "violated":
                assert result.stopped == (Stop.GROWTH if left_out else None)
            verdicts.add((left_out, finding.verdict))
    assert {verdict for left_out, verdict in verdicts if left_out} == {"violated", "inconclusive"}
    assert (False, "holds") in verdicts


def test_a_cycle_that_was_only_partly_unfolded_is_unfolded_again(monkeypatch):
    monkeypatch.setattr(evidence, "FIRST_UNFOLDING", 1)
    # One of the few seeds for which a part of the region holds no fair cycle, and the whole does.
    assert_agreement(evolve(random_crowd(Random(167)), reduction="exact"), fewest_steps=False)
