"""Reading rows by a field: what is remembered depends on the rows that are selected, and on no others."""

import pytest
from attrs import frozen

from dovetail.explorer.runtime.controllers import ANYTIME, singleton
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.plans import Stage, Together, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, create, patch
from tests.explorer.runtime.toys import APP, BOXES, MEMORY, OUTSIDE, Box, endings, reachable, toy

SCRIPT = (
    patch(BOXES, "a", value=1),
    create(BOXES, Box("c", value=1)),
    patch(BOXES, "b", value=2),
    patch(BOXES, "a", value=0),
    Delete(BOXES, "c"),
)


def play(view):
    played = view[OUTSIDE].get("played", 0)
    if played < len(SCRIPT):
        yield do(SCRIPT[played], Assign(OUTSIDE, "played", played + 1))


def ones(view):
    return "".join(view.where(BOXES, "value", 1))


def ones_by_scan(view):
    return "".join(name for name, box in view[BOXES].items() if box.value == 1)


@frozen
class Look(Stage):
    select: object

    def resume(self, view, result):
        yield remember(Assign(MEMORY, "saw", view.derived(self.select)))


def at_first(select):
    return lambda view: Look(select).resume(view, None)


def in_a_later_stage(select):
    return lambda view: [do(then=Look(select))]


def watched(look, **bounds):
    controllers = (singleton("script", WORLD, play, ANYTIME), singleton("look", APP, look))
    return toy(*controllers, boxes=[Box("a"), Box("b")], **bounds)


@pytest.mark.parametrize("reading", [at_first, in_a_later_stage])
@pytest.mark.parametrize("stale_reads", [0, 2])
def test_a_decision_follows_rows_into_and_out_of_its_selection(reading, stale_reads):
    runtime = watched(reading(ones), stale_reads=stale_reads)
    seen = set()
    for state in reachable(runtime):
        truth = runtime.truth(state)
        after = [step.target for step in runtime.steps(state) if step.actor == ("look", "")] or [state]
        believed = ones_by_scan(truth.seen_by(APP))
        assert [runtime.truth(each)[MEMORY]["saw"] for each in after] == [believed]
        seen.add((believed, ones_by_scan(truth)))
    assert {believed for believed, _ in seen} == {"", "a", "ac", "c"}
    assert ({("", "a"), ("ac", "c")} <= seen) == bool(stale_reads)


def test_a_change_outside_the_selection_costs_no_new_decision():
    decided = []

    def counted(view):
        decided.append(ones(view))
        return decided[-1]

    reachable(watched(at_first(counted)))
    assert sorted(decided) == ["", "a", "ac", "c"]


@pytest.mark.parametrize("memo", [True, False])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (1, 0)])
def test_a_branch_does_not_commute_with_one_that_changes_its_selection(memo, before, after):
    def both(view):
        if not view[MEMORY]:
            yield do(Together([do(patch(BOXES, "a", value=after)), do(then=Look(ones))]))

    runtime = toy(singleton("both", APP, both), boxes=[Box("a", value=before)], shortcuts=Shortcuts(memo=memo))
    assert endings(runtime, lambda truth: truth[MEMORY]["saw"]) == {"", "a"}
