"""Running jobs on a Dask cluster. Only `--scheduler` loads this, since Dask is an extra."""

from __future__ import annotations

import asyncio
import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from ctypes import c_bool
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from typing import Any, Generic, cast

import dask.config
import distributed
from attrs import evolve

from dovetail._version import VERSION
from dovetail.checking.exits import DefectError
from dovetail.checking.jobs import Job, JobResults, Result
from dovetail.checking.progress import BatchStatus
from dovetail.checking.workers import remote
from dovetail.checking.workers.turns import REDRAW_SECONDS, Turn, interrupts_raise, starting_order
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.errors import BadInput, Problem

_CONNECT_SECONDS = 10
# Long enough for a worker that has died to be started again, or for a first one to join.
_WORKERLESS_SECONDS = 30
_SILENT_SECONDS = 60
_ROLL_CALL_SECONDS = 1


class DaskCluster:
    """Raises `BadInput` unless there is a scheduler at the address, with workers that have this release of dovetail.

    `memory` is the cap for each worker process, as they may be on different machines.
    """

    def __init__(self, address: str, *, most_at_once: int | None, memory: int | None) -> None:
        self._address = address
        self._most_at_once = most_at_once
        self._memory = memory
        with self._connected() as client:
            try:
                client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
            except TimeoutError:
                raise _workerless(address) from None
            present = self._check_releases(client)
        self.workers = min(present, most_at_once or present)

    def run_all(
        self, jobs: Sequence[Job[Result]], caps: Caps, show: Callable[[BatchStatus], None]
    ) -> JobResults[Result]:
        stopping = c_bool(False)
        with interrupts_raise(stopping), self._connected() as client:
            dispatch = _Dispatch(client, self._address, jobs, evolve(caps, memory=self._memory))
            results = dispatch.run(self._most_at_once or len(jobs), stopping, show)
        return JobResults(results, stopping.value)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        # Dask logs tracebacks of what is reported here in a sentence.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        # A client that has lost its scheduler tries to reconnect for this long, and only then gives up its tasks.
        with dask.config.set({"distributed.comm.timeouts.connect": _CONNECT_SECONDS}):
            connect: Any = distributed.Client
            try:
                asyncio.run(asyncio.wait_for(_greet(self._address), _CONNECT_SECONDS))
                client = connect(self._address, timeout=_CONNECT_SECONDS, set_as_default=False, name="dovetail")
            except Exception as error:
                # What is raised depends on what is listening there, if anything.
                told = str(error.__cause__ or error).rpartition(">: ")[2]
                reason = told or f"no reply in {_CONNECT_SECONDS} seconds"
                message = f"no Dask scheduler answers at {self._address}: {reason}"
                remedy = "give the address that `dask scheduler` prints, or leave out --scheduler"
                raise BadInput(Problem(message, help=remedy)) from None
            try:
                yield client
            except (OSError, CancelledError):
                raise _lost(self._address) from None
            finally:
                with suppress(OSError):
                    client.close(timeout=_CONNECT_SECONDS)

    def _check_releases(self, client: Any) -> int:
        """Gives the number of workers. The question uses only the standard library, which they are sure to have."""
        name = "dovetail._version:VERSION"
        workers = client.run(resolve_name, name, on_error="return")
        try:
            releases = {"the scheduler": client.run_on_scheduler(resolve_name, name)}
        except ImportError as error:
            releases = {"the scheduler": error}
        # One that cannot be reached has just died, and will be given no job.
        releases |= {f"the worker {at}": each for at, each in workers.items() if not isinstance(each, OSError)}
        for place, release in releases.items():
            if release != VERSION:
                has = f"has dovetail {release}" if isinstance(release, str) else f"cannot load dovetail ({release})"
                remedy = f"install kube-dovetail {VERSION} on the scheduler and on every worker"
                raise BadInput(Problem(f"{place} of the Dask cluster at {self._address} {has}", help=remedy))
        return max(len(workers), 1)


class _Dispatch(Generic[Result]):
    """One batch of jobs on its way through the cluster. Dask gives a dead worker's jobs to another."""

    def __init__(self, client: Any, address: str, jobs: Sequence[Job[Result]], caps: Caps) -> None:
        self._client = client
        self._address = address
        self._jobs = jobs
        self._caps = caps
        self._name = uuid.uuid4().hex
        self._waiting = deque(starting_order(jobs, caps))
        self._sent: dict[Any, int] = {}
        self._finished: SimpleQueue[Any] = SimpleQueue()
        self._turns: dict[int, Turn[Result]] = {}
        self._last_had_workers = time.monotonic()

    def run(self, most_at_once: int, stopping: c_bool, show: Callable[[BatchStatus], None]) -> list[Result]:
        called = time.monotonic()
        while self._sent or (self._waiting and not stopping.value):
            while self._waiting and len(self._sent) < most_at_once and not stopping.value:
                self._send(self._waiting.popleft())
            result = self._collect()
            show(BatchStatus(len(self._turns), sum(each.states for each in self._turns.values()), result=result))
            if time.monotonic() - called > _ROLL_CALL_SECONDS:
                called = time.monotonic()
                if not self._roll_call(stop=stopping.value) and stopping.value:
                    break
        turns = self._turns
        return [turns[index].result if index in turns else job.not_started() for index, job in enumerate(self._jobs)]

    def _send(self, index: int) -> None:
        future = self._client.submit(
            remote.Assignment(self._name, self._jobs[index], self._caps),
            key=f"dovetail-{self._name}-{index}",
            priority=len(self._waiting),
        )
        self._sent[future] = index
        future.add_done_callback(self._finished.put)

    def _collect(self) -> Result | None:
        try:
            future = self._finished.get(timeout=REDRAW_SECONDS)
        except Empty:
            return None
        try:
            turn = future.result(timeout=REDRAW_SECONDS)
        except TimeoutError:
            # Its worker has died with the result, which is being made again.
            future.add_done_callback(self._finished.put)
        except distributed.KilledWorker:
            message = f"every Dask worker that took up {self._jobs[self._sent[future]].title} died"
            raise DefectError(message, help="if they ran out of memory, lower --max-memory") from None
        else:
            self._turns[self._sent.pop(future)] = turn
            future.release()
            return cast("Result", turn.result)
        return None

    def _roll_call(self, *, stop: bool) -> bool:
        """Whether there is any worker. Dask itself would wait for one for ever."""
        if self._client.status != "running":
            raise _lost(self._address)
        if not self._client.sync(self._client.scheduler.ncores, callback_timeout=_SILENT_SECONDS):
            if time.monotonic() - self._last_had_workers > _WORKERLESS_SECONDS:
                raise _workerless(self._address)
            return False
        self._last_had_workers = time.monotonic()
        if stop:
            self._client.run(remote.stop, self._name, on_error="ignore")
        return True


async def _greet(address: str) -> None:
    """Dask's own timeout does not cover a server that takes the connection and then says nothing."""
    library: Any = distributed
    async with library.rpc(address, connection_args=library.Security().get_connection_args("client")) as scheduler:
        await scheduler.identity()


def _workerless(address: str) -> BadInput:
    message = f"the Dask cluster at {address} has had no worker for {_WORKERLESS_SECONDS} seconds"
    return BadInput(Problem(message, help=f"start one with: dask worker {address} --nthreads 1"))


def _lost(address: str) -> BadInput:
    message = f"the Dask scheduler at {address} has stopped answering, so there is no verdict"
    return BadInput(Problem(message, help="see its log, and run the command again"))
