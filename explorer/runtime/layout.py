"""Which table sits in which slot of a state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import repeat
from operator import attrgetter
from typing import Any, Generic, TypeVar

from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.memo import Memo
from dovetail.explorer.runtime.names import Version, mentions
from dovetail.explorer.runtime.tables import State, Table, Tables
from dovetail.explorer.runtime.values import Cache

C = TypeVar("C")
_NAMES = attrgetter("names")

DUE: Kind[Any] = Kind("due timers", Home.RUNTIME)
LAPPED: Kind[Any] = Kind("timers that have stayed armed since a failed retry", Home.RUNTIME)
TASKS: Kind[Any] = Kind("unfinished reconciles", Home.RUNTIME)
HELD: Kind[Any] = Kind("objects held back from memory", Home.RUNTIME)
LEFT: Kind[Any] = Kind("departures left", Home.RUNTIME)
ALWAYS: Kind[Any] = Kind("faults that always strike", Home.RUNTIME)

# These are worked out from the rest whenever a state is expanded, and never stored.
NAMES: Kind[Any] = Kind("names in use", Home.RUNTIME)
LOCKS: Kind[Any] = Kind("objects whose version an unfinished reconcile holds", Home.RUNTIME)
TWINS: Kind[Any] = Kind("names that need not be asked about", Home.RUNTIME)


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
        self.kinds = (*kinds, *self.backlogs.values(), LAPPED, TASKS, HELD, ALWAYS, DUE, LEFT)
        self.slots = {kind: slot for slot, kind in enumerate((*self.kinds, NAMES, LOCKS, TWINS))}
        self.caches = {watch: slot for slot, watch in enumerate(self.backlogs, len(self.slots))}
        """Where an expanded state has each watch's cache. A decision that reads it there is remembered by what the
        process believes, whatever the truth and the backlog behind that belief."""
        self._watched = [self.slots[kind] for _, kind in self.backlogs]
        self._behind = slice(self.slots[LAPPED] - len(self.backlogs), self.slots[LAPPED])
        self._level = (tables.empty,) * len(self.backlogs)
        self.sets: Cache[frozenset[Hashable], Table] = Cache(lambda members: tables.of(zip(members, repeat(True))))
        """The table that has each member of a set as a key."""
        self._locks: dict[Table, Table] = {}
        self._names_seen: list[frozenset[str]] = [frozenset()] * len(self.slots)
        self.on_new_names: Callable[[int, Iterable[str]], None] = lambda _slot, _names: None
        """Hears of each generated name when it is first written to a slot."""

    def written(self, slot: int, table: Table) -> Table:
        if not table.names <= self._names_seen[slot]:
            self._names_seen[slot] |= table.names
            self.on_new_names(slot, table.names)
        return table

    def expand(self, state: State, twins: Table | None = None) -> State:
        """The state, followed by the parts that are worked out from it."""
        caches = map(state.__getitem__, self._watched)
        if state[self._behind] != self._level:
            caches = map(self.rewind, caches, state[self._behind])
        # Most slots hold the one empty table.
        names = self.sets[frozenset().union(*map(_NAMES, set(state)))]
        return (*state, names, self._locks_of(state[self.slots[TASKS]]), twins or self.tables.empty, *caches)

    def rewind(self, truth: Table, backlog: Table) -> Table:
        """What a watch shows: the truth, with the changes that it has yet to show undone."""
        for missed in reversed(backlog.cells):
            truth = self.tables.put(truth, *missed.row)
        return truth

    def _locks_of(self, tasks: Table) -> Table:
        locks = self._locks.get(tasks)
        if locks is None:
            held = (each for cell in tasks.cells for each in mentions(cell.row) if isinstance(each, Version))
            locks = self._locks[tasks] = self.sets[frozenset((v.kind.name, v.name) for v in held if v.current)]
        return locks
