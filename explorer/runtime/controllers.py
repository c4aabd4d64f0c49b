"""Controllers, what makes each run, and the processes that hold them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from functools import cache, cached_property
from typing import Any, NamedTuple

from attrs import frozen

from dovetail.explorer.runtime.access import Access, Writes
from dovetail.explorer.runtime.kinds import Kind, T
from dovetail.explorer.runtime.layout import C
from dovetail.explorer.runtime.plans import Plan, Tier
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import View
from dovetail.explorer.runtime.writes import Write

Actor = tuple[str, str]
"""A controller's name and the key that it runs for. A singleton's key is empty."""


class Cause(IntEnum):
    CONDITION = auto()
    POLL = auto()
    TIMER = auto()
    EVENT = auto()
    SETTLED_EVENT = auto()
    RESUMPTION = auto()


class Trigger(NamedTuple):
    cause: Cause
    tier: Tier = Tier.AT_ONCE


CONDITION = Trigger(Cause.CONDITION)
"""Runs whenever running would change something, and before any timer becomes due."""
ANYTIME = Trigger(Cause.EVENT)
"""Runs between any two steps, and holds back no timer."""
WHEN_SETTLED = Trigger(Cause.SETTLED_EVENT)
"""Runs when nothing else can, and every timer has run out."""
RESUMPTION = Trigger(Cause.RESUMPTION)
"""A paused reconcile goes on, or a watch catches up."""


def poll(tier: Tier) -> Trigger:
    """Runs at any moment, since its phase is unknown."""
    return Trigger(Cause.POLL, tier)


def timer(tier: Tier) -> Trigger:
    """Is armed while running would change something, and runs once it is due."""
    return Trigger(Cause.TIMER, tier)


NO_TIER = Tier.MINUTES + 1


@cache
def first_tier_held_back(trigger: Trigger) -> int:
    """While an actor with this trigger has work, no timer of this tier or a slower one becomes due."""
    match trigger.cause, trigger.tier:
        case Cause.RESUMPTION, _:
            return Tier.SECONDS
        case Cause.POLL, Tier.SECONDS:
            # A poll of ten seconds can miss a whole shutdown, so it cannot be relied on to come before one.
            return Tier.A_MINUTE_OR_SO
        case _, Tier.A_BOOT:
            return Tier.MINUTES
        case Cause.CONDITION | Cause.TIMER | Cause.POLL, tier:
            return tier + 1
    return NO_TIER


@frozen(eq=False)
class Controller:
    """A pure function from a view to every plan that it might follow. Make one with `singleton` or `per_object`."""

    name: str
    process: str
    kind: Kind[Any] | None
    reconcile: Callable[[View[Any], Any], Iterable[Plan]]
    trigger: Trigger | Callable[[View[Any], Any], Trigger]
    watches: tuple[Kind[Any], ...]
    """The kinds in the store that it may read."""
    writes: Writes

    @cached_property
    def access(self) -> Access:
        return Access(self.name, self.process, frozenset(self.watches), self.writes)

    @cached_property
    def timer_tier(self) -> Tier | None:
        """The tier of its trigger, if that is the same timer for every row."""
        trigger = self.trigger
        return trigger.tier if isinstance(trigger, Trigger) and trigger.cause is Cause.TIMER else None

    def trigger_for(self, view: View[Any], row: Any) -> Trigger:
        return self.trigger if isinstance(self.trigger, Trigger) else self.trigger(view, row)


_NOTHING: Writes = FrozenMap()


def singleton(
    name: str,
    process: str,
    reconcile: Callable[[View[C]], Iterable[Plan]],
    trigger: Trigger = CONDITION,
    *,
    watches: Iterable[Kind[Any]] = (),
    writes: Writes = _NOTHING,
) -> Controller:
    return Controller(name, process, None, lambda view, _: reconcile(view), trigger, tuple(watches), writes)


def per_object(
    name: str,
    process: str,
    kind: Kind[T],
    reconcile: Callable[[View[C], T], Iterable[Plan]],
    trigger: Trigger | Callable[[View[C], T], Trigger] = CONDITION,
    *,
    watches: Iterable[Kind[Any]] = (),
    writes: Writes = _NOTHING,
) -> Controller:
    """A controller that watches a kind, and runs for each of its rows. A paused reconcile blocks its own row only."""
    return Controller(name, process, kind, reconcile, trigger, (kind, *watches), writes)


@frozen(eq=False)
class Informer:
    """Keeps a process's memory level with its cache of one kind: `refresh` runs for each object that the cache shows
    changed or gone. If it is `queued`, a stale read may hold one object back on the way."""

    kind: Kind[Any]
    refresh: Callable[[View[Any], str], Iterable[Write]]
    queued: bool = True


@frozen(eq=False)
class Process:
    name: str
    watches: tuple[Kind[Any], ...] = ()
    informers: tuple[Informer, ...] = ()
    restarts: bool = False
    """Whether the `restart` fault applies to it."""
