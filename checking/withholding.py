"""Withholds the verdicts of a scenario that has a field which is not modelled."""

from __future__ import annotations

from attrs import evolve

from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.scenarios.reading.fields import without_indices


def withhold(run: Run) -> Run:
    """Make inconclusive each verdict that would pass. Any object of a cluster can affect any other, so none is spared.

    An unexpected violation stays, as it fails the run already.
    """
    entries = [each for each in run.ignored if each.withholds]
    if not entries:
        return run
    first, field = entries[0], without_indices(entries[0].field)
    subject = f"{field} of {first.object}" if first.object else field
    subject += f" and {len(entries) - 1:,} more are" if len(entries) > 1 else " is"
    message = (
        f"No verdict, because {subject} not modelled. If that changes nothing here, "
        f"add to the scenario's `accept`: {{field: {field}, reason: WHY}}"
    )

    def withheld(result: PropertyResult) -> PropertyResult:
        if result.verdict not in (Verdict.HOLDS, result.expected):
            return result
        return evolve(result, verdict=Verdict.INCONCLUSIVE, message=message, trace=None, inevitable=None, object=None)

    return evolve(run, properties=tuple(map(withheld, run.properties)))
