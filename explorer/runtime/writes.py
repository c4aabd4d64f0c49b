"""Requests that change one row, and the rules by which the store answers them.

The rules are those of the Kubernetes API server. A process's memory and the world's tables take the same requests.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import Any, ClassVar

from attrs import evolve, field, frozen

from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.kinds import Kind, Resource, T
from dovetail.explorer.runtime.names import Version
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import View


class Status(StrEnum):
    OK = "ok"
    NOT_FOUND = "not found"
    CONFLICT = "conflict"
    INVALID = "invalid"
    REFUSED = "refused"
    ERROR = "error"
    """A fault struck. After a lost reply, the write was made all the same."""


@frozen(cache_hash=True)
class Result:
    """How an effect ended. `parts` holds the results of the branches of a `Together`."""

    status: Status = Status.OK
    name: str | None = None
    fault: str | None = None
    parts: frozenset[Result] = frozenset()

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    @property
    def ok_or_gone(self) -> bool:
        return self.status in (Status.OK, Status.NOT_FOUND)


class RejectedError(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


@frozen(cache_hash=True)
class Write(ABC):
    verb: ClassVar[str]
    kind: Kind[Any]
    name: str

    @property
    def touches(self) -> tuple[str, ...]:
        """What a controller must have in its `writes` to send this."""
        return ANYTHING

    @abstractmethod
    def applied_to(self, row: Any, truth: View[Any]) -> Any:
        """The row afterwards, given the row now; None is no row. Raises `RejectedError` if the store says no."""


@frozen(cache_hash=True)
class Risk:
    """A fault of the model's own that may strike a create. The row is then `instead`, or the create fails."""

    fault: str
    operation: FrozenMap[str, str]
    instead: Any = None


@frozen(cache_hash=True)
class Create(Write):
    """With a `family`, the row takes a generated name if its own is empty or taken, so a retry makes a second one."""

    verb = "create"
    row: Any
    family: str | None = None
    risks: tuple[Risk, ...] = ()

    @property
    def touches(self) -> tuple[str, ...]:
        return (CREATE,)

    def applied_to(self, row: Any, truth: View[Any]) -> Any:
        if row is not None:
            raise RejectedError(Status.CONFLICT)
        return evolve(self.row, name=self.name)


@frozen(cache_hash=True)
class Patch(Write):
    """A merge patch: each field that it names is replaced whole. With a `lock`, only if that copy is still current.

    It can neither begin a deletion nor call one off.
    """

    verb = "patch"
    changes: tuple[tuple[str, Any], ...]
    lock: Version | None = None

    @property
    def touches(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.changes)

    def applied_to(self, row: Any, truth: View[Any]) -> Any:
        if row is None:
            raise RejectedError(Status.NOT_FOUND)
        if self.lock is not None and not self.lock.current:
            raise RejectedError(Status.CONFLICT)
        patched = evolve(row, **dict(self.changes))
        if isinstance(row, Resource) and patched.deleting and not row.deleting:
            raise RejectedError(Status.INVALID)
        if isinstance(row, Resource) and row.deleting:
            patched = evolve(patched, deleting=True)
            if patched.finalizer and not row.finalizer:
                raise RejectedError(Status.INVALID)
            if row.finalizer and not patched.finalizer and not patched.deletes_gracefully:
                return None
        return patched


@frozen(cache_hash=True)
class Delete(Write):
    """A finalizer, or a grace period unless `at_once`, keeps the object in the store as deleting."""

    verb = "delete"
    at_once: bool = field(default=False, kw_only=True)

    @property
    def touches(self) -> tuple[str, ...]:
        return (DELETE,)

    def applied_to(self, row: Any, truth: View[Any]) -> Any:
        if row is None:
            raise RejectedError(Status.NOT_FOUND)
        if not isinstance(row, Resource):
            return None
        # A grace period that has begun goes on, even if a new delete would get none, as for a pod that has finished.
        graceful = (row.deleting or row.deletes_gracefully) and not self.at_once
        return evolve(row, deleting=True) if row.finalizer or graceful else None


@frozen(cache_hash=True)
class Assign(Write):
    """Set a row, or clear it with None, whatever it was. For memory: the API has no such request."""

    verb = "assign"
    row: Any

    def applied_to(self, row: Any, truth: View[Any]) -> Any:
        return self.row


def create(kind: Kind[T], row: T, *, family: str | None = None, risks: tuple[Risk, ...] = ()) -> Create:
    return Create(kind, row.name, row, family, risks)  # type: ignore[attr-defined]


def patch(kind: Kind[Any], name: str, /, *, lock: Version | None = None, **changes: Any) -> Patch:
    return Patch(kind, name, tuple(sorted(changes.items())), lock)
