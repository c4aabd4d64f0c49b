"""The search and a naive checker must agree on random systems: verdicts, simplest traces and inevitability."""

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.explorer.search.caps import Caps
from dovetail.explorer.search.engine import explore
from tests.explorer.naive_checker import NaiveChecker
from tests.explorer.random_systems import PROPERTIES, Walk, random_crowd, random_places

# A seeded generator gives far more tangled graphs than Hypothesis's own draws, which favour the smallest values.
randoms = st.randoms(use_true_random=True)


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def cost_of(trace):
    way = trace.steps[: trace.loop]
    departs_for_ever = any(step.departures for step in trace.steps[len(way) :])
    return departs_for_ever, sum(step.departures for step in way), len(way)


def assert_agreement(system, *, fewest_steps=True):
    naive = NaiveChecker(system.unreduced())
    together = explore(system, PROPERTIES)
    for name in PROPERTIES:
        simplest = naive.simplest_violation(name)
        # Alone, a property lets the search end early.
        for finding in (together.findings[name], explore(system, [name]).findings[name]):
            if simplest is None:
                assert finding.verdict == ("inconclusive" if naive.time_can_stop() else "holds")
                continue
            assert finding.verdict == "violated"
            naive.confirm(name, finding.trace)
            compared = 3 if fewest_steps else 1 if simplest[0] else 2
            assert cost_of(finding.trace)[:compared] == simplest[:compared]
            assert finding.inevitable == (simplest[:2] == (False, 0) and naive.is_inevitable(name))


@examples(150)
@given(randoms, st.booleans(), st.integers(1, 2))
def test_plain_runs(random, clocks, starts):
    assert_agreement(Walk(random_places(random, clocks=clocks), starts=starts))


@examples(300)
@given(randoms, st.booleans(), st.integers(1, 4), st.booleans())
def test_bounded_departures(random, clocks, allowance, covering):
    assert_agreement(Walk(random_places(random, most=10, departures=True, clocks=clocks), allowance, covering))


@examples(300)
@given(randoms, st.booleans())
def test_recurring_departures(random, clocks):
    assert_agreement(Walk(random_places(random, most=10, departures=True, clocks=clocks), allowance=None))


@pytest.mark.parametrize("reduction", ["none", "exact", "partial", "blurred"])
@examples(40)
@given(random=randoms)
def test_symmetric_processes_are_each_treated_fairly(reduction, random):
    # Where mirror images stay apart, the first of them to be met may lie just before its cycle, and not on it.
    assert_agreement(evolve(random_crowd(random), reduction=reduction), fewest_steps=reduction != "partial")


@examples(100)
@given(randoms, st.sampled_from([0, 2, None]))
def test_with_no_property_every_state_is_visited(random, allowance):
    system = Walk(random_places(random, departures=True), allowance)
    naive, result = NaiveChecker(system), explore(system, [])
    assert result.states == len(naive.distances)
    assert set(result.deadlocks) == set(filter(naive.is_dead_end, naive.distances))


@examples(150)
@given(randoms, st.integers(1, 12))
def test_a_search_that_is_cut_short_claims_only_what_is_true(random, most_states):
    system = Walk(random_places(random, departures=True), allowance=3)
    naive, result = NaiveChecker(system), explore(system, PROPERTIES, caps=Caps(states=most_states))
    assert result.states <= most_states
    for name, finding in result.findings.items():
        simplest = naive.simplest_violation(name)
        if finding.verdict == "violated":
            naive.confirm(name, finding.trace)
        elif finding.verdict == "holds":
            assert (simplest, result.states) == (None, len(naive.distances))
        elif simplest is not None and result.departures is not None:
            assert simplest[1] > result.departures
