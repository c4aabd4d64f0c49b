"""A timer that cannot fire is not asked whether it is armed, and that must change no run."""

from random import Random

from dovetail.explorer.runtime.bounds import Fault
from dovetail.explorer.runtime.controllers import ANYTIME, CONDITION, WHEN_SETTLED, poll, singleton, timer
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.plans import Plan, Reset, Sleep, Tier, do
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.writes import Assign, patch
from tests.explorer.runtime.toys import APP, BOXES, OUTSIDE, Box, reachable, toy

WAITS = [tier for tier in Tier if tier]
TRIGGERS = [CONDITION, CONDITION, ANYTIME, WHEN_SETTLED, poll(Tier.A_SECOND), poll(Tier.SECONDS)]


def random_controller(random, name, trigger):
    """While one flag is up or down, it turns one over. It may also fail, sleep or reset a timer."""
    guard, wanted, flag = random.choice("xyz"), random.random() < 0.3, random.choice("xyz")
    first = random.choice([(), (), (), (Sleep(random.choice(WAITS)),)])
    last = random.choice([(), (), (patch(BOXES, "broken", value=1),), (patch(BOXES, "sound", value=1),)])
    resets = random.choice([(), (), (Reset("timer 0", ""),)])
    futile = random.random() < 0.2

    def run(view):
        if view[OUTSIDE].get(guard, False) == wanted:
            turn = Assign(OUTSIDE, flag, None if flag in view[OUTSIDE] else True)
            yield Plan((*first, turn, *last), at_once=resets, futile=futile)

    return singleton(name, APP, run, trigger)


def random_toy(random):
    timers = [random_controller(random, f"timer {index}", timer(random.choice(WAITS))) for index in range(2)]
    others = [random_controller(random, f"other {index}", random.choice(TRIGGERS)) for index in range(2)]
    bound = random.choice([{}, {"pauses": 1}, {"stale_reads": 1}, {"early_timers": 1}])
    faults = (Fault("writeError", None, FrozenMap(name="broken")),)
    return toy(*timers, *others, boxes=[Box("broken"), Box("sound")], faults=faults, **bound)


def test_the_same_steps_are_taken_as_with_every_timer_asked():
    def graph(runtime):
        def spelled(state):
            return tuple(tuple(table.rows.items()) for table in state)

        def moves(state):
            steps = (*runtime.steps(state), *runtime.departures(state))
            return {step._replace(target=spelled(step.target)) for step in steps}

        return {spelled(state): moves(state) for state in reachable(runtime)}

    for seed in range(60):
        lazy = random_toy(Random(seed))
        assert graph(lazy) == graph(Runtime(lazy.model, Shortcuts(lazy_timers=False))), seed


def test_a_timer_that_is_held_back_is_not_asked():
    asked_at = set()

    def count(view):
        if (so_far := view[OUTSIDE].get("count", 0)) < 3:
            yield do(Assign(OUTSIDE, "count", so_far + 1))

    def wait(view):
        asked_at.add(view[OUTSIDE].get("count"))
        return ()

    reachable(toy(singleton("count", APP, count), singleton("wait", APP, wait, timer(Tier.SECONDS))))
    assert asked_at == {3}
