"""Tables, the parts of a state, and interning them."""

from __future__ import annotations

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from explorer.runtime.names import mentions
from explorer.runtime.values import FrozenMap


class Table(FrozenMap[Any, Any]):
    """Rows in the order of their keys."""

    __slots__ = ("names",)

    def __init__(self, rows: Iterable[tuple[Any, Any]]) -> None:
        super().__init__(rows)
        found = frozenset().union(*map(mentions, self), *map(mentions, self.values()))
        self.names = frozenset(each for each in found if isinstance(each, str))


class _Interned(Table):
    """The only table with these rows, so that hashing a state costs no more than hashing a few integers."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __ne__ = object.__ne__


State = tuple[Table, ...]


class Tables:
    """Makes every table of one search."""

    def __init__(self, *, intern: bool) -> None:
        self._intern = intern
        self._known: dict[tuple[tuple[Any, Any], ...], Table] = {}
        self._edits: dict[tuple[Table, Any, Any], Table] = {}
        self.empty = self.of(())

    def of(self, rows: Iterable[tuple[Any, Any]]) -> Table:
        ordered = tuple(sorted(rows, key=itemgetter(0)))
        if not self._intern:
            return Table(ordered)
        table = self._known.get(ordered)
        if table is None:
            table = self._known[ordered] = _Interned(ordered)
        return table

    def put(self, table: Table, key: Any, row: Any) -> Table:
        """The table with one row set, or removed if `row` is None."""
        edited = self._edits.get((table, key, row))
        if edited is None:
            edited = self.of(item for item in {**table, key: row}.items() if item[1] is not None)
            if self._intern:
                self._edits[table, key, row] = edited
        return edited
