import pytest
from attrs import evolve

from dovetail.reports.expectations import Standing, worst_standing
from dovetail.reports.result import Departure, FaultBound, Trace, TraceStep, Verdict
from dovetail.reports.wording import bounds_phrase, likelihood
from tests.reports.samples import BOUNDS, holding, inconclusive, run_of, violated

PLAIN = evolve(BOUNDS, pauses=0, stale_reads=0)
NO_CAPACITY = FaultBound(name="noCapacity", times=None, where={"zone": "a"})


@pytest.mark.parametrize(
    ("bounds", "phrase"),
    [
        (PLAIN, "no pauses, stale reads or faults"),
        (evolve(BOUNDS, total=0), "no pauses, stale reads or faults"),
        (evolve(BOUNDS, early_timers=2), "up to 1 pause, 1 stale read (lag 2), 2 early timers, 2 in all"),
        (evolve(BOUNDS, pauses=None), "up to 1 stale read (lag 2); unlimited pauses"),
        (evolve(PLAIN, faults=(FaultBound(name="restart", times=2),)), "up to 2 restart faults"),
        (evolve(PLAIN, faults=(NO_CAPACITY,)), "no pauses or stale reads; noCapacity (zone=a) every time"),
    ],
)
def test_bounds_are_put_in_words(bounds, phrase):
    assert bounds_phrase(bounds) == phrase


@pytest.mark.parametrize(
    ("kinds", "loop", "inevitable", "sentence"),
    [
        ([], None, False, "It needs no pause, stale read or further fault, only an unlucky ordering."),
        ([], None, None, "It needs no pause, stale read or further fault."),
        (["noCapacity"], None, True, "No ordering avoids this, and it needs no pause, stale read or further fault."),
        (["pause", "lostReply", "pause"], None, False, "It takes 2 pauses and 1 lostReply fault."),
        (["restart", "staleRead"], 1, False, "It takes 1 restart fault, then 1 stale read on every turn."),
    ],
)
def test_a_violation_says_what_must_go_wrong(kinds, loop, inevitable, sentence):
    steps = tuple(TraceStep(actor="a", summary="b", departure=Departure(kind=kind, summary="c")) for kind in kinds)
    bounds = evolve(BOUNDS, faults=(NO_CAPACITY,))
    assert likelihood(violated(inevitable=inevitable), Trace(steps=steps, loop=loop), bounds) == sentence


@pytest.mark.parametrize(
    ("results", "standing"),
    [
        ([holding(), violated(expected=Verdict.VIOLATED)], Standing.AS_EXPECTED),
        ([holding(), inconclusive(expected=Verdict.VIOLATED)], Standing.INCONCLUSIVE),
        ([inconclusive(), violated()], Standing.SURPRISE),
        ([holding(expected=Verdict.VIOLATED)], Standing.SURPRISE),
    ],
)
def test_a_surprise_outranks_a_doubt(results, standing):
    assert worst_standing([run_of(*results)]) is standing
