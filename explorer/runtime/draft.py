"""A state part-way through a step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.runtime.controllers import Actor
from explorer.runtime.kinds import Kind
from explorer.runtime.layout import Layout
from explorer.runtime.memo import Reads, Rows
from explorer.runtime.monitors import Entry
from explorer.runtime.tables import Table
from explorer.runtime.view import View
from explorer.search.system import Mark


class Draft:
    """The parts so far, and what the step has done. It changes in place, so `fork` it wherever the step branches.

    Forks share `reads`: what a step can do depends on all that any of its branches looked at.
    """

    __slots__ = (
        "actor",
        "departures",
        "layout",
        "log",
        "marks",
        "may_depart",
        "parts",
        "reads",
        "resets",
        "restarted",
        "struck",
    )

    def __init__(
        self, layout: Layout[Any], parts: Sequence[Table], reads: Reads, actor: Actor, *, may_depart: bool, logs: bool
    ) -> None:
        self.layout = layout
        self.parts = list(parts)
        self.reads = reads
        self.actor = actor
        self.may_depart = may_depart
        self.log: tuple[Entry, ...] | None = () if logs else None
        self.departures = 0
        self.marks: frozenset[Mark] = frozenset()
        self.resets: frozenset[Actor] = frozenset()
        self.restarted: str | None = None
        self.struck = False
        """An `always` fault has struck."""

    def fork(self) -> Draft:
        other = Draft(self.layout, self.parts, self.reads, self.actor, may_depart=self.may_depart, logs=False)
        other.log = self.log
        other.departures = self.departures
        other.marks = self.marks
        other.resets = self.resets
        other.restarted = self.restarted
        other.struck = self.struck
        return other

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for two drafts that differ only in how they came about."""
        return (*self.parts, self.departures, self.marks, self.resets, self.restarted, self.struck)

    def view(self, process: str) -> View[Any]:
        return View(self.layout, self.parts, self.reads, process)

    def __getitem__(self, kind: Kind[Any]) -> Rows:
        slot = self.layout.slots[kind]
        return Rows(self.parts[slot], slot, self.reads)

    def put(self, kind: Kind[Any], key: Any, row: Any) -> None:
        slot = self.layout.slots[kind]
        self.reads[slot, key] = None
        self.parts[slot] = self.layout.tables.put(self.parts[slot], key, row)

    def replace(self, kind: Kind[Any], rows: dict[Any, Any]) -> None:
        slot = self.layout.slots[kind]
        self.reads[slot, None] = None
        self.parts[slot] = self.layout.tables.of(rows.items())

    def record(self, entry: Entry) -> None:
        if self.log is not None:
            self.log += (entry,)
