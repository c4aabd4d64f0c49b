"""A watch falls behind only at a change that its process can see, and loses no run by that."""

import pytest
from attrs import evolve

from dovetail.explorer.runtime.controllers import singleton
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.plans import do
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, patch
from tests.explorer.runtime.toys import APP, BOXES, OUTSIDE, Box, endings, reachable, toy

LAST = 8


def count(view):
    if (value := view[BOXES]["counter"].value) < LAST:
        yield do(patch(BOXES, "counter", value=value + 1), Assign(OUTSIDE, "count", value + 1))


def look_twice(view):
    """It sees only which third of the way the counter has come, and notes that beside the true count."""
    seen = view[OUTSIDE].get("seen", ())
    if len(seen) < 2:
        yield do(Assign(OUTSIDE, "seen", (*seen, (view[BOXES]["counter"].value // 3, view[OUTSIDE].get("count", 0)))))


def runtime(lag, *, lazy):
    controllers = singleton("counter", WORLD, count), singleton("reader", APP, look_twice)
    model = toy(*controllers, boxes=[Box("counter")], stale_reads=1, lag=lag).model
    transforms = {(APP, BOXES): lambda box: evolve(box, value=box.value // 3 * 3)}
    return Runtime(evolve(model, transforms=transforms), Shortcuts(lazy_staleness=lazy))


@pytest.mark.parametrize("lag", [1, 2, 3, 4])
def test_the_same_stale_reads_are_made_in_fewer_states(lag):
    lazy, eager = runtime(lag, lazy=True), runtime(lag, lazy=False)
    seen = endings(lazy, lambda truth: truth[OUTSIDE]["seen"])
    assert seen == endings(eager, lambda truth: truth[OUTSIDE]["seen"])
    assert len(reachable(lazy)) < len(reachable(eager))
    # One lag lasts through the unseen changes, and hides both of those that are seen.
    assert ((0, 3), (1, 6)) in seen
    assert max(true for pair in seen for third, true in pair if third == 0) == 2 + lag
