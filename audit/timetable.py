"""When scheduled budgets are active, over enough years to meet every date, as one bit for each minute."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dovetail.controllers.objects.cron import parse_schedule
from dovetail.controllers.objects.pools import Window

_START = datetime(2024, 1, 1, tzinfo=UTC)
_DAYS = 4 * 365 + 1
_DAY = 24 * 60
_MINUTES = _DAYS * _DAY
_ALWAYS = (1 << _MINUTES) - 1


def first_gap(windows: Iterable[Window | None]) -> datetime | None:
    """A time that none of the windows covers, if there is one. A window of None is always open.

    Raises `BadSchedule`.
    """
    return _first_gap(frozenset(windows))


@lru_cache(maxsize=256)
def _first_gap(windows: frozenset[Window | None]) -> datetime | None:
    gaps = _ALWAYS
    for window in windows:
        gaps &= ~(_ALWAYS if window is None else _open_minutes(window))
    return _START + timedelta(minutes=(gaps & -gaps).bit_length() - 1) if gaps else None


@lru_cache(maxsize=64)
def _open_minutes(window: Window) -> int:
    schedule = parse_schedule(window.schedule)
    one_day = sum(1 << (hour * 60 + minute) for hour in schedule.hours for minute in schedule.minutes)
    # A window that opened before the start may still be open, so as many years again are looked at before it.
    origin = _START - timedelta(days=_DAYS)
    days = [0] * (2 * _DAYS)
    day = 0
    while (firing := schedule.first_after(origin + timedelta(days=day, seconds=-1))) is not None:
        day = (firing - origin).days
        if day >= len(days):
            break
        days[day], day = one_day, day + 1
    else:
        return _ALWAYS  # Karpenter takes a date that never comes for one long past.
    minutes = int.from_bytes(b"".join(each.to_bytes(_DAY // 8, "little") for each in days), "little")
    length, covered = min(window.seconds // 60, _MINUTES), 1
    while covered < length:
        step = min(covered, length - covered)
        minutes, covered = minutes | minutes << step, covered + step
    return minutes >> _MINUTES & _ALWAYS if length else 0
