"""The mutable tables of an `in_place` run, which say what each write changes and note what each reader reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from dovetail.explorer.runtime.kinds import Kind

TablePlace = tuple[Kind[Any], Hashable]
"""What can be read of a table: a row by its name, an index, an index's entry, or with None all of it."""


class IndexedTable:
    """Rows by name, and the indexes that have been asked for."""

    def __init__(self, rows: Mapping[str, Any]) -> None:
        self.rows = dict(rows)
        self._by_field: dict[str, defaultdict[Hashable, dict[str, Any]]] = {}
        self.values_seen: defaultdict[str, list[Any]] = defaultdict(list)
        self._selections: dict[Callable[[Any], Any], dict[str, Any]] = {}

    def by_field(self, field: str) -> Mapping[Hashable, dict[str, Any]]:
        if field not in self._by_field:
            index = self._by_field[field] = defaultdict(dict)
            for name, row in self.rows.items():
                index[getattr(row, field)][name] = row
            self.values_seen[field] += index
        return self._by_field[field]

    def selection(self, function: Callable[[Any], Any]) -> dict[str, Any]:
        if function not in self._selections:
            self._selections[function] = {name: value for name, row in self.rows.items() if (value := function(row))}
        return self._selections[function]

    def put(self, name: str, row: Any) -> list[Hashable]:
        """Set a row, or remove it with None. Gives each place in the table that now reads differently."""
        before = self.rows.get(name)
        _assign(self.rows, name, row)
        changed: list[Hashable] = [name, None]
        for field, index in self._by_field.items():
            if row is not None and getattr(row, field) not in index:
                self.values_seen[field].append(getattr(row, field))
                changed.append((field,))
            for each, kept in ((before, None), (row, row)):
                if each is not None:
                    _assign(index[getattr(each, field)], name, kept)
                    changed.append((field, getattr(each, field)))
        for function, selected in self._selections.items():
            value = (row is not None and function(row)) or None
            if selected.get(name) != value:
                _assign(selected, name, value)
                changed.append(function)
        return changed


def _assign(rows: dict[str, Any], name: str, row: Any) -> None:
    if row is None:
        rows.pop(name, None)
    else:
        rows[name] = row


class ListedRows(Mapping[str, Any]):
    """A table that notes what is read of it. Going through it gives only the rows that are `listed`."""

    def __init__(self, kind: Kind[Any], rows: dict[str, Any], listed: dict[str, Any], reads: set[TablePlace]) -> None:
        self._kind, self._rows, self._listed, self._reads = kind, rows, listed, reads

    def __getitem__(self, name: str) -> Any:
        self._reads.add((self._kind, name))
        return self._rows[name]

    def get(self, name: str, default: Any = None) -> Any:
        self._reads.add((self._kind, name))
        return self._rows.get(name, default)

    def _all(self) -> dict[str, Any]:
        if self._listed is self._rows:
            self._reads.add((self._kind, None))
        return self._listed

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def values(self) -> Any:
        return self._all().values()

    def items(self) -> Any:
        return self._all().items()
