"""When a scheduled budget applies.

Upstream: pkg/apis/v1/nodepool.go, IsActive, which reads schedules with the standard parser of robfig/cron. That is
stricter than most crons: Sunday is never 7, and a range never wraps. Left out: `@every`, which a NodePool cannot hold.
"""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from attrs import frozen

from dovetail.controllers.objects.pools import Window

_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_NUMBER = re.compile(r"\+?[0-9]{1,18}")
_WILDCARDS = ("*", "?")
_YEARS_SEARCHED = 5


class BadSchedule(ValueError):  # noqa: N818
    """Karpenter cannot parse the schedule, and so allows no disruption in its pool."""


def is_open(window: Window, now: datetime) -> bool:
    """Whether the schedule fired within the window's length before `now`, or fires just then. Raises `BadSchedule`."""
    now = now.astimezone(UTC) if now.tzinfo else now.replace(tzinfo=UTC)
    firing = parse_schedule(window.schedule).first_after(now - timedelta(seconds=window.seconds))
    # For a date that never comes, such as 30 February, upstream gets the year 1 as its answer: long past, so open.
    return firing is None or firing <= now


@frozen
class Schedule:
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    either_day: bool
    """When neither the day of the month nor the weekday is a wildcard, matching one of them is enough."""

    def first_after(self, moment: datetime) -> datetime | None:
        day = moment.date()
        while day.year <= moment.year + _YEARS_SEARCHED:
            if self._fires_on(day):
                for hour in self.hours:
                    for minute in self.minutes:
                        if (firing := datetime.combine(day, time(hour, minute), UTC)) > moment:
                            return firing
            day += timedelta(days=1)
        return None

    def _fires_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))


@frozen
class _Column:
    title: str
    first: int
    last: int
    names: tuple[str, ...] = ()

    def read(self, text: str) -> tuple[tuple[int, ...], bool]:
        """The values that a comma-separated list covers, and whether one of its items is a wildcard."""
        spans = [self._span(item) for item in text.split(",") if item]
        return tuple(sorted({value for span, _ in spans for value in span})), any(wild for _, wild in spans)

    def _span(self, item: str) -> tuple[range, bool]:
        ends, slash, stride = item.partition("/")
        start, dash, stop = ends.partition("-")
        step = self._number(stride) if slash else 1
        if step == 0:
            raise BadSchedule(f"the {self.title} {item} has a step of 0")
        if start in _WILDCARDS:
            return range(self.first, self.last + 1, step), step == 1
        low = self._value(start)
        high = self._value(stop) if dash else self.last if slash else low
        if low > high:
            raise BadSchedule(f"the {self.title} range {ends} runs backwards")
        return range(low, high + 1, step), False

    def _value(self, text: str) -> int:
        value = self.first + self.names.index(text.lower()) if text.lower() in self.names else self._number(text)
        if not self.first <= value <= self.last:
            raise BadSchedule(f"the {self.title} {value} is not between {self.first} and {self.last}")
        return value

    def _number(self, text: str) -> int:
        if not _NUMBER.fullmatch(text):
            raise BadSchedule(f"the {self.title} {text!r} is not a number")
        return int(text)


_COLUMNS = (
    _Column("minute", 0, 59),
    _Column("hour", 0, 23),
    _Column("day", 1, 31),
    _Column("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Column("weekday", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


@lru_cache(maxsize=256)
def parse_schedule(text: str) -> Schedule:
    """Raises `BadSchedule`, with the reason."""
    parts = _SHORTHANDS.get(text.strip(), text).split()
    if len(parts) != len(_COLUMNS):
        raise BadSchedule("a schedule has five fields (minute, hour, day, month, weekday), or is a word such as @daily")
    (minutes, _), (hours, _), (days, any_day), (months, _), (weekdays, any_weekday) = map(_Column.read, _COLUMNS, parts)
    return Schedule(minutes, hours, days, months, weekdays, either_day=not any_day and not any_weekday)
