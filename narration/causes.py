"""Finds the causes of each line of a trace: the lines that last wrote the rows which its step read."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from dovetail.controllers.objects.kinds import Setup, View
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.monitors import Attempt, Record
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State

_Row = tuple[Kind[Any], Hashable]


class Causes:
    """Follows a run. Lines go by their indexes."""

    def __init__(self, runtime: Runtime[Setup]) -> None:
        self._runtime = runtime
        self._writers: dict[_Row, set[int]] = {}
        self._last_lines: dict[Actor, set[int]] = {}

    def of(self, record: Record, state: State) -> set[int]:
        """The causes of a step from `state`."""
        written = {(each.write.kind, each.write.name) for each in record.entries if isinstance(each, Attempt)}
        rows = self._runtime.reads(state, record.actor) | written
        causes = {line for row in rows for line in self._writers.get(row, ())}
        return causes | self._last_lines.get(record.actor, set()) if record.resumed else causes

    def note(self, record: Record, before: View, after: View, writers: Mapping[Hashable, int], rest: set[int]) -> None:
        """Note what a step changed. `writers` has the line for some names, and `rest` stands for all the others.

        The states are compared, since what an informer copies into memory leaves no record.
        """
        for kind, name in self._changed(before, after):
            self._writers[kind, name] = {writers[name]} if name in writers else rest
        self._last_lines[record.actor] = rest

    def _changed(self, before: View, after: View) -> Iterator[_Row]:
        for kind in self._runtime.model.rows:
            if kind.home is not Home.GHOST:
                yield from ((kind, name) for name, _ in before[kind].items() ^ after[kind].items())
