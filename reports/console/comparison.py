"""Verdicts side by side, and the story of whatever a change breaks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from dovetail.reports.comparison import Axis, Comparison, ComparisonTable, Impact, changes_phrase, having
from dovetail.reports.console.gate import bounds_legend, bounds_notes
from dovetail.reports.console.run import MARKS, evidence_lines
from dovetail.reports.console.text import BLANK, GAP, columns, hanging, hint, marker, words
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import (
    bare_verdict,
    bounds_phrase,
    conditions_line,
    holds_vacuously,
    run_title,
)

_EFFECTS = {Impact.BREAKS: ("✗", "red"), Impact.UNDECIDED: ("?", "yellow"), Impact.MENDS: ("✓", "green")}
_KEY = "✓ holds   (✓) holds, not exercised   ✗ violated   ? inconclusive   - not checked"


def comparison_lines(
    comparison: Comparison, runs: Sequence[Run], width: int, *, all_steps: bool = False
) -> Iterator[Text]:
    if comparison.by is Axis.BEHAVIOR:
        yield from _changes(comparison, runs, width)
    else:
        for number, table in enumerate(comparison.tables):
            yield from [BLANK] * bool(number)
            yield from hanging("", words(table.title, "bold") + words(f" · by {comparison.by}"), width)
            yield from _side_by_side(table, runs, width)
    yield from _doubts(runs, width)
    for table in comparison.tables:
        if broken := having(Impact.BREAKS, table.changes):
            yield from evidence_lines(runs[table.columns[-1].run], broken, width, all_steps=all_steps)
    if all(len(table.columns) == 1 for table in comparison.tables):
        yield BLANK
        other = "--karpenter latest" if comparison.by is Axis.VERSION else "--by version"
        yield from hint(f"there is nothing to set beside this; try {other}, or --behavior NAME=VALUE", width)


def _changes(comparison: Comparison, runs: Sequence[Run], width: int) -> Iterator[Text]:
    effects = {each.effect for table in comparison.tables for each in table.changes}
    yield from hanging(_mark(effects), words(comparison.headline, "bold"), width)
    if len(comparison.tables) == 1:
        yield from _side_by_side(comparison.tables[0], runs, width)
        return
    notes = bounds_notes(runs)
    rows = [[words(name, "dim") for name in ("  scenario", "version", "bounds", "change")]]
    for table in comparison.tables:
        run = runs[table.columns[-1].run]
        rows.append(
            [
                _mark({each.effect for each in table.changes}) + words(table.title),
                words(run.karpenter),
                words(notes[bounds_phrase(run.bounds)], "dim"),
                words(changes_phrase(table.changes), "" if table.changes else "dim"),
            ]
        )
    yield from (BLANK, *columns(rows, width), BLANK)
    yield from bounds_legend(notes, width)


def _mark(effects: set[Impact]) -> Text:
    return marker(*next((style for effect, style in _EFFECTS.items() if effect in effects), ("·", "dim")))


def _side_by_side(table: ComparisonTable, runs: Sequence[Run], width: int) -> Iterator[Text]:
    """In words if they fit. If not, in symbols, and under numbers if the labels are still too wide."""
    labels = [column.label for column in table.columns]
    numbers = [f"[{number}]" for number in range(1, len(labels) + 1)]
    for heads, cell in ((labels, _in_words), (labels, _as_symbol), (numbers, _as_symbol)):
        rows = [[BLANK, *(words(head, "bold") for head in heads)]]
        rows += [[words(name), *map(cell, results)] for name, results in table.rows(runs).items()]
        if sum(max(each.cell_len for each in column) + GAP for column in zip(*rows, strict=True)) <= width:
            break
    yield from (BLANK, *columns(rows, width, "  "), BLANK)
    if cell is _as_symbol:
        yield from hanging("  ", words(_KEY, "dim"), width)
    legend = [
        (words(label if head == label else f"{head} {label}"), words(conditions_line(runs[column.run]), "dim"))
        for head, label, column in zip(heads, labels, table.columns, strict=True)
    ]
    yield from columns(legend, width, "  ")


def _in_words(result: PropertyResult | None) -> Text:
    return words("-", "dim") if result is None else words(bare_verdict(result), _style(result))


def _as_symbol(result: PropertyResult | None) -> Text:
    if result is None:
        return words("-", "dim")
    mark = MARKS[result.verdict][0]
    return words(f"({mark})" if holds_vacuously(result) else mark, _style(result))


def _style(result: PropertyResult) -> str:
    return "dim" if holds_vacuously(result) else MARKS[result.verdict][1]


def _doubts(runs: Sequence[Run], width: int) -> Iterator[Text]:
    reasons: dict[str, dict[str, None]] = {}
    for run in runs:
        for result in run.properties:
            if result.verdict is Verdict.INCONCLUSIVE and result.message:
                reasons.setdefault(result.message.rstrip("."), {})[run_title(run)] = None
    yield from [BLANK] * bool(reasons)
    for reason, titles in reasons.items():
        yield from hanging(words("? ", "bold yellow"), words(f"{reason}: {', '.join(titles)}", "yellow"), width)
