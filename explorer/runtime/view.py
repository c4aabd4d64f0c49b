"""What a controller can see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar, TypeVarTuple

from dovetail.explorer.runtime.access import Access
from dovetail.explorer.runtime.kinds import Home, Kind, T
from dovetail.explorer.runtime.layout import C, Layout
from dovetail.explorer.runtime.memo import Reads, Rows
from dovetail.explorer.runtime.names import Version
from dovetail.explorer.runtime.tables import Table

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

WORLD = "the world"
"""Stands for a process that reads the store itself, and that never pauses, fails or restarts."""
MONITOR = "a monitor"
"""Stands for the properties, which see everything."""


class View(Generic[C]):
    """One process's watch caches and memory, and the model's fixed configuration."""

    __slots__ = ("_access", "_drafted", "_layout", "_parts", "_process", "_reads", "config")

    def __init__(
        self,
        layout: Layout[C],
        parts: Sequence[Table],
        reads: Reads,
        process: str,
        *,
        drafted: bool = True,
        access: Access | None = None,
    ) -> None:
        """Unless the parts are `drafted`, they are an expanded state whose caches are up to date."""
        self.config = layout.config
        self._layout = layout
        self._parts = parts
        self._reads = reads
        self._process = process
        self._drafted = drafted
        self._access = access

    def limited_to(self, access: Access) -> View[C]:
        """The same view for one controller, which may read only the kinds that it watches."""
        return View(self._layout, self._parts, self._reads, self._process, drafted=self._drafted, access=access)

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        """The rows of one kind by name, as this process believes them to be."""
        if self._access:
            self._access.check_read(kind)
        layout, process = self._layout, self._process
        slot = layout.slots[kind]
        if process == MONITOR or kind.home is Home.WORLD or (kind.home is Home.API and process == WORLD):
            return Rows(self._parts[slot], slot, self._reads)
        if kind.home is not Home.API:
            if kind.process != process:
                raise PermissionError(f"{process} cannot see {kind}")
            return Rows(self._parts[slot], slot, self._reads)
        cache = layout.caches[process, kind]
        if not self._drafted:
            return Rows(self._parts[cache], cache, self._reads)
        return Rows(layout.cache(cache, self._parts[slot], self._backlog(kind)), slot, self._reads)

    def where(self, kind: Kind[T], field: str, value: Hashable) -> Mapping[str, T]:
        """The rows whose field has this value. Like a field index upstream, it spares reading the others."""
        rows = self[kind]
        if isinstance(rows, Rows):
            return rows.where(field, value)
        return {name: row for name, row in rows.items() if getattr(row, field) == value}

    def select(self, kind: Kind[T], function: Callable[[T], R | Literal[False] | None]) -> Mapping[str, R]:
        """What `function` makes of each row, by name, leaving out the rows for which that is false or None.

        A decision that sees a table only through this is remembered by the result, and so is not made again when
        other rows or fields change. `function` must be pure, and the same object each time: no lambda.
        """
        rows = self[kind]
        if isinstance(rows, Rows):
            return rows.select(self._layout.tables.projections[function])
        return {name: value for name, row in rows.items() if (value := function(row))}

    def version(self, kind: Kind[Any], name: str) -> Version:
        """The version of this view's copy, to lock a write with."""
        if self._access:
            self._access.check_read(kind)
        watched = (self._process, kind) in self._layout.backlogs
        stale = watched and any(missed.row[0] == name for missed in self._backlog(kind).cells)
        return Version(kind, name, current=not stale)

    def derived(self, function: Callable[[View[C], *Arguments], R], *arguments: *Arguments) -> R:
        """`function(view, *arguments)`, remembered wherever the parts that it read recur. For costly decisions."""
        layout, parts, process, drafted = self._layout, self._parts, self._process, self._drafted
        access = self._access

        def compute(reads: Reads) -> R:
            return function(View(layout, parts, reads, process, drafted=drafted, access=access), *arguments)

        key = (function, process, drafted, access and access.watches, arguments)
        return layout.memo.recall(key, parts, self._reads, compute)

    def seen_by(self, process: str) -> View[C]:
        """Another process's view of the same moment. Only properties may ask."""
        if self._process != MONITOR:
            raise PermissionError(f"{self._process} cannot see what {process} sees")
        return View(self._layout, self._parts, self._reads, process)

    def _backlog(self, kind: Kind[Any]) -> Table:
        slot = self._layout.slots[self._layout.backlogs[self._process, kind]]
        self._reads[slot, None] = None
        return self._parts[slot]
