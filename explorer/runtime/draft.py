"""A state part-way through a step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, TypeVar

from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.layout import Layout
from dovetail.explorer.runtime.memo import Reads, Rows
from dovetail.explorer.runtime.monitors import Entry
from dovetail.explorer.runtime.tables import Cell, Table
from dovetail.explorer.runtime.view import View
from dovetail.explorer.search.system import Mark

T = TypeVar("T")


class Dice:
    """The random choices of one step. Departures have their own stream, so removing them changes no other choice."""

    def __init__(self, seed: int, chances: Mapping[str, float]) -> None:
        """`chances` is, for each bound, how likely the step is to depart wherever it could."""
        self.chances = chances
        self._choices = Random(seed)
        self._departures = Random(seed + 1) if chances else self._choices

    def pick(self, alternatives: Sequence[T]) -> T:
        return self._choices.choice(alternatives)

    def dares(self, bound: str) -> bool:
        return bound in self.chances and self._departures.random() < self.chances[bound]


class Difference(NamedTuple):
    """What a part of a step did, with no departure."""

    edits: tuple[tuple[int, tuple[Cell, ...]], ...]
    marks: frozenset[Mark]
    resets: frozenset[Actor]
    restarted: str | None
    struck: bool
    log: tuple[Entry, ...] | None


class Draft:
    """The parts so far, and what the step has done. It changes in place, so `fork` it wherever the step branches.

    Forks share `reads`: what a step can do depends on all that any of its branches looked at.
    """

    __slots__ = (
        "actor",
        "departures",
        "dice",
        "layout",
        "log",
        "marks",
        "may_depart",
        "parts",
        "reads",
        "resets",
        "restarted",
        "start",
        "struck",
    )

    def __init__(
        self, layout: Layout[Any], parts: Sequence[Table], reads: Reads, actor: Actor, *, may_depart: bool, logs: bool
    ) -> None:
        self.layout = layout
        self.start = parts
        """The parts when the step began."""
        self.parts = list(parts)
        self.reads = reads
        self.actor = actor
        self.may_depart = may_depart
        self.log: tuple[Entry, ...] | None = () if logs else None
        self.dice: Dice | None = None
        """Set in a simulation, which takes one random outcome of the step in place of all."""
        self.departures = 0
        self.marks: frozenset[Mark] = frozenset()
        self.resets: frozenset[Actor] = frozenset()
        self.restarted: str | None = None
        self.struck = False
        """An `always` fault has failed a request, or a plan was futile."""

    def fork(self) -> Draft:
        other = Draft.__new__(Draft)
        other.layout, other.start, other.reads, other.actor = self.layout, self.start, self.reads, self.actor
        other.parts = self.parts.copy()
        other.may_depart, other.log, other.dice = self.may_depart, self.log, self.dice
        other.departures, other.marks, other.resets = self.departures, self.marks, self.resets
        other.restarted, other.struck = self.restarted, self.struck
        return other

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for two drafts that differ only in how they came about."""
        return (*self.parts, self.departures, self.marks, self.resets, self.restarted, self.struck)

    def each_of(self, alternatives: Sequence[T]) -> Sequence[T]:
        return alternatives if self.dice is None or len(alternatives) < 2 else [self.dice.pick(alternatives)]

    def view(self, process: str) -> View[Any]:
        return View(self.layout, self.parts, self.reads, process)

    def __getitem__(self, kind: Kind[Any]) -> Rows:
        slot = self.layout.slots[kind]
        return Rows(self.parts[slot], slot, self.reads)

    def get(self, kind: Kind[Any], key: Any) -> Any:
        slot = self.layout.slots[kind]
        self.reads[slot, key] = None
        cell = self.parts[slot].lookup[key]
        return cell and cell.row

    def put(self, kind: Kind[Any], key: Any, row: Any) -> None:
        slot = self.layout.slots[kind]
        self.reads[slot, key] = None
        self._set(slot, self.layout.tables.put(self.parts[slot], key, row))

    def replace(self, kind: Kind[Any], rows: dict[Any, Any]) -> None:
        slot = self.layout.slots[kind]
        self.reads[slot, None] = None
        self._set(slot, self.layout.tables.of(rows.items()))

    def _set(self, slot: int, table: Table) -> None:
        self.layout.named.note(slot, table.names)
        self.parts[slot] = table

    def difference(self) -> Difference:
        """All that has been done since the start."""
        start, parts, differ = self.start, self.parts, self.layout.tables.difference
        # Writing a row counts as reading it.
        slots = sorted({slot for slot, _ in self.reads if parts[slot] != start[slot]})
        edits = tuple([(slot, tuple(differ(start[slot], parts[slot]))) for slot in slots])
        return Difference(edits, self.marks, self.resets, self.restarted, self.struck, self.log)

    def after(self, difference: Difference) -> Draft:
        """A fork that has done the same. It must have the same values in all that was read."""
        other, editors = self.fork(), self.layout.tables.editors
        for slot, cells in difference.edits:
            other.parts[slot] = editors[cells][other.parts[slot]]
        other.marks |= difference.marks
        other.resets |= difference.resets
        other.restarted = difference.restarted or self.restarted
        other.struck |= difference.struck
        other.log = None if self.log is None else self.log + (difference.log or ())
        return other

    def record(self, entry: Entry) -> None:
        if self.log is not None:
            self.log += (entry,)
