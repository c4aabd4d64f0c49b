"""The kinds of thing that a state holds, and who can see each."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from attrs import field, frozen

from dovetail.explorer.runtime.values import Fixed

T = TypeVar("T", bound=Hashable)


class Home(Enum):
    API = auto()
    """In the store: versioned, and read by each process through a watch."""
    MEMORY = auto()
    """In one process, and lost when it restarts."""
    WORLD = auto()
    """Outside the store. Reading it is a direct call, so it is never stale."""
    GHOST = auto()
    """Ghost state: what properties remember. No controller can see it."""
    RUNTIME = auto()
    """The runtime's own bookkeeping."""


class Kind(Fixed, Generic[T]):
    """A table of rows by name. A row of a kind that `follows` another is dropped with the row of its name there."""

    __slots__ = ("follows", "home", "name", "process")

    def __init__(self, name: str, home: Home, *, process: str | None = None, follows: Kind[Any] | None = None) -> None:
        self.name = name
        self.home = home
        self.process = process
        self.follows = follows

    def __repr__(self) -> str:
        return self.name


@frozen(cache_hash=True)
class Resource:
    """An object in the store. One flag stands for all its finalizers."""

    name: str
    finalizer: bool = field(default=False, kw_only=True)
    deleting: bool = field(default=False, kw_only=True)

    @property
    def deletes_gracefully(self) -> bool:
        """Whether a delete only marks the object, and leaves it for someone to remove with no grace period."""
        return False

    def only_ages_into(self, later: object) -> bool:
        """Whether `later` differs only in a field that stands for time having passed. That makes no new version."""
        return False

    def implies(self) -> list[Resource]:
        """The objects that it relies on, and that are taken to exist if no manifest defines them."""
        return []


def is_new_version(before: object, after: object) -> bool:
    """Whether a change of a row in the store outdates a lock on it, and takes a watch to be seen."""
    return not (isinstance(before, Resource) and before.only_ages_into(after))
