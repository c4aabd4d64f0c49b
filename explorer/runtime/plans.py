"""What a controller means to do, as data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import IntEnum
from typing import Any, ClassVar

from attrs import field, frozen

from dovetail.explorer.runtime.bounds import Fault
from dovetail.explorer.runtime.values import Bag
from dovetail.explorer.runtime.view import View
from dovetail.explorer.runtime.writes import Result, Write


class Tier(IntEnum):
    """How long a wait is. Waits have this order and no value, so that states can repeat."""

    AT_ONCE = 0
    A_SECOND = 1
    SECONDS = 2
    A_BOOT = 3
    """It may be over between two turns of a poll of seconds."""
    A_MINUTE_OR_SO = 4
    """A fixed wait. It may end before or after a boot, but a poll of seconds has its turn first."""
    MINUTES = 5


class Fact:
    """Something that a reconcile observed or decided. It is never stored: properties and traces read it."""

    __slots__ = ()


class Stage(ABC):
    """The rest of a reconcile. It is a frozen value, not a closure, as a paused reconcile is part of the state.

    Keep names in a frozenset or a `Bag`, never in an order that comes from how they sort.
    """

    __slots__ = ()

    pause_point: ClassVar[str | None] = "read the cache"
    """Names the read that the stage begins with. A pause or a restart can fall just before it.

    With None, the stage runs in the same instant as the effect before it, and it is an error for it to read the state.
    """

    def pauses_after(self, result: Result) -> bool:
        """Whether the pause point is reached after this result. If not, the stage must not read the state."""
        return True

    @abstractmethod
    def resume(self, view: View[Any], result: Result) -> Iterable[Plan]:
        """Every way to go on, from a fresh view and the result of the plan so far. With none, the reconcile ends."""


def _bag(items: Iterable[Any]) -> Bag[Any]:
    return Bag(items)


@frozen(cache_hash=True)
class Atomically:
    """Updates to memory under one lock. One whose row has gone is skipped."""

    writes: Bag[Write | Reset] = field(converter=_bag)


@frozen(cache_hash=True)
class Together:
    """Branches that run in any order, and each succeed or fail alone. It succeeds if they all do."""

    branches: Bag[Plan] = field(converter=_bag)


@frozen(cache_hash=True)
class Sleep:
    """The reconcile waits, and blocks its controller or key meanwhile. Not for use inside `Together`."""

    tier: Tier


@frozen(cache_hash=True)
class Reset:
    """Start a timer over, so that it is no longer due."""

    controller: str
    key: str


@frozen(cache_hash=True)
class Restart:
    """A process loses its memory, its unfinished reconciles and its timers, and lists everything anew."""

    process: str


@frozen(cache_hash=True)
class Persist:
    """From now on a fault strikes every time, or no longer does."""

    fault: Fault
    on: bool


Effect = Write | Atomically | Together | Sleep | Restart | Persist


@frozen
class PausePoint:
    """A place at which a reconcile can be interrupted: before an effect, or before a stage that names a read."""

    name: str
    """A stage's `pause_point`, a request such as "patch Node", or "update memory"."""
    before: Effect | Stage


@frozen(cache_hash=True)
class Plan:
    """One stage of a reconcile.

    `at_once` is applied with no gap after the reads, like `Atomically`. Then `effects` are tried in order, until one
    fails. `then` gets the result of the last one tried. A plan with no effects has `result` as its own.

    A `futile` plan ends a reconcile that will be tried again, and refused again, until something else changes. Like the
    retry of a fault that always strikes, it does not keep time from passing.
    """

    effects: tuple[Effect, ...] = ()
    then: Stage | None = field(default=None, kw_only=True)
    facts: tuple[Fact, ...] = field(default=(), kw_only=True)
    at_once: tuple[Write | Reset, ...] = field(default=(), kw_only=True)
    result: Result = field(default=Result(), kw_only=True)
    futile: bool = field(default=False, kw_only=True)


def do(*effects: Effect, then: Stage | None = None, facts: Iterable[Fact] = ()) -> Plan:
    return Plan(effects, then=then, facts=tuple(facts))


def remember(*writes: Write | Reset, then: Stage | None = None, facts: Iterable[Fact] = ()) -> Plan:
    """A plan that only updates memory, in the same instant as its reads."""
    return Plan(then=then, facts=tuple(facts), at_once=writes)
