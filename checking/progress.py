"""The progress bar. It is drawn on standard error, only on a terminal, and leaves nothing behind."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import frozen

from dovetail.reports.wording import counted


@frozen
class JobStatus:
    finished: int
    states: int
    departures: int | None = None
    """The level being searched, if there is just one search under way."""


@contextmanager
def progress_bar(searches: int) -> Iterator[Callable[[JobStatus], None]]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    # It is redrawn by its caller: a thread would compete with the search, and make it unsafe to fork workers.
    with Progress(
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        # Nobody knows how large a search is until it ends, so the bar for a single one only pulses.
        task = bar.add_task("", total=searches if searches > 1 else None)
        yield lambda now: bar.update(task, completed=now.finished, description=_describe(now, searches), refresh=True)


def _describe(status: JobStatus, searches: int) -> str:
    states = counted(status.states, "state")
    if searches > 1:
        return f"{status.finished} of {searches} runs, {states}"
    return f"{states}, in runs with {counted(status.departures, 'departure')}" if status.departures else states
