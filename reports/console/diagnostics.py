"""Errors and warnings, laid out as rustc lays them out: a headline, the place, and the remedy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.text import Text

from dovetail.reports.console.text import BLANK, hanging, hint, pointer, words
from dovetail.reports.result import Run


def error_lines(
    message: str, width: int, *, file: str | None = None, line: int | None = None, help: str | None = None
) -> Iterator[Text]:
    yield from hanging(words("error: ", "bold red"), words(message, "bold"), width)
    if file is not None:
        yield pointer(file, line)
    if help is not None:
        first, *examples = help.splitlines() or [""]
        yield from hint(first, width)
        yield from (words(f"        {example}") for example in examples)


def warning_lines(
    message: str, note: str, width: int, *, file: str | None = None, line: int | None = None
) -> Iterator[Text]:
    yield from hanging(words("warning: ", "bold yellow"), words(message, "bold"), width)
    if file is not None:
        yield pointer(file, line)
    yield from hint(note, width, "note")
    yield BLANK


def ignored_lines(runs: Iterable[Run], width: int) -> Iterator[Text]:
    """Each ignored field that has not been accepted, once, however many variants share it."""
    for ignored in dict.fromkeys(each for run in runs for each in run.ignored if not each.accepted):
        message = f"{ignored.field} of {ignored.object} is ignored"
        yield from warning_lines(message, ignored.message, width, file=ignored.file, line=ignored.line)
