"""Tables, the parts of a state, and interning them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from dovetail.explorer.runtime.names import mentions, substitute
from dovetail.explorer.runtime.values import Cache

_KEY = attrgetter("key")
_NAMES = attrgetter("names")
_NO_NAMES: frozenset[str] = frozenset()


class Cell:
    """A row under its key. As an edit, a cell with no row removes the key."""

    __slots__ = ("key", "names", "row")

    def __init__(self, key: Any, row: Any) -> None:
        self.key = key
        self.row = row
        self.names = frozenset(each for each in mentions(key) | mentions(row) if isinstance(each, str))


class Where(NamedTuple):
    """Stands for the rows of a table whose `field` has this value."""

    field: str
    value: Hashable
    marker: object = Ellipsis
    """Keeps it from being equal to a row's key, which may be a pair of names too."""


class Projection:
    """Stands for what a function makes of each row of a table, leaving out the rows for which that is false."""

    def __init__(self, function: Callable[[Any], Hashable], tables: Tables) -> None:
        self._tables = tables
        self._cells: Cache[Cell, Cell | None] = Cache(
            lambda cell: tables.cell(cell.key, value) if (value := function(cell.row)) else None
        )

    def of(self, cells: Iterable[Cell]) -> Table:
        return self._tables.holding(filter(None, map(self._cells.__getitem__, cells)))


class _Lookup(dict[Hashable, Any]):
    """The cell under a key, or None; or what a `Where` or a `Projection` stands for. None stands for the table."""

    __slots__ = ()

    def __missing__(self, key: Hashable) -> object:
        found: object = None
        if type(key) is Where:
            found = tuple([cell for cell in self[None].cells if getattr(cell.row, key.field) == key.value])
        elif type(key) is Projection:
            found = key.of(self[None].cells)
        self[key] = found
        return found


class Table:
    """Cells in the order of their keys."""

    __slots__ = ("_rows", "cells", "lookup", "names")

    def __init__(self, cells: tuple[Cell, ...], names: frozenset[str]) -> None:
        self.cells = cells
        self.names = names
        self.lookup = _Lookup(zip(map(_KEY, cells), cells, strict=True))
        self.lookup[None] = self
        self._rows: dict[Any, Any] | None = None

    @property
    def rows(self) -> dict[Any, Any]:
        if self._rows is None:
            self._rows = {cell.key: cell.row for cell in self.cells}
        return self._rows


# Interned cells and tables are equal only if they are the same object, so hashing a state costs no more than hashing a
# few integers. These two compare by content instead, for a search with interning off.


class _LooseCell(Cell):
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cell) and (self.key, self.row) == (other.key, other.row)

    def __hash__(self) -> int:
        return hash((self.key, self.row))


class _LooseTable(Table):
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Table) and self.cells == other.cells

    def __hash__(self) -> int:
        return hash(self.cells)


State = tuple[Table, ...]
Parts = Sequence[Table]
"""A state, followed by the tables that are worked out from it."""


def _is_symmetric(table: Table, one: str, other: str) -> bool:
    swap = {one: other, other: one}
    swapped = (substitute((cell.key, cell.row), swap) for cell in table.cells if not cell.names.isdisjoint(swap))
    return all(table.rows.get(key) == row for key, row in swapped)


class Tables:
    """Makes every cell and table of one search."""

    def __init__(self, *, intern: bool) -> None:
        self._intern = intern
        self._cells: dict[tuple[Any, Any], Cell] = {}
        self._tables: dict[tuple[Cell, ...], Table] = {}
        self._names: dict[frozenset[str], frozenset[str]] = {}
        self.editors: Cache[tuple[Cell, ...], Cache[Table, Table]] = Cache(self._editor)
        """For some edits, what they make of each table."""
        self.projections: Cache[Callable[[Any], Hashable], Projection] = Cache(lambda each: Projection(each, self))
        self.symmetric: Cache[tuple[Table, str, str], bool] = Cache(lambda asked: _is_symmetric(*asked))
        """Whether a table is the same with two names swapped."""
        self.empty = self.holding(())

    def cell(self, key: Any, row: Any) -> Cell:
        if not self._intern:
            return _LooseCell(key, row)
        cell = self._cells.get((key, row))
        if cell is None:
            cell = self._cells[key, row] = Cell(key, row)
        return cell

    def holding(self, cells: Iterable[Cell]) -> Table:
        ordered = tuple(sorted(cells, key=_KEY))
        table = self._tables.get(ordered)
        if table is None:
            names = _NO_NAMES.union(*map(_NAMES, ordered))
            if not self._intern:
                return _LooseTable(ordered, names)
            table = self._tables[ordered] = Table(ordered, self._names.setdefault(names, names))
        return table

    def of(self, rows: Iterable[tuple[Any, Any]]) -> Table:
        return self.holding(self.cell(key, row) for key, row in rows)

    def _editor(self, edits: tuple[Cell, ...]) -> Cache[Table, Table]:
        keys = {cell.key for cell in edits}
        added = [cell for cell in edits if cell.row is not None]
        return Cache(lambda table: self.holding([cell for cell in table.cells if cell.key not in keys] + added))

    def put(self, table: Table, key: Any, row: Any) -> Table:
        """The table with one row set, or removed if `row` is None."""
        return self.editors[self.cell(key, row),][table]

    def difference(self, before: Table, after: Table) -> list[Cell]:
        """The edits that turn one table into the other."""
        removed = [self.cell(cell.key, None) for cell in before.cells if after.lookup[cell.key] is None]
        return removed + [cell for cell in after.cells if before.lookup[cell.key] != cell]
