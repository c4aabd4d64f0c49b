"""Shared by schedulers: the fact that a pod was placed, and the rollback of a failed binding or eviction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from dovetail.controllers.objects.kinds import View
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.plans import Fact, Plan, Stage, remember
from dovetail.explorer.runtime.writes import Assign, Result


@frozen
class Placed(Fact):
    """A scheduler has chosen a node for a pod, and will bind it."""

    scheduler: str
    """The name of its process."""
    pod: str
    node: str
    promised: frozenset[tuple[str, str]]
    """The pods that it has placed before and whose binding its watch does not show yet, each with its node."""


@frozen(cache_hash=True)
class Forget(Stage):
    """If the writes failed, drop the row of memory that took them as made."""

    kind: Kind[Any]
    pod: str

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if not result.ok:
            yield remember(Assign(self.kind, self.pod, None))
