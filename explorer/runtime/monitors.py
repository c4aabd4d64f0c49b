"""How a property follows a run, and the record of a step that traces are told from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from attrs import frozen

from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.plans import Fact, PausePoint
from dovetail.explorer.runtime.view import View
from dovetail.explorer.runtime.writes import Result, Write
from dovetail.explorer.search.system import Mark, Obligation


@frozen
class Change:
    """A row was created (`before` is None), changed or removed (`after` is None)."""

    kind: Kind[Any]
    name: str
    before: Any
    after: Any


@frozen
class Breach:
    """A violation: which property, the object at fault, and what is wrong with it."""

    property: str
    object: str
    message: str
    field: str = ""
    """The dotted path of the field to look at, in the manifest of `owner`."""
    owner: str = ""
    """The `Kind/name` that has the field, if that is not the object at fault or its NodePool."""


Judgement = Breach | Mark | Write
"""A write must be to a kind that lives in `Home.GHOST`."""


class Monitor:
    """A pure observer of the truth. Override whichever methods apply."""

    kinds: ClassVar[tuple[Kind[Any], ...]] = ()
    """Those whose changes go to `on_change`."""
    facts: ClassVar[tuple[type[Fact], ...]] = ()
    """Those that go to `on_fact`."""

    def on_change(self, truth: View[Any], actor: Actor, change: Change) -> Iterable[Judgement]:
        """Called just after the change."""
        return ()

    def on_fact(self, truth: View[Any], actor: Actor, fact: Any) -> Iterable[Judgement]:
        return ()

    def inspect(self, truth: View[Any]) -> Iterable[Breach | Mark]:
        """Called between steps."""
        return ()

    def obligations(self, truth: View[Any]) -> Iterable[Obligation]:
        return ()


@frozen
class Restarted(Fact):
    process: str


@frozen
class Attempt:
    """A write and how it ended. `change` is None if it changed nothing."""

    write: Write
    result: Result
    change: Change | None


@frozen
class Departed:
    """A departure, or a fault that `always` strikes. `process`, `change` and `memory` describe a stale read."""

    bound: str
    always: bool = False
    process: str | None = None
    change: Change | None = None
    memory: bool = False
    """The object was held back between cache and memory, while the watch is current."""
    at: tuple[PausePoint, ...] = ()
    """Where a pause or a restart interrupts the reconcile: one point for each unfinished parallel branch."""


@frozen
class CaughtUp:
    process: str
    kind: Kind[Any]
    name: str
    memory: bool = False


Entry = Fact | Attempt | Departed | CaughtUp | Breach


@frozen
class Record:
    """The label of a replayed step: who took it, and what happened in order."""

    actor: Actor
    process: str
    resumed: bool
    entries: tuple[Entry, ...]
