"""Which table sits in which slot of a state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from explorer.runtime.kinds import Home, Kind
from explorer.runtime.memo import Memo
from explorer.runtime.tables import Tables

C = TypeVar("C")

DUE: Kind[Any] = Kind("due timers", Home.RUNTIME)
TASKS: Kind[Any] = Kind("unfinished reconciles", Home.RUNTIME)
HELD: Kind[Any] = Kind("objects held back from memory", Home.RUNTIME)
LEFT: Kind[Any] = Kind("departures left", Home.RUNTIME)
ALWAYS: Kind[Any] = Kind("faults that always strike", Home.RUNTIME)
NAMES: Kind[Any] = Kind("names in use", Home.RUNTIME)
"""Worked out from the rest whenever a state is expanded, and never stored. It takes the slot after the last."""


class Layout(Generic[C]):
    """The slots of one model's states, and the things that every reader of them shares."""

    def __init__(
        self,
        kinds: Iterable[Kind[Any]],
        watches: Mapping[str, Iterable[Kind[Any]]],
        config: C,
        tables: Tables,
        memo: Memo,
    ) -> None:
        self.config = config
        self.tables = tables
        self.memo = memo
        self.backlogs: dict[tuple[str, Kind[Any]], Kind[Any]] = {
            (process, kind): Kind(f"{process}'s backlog of {kind}", Home.RUNTIME)
            for process, watched in watches.items()
            for kind in watched
        }
        """For each watch, the changes that it has yet to show: 0, 1, ... to the name and the row as it was before."""
        self.kinds = (*kinds, *self.backlogs.values(), DUE, TASKS, HELD, LEFT, ALWAYS)
        self.slots = {kind: slot for slot, kind in enumerate((*self.kinds, NAMES))}
