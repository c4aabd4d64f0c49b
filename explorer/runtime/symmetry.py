"""Renumbering generated names, so that states which differ only in who is called what become one.

This is sound because no controller or property depends on how generated names sort: each returns every alternative
instead. Then any renumbering maps runs to runs, so the order chosen here affects only how many states merge. Fairness
is not judged on renumbered states; see `dovetail.explorer.search.cycles`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Hashable, Sequence
from functools import lru_cache, partial
from hashlib import blake2b
from operator import eq
from typing import Any

from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.layout import DUE
from dovetail.explorer.runtime.names import GENERATED, blurred, generated, substitute
from dovetail.explorer.runtime.tables import Cell, State, Table, Tables
from dovetail.explorer.runtime.values import Cache

# A name's signature is the sum of a 24-bit hash for each row that mentions it. All the signatures of a family are
# packed into one integer, a lane each, so that a state's are just the sum of its tables'.
#
# A lane has a field for each rank of table, and the first table's counts for most. States that differ only in what is
# late or paused then sort alike, and share their other tables, which is what the memo lives on.
_HASH_BYTES = 3
_FIELD_BITS = 34
_RANKS = 5
_LANE_BITS = _FIELD_BITS * _RANKS
_LANE = (1 << _LANE_BITS) - 1
# Subscripting a subclass of dict looks this method up each time.
_GET = dict.__getitem__


def _parse(name: str) -> tuple[str, int]:
    match = GENERATED.fullmatch(name)
    assert match is not None
    return match[1], int(match[2])


def _lanes(packed: int) -> list[int]:
    lanes = []
    while packed:
        lanes.append(packed & _LANE)
        packed >>= _LANE_BITS
    return lanes


class _Family:
    """Sorts the names of one family by all that is said of them. Names of the `settled` families count as they are."""

    def __init__(self, name: str, settled: Sequence[str], ranks: Sequence[int], tables: Tables) -> None:
        self._name = name
        self._settled = settled
        self._ranks = ranks
        self._tables = tables
        self._descriptions: dict[Hashable, int] = {}
        self._signatures: list[Cache[Table, int]] = [self._signer(slot) for slot in range(len(ranks))]
        self._by_order: Cache[tuple[int, ...], Cache[Table, Table]] = Cache(self._renaming)
        self.renamings: Cache[int, Cache[Table, Table] | None] = Cache(self._sort)
        self.ties: Cache[int, list[tuple[str, Cache[Table, Table]]]] = Cache(self._ties)
        self._renamed: dict[Hashable, Cell] = {}

    def sign(self, state: State) -> int:
        # Most tables name nobody, and adding 0 to a long integer would copy it.
        return sum(filter(None, map(_GET, self._signatures, state)))

    def _signer(self, slot: int) -> Cache[Table, int]:
        cells: Cache[Cell, int] = Cache(partial(self._sign, slot))
        return Cache(lambda table: sum(map(cells.__getitem__, table.cells)))

    def _sign(self, slot: int, cell: Cell) -> int:
        names = {name: _parse(name) for name in sorted(cell.names)}
        unsettled = {name: family for name, (family, _) in names.items() if family not in self._settled}
        packed = 0
        for name, (family, index) in names.items():
            if family == self._name:
                description = (slot, substitute((cell.key, cell.row), {**unsettled, name: "itself"}))
                number = self._descriptions.setdefault(description, len(self._descriptions))
                digest = blake2b(str(number).encode(), digest_size=_HASH_BYTES).digest()
                packed += (int.from_bytes(digest) + 1) << (index * _LANE_BITS + self._ranks[slot] * _FIELD_BITS)
        return packed

    def _sort(self, packed: int) -> Cache[Table, Table] | None:
        signatures = _lanes(packed)
        # A name that is not in use has the signature 0, and goes last.
        order = sorted(range(len(signatures)), key=signatures.__getitem__, reverse=True)
        return None if order == sorted(order) else self._by_order[tuple(order)]

    def _ties(self, packed: int) -> list[tuple[str, Cache[Table, Table]]]:
        """Each name that has the signature of the one before it, with the renaming that swaps the two."""
        lanes = _lanes(packed)
        tied = (at for at in range(1, len(lanes)) if lanes[at] and lanes[at] == lanes[at - 1])
        return [(generated(self._name, at), self._by_order[(*range(at - 1), at, at - 1)]) for at in tied]

    def _renaming(self, order: tuple[int, ...]) -> Cache[Table, Table]:
        new = {generated(self._name, old): generated(self._name, at) for at, old in enumerate(order) if at != old}
        cells: Cache[Cell, Cell] = Cache(partial(self._rename, new))
        return Cache(lambda table: self._tables.holding(map(cells.__getitem__, table.cells)))

    def _rename(self, new: dict[str, str], cell: Cell) -> Cell:
        # There are far more renamings than ways to rename the one or two names in a cell.
        changes = frozenset([(name, new[name]) for name in cell.names if name in new])
        if not changes:
            return cell
        renamed = self._renamed.get((cell, changes))
        if renamed is None:
            renamed = self._renamed[cell, changes] = self._tables.cell(*substitute((cell.key, cell.row), new))
        return renamed


class Symmetry:
    def __init__(self, families: Sequence[str], kinds: Sequence[Kind[Any]], tables: Tables) -> None:
        ranks = [
            0 if kind is DUE else 1 if kind.home is Home.RUNTIME else max(_RANKS - 1 - slot, 2)
            for slot, kind in enumerate(kinds)
        ]
        self._families = [_Family(name, families[:at], ranks, tables) for at, name in enumerate(families)]
        self._outlines: Cache[Table, Hashable] = Cache(self._outline)
        # Steps that commute lead to one state by several ways, and a breadth-first search takes those close together.
        self.representative = lru_cache(maxsize=1 << 13)(self._renumber)

    def _renumber(self, state: State) -> State:
        for family in self._families:
            renaming = family.renamings[family.sign(state)]
            if renaming is not None:
                state = tuple(map(renaming.__getitem__, state))
        return state

    def symmetric_names(self, state: State, among: Container[str]) -> list[str]:
        """Those of some names that can be swapped with an earlier one and leave the state as it is.

        Whatever a controller does for such a name, it does for the earlier one too, with a result of the same shape.
        """
        ties = (tie for family in self._families for tie in family.ties[family.sign(state)])
        return [name for name, swap in ties if name in among and all(map(eq, map(swap.__getitem__, state), state))]

    def shape(self, state: State) -> Hashable:
        packed = self._families[0].sign(state)
        return tuple(map(self._outlines.__getitem__, state)), tuple(sorted(filter(None, _lanes(packed))))

    @staticmethod
    def _outline(table: Table) -> Hashable:
        return frozenset(Counter(map(blurred, table.rows.items())).items())
