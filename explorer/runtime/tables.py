"""Tables, the parts of a state, and interning them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from dovetail.explorer.runtime.names import mentions, substitute
from dovetail.explorer.runtime.values import Cache

_KEY = attrgetter("key")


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
    """The cell under a key, or None; or what a `Where` or a `Projection` stands for."""

    __slots__ = ("cells",)
    cells: tuple[Cell, ...]

    def __missing__(self, key: Hashable) -> object:
        found: object = None
        if isinstance(key, Where):
            found = tuple([cell for cell in self.cells if getattr(cell.row, key.field) == key.value])
        elif isinstance(key, Projection):
            found = key.of(self.cells)
        self[key] = found
        return found


class Table:
    """Cells in the order of their keys.

    Most tables are made on the way to a renumbered state and never read, so the indexes are built on first use.
    """

    __slots__ = ("cells", "lookup", "names", "rows")
    lookup: _Lookup
    rows: dict[Any, Any]
    names: frozenset[str]

    def __init__(self, cells: tuple[Cell, ...]) -> None:
        self.cells = cells

    def __getattr__(self, index: str) -> Any:
        built: Any
        if index == "lookup":
            built = _Lookup({cell.key: cell for cell in self.cells})
            built.cells = self.cells
        elif index == "rows":
            built = {cell.key: cell.row for cell in self.cells}
        elif index == "names":
            built = frozenset().union(*[cell.names for cell in self.cells])
        else:
            raise AttributeError(index)
        setattr(self, index, built)
        return built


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
        if not self._intern:
            return _LooseTable(ordered)
        table = self._tables.get(ordered)
        if table is None:
            table = self._tables[ordered] = Table(ordered)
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
