"""Which table sits in which slot of a state."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import copy
from itertools import compress, repeat
from operator import attrgetter
from typing import Any, Generic, TypeVar

from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.memo import Memo
from dovetail.explorer.runtime.named_slots import NamedSlots, picker
from dovetail.explorer.runtime.names import Version, mentions
from dovetail.explorer.runtime.tables import Parts, Projection, State, Table, Tables
from dovetail.explorer.runtime.values import Cache

C = TypeVar("C")
_NAMES = attrgetter("names")
_NONE: frozenset[str] = frozenset()
_CELLS = attrgetter("cells")

UNSEEN = ("", None)
"""In a backlog, a change that the process could not tell from none. Only its place counts."""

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
        """For each watch, the changes that it has yet to show, in order: `UNSEEN`, or a name and its former row."""
        self.kinds = (*kinds, *self.backlogs.values(), LAPPED, TASKS, HELD, ALWAYS, DUE, LEFT)
        self.slots = {kind: slot for slot, kind in enumerate((*self.kinds, NAMES, LOCKS, TWINS))}
        self.caches = {watch: slot for slot, watch in enumerate(self.backlogs, len(self.slots))}
        """Where an expanded state has each watch's cache. A decision that reads it there is remembered by what the
        process believes, whatever the truth and the backlog behind that belief."""
        self.named = NamedSlots(len(self.kinds), [self.slots[DUE], self.slots[LAPPED]])
        self._transforms: dict[int, Projection] = {}
        self._watched = picker([self.slots[kind] for _, kind in self.backlogs])
        self._tasks = self.slots[TASKS]
        self._behind = slice(self.slots[LAPPED] - len(self.backlogs), self.slots[LAPPED])
        self._backlog_to_cache = len(self.slots) - self._behind.start
        self._level = (tables.empty,) * len(self.backlogs)
        self.sets: Cache[frozenset[Hashable], Table] = Cache(lambda members: tables.of(zip(members, repeat(True))))
        """The table that has each member of a set as a key."""
        self._locks = Cache(self._locks_of)
        self._rewound = Cache(self._rewind)
        self._names_in: Cache[tuple[frozenset[str], ...], Table] = Cache(lambda each: self.sets[_NONE.union(*each)])

    def variant(self, memo: Memo, transforms: Mapping[tuple[str, Kind[Any]], Callable[[Any], Any]]) -> Layout[C]:
        """A layout of the same states, whose caches show rows as `transforms` leave them."""
        other, projections = copy(self), self.tables.projections
        other.memo = memo
        other._transforms = {
            slot: projections[transforms[key]] for key, slot in self.caches.items() if key in transforms
        }
        return other

    def expand(self, state: State, twins: Table | None = None) -> Parts:
        """The state, followed by the parts that are worked out from it."""
        names = self._names_in[tuple(map(_NAMES, self.named.of_any_family.pick(state)))]
        parts = [*state, names, self._locks[state[self._tasks]], twins or self.tables.empty, *self._watched(state)]
        if (backlogs := state[self._behind]) != self._level:
            for slot in compress(self.caches.values(), map(_CELLS, backlogs)):
                parts[slot] = self._rewound[parts[slot], parts[slot - self._backlog_to_cache]]
        for slot, transform in self._transforms.items():
            parts[slot] = parts[slot].lookup[transform]
        return parts

    def cache(self, slot: int, truth: Table, backlog: Table) -> Table:
        """What the watch with this slot shows."""
        rewound = self._rewound[truth, backlog] if backlog.cells else truth
        return rewound.lookup[self._transforms[slot]] if slot in self._transforms else rewound

    def _rewind(self, truth_and_backlog: tuple[Table, Table]) -> Table:
        """The truth, with the changes that a watch has yet to show undone."""
        table, backlog = truth_and_backlog
        for missed in reversed(backlog.cells):
            table = table if missed.row == UNSEEN else self.tables.put(table, *missed.row)
        return table

    def _locks_of(self, tasks: Table) -> Table:
        held = (each for cell in tasks.cells for each in mentions(cell.row) if isinstance(each, Version))
        return self.sets[frozenset((each.kind.name, each.name) for each in held if each.current)]
