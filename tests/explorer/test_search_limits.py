"""Where the search stops, and what it refuses to claim."""

import gc
from itertools import count

import pytest
from attrs import frozen

from dovetail.explorer.search import caps
from dovetail.explorer.search.caps import Caps, Stop
from dovetail.explorer.search.engine import explore
from dovetail.explorer.search.replay import Ending, ReplayError
from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System
from tests.explorer.random_systems import Place, Walk


@frozen
class Counter(System):
    """Counts for ever. `small` breaks at 3, and `endless` never does."""

    interrupt_at: int | None = None

    def initial(self):
        return [0]

    def steps(self, state):
        if state == self.interrupt_at:
            raise KeyboardInterrupt
        return [Step(state + 1, "counter")]

    def marks(self, state):
        return [Mark("small", Sign.BROKEN)] if state == 3 else []


@pytest.fixture
def _hurried_clock(monkeypatch):
    """Each look at the clock takes a hundredth of a second."""
    ticks = count()
    monkeypatch.setattr(caps, "time", type("Clock", (), {"monotonic": lambda: next(ticks) / 100}))


@pytest.mark.usefixtures("_hurried_clock")
@pytest.mark.parametrize(
    ("system", "limits", "reason"),
    [
        (Counter(), Caps(states=10), Stop.STATES),
        (Counter(), Caps(seconds=1), Stop.TIME),
        (Counter(), Caps(memory=1), Stop.MEMORY),
        (Counter(interrupt_at=10), Caps(), Stop.INTERRUPT),
    ],
)
def test_a_stop_keeps_violations_and_leaves_the_rest_inconclusive(system, limits, reason):
    result = explore(system, ["small", "endless"], caps=limits)
    assert (result.stopped, result.departures) == (reason, None)
    assert result.findings["endless"].verdict == "inconclusive"
    small = result.findings["small"]
    assert (small.verdict, small.trace.final, small.inevitable) == ("violated", 3, None)
    assert gc.isenabled()


@pytest.mark.usefixtures("_hurried_clock")
def test_progress_is_reported_as_states_are_found():
    reports = []
    explore(Counter(), [], caps=Caps(states=50), progress=reports.append)
    counts = [each.states for each in reports]
    assert len(counts) > 1
    assert counts == sorted(set(counts))


def place(*steps, owing=False):
    return Place(steps, (), (Obligation("live"),) * owing, ())


def test_a_nearer_cycle_beats_a_dead_end_with_as_many_departures():
    places = (
        place(Step(1, departures=1)),
        place(Step(2, "a"), Step(3, "a"), owing=True),
        place(Step(1, "a"), owing=True),
        place(owing=True),
    )
    trace = explore(Walk(places, allowance=1), ["live"]).findings["live"].trace
    assert (trace.ending, trace.loop) == (Ending.LASSO, 1)


@pytest.mark.parametrize("allowance", [0, 1, 2])
def test_a_complete_search_reports_the_most_departures_that_a_run_can_take(allowance):
    assert explore(Walk((place(Step(0, departures=1)),), allowance), []).departures == allowance


def test_an_unsound_reduction_is_caught_on_replay():
    class Skipping(Counter):
        def steps(self, state):
            return [Step(3, "counter")]

        def unreduced(self):
            return Counter()

    with pytest.raises(ReplayError, match="small"):
        explore(Skipping(), ["small"])


@frozen
class Growing(System):
    """Counts for ever, and from `loops_at` can also go round a cycle in which `ends` stays open."""

    horizon: int | None = None
    loops_at: int | None = None

    def initial(self):
        return [0]

    def steps(self, state):
        if state < 0:
            return [Step(-state, "counter")]
        return [Step(state + 1, "counter"), *([Step(-state, "counter")] if state == self.loops_at else [])]

    def obligations(self, state):
        return [Obligation("ends")]

    def exceeds_constraint(self, state, departures):
        return self.horizon is not None and state > self.horizon


def test_nothing_holds_in_a_system_that_outgrows_its_horizon():
    found = explore(Growing(horizon=10), ["ends"])
    assert (found.findings["ends"].verdict, found.stopped, found.states) == ("inconclusive", Stop.GROWTH, 11)
    assert found.departures is None


@pytest.mark.parametrize("horizon", [10, None])
def test_a_cycle_is_found_in_a_system_with_no_end(horizon):
    found = explore(Growing(horizon=horizon, loops_at=5), ["ends"], caps=Caps(states=100_000))
    finding = found.findings["ends"]
    assert (finding.verdict, finding.trace.loop, finding.inevitable, found.stopped) == ("violated", 5, None, None)


def test_a_cycle_that_departs_on_every_turn_does_not_hide_a_large_plain_one():
    non_progress = frozenset({Mark("calm", Sign.NON_PROGRESS)})
    start = [place(Step(1, "a", non_progress)), place(Step(0, departures=1), Step(2, departures=1))]
    ring = [place(Step(2 + (index + 1) % 2500, "a", non_progress)) for index in range(2500)]
    trace = explore(Walk((*start, *ring), allowance=None), ["calm"]).findings["calm"].trace
    assert (trace.loop, [step.departures for step in trace.steps[:2]], trace.departures) == (2, [0, 1], 1)
    assert len(trace.steps) == 2 + len(ring)
