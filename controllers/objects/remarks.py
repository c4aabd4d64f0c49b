"""Facts that exist only to be told in a trace."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import frozen

from dovetail.explorer.runtime.plans import Fact


@frozen
class Says(Fact):
    """A line of its own. The controller is its subject."""

    summary: str
    detail: str | None = None


@frozen
class Stalls(Says):
    """Why a reconcile achieves nothing. At a dead end, these are what repeats for ever."""


@frozen
class Because(Fact):
    """The reason for the next write."""

    detail: str


def listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
