"""The bound on reorderings, and deepening, on a system of counters that each belong to a machine."""

import pytest

from dovetail.explorer.search import engine
from dovetail.explorer.search.caps import Caps, Stop
from dovetail.explorer.search.engine import Conclusion, explore
from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System


class Counters(System):
    """Each counts up to `top`, the lowest-numbered first. With `loops`, the first goes round for ever instead."""

    has_order = True

    def __init__(self, size, top, bad=lambda state: False, waiting=lambda state: False, loops=False):
        self.size, self.top, self.bad, self.waiting, self.loops = size, top, bad, waiting, loops

    def initial(self):
        return [(0,) * self.size]

    def steps(self, state):
        for at, count in enumerate(state):
            if count < self.top or (self.loops and at == 0):
                yield Step((*state[:at], (count + 1) % (self.top + 1), *state[at + 1 :]), at)

    def out_of_order(self, state):
        return [step.actor for step in self.steps(state)][1:]

    def marks(self, state):
        return [Mark("p", Sign.BROKEN)] if self.bad(state) else []

    def obligations(self, state):
        return [Obligation("p")] if self.waiting(state) else []


@pytest.mark.parametrize("needed", [0, 1, 2])
@pytest.mark.parametrize("allowed", [0, 1, 2])
def test_a_violation_is_found_if_and_only_if_it_is_within_the_bound(needed, allowed):
    found = explore(Counters(2, 3, bad=lambda state: state == (1, needed)), ["p"], reorderings=allowed).findings["p"]
    assert found.verdict is (Conclusion.VIOLATED if needed <= allowed else Conclusion.HOLDS)
    assert found.inevitable is None


def test_a_machine_that_loops_hides_neither_a_bad_state_nor_a_fair_cycle():
    unsafe = Counters(2, 2, bad=lambda state: state[1] == 2, loops=True)
    assert explore(unsafe, ["p"], reorderings=0).findings["p"].verdict is Conclusion.VIOLATED
    stuck = Counters(2, 2, waiting=lambda state: state[1] == 2, loops=True)
    assert explore(stuck, ["p"], reorderings=0).findings["p"].trace.loop is not None
    fine = Counters(2, 2, waiting=lambda state: state[1] < 2, loops=True)
    assert explore(fine, ["p"], reorderings=0).findings["p"].verdict is Conclusion.HOLDS


def test_a_search_that_is_cut_short_shows_what_deepening_found_and_how_far_it_got(monkeypatch):
    monkeypatch.setattr(engine, "_DEEPEN_FROM", 1)
    monkeypatch.setattr(engine, "_EAGER_TURNS", 64)
    found = explore(Counters(8, 4, bad=lambda state: state == (4,) * 8), ["p", "q"], caps=Caps(states=500))
    assert (found.stopped, found.reorderings) == (Stop.STATES, 0)
    assert len(found.findings["p"].trace.steps) == 32
    assert found.findings["q"].verdict is Conclusion.INCONCLUSIVE


def test_a_complete_search_prefers_its_own_simpler_counterexample(monkeypatch):
    monkeypatch.setattr(engine, "_DEEPEN_FROM", 1)
    found = explore(Counters(3, 4, bad=lambda state: state[2] == 4), ["p"])
    assert (found.stopped, len(found.findings["p"].trace.steps)) == (None, 4)
