"""A controller may do only what it has declared, and a step's record says where it was paused."""

import pytest
from attrs import frozen

from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.controllers import Informer, singleton
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.monitors import Departed
from dovetail.explorer.runtime.plans import Stage, Together, do, remember
from dovetail.explorer.runtime.writes import Assign, Delete, create, patch
from tests.explorer.runtime.toys import APP, BOXES, MEMORY, OUTSIDE, Box, reachable, toy

FILL = patch(BOXES, "a", value=1)


def planning(plan, **declared):
    return singleton("suspect", APP, lambda view: [plan], **declared)


def search(*controllers, **options):
    return reachable(toy(*controllers, boxes=[Box("a")], declares_all=False, **options))


@pytest.mark.parametrize(
    ("plan", "enough", "too_little", "problem"),
    [
        (do(FILL), {BOXES: ["value"]}, {BOXES: ["finalizer", CREATE]}, "patches `value` of a Box"),
        (do(Together([do(FILL)])), {BOXES: ANYTHING}, {OUTSIDE: ANYTHING}, "patches `value` of a Box"),
        (do(create(BOXES, Box("b"))), {BOXES: [CREATE]}, {BOXES: ["value"]}, "creates a Box"),
        (do(Delete(BOXES, "a")), {BOXES: [DELETE]}, {}, "deletes a Box"),
        (remember(Assign(OUTSIDE, "x", 1)), {OUTSIDE: ANYTHING}, {OUTSIDE: [CREATE]}, "overwrites"),
    ],
)
def test_a_write_must_be_declared(plan, enough, too_little, problem):
    assert len(search(planning(plan, writes=enough))) == 2
    with pytest.raises(DeclarationError, match=problem) as raised:
        search(planning(plan, writes=too_little))
    assert raised.value.controller == "suspect"


def count_boxes(view):
    return len(view[BOXES])


def note_count(view):
    yield remember(Assign(MEMORY, "boxes", view.derived(count_boxes)))


@frozen
class Count(Stage):
    pause_point = "list boxes"

    def resume(self, view, result):
        return note_count(view)


@frozen
class CountAtOnce(Count):
    pause_point = None


@pytest.mark.parametrize("suspect", [singleton("suspect", APP, note_count), planning(do(then=Count()))])
def test_a_read_must_be_declared_even_if_another_controller_has_made_the_same_one(suspect):
    with pytest.raises(DeclarationError, match="'suspect' reads Box, which is not in its `watches`"):
        search(singleton("honest", APP, note_count, watches=[BOXES]), suspect)


def test_a_stage_that_reads_must_have_a_pause_point():
    with pytest.raises(DeclarationError, match="reads the state in CountAtOnce with no pause point"):
        search(planning(do(then=CountAtOnce()), watches=[BOXES]))


def test_an_informer_writes_only_its_own_memory():
    with pytest.raises(DeclarationError, match="not its memory"):
        search(informers=(Informer(BOXES, lambda view, name: [Assign(OUTSIDE, name, 1)]),))


def test_a_record_names_the_point_at_which_a_pause_falls():
    plan = do(Together([do(FILL), do(Delete(BOXES, "b"))]), then=Count())
    runtime = toy(planning(plan), boxes=[Box("a"), Box("b")], pauses=1).unreduced()
    (start,) = runtime.initial()
    pauses = [each for step in runtime.departures(start) for each in step.label.entries if isinstance(each, Departed)]
    assert sorted(sorted(point.name for point in each.at) for each in pauses) == [
        ["delete Box"],
        ["delete Box", "patch Box"],
        ["list boxes"],
        ["patch Box"],
    ]
    assert {FILL, Count()} <= {point.before for each in pauses for point in each.at}
