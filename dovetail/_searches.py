"""Running searches, here or on a pool of processes, so that Ctrl-C loses nothing that is already known.

A signal that lands at an arbitrary point could cut a result in half. So the first Ctrl-C only raises a flag, which each
search looks at when it reports progress. A second one abandons the searches.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from ctypes import c_bool, c_int64
from typing import Generic, Protocol, TypeVar

from attrs import evolve, frozen

from dovetail._check import check
from dovetail._exits import DefectError
from dovetail._progress import Status
from explorer.search.caps import Caps, Progress, machine_memory
from reports.result import Run, Verdict
from reports.wording import title
from scenarios.errors import BadInput
from scenarios.loaded import Loaded

_REDRAW_SECONDS = 0.1
# Wrappers such as `timeout` pass a signal on as well, so one interrupt can arrive twice.
_ECHO_SECONDS = 0.25

Result = TypeVar("Result", covariant=True)


class Job(Protocol[Result]):
    """One search. It and its result are pickled, and it reads no file: a worker may be on another machine."""

    @property
    def title(self) -> str: ...

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Result:
        """When `progress` raises `KeyboardInterrupt`, return what is known so far."""

    def not_started(self) -> Result:
        """The result if Ctrl-C comes before its turn."""


@frozen
class Search:
    """The exhaustive search of one scenario."""

    loaded: Loaded

    @property
    def title(self) -> str:
        return title(self.loaded.name, self.loaded.variant)

    def run(self, caps: Caps, progress: Callable[[Progress], None]) -> Run:
        return check(self.loaded, caps=caps, progress=progress).run

    def not_started(self) -> Run:
        # A search with no room for a single state still names the properties and the bounds.
        run = check(self.loaded, caps=Caps(states=0)).run
        reason = "Interrupted before its search began"
        results = (
            evolve(each, message=reason) if each.verdict is Verdict.INCONCLUSIVE else each for each in run.properties
        )
        return evolve(run, properties=tuple(results))


@frozen
class Batch(Generic[Result]):
    results: Sequence[Result]
    """One for each job, in their order."""
    interrupted: bool


def default_memory_cap() -> int | None:
    memory = machine_memory()
    return memory and memory // 2


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def search_all(scenarios: Sequence[Loaded], caps: Caps, workers: int, show: Callable[[Status], None]) -> list[Run]:
    """One run for each scenario, in their order."""
    return list(run_all([Search(each) for each in scenarios], caps, workers, show).results)


def run_all(jobs: Sequence[Job[Result]], caps: Caps, workers: int, show: Callable[[Status], None]) -> Batch[Result]:
    """The workers share the cap on memory equally."""
    workers = min(workers, len(jobs))
    board = _Board(len(jobs))
    with _interrupts_raise_flag(board):
        if workers > 1:
            results = _on_pool(jobs, evolve(caps, memory=caps.memory and caps.memory // workers), workers, board, show)
        else:
            results = [_run(index, job, caps, board, show) for index, job in enumerate(jobs)]
    return Batch(results, board.stopping.value)


class _Board:
    """What the searches and the command share, in memory that every process sees."""

    def __init__(self, searches: int) -> None:
        self.stopping = multiprocessing.RawValue(c_bool, False)
        self.states = multiprocessing.RawArray(c_int64, searches)


@contextmanager
def _interrupts_raise_flag(board: _Board) -> Iterator[None]:
    first = 0.0

    def on_interrupt(*_: object) -> None:
        nonlocal first
        if not board.stopping.value:
            first, board.stopping.value = time.monotonic(), True
        elif time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _run(index: int, job: Job[Result], caps: Caps, board: _Board, show: Callable[[Status], None]) -> Result:
    def on_progress(progress: Progress) -> None:
        if board.stopping.value:
            raise KeyboardInterrupt
        board.states[index] = progress.states
        show(Status(index, sum(board.states), progress.departures))

    if index:
        # What the last search left behind must not count against this one's cap on memory.
        gc.collect()
    try:
        return job.not_started() if board.stopping.value else job.run(caps, on_progress)
    except BadInput:
        raise
    except Exception as error:
        raise DefectError.caused_by(error, f"checking {job.title}") from None


def _on_pool(
    jobs: Sequence[Job[Result]], caps: Caps, workers: int, board: _Board, show: Callable[[Status], None]
) -> list[Result]:
    bystanders = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(board,)) as pool:
        try:
            with _interrupts_held_back():
                futures = [pool.submit(_work, index, job, caps) for index, job in enumerate(jobs)]
            _await(futures, board, show)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - bystanders:
                worker.terminate()
            raise
    return [future.result() for future in futures]


@contextmanager
def _interrupts_held_back() -> Iterator[None]:
    """New workers inherit this, and so survive a Ctrl-C that comes before they are ready to ignore it."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _await(futures: Sequence[Future[Result]], board: _Board, show: Callable[[Status], None]) -> None:
    """Return when all have succeeded, or raise as soon as one fails."""
    pending = set(futures)
    while pending:
        done, pending = wait(pending, _REDRAW_SECONDS, FIRST_EXCEPTION)
        try:
            for future in done:
                future.result()
        except BrokenExecutor as error:
            advice = "if the system ran out of memory, lower --max-memory or --workers"
            raise DefectError("a worker process died", help=advice) from error
        show(Status(len(futures) - len(pending), sum(board.states)))


_worker_board: _Board


def _start_worker(board: _Board) -> None:
    global _worker_board
    _worker_board = board
    # A terminal sends Ctrl-C to every process of the command. Only the first one should act on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A command that is killed, as by a CI timeout, has no chance to stop its workers."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _work(index: int, job: Job[Result], caps: Caps) -> Result:
    return _run(index, job, caps, _worker_board, lambda _: None)
