"""Verdicts side by side, as plain data. A run is named by its index in the report's runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import StrEnum

from attrs import field, frozen

from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import counted, settings


class Axis(StrEnum):
    VARIANT = "variant"
    VERSION = "version"
    BEHAVIOR = "behavior"


class Impact(StrEnum):
    BREAKS = "breaks"
    MENDS = "mends"
    UNDECIDED = "undecided"


@frozen(kw_only=True)
class ComparedRun:
    label: str
    run: int


@frozen(kw_only=True)
class VerdictChange:
    """What some behaviors do to one property."""

    property: str
    effect: Impact


@frozen(kw_only=True)
class ComparisonTable:
    """Runs of one scenario that differ only along the axis."""

    title: str
    columns: tuple[ComparedRun, ...]
    changes: tuple[VerdictChange, ...] = ()
    """From the first column to the second, in a comparison by behavior."""

    def rows(self, runs: Sequence[Run]) -> dict[str, list[PropertyResult | None]]:
        """Each property's result in each column. None where it was not checked."""
        results = [{each.name: each for each in runs[column.run].properties} for column in self.columns]
        return {name: [column.get(name) for column in results] for column in results for name in column}


@frozen(kw_only=True)
class Comparison:
    by: Axis
    tables: tuple[ComparisonTable, ...]
    behaviors: dict[str, bool | str] = field(factory=dict)
    """The change, in a comparison by behavior."""

    def count(self, effect: Impact) -> int:
        return sum(change.effect is effect for table in self.tables for change in table.changes)

    @property
    def headline(self) -> str:
        if self.by is not Axis.BEHAVIOR:
            return f"Verdicts by {self.by}"
        mended, broken, undecided = map(self.count, (Impact.MENDS, Impact.BREAKS, Impact.UNDECIDED))
        tally = f"mends {counted(mended, 'verdict')} and breaks {broken or 'none'}"
        if undecided:
            tally = f"mends {mended:,}, breaks {broken:,} and leaves {counted(undecided, 'verdict')} undecided"
        elif not mended:
            tally = f"breaks {counted(broken, 'verdict')} and mends none" if broken else "changes no verdict"
        return f"{settings(self.behaviors)} {tally}, in {counted(len(self.tables), 'run')}"


def changes_between(before: Run, after: Run) -> Iterator[VerdictChange]:
    """The two runs check the same properties."""
    for old, new in zip(before.properties, after.properties, strict=True):
        if Verdict.INCONCLUSIVE in (old.verdict, new.verdict):
            yield VerdictChange(property=new.name, effect=Impact.UNDECIDED)
        elif old.verdict is not new.verdict:
            yield VerdictChange(
                property=new.name, effect=Impact.MENDS if new.verdict is Verdict.HOLDS else Impact.BREAKS
            )


def having(effect: Impact, changes: Sequence[VerdictChange]) -> tuple[str, ...]:
    return tuple(change.property for change in changes if change.effect is effect)


def changes_phrase(changes: Sequence[VerdictChange]) -> str:
    """Such as "breaks pods-scheduled; mends nodes-within-limit"."""
    parts = [f"{each} {', '.join(names)}" for each in (Impact.BREAKS, Impact.MENDS) if (names := having(each, changes))]
    if undecided := having(Impact.UNDECIDED, changes):
        parts.append(f"{undecided[0] if len(undecided) == 1 else len(undecided)} undecided")
    return "; ".join(parts) or "no change"
