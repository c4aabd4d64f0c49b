"""When to give up."""

from __future__ import annotations

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from attrs import frozen


class Stop(StrEnum):
    STATES = "the cap on states"
    TIME = "the cap on time"
    MEMORY = "the cap on memory"
    GROWTH = "a run that keeps growing"
    RUNS = "the number of runs"
    ALL_VIOLATED = "finding every property violated"
    INTERRUPT = "an interrupt"


class StoppedError(Exception):
    def __init__(self, reason: Stop) -> None:
        self.reason = reason


@frozen(kw_only=True)
class Caps:
    """None is no cap. `memory` is in bytes, for the whole process."""

    states: int | None = None
    seconds: float | None = None
    memory: int | None = None
    deadline: float | None = None
    """By the wall clock, which processes share. Unlike `seconds`, it does not count from the start of one search."""


@frozen
class Progress:
    states: int
    departures: int
    violated: tuple[str, ...] = ()
    """The properties that have a counterexample so far."""


class Watchdog:
    """Called from every long loop. It reports progress, and raises `StoppedError` at a cap on time or memory."""

    _INTERVAL = 0.05
    _LONG_STEP = 0.2

    def __init__(self, caps: Caps, report: Callable[[], None]) -> None:
        self._caps = caps
        left = math.inf if caps.deadline is None else caps.deadline - time.time()
        self._most_seconds = left if caps.seconds is None else min(left, caps.seconds)
        self._report = report
        self._started = self._checked = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def __call__(self) -> None:
        now = time.monotonic()
        if now - self._started > self._most_seconds:
            raise StoppedError(Stop.TIME)
        if now - self._checked < self._INTERVAL:
            return
        self._checked = now
        self._report()
        if self._caps.memory is not None and resident_memory() > self._caps.memory:
            raise StoppedError(Stop.MEMORY)

    @contextmanager
    def watching(self, after: float = _LONG_STEP) -> Iterator[None]:
        """Also stop work that does not call in, such as building the first state of a large cluster.

        A timer signal calls instead, so the error can come at any line, and whatever was being built must be dropped.
        The timer starts `after` that many seconds of CPU time, so that a busy machine cuts no short step. Only the main
        thread gets signals, and Windows has none.
        """
        if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
            yield
            return

        def on_timer(*_: object) -> None:
            if time.monotonic() - self._checked > self._LONG_STEP:
                try:
                    self()
                except BaseException:
                    # This may be raised within the `finally` below.
                    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                    raise

        previous = signal.signal(signal.SIGVTALRM, on_timer)
        signal.setitimer(signal.ITIMER_VIRTUAL, after, self._INTERVAL)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, previous)


def resident_memory() -> int:
    """This process's memory in bytes: the present figure on Linux, the peak on macOS, and 0 on Windows."""
    if sys.platform == "win32":
        return 0
    try:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def machine_memory() -> int | None:
    """The memory that this process may use, in bytes. A container's limit counts if it is the smaller."""
    if sys.platform == "win32":
        return None
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(physical, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return physical
