"""What a controller can see."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar, TypeVarTuple

from explorer.runtime.kinds import Home, Kind, T
from explorer.runtime.layout import C, Layout
from explorer.runtime.memo import Reads
from explorer.runtime.names import Version
from explorer.runtime.tables import Table

R = TypeVar("R")
Arguments = TypeVarTuple("Arguments")

WORLD = "the world"
"""Stands for a process that reads the store itself, and that never pauses, fails or restarts."""
JUDGE = "the judge"
"""Stands for the properties, which see everything."""


class View(Generic[C]):
    """One process's watch caches and memory, and the model's fixed configuration."""

    __slots__ = ("_layout", "_parts", "_process", "_reads", "config")

    def __init__(self, layout: Layout[C], parts: Sequence[Table], reads: Reads, process: str) -> None:
        self.config = layout.config
        self._layout = layout
        self._parts = parts
        self._reads = reads
        self._process = process

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        """The rows of one kind by name, as this process believes them to be."""
        table = self._read(kind)
        process = self._process
        if process == JUDGE:
            return table
        if kind.home is Home.API:
            if process != WORLD:
                for name, before in reversed(self._read(self._layout.backlogs[process, kind]).values()):
                    table = self._layout.tables.put(table, name, before)
        elif kind.home is not Home.WORLD and kind.process != process:
            raise PermissionError(f"{process} cannot see {kind}")
        return table

    def version(self, kind: Kind[Any], name: str) -> Version:
        """The version of this view's copy, to lock a write with."""
        backlog = self._layout.backlogs.get((self._process, kind))
        stale = backlog is not None and any(name == changed for changed, _ in self._read(backlog).values())
        return Version(kind, name, current=not stale)

    def derived(self, function: Callable[[View[C], *Arguments], R], *arguments: *Arguments) -> R:
        """`function(view, *arguments)`, remembered wherever the parts that it read recur. For costly decisions."""
        layout, parts, process = self._layout, self._parts, self._process
        key: Hashable = (function, process, arguments)
        return layout.memo.recall(
            key, parts, self._reads, lambda reads: function(View(layout, parts, reads, process), *arguments)
        )

    def seen_by(self, process: str) -> View[C]:
        """Another process's view of the same moment. Only properties may ask."""
        if self._process != JUDGE:
            raise PermissionError(f"{self._process} cannot see what {process} sees")
        return View(self._layout, self._parts, self._reads, process)

    def _read(self, kind: Kind[Any]) -> Table:
        slot = self._layout.slots[kind]
        self._reads[slot] = None
        return self._parts[slot]
