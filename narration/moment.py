"""The cluster part-way through a step. One step can take several lines, and each has its own picture."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attrs import evolve

from dovetail.controllers.cluster.pool_state import COUNTED
from dovetail.controllers.cluster.state import STATE_NODES, StateNode
from dovetail.controllers.objects.kinds import CLAIMS, NODES, View
from dovetail.explorer.runtime.kinds import Kind, T
from dovetail.explorer.runtime.monitors import Attempt, Change, Departed, Record


class Moment(View):
    """The truth at the `start` of a step, with the step's writes so far."""

    def __init__(self, start: View, end: View, changes: tuple[Change, ...] = ()) -> None:
        self.config = start.config
        self._start = start
        self._end = end
        self._changes = changes
        self._tables: dict[Kind[Any], Mapping[str, Any]] = {}

    def after(self, change: Change) -> Moment:
        return Moment(self._start, self._end, (*self._changes, change))

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        if kind not in self._tables:
            self._tables[kind] = self._table(kind)
        return self._tables[kind]

    def _table(self, kind: Kind[Any]) -> Mapping[str, Any]:
        written = {**self._start[kind], **{each.name: each.after for each in self._changes if each.kind is kind}}
        rows: dict[str, Any] = {name: row for name, row in written.items() if row is not None}
        if kind is COUNTED:
            # An informer counts a new claim as soon as it is created.
            new = self._end[kind].keys() - self._start[kind].keys()
            return {name: self._end[kind][name] for name in new if name in self[CLAIMS]} | rows
        return rows | self._copied(rows) if kind is STATE_NODES else rows

    def _copied(self, states: Mapping[str, StateNode]) -> dict[str, Any]:
        """Informers leave no record. A copy that they hold at the end was made when its original was written."""
        claims, nodes = self[CLAIMS], self[NODES]
        copied = {}
        for name, last in self._end[STATE_NODES].items():
            state = states.get(name, StateNode(name))
            if last.claim and last.claim == claims.get(last.claim.name):
                state = copied[name] = evolve(state, claim=last.claim)
            if last.node and last.node == nodes.get(name):
                copied[name] = evolve(state, node=last.node)
        return copied


def changes_of(record: Record) -> list[Change]:
    """What a step changed, in order."""
    return [each.change for each in record.entries if isinstance(each, Attempt) and each.change]


def departures_of(record: Record) -> list[Departed]:
    """Those that count against the bounds. A fault that always strikes is none."""
    return [each for each in record.entries if isinstance(each, Departed) and not each.always]
