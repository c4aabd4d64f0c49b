"""How verdicts compare with what their scenario expects."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from dovetail.reports.result import PropertyResult, Run, Verdict


class Standing(IntEnum):
    """Ordered from best to worst."""

    AS_EXPECTED = 0
    INCONCLUSIVE = 1
    SURPRISE = 2


def standing_of(result: PropertyResult) -> Standing:
    if result.verdict is Verdict.INCONCLUSIVE:
        return Standing.INCONCLUSIVE
    return Standing.AS_EXPECTED if result.verdict is result.expected else Standing.SURPRISE


def worst_standing(runs: Iterable[Run]) -> Standing:
    return max((standing_of(result) for run in runs for result in run.properties), default=Standing.AS_EXPECTED)
