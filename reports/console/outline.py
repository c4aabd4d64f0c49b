"""The answer of `why` or `plan`, and the story of each race that a change brings."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from dovetail.reports import outline
from dovetail.reports.console.run import evidence_lines
from dovetail.reports.console.text import BLANK, columns, dotted, hanging, words
from dovetail.reports.report import Report

_COLOURS = {
    outline.BAD: "red",
    outline.DOUBTFUL: "yellow",
    outline.GOOD: "green",
    outline.ADDED: "green",
    outline.REMOVED: "red",
    outline.CHANGED: "yellow",
}
_MOST_ROWS = 40


def outline_lines(report: Report, width: int, *, all_steps: bool = False) -> Iterator[Text]:
    forecast = report.forecast
    assert forecast is not None
    told = outline.outline_of(forecast, report.runs)
    yield from dotted([words(told.command, "bold"), *map(words, told.facts)], width)
    yield BLANK
    mark = outline.BAD if forecast.breaks else outline.DOUBTFUL if forecast.undecided else outline.GOOD
    yield from hanging(_mark(mark) if report.plan or forecast.undecided else "", words(told.headline, "bold"), width)
    for topic in told.topics:
        yield from (BLANK, words(topic.title, "bold underline"))
        for entry in topic.entries:
            yield from _entry_lines(entry, width)
        if topic.table:
            head, *rows = topic.table
            cells = [[words(each, "dim") for each in head], *([*map(words, row)] for row in rows[:_MOST_ROWS])]
            yield from columns(cells, width, "  ")
            if rows[_MOST_ROWS:]:
                yield words(f"  and {len(rows) - _MOST_ROWS:,} more, which -o html and -o json have", "dim")
    for search in report.plan.searches if report.plan else ():
        if search.breaks:
            yield from evidence_lines(report.runs[search.after], search.breaks, width, all_steps=all_steps)


def _mark(mark: str) -> Text:
    return words(f"{mark} ", f"bold {_COLOURS[mark]}" if mark in _COLOURS else "dim")


def _entry_lines(entry: outline.Entry, width: int) -> Iterator[Text]:
    subject = words(f"{entry.subject}: ", "bold") if entry.subject else Text()
    yield from hanging(Text("  ") + _mark(entry.mark), subject + words(entry.text), width)
    for detail in entry.details:
        yield from hanging("      ", words(detail.text), width)
        if detail.place:
            yield from hanging(words("        --> ", "blue"), words(detail.place, "dim"), width)
