"""The progress bar, and results as they come. Both go to standard error, and the bar only to a terminal."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import frozen

from dovetail.reports.console.screen import Screen
from dovetail.reports.console.text import literal, words
from dovetail.reports.result import Run
from dovetail.reports.wording import counted, run_line


@frozen
class BatchStatus:
    finished: int
    states: int
    departures: int | None = None
    """The level being searched, if there is just one search under way."""
    violated: tuple[str, ...] = ()
    """The properties that this search has found violated so far."""
    result: object = None
    """That of a job which has just finished."""


@contextmanager
def progress_bar(searches: int, *, tells_results: bool = False) -> Iterator[Callable[[BatchStatus], None]]:
    def line_for(status: BatchStatus) -> str | None:
        # The result of a job of `fix` holds its run.
        run = getattr(status.result, "run", status.result)
        return f"[{status.finished}/{searches}] {run_line(run)}" if tells_results and isinstance(run, Run) else None

    if not (sys.stderr and sys.stderr.isatty()):
        screen = Screen(sys.stderr)
        yield lambda now: screen.show([words(line)]) if (line := line_for(now)) else None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    # It is redrawn by its caller: a thread would compete with the search, and make it unsafe to fork workers.
    with Progress(
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        # Nobody knows how large a search is until it ends, so the bar for a single one only pulses.
        task = bar.add_task("", total=searches if searches > 1 else None)

        def show(now: BatchStatus) -> None:
            if line := line_for(now):
                bar.console.print(words(line))
            bar.update(task, completed=now.finished, description=_describe(now, searches), refresh=True)

        yield show


def _describe(status: BatchStatus, searches: int) -> str:
    states = counted(status.states, "state")
    if searches > 1:
        return f"{status.finished} of {searches} runs, {states}"
    level = f", in runs with {counted(status.departures, 'departure')}" if status.departures else ""
    return states + level + (f"; violated so far: {literal(', '.join(status.violated))}" if status.violated else "")
