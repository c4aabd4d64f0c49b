import pytest

from dovetail.explorer.runtime.controllers import ANYTIME, CONDITION, WHEN_SETTLED, poll, singleton, timer
from dovetail.explorer.runtime.monitors import Breach, Monitor
from dovetail.explorer.runtime.plans import Plan, Reset, Sleep, Tier, do, remember
from dovetail.explorer.runtime.simulation import simulate
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign
from dovetail.explorer.search.engine import Conclusion, explore
from tests.explorer.runtime.toys import APP, MEMORY, OUTSIDE, Box, endings, toy


def runner(name, trigger, after=""):
    """Adds its name to a list, once, and only when the runner `after` has."""

    def run(view):
        order = view[OUTSIDE].get("order", "")
        if name not in order and after in order:
            yield do(Assign(OUTSIDE, "order", order + name))

    return singleton(name, WORLD, run, trigger)


def orders(*runners, **bounds):
    return endings(toy(*runners, **bounds), lambda truth: truth[OUTSIDE]["order"])


@pytest.mark.parametrize(
    ("first", "tier", "expected"),
    [
        (CONDITION, Tier.A_SECOND, {"ab"}),
        (timer(Tier.A_SECOND), Tier.SECONDS, {"ab"}),
        (timer(Tier.A_BOOT), Tier.A_BOOT, {"ab", "ba"}),
        (poll(Tier.A_SECOND), Tier.A_SECOND, {"ab", "ba"}),
        (poll(Tier.A_SECOND), Tier.SECONDS, {"ab"}),
        (poll(Tier.SECONDS), Tier.A_BOOT, {"ab", "ba"}),
        (poll(Tier.SECONDS), Tier.MINUTES, {"ab"}),
        (poll(Tier.SECONDS), Tier.A_MINUTE_OR_SO, {"ab"}),
        (timer(Tier.A_BOOT), Tier.A_MINUTE_OR_SO, {"ab", "ba"}),
        (timer(Tier.A_MINUTE_OR_SO), Tier.A_BOOT, {"ab", "ba"}),
        (timer(Tier.A_MINUTE_OR_SO), Tier.MINUTES, {"ab"}),
        (ANYTIME, Tier.MINUTES, {"ab", "ba"}),
        (WHEN_SETTLED, Tier.MINUTES, {"ba"}),
    ],
)
def test_what_holds_a_timer_back(first, tier, expected):
    assert orders(runner("a", first), runner("b", timer(tier))) == expected


def test_an_early_timer_overtakes_faster_work():
    assert orders(runner("a", CONDITION), runner("b", timer(Tier.MINUTES)), early_timers=1) == {"ab", "ba"}


def test_a_timer_that_is_due_stays_due_when_faster_work_turns_up():
    slow = timer(Tier.A_BOOT)
    assert orders(runner("a", slow), runner("b", slow), runner("c", CONDITION, after="a")) == {"acb", "abc", "bac"}


def test_a_pause_lets_a_second_pass_and_no_longer():
    def slow_worker(view):
        if "started" not in view[MEMORY]:
            yield do(Assign(MEMORY, "started", True), Assign(OUTSIDE, "worked", True))

    def witness(tier):
        def look(view):
            if "saw" not in view[OUTSIDE]:
                yield remember(Assign(OUTSIDE, "saw", "worked" in view[OUTSIDE]))

        runtime = toy(singleton("worker", APP, slow_worker), singleton("t", WORLD, look, timer(tier)), pauses=1)
        return endings(runtime, lambda truth: truth[OUTSIDE]["saw"])

    assert witness(Tier.A_SECOND) == {True, False}
    assert witness(Tier.SECONDS) == {True}


def test_a_sleeping_reconcile_lets_others_run_at_no_cost():
    def sleeper(view):
        if not view[OUTSIDE]:
            yield do(Sleep(Tier.SECONDS), Assign(OUTSIDE, "order", "overwritten"))

    assert orders(singleton("sleeper", APP, sleeper), runner("a", CONDITION)) == {"a", "overwrittena"}


def test_a_loop_that_keeps_a_timer_from_firing_is_inconclusive():
    def flip(view):
        yield do(Assign(OUTSIDE, "flip", not view[OUTSIDE].get("flip")))

    found = explore(toy(singleton("flip", WORLD, flip), runner("t", timer(Tier.SECONDS))), ["anything"])
    assert found.findings["anything"].verdict is Conclusion.INCONCLUSIVE
    assert found.stopped_clock == ("t", "")


class NeverFires(Monitor):
    def inspect(self, truth):
        return [Breach("never fires", "t", "it fired")] if "fired" in truth[OUTSIDE] else []


@pytest.mark.parametrize(
    ("resets", "timer_is_futile", "fires"), [(False, False, True), (False, True, True), (True, False, False)]
)
def test_a_futile_retry_lets_a_timer_fire_unless_it_resets_it(resets, timer_is_futile, fires):
    def retry(view):
        flip = Assign(OUTSIDE, "flip", not view[OUTSIDE].get("flip"))
        yield Plan((flip,), at_once=(Reset("t", ""),) * resets, futile=True)

    def fire(view):
        yield Plan((Assign(OUTSIDE, "fired", True),), futile=timer_is_futile)

    controllers = (singleton("retry", WORLD, retry), singleton("t", WORLD, fire, timer(Tier.MINUTES)))
    runtime = toy(*controllers, boxes=[Box("x")], monitors=(NeverFires(),))
    for found in (explore(runtime, ["never fires"]), simulate(runtime, ["never fires"], seeds=range(3))):
        assert (found.findings["never fires"].verdict is Conclusion.VIOLATED) == fires


@pytest.mark.parametrize(("tier", "fires"), [(Tier.A_SECOND, True), (Tier.SECONDS, False), (Tier.MINUTES, False)])
def test_a_timeout_that_each_turn_of_a_retry_loop_cancels_never_fires(tier, fires):
    def retry(view):
        phase = view[OUTSIDE].get("phase", 0)
        yield Plan((Assign(OUTSIDE, "phase", (phase + 1) % 3),), futile=phase == 1)

    def time_out(view):
        if view[OUTSIDE].get("phase"):
            yield do(Assign(OUTSIDE, "fired", True))

    controllers = (singleton("retry", WORLD, retry), singleton("t", WORLD, time_out, timer(tier)))
    runtime = toy(*controllers, boxes=[Box("x")], monitors=(NeverFires(),))
    for found in (explore(runtime, ["never fires"]), simulate(runtime, ["never fires"], seeds=range(9))):
        assert (found.findings["never fires"].verdict is Conclusion.VIOLATED) == fires
