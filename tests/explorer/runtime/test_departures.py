import pytest
from attrs import frozen

from dovetail.explorer.runtime.bounds import Fault
from dovetail.explorer.runtime.controllers import Informer, per_object, singleton
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.plans import Stage, Together, do, remember
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, create, patch
from tests.explorer.runtime.toys import APP, BOXES, MEMORY, OUTSIDE, Box, endings, toy


def adder(name, *, locks):
    def add_once(view):
        if name not in view[MEMORY]:
            lock = view.version(BOXES, "sum") if locks else None
            yield do(patch(BOXES, "sum", lock=lock, value=view[BOXES]["sum"].value + 1), Assign(MEMORY, name, True))

    return singleton(name, APP, add_once)


def sums(*, locks, **bounds):
    runtime = toy(adder("a", locks=locks), adder("b", locks=locks), boxes=[Box("sum")], **bounds)
    return endings(runtime, lambda truth: truth[BOXES]["sum"].value)


def test_a_plain_run_loses_no_update():
    assert sums(locks=False) == {2}


@pytest.mark.parametrize("bound", ["pauses", "stale_reads"])
def test_one_departure_loses_an_unlocked_update_and_never_a_locked_one(bound):
    assert sums(locks=False, **{bound: 1}) == {1, 2}
    assert sums(locks=True, **{bound: 1}) == {2}


def test_the_total_caps_every_bound():
    assert sums(locks=False, pauses=1, stale_reads=1, total=0) == {2}


def test_an_unlimited_bound_ignores_the_total():
    assert sums(locks=False, pauses=None, total=0) == {1, 2}


@frozen
class Note(Stage):
    def resume(self, view, result):
        yield remember(Assign(MEMORY, "result", str(result.status)))


def test_a_lock_fails_even_if_the_object_has_changed_back():
    def write(view):
        if not view[MEMORY] and not view[OUTSIDE]:
            yield do(patch(BOXES, "x", lock=view.version(BOXES, "x"), value=7), then=Note())

    def there_and_back(view):
        if not view[OUTSIDE] and view[BOXES]["x"].value == 0:
            yield do(patch(BOXES, "x", value=1), patch(BOXES, "x", value=0), Assign(OUTSIDE, "done", True))

    runtime = toy(singleton("w", APP, write), singleton("t", WORLD, there_and_back), boxes=[Box("x")], pauses=1)
    assert endings(runtime, lambda truth: truth[MEMORY].get("result")) == {None, "ok", "conflict"}


def count_to(limit):
    def count(view, box):
        if box.value < limit:
            yield do(patch(BOXES, box.name, value=box.value + 1))

    return per_object("counter", WORLD, BOXES, count)


@pytest.mark.parametrize("lag", [1, 2, 3])
def test_a_watch_falls_behind_by_its_lag_and_no_more(lag):
    runtime = toy(count_to(5), boxes=[Box("x")], stale_reads=1, lag=lag)
    states, gaps = list(runtime.initial()), set()
    for state in states:
        truth = runtime.truth(state)
        gaps.add(truth[BOXES]["x"].value - truth.seen_by(APP)[BOXES]["x"].value)
        states += {step.target for step in (*runtime.steps(state), *runtime.departures(state))} - set(states)
    assert gaps == set(range(lag + 1))


def test_memory_always_catches_up_in_the_end():
    informer = Informer(BOXES, lambda view, name: [Assign(MEMORY, name, view[BOXES][name].value)])
    runtime = toy(count_to(3), boxes=[Box("x")], informers=(informer,), stale_reads=2)
    assert endings(runtime, lambda truth: truth[MEMORY]["x"]) == {3}


def make_one(view):
    if not view[MEMORY]:
        yield do(create(BOXES, Box(""), family="box"), Assign(MEMORY, "made", True))


def boxes_made(*faults):
    return endings(toy(singleton("maker", APP, make_one), faults=faults), lambda truth: len(truth[BOXES]))


def test_a_failed_write_is_retried_and_a_lost_reply_makes_a_duplicate():
    assert boxes_made(Fault("writeError", 2)) == {1}
    assert boxes_made(Fault("lostReply", 2)) == {1, 2, 3}


def test_a_fault_strikes_only_what_it_is_narrowed_to():
    assert boxes_made(Fault("lostReply", 1, FrozenMap(verb="delete"))) == {1}


def test_a_fault_that_always_strikes_does_so_in_plain_runs():
    assert boxes_made(Fault("writeError", None)) == {0}


def test_a_restart_cuts_a_plan_between_two_effects_and_costs_no_pause():
    def two_writes(view):
        if view[BOXES]["a"].value == 0:
            yield do(patch(BOXES, "a", value=1), patch(BOXES, "b", value=1))

    runtime = toy(singleton("w", APP, two_writes), boxes=[Box("a"), Box("b")], faults=(Fault("restart", 1),))
    assert endings(runtime, lambda truth: truth[BOXES]["b"].value) == {0, 1}


@pytest.mark.parametrize("commuting", [True, False])
def test_parallel_branches_that_conflict_run_in_every_order(commuting):
    def both(view):
        if view[BOXES]["x"].value == 0:
            writes = (patch(BOXES, "x", value=1), patch(BOXES, "x", value=2), patch(BOXES, "y", value=3))
            yield do(Together(map(do, writes)))

    runtime = toy(singleton("w", APP, both), boxes=[Box("x"), Box("y")], shortcuts=Shortcuts(commuting=commuting))
    assert endings(runtime, lambda truth: (truth[BOXES]["x"].value, truth[BOXES]["y"].value)) == {(1, 3), (2, 3)}


def test_parallel_branches_that_commute_are_not_tried_in_every_order():
    names = "abcdefghijkl"
    begun = []

    @frozen
    class Fill(Stage):
        name: str

        def resume(self, view, result):
            begun.append(self.name)
            yield do(patch(BOXES, self.name, value=view[BOXES][self.name].value + 1))

    def fill_all(view):
        if view[BOXES]["a"].value == 0:
            yield do(Together(do(then=Fill(name)) for name in names))

    runtime = toy(singleton("w", APP, fill_all), boxes=map(Box, names), shortcuts=Shortcuts(memo=False))
    assert endings(runtime, lambda truth: sum(box.value for box in truth[BOXES].values())) == {len(names)}
    assert len(begun) < 2 ** len(names)


def test_a_controller_cannot_read_another_process_s_memory():
    with pytest.raises(PermissionError):
        endings(toy(singleton("spy", WORLD, lambda view: [do()] if view[MEMORY] else [])), len)
