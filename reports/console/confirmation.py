"""Each counterexample beside what real Karpenter logged, and what became of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from dovetail.reports.confirmation import Confirmation, Confirmed
from dovetail.reports.console.run import run_heading
from dovetail.reports.console.text import BLANK, hanging, hint, marker, words
from dovetail.reports.console.trace import log_lines, trace_lines
from dovetail.reports.result import PropertyResult, Run, TraceStep, Verdict
from dovetail.reports.wording import counted

_MARKS = {
    Confirmed.CONFIRMED: ("✗", "red"),
    Confirmed.NOT_REPRODUCED: ("✓", "green"),
    Confirmed.DIVERGED: ("?", "yellow"),
    Confirmed.UNSUPPORTED: ("?", "yellow"),
    Confirmed.AGREED: ("✓", "green"),
    Confirmed.UNFINISHED: ("?", "yellow"),
}


def confirmation_tally(runs: Sequence[Run]) -> str | None:
    """Such as "3 counterexamples: 2 confirmed, 1 unsupported". None for runs that `confirm` has not judged."""
    found = [each.confirmation for run in runs for each in run.properties if each.confirmation]
    if not found:
        return None
    if walks := found[0].walks:
        kinds = sum(each.result is Confirmed.DIVERGED for each in found)
        return f"{counted(kinds, 'difference') if kinds else found[0].phrase}: {walks.phrase}"
    counts = Counter(each.result for each in found)
    figures = ", ".join(f"{counts[each]} {each.words}" for each in Confirmed if counts[each])
    return f"{counted(len(found), 'counterexample')}: {figures}"


def confirmation_lines(runs: Sequence[Run], width: int, *, all_steps: bool = False) -> Iterator[Text]:
    counts = Counter(each.confirmation.result for run in runs for each in run.properties if each.confirmation)
    shown = [run for run in runs if len(runs) == 1 or any(each.confirmation for each in run.properties)]
    for number, run in enumerate(shown):
        yield from [BLANK] if number else ()
        yield from run_heading(run, width)
        told: dict[tuple[TraceStep, ...], str] = {}
        for result in run.properties:
            if result.confirmation:
                yield BLANK
                yield from _account(result, result.confirmation, width, told, all_steps=all_steps)
    yield from [BLANK] if shown and counts.total() != 1 else ()
    if counts.total() > 1:
        yield from hanging("", words(f"{confirmation_tally(runs)}."), width)
    elif not counts:
        doubts = (each.message for run in runs for each in run.properties if each.verdict is Verdict.INCONCLUSIVE)
        yield from hanging("", words(f"There is no counterexample to confirm. {next(doubts, '')}".strip()), width)
    if counts[Confirmed.NOT_REPRODUCED]:
        yield BLANK
        yield from hint("only this ordering was tried, and another may still break the property", width, "note")


def _account(
    result: PropertyResult,
    confirmation: Confirmation,
    width: int,
    told: dict[tuple[TraceStep, ...], str],
    *,
    all_steps: bool,
) -> Iterator[Text]:
    mark, colour = _MARKS[confirmation.result]
    label = marker(mark, colour) + words(f"{result.name}  ", "bold")
    yield from hanging(label, words(confirmation.phrase, colour) + words(f": {confirmation.reason}"), width)
    if result.trace is None or confirmation.result is Confirmed.UNSUPPORTED:
        return
    if (first := told.setdefault(result.trace.steps, result.name)) != result.name:
        yield from hanging("  ", words(f"The steps are those shown for {first}."), width)
    else:
        yield BLANK
        yield from trace_lines(result.trace, width, all_steps=all_steps, logs=confirmation.logs)
        if later := [each for each in confirmation.logs if each.step is None]:
            yield from (BLANK, words("  Then, with every gate open:"), *log_lines(later, "  ", width))
        yield from [BLANK] if confirmation.notes else ()
    for note in confirmation.notes:
        yield from hanging("  ", words(note), width)
