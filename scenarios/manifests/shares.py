"""Fields that hold a count or a percentage."""

from __future__ import annotations

import re

from dovetail.controllers.objects.workloads import Share
from dovetail.scenarios.reading.fields import Field


def read_share(field: Field, *, capped: bool = True) -> Share | None:
    """Unless it is `capped`, a percentage may exceed 100."""
    if field.node is None or not isinstance(field.node.value, str):
        count = field.integer(None)
        return None if count is None else Share(count)
    if percent := re.fullmatch(r"(100|[0-9]{1,2})%" if capped else r"([0-9]{1,6})%", field.spelling):
        return Share(int(percent[1]), percent=True)
    expected = "a count or a percentage" + " up to 100%" * capped
    field.must_be(expected, "remove the quotes" if field.spelling.isdecimal() else None)
    return None


def write_share(share: Share | None) -> int | str | None:
    return None if share is None else str(share) if share.percent else share.number
