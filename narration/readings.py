"""What a property reads as it fails. That is how a plug-in's property or an invariant gets its objects and figures."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from dovetail.controllers.objects.kinds import Setup, View
from dovetail.explorer.runtime.kinds import Home, Kind, T
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.view import Arguments, R
from dovetail.explorer.search.replay import Counterexample, Ending
from dovetail.narration.figures import Figure
from dovetail.narration.moment import Moment, changes_of
from dovetail.properties.base import Property


class Query(NamedTuple):
    """The rows of a kind: all of them, or those whose `field` has a `value`."""

    kind: Kind[Any]
    field: str = ""
    value: Hashable = None

    def rows(self, truth: View) -> Mapping[str, Any]:
        return truth.where(self.kind, self.field, self.value) if self.field else truth[self.kind]


class _Recorder(Moment):
    """A view that notes what is asked of it."""

    def __init__(self, truth: View, whole: View, queries: list[Query]) -> None:
        super().__init__(truth, truth)
        self._truth, self._whole, self._queries = truth, whole, queries

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        return self._ask(Query(kind))

    def where(self, kind: Kind[T], field: str, value: Hashable) -> Mapping[str, T]:
        return self._ask(Query(kind, field, value))

    def derived(self, function: Callable[[View, *Arguments], R], *arguments: *Arguments) -> R:
        return function(self, *arguments)

    def seen_by(self, process: str) -> View:
        return self._whole.seen_by(process)

    def _ask(self, query: Query) -> dict[str, Any]:
        self._queries.append(query)
        return dict(query.rows(self._truth))


def queries_of(judge: Property, runtime: Runtime[Setup], run: Counterexample[State]) -> list[Query]:
    """What the property asks about the cluster where the run breaks it."""
    queries = [*map(Query, judge.kinds)]
    final = runtime.truth(run.final)
    recorder = _Recorder(final, final, queries)
    list(judge.obligations(recorder))
    list(judge.inspect(recorder))
    if run.ending is Ending.BROKEN_STEP:
        record = run.steps[-1].label
        moment = Moment(runtime.truth(run.steps[-2].target if len(run.steps) > 1 else run.initial), final)
        for change in changes_of(record):
            moment = moment.after(change)
            if change.kind in judge.kinds:
                list(judge.on_change(_Recorder(moment, final, queries), record.actor, change))
    return [each for each in dict.fromkeys(queries) if each.kind.home is not Home.GHOST]


def figures_read(queries: Sequence[Query], at_fault: str, moments: Sequence[View]) -> Iterator[list[Figure]]:
    """Figures along a trace: those of the object at fault, and each count of rows that changes.

    If no count changes, it gives the number of rows that each query finds.
    """
    own, counts, totals = [], [], []
    for query in sorted(queries, key=lambda each: not each.field):
        tables = [query.rows(each) for each in moments]
        label = f"{query.kind} objects"
        if query.field:
            label += f" with {query.field} {'none' if query.value is None else query.value}"
        totals.append([Figure(label, len(rows)) for rows in tables])
        for flag in _fields(tables, bool):
            counts.append([Figure(f"{label}: {flag}", _having(rows, flag)) for rows in tables])
        kind, _, name = at_fault.partition("/")
        if query == Query(query.kind) and query.kind.name == kind:
            for field in _fields(tables, int):
                own.append([Figure(f"{field} of {name}", getattr(rows.get(name), field, None)) for rows in tables])
    moving = {tuple(each.value for each in line): line for line in reversed([*totals, *counts]) if len(set(line)) > 1}
    yield from [*reversed(moving.values())][:3] or totals[:3]
    yield from own[:2]


def _fields(tables: Sequence[Mapping[str, Any]], of_type: type) -> list[str]:
    row = next((row for rows in tables for row in rows.values() if attrs.has(type(row))), None)
    values = attrs.asdict(row, recurse=False) if row else {}
    return [name for name, value in values.items() if type(value) is of_type and name != "finalizer"]


def _having(rows: Mapping[str, Any], flag: str) -> int:
    return sum(bool(getattr(row, flag)) for row in rows.values())
