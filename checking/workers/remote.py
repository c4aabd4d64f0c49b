"""What runs inside a Dask worker."""

from __future__ import annotations

import threading
from typing import Any, Generic

from attrs import evolve, frozen
from distributed import get_worker

from dovetail.checking.jobs import Job, Result, default_memory_cap
from dovetail.checking.workers.turns import Turn, take_turn
from dovetail.explorer.search.caps import Caps

# Searches in one process would share its interpreter and its cap on memory, so a worker's threads take turns.
_ONE_AT_A_TIME = threading.Lock()
# At 80% of its limit Dask pauses a worker, and would never resume one whose memory Python has kept.
_MOST_OF_LIMIT = 0.7

_stopped: set[str] = set()


@frozen(eq=False, repr=False)
class Assignment(Generic[Result]):
    """A task. As a callable, it keeps Dask from looking into the job for other tasks."""

    batch: str
    job: Job[Result]
    caps: Caps

    def __call__(self) -> Turn[Result]:
        worker = get_worker()
        task = worker.state.tasks.get(worker.get_current_task())

        def stopping() -> bool:
            # Dask cancels the tasks of a command that was killed, but cannot end one that is under way.
            return self.batch in _stopped or task is None or task.state == "cancelled"

        with _ONE_AT_A_TIME:
            return take_turn(self.job, evolve(self.caps, memory=self._memory_cap(worker)), stopping, lambda _: None)

    def _memory_cap(self, worker: Any) -> int | None:
        limit = worker.memory_manager.memory_limit
        if not limit:
            return self.caps.memory or default_memory_cap()
        return int(min(self.caps.memory or limit / 2, limit * _MOST_OF_LIMIT))


def stop(batch: str) -> None:
    """Ctrl-C: the jobs of this batch give what they know so far."""
    _stopped.add(batch)
