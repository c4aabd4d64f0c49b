"""Running jobs in this process, or on a pool of processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from ctypes import c_bool, c_int64

from attrs import evolve

from dovetail.checking.exits import DefectError
from dovetail.checking.jobs import Job, JobResults, Result
from dovetail.checking.progress import BatchStatus
from dovetail.checking.workers.turns import REDRAW_SECONDS, Turn, interrupts_raise, starting_order, take_turn
from dovetail.explorer.search.caps import Caps, Progress

# A process needs about a third of this before it has searched anything.
_LEAST_SHARE = 128 * 10**6


def workers_for(wanted: int | None, memory: int | None) -> int:
    """How many workers to start: by default one for each core, but each must get a useful share of memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = wanted or cores
    return workers if memory is None else max(1, min(workers, memory // _LEAST_SHARE))


def run_all(
    jobs: Sequence[Job[Result]], caps: Caps, workers: int, show: Callable[[BatchStatus], None]
) -> JobResults[Result]:
    """The workers share the cap on memory equally.

    A job that outgrows its share is run again at the end, alone and with the whole cap. So the number of workers
    decides no verdict.
    """
    workers = min(workers, len(jobs))
    board = _Board(len(jobs))
    with interrupts_raise(board.stopping):
        if workers <= 1:
            return JobResults(_one_by_one(jobs, caps, board, show), board.stopping.value)
        share = evolve(caps, memory=caps.memory and caps.memory // workers)
        turns = _on_pool({index: jobs[index] for index in starting_order(jobs, caps)}, share, workers, board, show)
        for index, first in sorted(turns.items()):
            if first.out_of_memory and not board.stopping.value:
                # Not in this process, whose size every later worker would inherit.
                second = _on_pool({index: jobs[index]}, caps, 1, board, show)[index]
                # Ctrl-C may have cut it short, and a job that is past its own deadline gives nothing.
                if second.result is not None and not (board.stopping.value and second.states < first.states):
                    turns[index] = second
    return JobResults([turns[index].result for index in range(len(jobs))], board.stopping.value)


class _Board:
    """What the searches and the command share, in memory that every process sees."""

    def __init__(self, searches: int) -> None:
        self.stopping = multiprocessing.RawValue(c_bool, False)
        self.states = multiprocessing.RawArray(c_int64, searches)


def _one_by_one(
    jobs: Sequence[Job[Result]], caps: Caps, board: _Board, show: Callable[[BatchStatus], None]
) -> list[Result]:
    results: dict[int, Result] = {}

    def report(progress: Progress) -> None:
        show(BatchStatus(len(results), sum(board.states), progress.departures, progress.violated))

    for index in range(len(jobs)) if caps.deadline is None else starting_order(jobs, caps):
        results[index] = _run(index, jobs[index], caps, board, report).result
        show(BatchStatus(len(results), sum(board.states), result=results[index]))
    return [results[index] for index in range(len(jobs))]


def _run(index: int, job: Job[Result], caps: Caps, board: _Board, show: Callable[[Progress], None]) -> Turn[Result]:
    def report(progress: Progress) -> None:
        board.states[index] = progress.states
        show(progress)

    return take_turn(job, caps, lambda: board.stopping.value, report)


def _on_pool(
    jobs: Mapping[int, Job[Result]], caps: Caps, workers: int, board: _Board, show: Callable[[BatchStatus], None]
) -> dict[int, Turn[Result]]:
    bystanders = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(board,)) as pool:
        try:
            with _interrupts_held_back():
                futures = {index: pool.submit(_work, index, job, caps) for index, job in jobs.items()}
            _await(set(futures.values()), board, show)
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - bystanders:
                worker.terminate()
            if isinstance(error, BrokenExecutor):
                advice = "if the system ran out of memory, lower --max-memory or --workers"
                raise DefectError("a worker process died, so there is no verdict", help=advice) from error
            raise
    return {index: future.result() for index, future in futures.items()}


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


def _await(pending: set[Future[Turn[Result]]], board: _Board, show: Callable[[BatchStatus], None]) -> None:
    """Return when all have succeeded, or raise as soon as one fails."""
    while pending:
        done, pending = wait(pending, REDRAW_SECONDS, FIRST_EXCEPTION)
        finished = len(board.states) - len(pending)
        for number, future in enumerate(done, finished - len(done) + 1):
            show(BatchStatus(number, sum(board.states), result=future.result().result))
        show(BatchStatus(finished, sum(board.states)))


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


def _work(index: int, job: Job[Result], caps: Caps) -> Turn[Result]:
    return _run(index, job, caps, _worker_board, lambda _: None)
