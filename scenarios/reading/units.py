"""Quantities, durations and times. Each parser raises `SpellingError`, and nothing else, for text it cannot read."""

from __future__ import annotations

import math
import re
from datetime import UTC, datetime
from fractions import Fraction
from functools import lru_cache

from dovetail.controllers.objects.resources import ONE

MIB, GIB = 2**20 * ONE, 2**30 * ONE

_DECIMAL = r"[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40}"
_SCALES: dict[str, Fraction] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(rf"([+-]?(?:{_DECIMAL}))(?:[eE]([+-]?[0-9]{{1,3}})|([A-Za-z]*))")
_LARGEST_QUANTITY = Fraction(2**63 - 1)

_NANOSECONDS = {"h": 3600 * 10**9, "m": 60 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DURATION_PART = re.compile(rf"({_DECIMAL})(ms|us|ns|h|m|s)")
_LONGEST_DURATION = 2**63 // 10**9

_YEARS = range(1970, 3000)


class SpellingError(ValueError):
    """`expected` completes "must be ..."."""

    def __init__(self, expected: str, remedy: str | None = None) -> None:
        super().__init__(expected, remedy)
        self.expected = expected
        self.remedy = remedy


@lru_cache(maxsize=1024)
def parse_quantity(text: str) -> int:
    """In thousandths, rounded away from zero and capped at 64 bits, as Kubernetes does."""
    match = _QUANTITY.fullmatch(text.strip())
    if match is None or (match[3] or "") not in _SCALES:
        raise SpellingError("a quantity such as 2, 500m or 16Gi", _suggest_quantity(text))
    amount = Fraction(match[1]) * (Fraction(10) ** int(match[2]) if match[2] else _SCALES[match[3]])
    size = math.ceil(min(abs(amount), _LARGEST_QUANTITY) * ONE)
    return -size if amount < 0 else size


def _suggest_quantity(text: str) -> str | None:
    slip = re.fullmatch(rf"({_DECIMAL}) ?([kmgt])(i?b?)", text.strip(), re.IGNORECASE)
    return f"did you mean `{slip[1]}{slip[2].upper()}i`?" if slip and slip[3] else None


def parse_duration(text: str) -> int:
    """A duration as Go writes it, such as `1h30m`, in seconds rounded up."""
    if not text or len(text) > 100 or _DURATION_PART.sub("", text):
        days = re.fullmatch(r"([0-9]{1,6})d", text)
        remedy = f"there is no unit for days: write `{int(days[1]) * 24}h`" if days else None
        raise SpellingError("a duration such as 30s, 10m or 1h30m", remedy)
    parts = (Fraction(number) * _NANOSECONDS[unit] for number, unit in _DURATION_PART.findall(text))
    seconds = math.ceil(sum(parts, Fraction()) / 10**9)
    if seconds > _LONGEST_DURATION:
        raise SpellingError("a duration of at most 292 years")
    return seconds


def parse_time(text: str) -> datetime:
    """A time in ISO 8601, which is in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise SpellingError("a date and time such as 2024-01-01T18:00") from None
    if time.year not in _YEARS:
        raise SpellingError(f"in the years {_YEARS[0]} to {_YEARS[-1]}")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
