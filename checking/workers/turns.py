"""The order in which jobs start, and how each is run and stopped, wherever its worker is."""

from __future__ import annotations

import gc
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_bool
from typing import Generic

from attrs import evolve, frozen

from dovetail.checking.exits import DefectError
from dovetail.checking.jobs import Job, Result, Search
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, resident_memory
from dovetail.scenarios.errors import BadInput

REDRAW_SECONDS = 0.1
# Wrappers such as `timeout` pass a signal on as well, so one interrupt can arrive twice.
_ECHO_SECONDS = 0.25
_MOST_HEADROOM = 4 * 10**6
_GROWTH_BETWEEN_SWEEPS = 50 * 10**6

_swept_at = 0


@frozen
class Turn(Generic[Result]):
    result: Result
    states: int = 0
    """As last reported, for the progress bar."""
    out_of_memory: bool = False


def starting_order(jobs: Sequence[Job[Result]], caps: Caps) -> list[int]:
    """Longest first, as one that started last would leave the other workers idle. But shortest first before a deadline,
    so that most get a verdict. Jobs that are no plain search keep the order that they have.
    """
    sizes = [job.size if isinstance(job, Search) else 0 for job in jobs]
    return sorted(range(len(jobs)), key=sizes.__getitem__, reverse=caps.deadline is None)


def take_turn(
    job: Job[Result], caps: Caps, stopping: Callable[[], bool], report: Callable[[Progress], None]
) -> Turn[Result]:
    """Run a job in this process. Raises only `BadInput` or `DefectError`, which can be sent to another."""
    _sweep(caps.memory)
    ceiling = None if caps.memory is None else _ceiling(caps.memory)
    states, out_of_memory = 0, False

    def on_progress(progress: Progress) -> None:
        nonlocal states, out_of_memory
        if stopping():
            raise KeyboardInterrupt
        states = progress.states
        report(progress)
        # The search would stop by itself, but its result has no form that says why.
        if ceiling is not None and resident_memory() > ceiling:
            out_of_memory = True
            raise StoppedError(Stop.MEMORY)

    try:
        result = job.not_started() if stopping() else job.run(evolve(caps, memory=ceiling), on_progress)
    except BadInput:
        raise
    except Exception as error:
        raise DefectError.caused_by(error, f"checking {job.title}") from None
    return Turn(result, states, out_of_memory)


def _sweep(cap: int | None) -> None:
    """A search is a web of cycles, which only the collector frees. Running it takes time, so wait for some growth."""
    global _swept_at
    now = resident_memory()
    if now > _swept_at + _GROWTH_BETWEEN_SWEEPS or (cap is not None and now > cap // 4):
        gc.collect()
        _swept_at = resident_memory()


def _ceiling(cap: int) -> int:
    """A search that reached the cap leaves the process that large: Python keeps the memory, free for the next one."""
    return max(cap, resident_memory() + min(cap // 50, _MOST_HEADROOM))


@contextmanager
def interrupts_raise(flag: c_bool) -> Iterator[None]:
    """A signal that lands at an arbitrary point could cut a result in half.

    So the first Ctrl-C only raises a flag, which each search looks at when it reports progress. A second one abandons
    the searches.
    """
    first = 0.0

    def on_interrupt(*_: object) -> None:
        nonlocal first
        if not flag.value:
            first, flag.value = time.monotonic(), True
        elif time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
