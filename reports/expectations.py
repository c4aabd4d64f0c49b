"""How verdicts compare with what their scenario expects."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

from dovetail.reports.confirmation import Confirmed
from dovetail.reports.result import PropertyResult, Run, Verdict


class Standing(IntEnum):
    """Ordered from best to worst."""

    AS_EXPECTED = 0
    INCONCLUSIVE = 1
    SURPRISE = 2

    @classmethod
    def of(cls, *, failed: bool, undecided: bool) -> Standing:
        return cls.SURPRISE if failed else cls.INCONCLUSIVE if undecided else cls.AS_EXPECTED


_ON_REAL_KARPENTER = {
    Confirmed.CONFIRMED: Standing.AS_EXPECTED,
    Confirmed.AGREED: Standing.AS_EXPECTED,
    Confirmed.UNSUPPORTED: Standing.INCONCLUSIVE,
    Confirmed.UNFINISHED: Standing.INCONCLUSIVE,
    Confirmed.NOT_REPRODUCED: Standing.SURPRISE,
    Confirmed.DIVERGED: Standing.SURPRISE,
}


def standing_of(result: PropertyResult) -> Standing:
    """Real Karpenter is expected to do as the model does."""
    if result.confirmation:
        return _ON_REAL_KARPENTER[result.confirmation.result]
    if result.verdict is Verdict.INCONCLUSIVE:
        return Standing.INCONCLUSIVE
    return Standing.AS_EXPECTED if result.verdict is result.expected else Standing.SURPRISE


def worst_standing(runs: Iterable[Run]) -> Standing:
    return max((standing_of(result) for run in runs for result in run.properties), default=Standing.AS_EXPECTED)
