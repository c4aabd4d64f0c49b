"""Rules of the store that tests/conformance checks against a real API server, kept here for where there is none."""

import pytest

from dovetail.explorer.runtime.kinds import Home, Kind, Resource
from dovetail.explorer.runtime.writes import Delete, RejectedError, Status, patch

THINGS = Kind("Thing", Home.API)


def test_only_a_forced_delete_ends_a_grace_period_that_has_begun():
    terminating = Resource("a", deleting=True)
    assert Delete(THINGS, "a").applied_to(terminating, None) == terminating
    assert Delete(THINGS, "a", at_once=True).applied_to(terminating, None) is None


def test_a_patch_cannot_call_off_a_deletion():
    held = Resource("a", finalizer=True, deleting=True)
    assert patch(THINGS, "a", deleting=False).applied_to(held, None) == held


def test_a_patch_cannot_begin_a_deletion():
    with pytest.raises(RejectedError) as caught:
        patch(THINGS, "a", deleting=True).applied_to(Resource("a"), None)
    assert caught.value.status is Status.INVALID
