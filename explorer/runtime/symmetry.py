"""Renumbering generated names, so that states which differ only in who is called what become one.

This is sound because no controller or property depends on how generated names sort: each returns every alternative
instead. Then any renumbering maps runs to runs, so the order chosen here affects only how many states merge. Fairness
is not judged on renumbered states; see `dovetail.explorer.search.cycles`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial, reduce
from hashlib import blake2b
from operator import and_
from typing import Any

from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.layout import DUE, Layout
from dovetail.explorer.runtime.names import blurred, generated, occurrences, parse, substitute
from dovetail.explorer.runtime.tables import Cell, State, Table
from dovetail.explorer.runtime.twins import Swaps, Twins
from dovetail.explorer.runtime.values import Cache

# A name's signature is the sum of a 24-bit weight for each row that mentions it. All the signatures of a family are
# packed into one integer, a lane each, so that a state's are just the sum of its tables'.
#
# A lane has a field for each rank of table, and the first table's counts for most. States that differ only in what is
# late or paused then sort alike, and share their other tables, which is what the memo lives on.
_FIELD_BITS = 34
_RANKS = 7
_MANY_NAMES = 4
_LANE_BITS = _FIELD_BITS * _RANKS
_LANE = (1 << _LANE_BITS) - 1
_TOP_BITS: Cache[int, int] = Cache(lambda lanes: sum(1 << (lane + 1) * _LANE_BITS - 1 for lane in range(lanes)))
# Subscripting a subclass of dict looks this method up each time.
_GET = dict.__getitem__


def _rank(slot: int, kind: Kind[Any]) -> int:
    lesser = {Home.RUNTIME: 1, Home.MEMORY: 2}
    return 0 if kind is DUE else lesser.get(kind.home, max(_RANKS - 2 - slot, 3))


def _weight(number: int) -> int:
    """What a row adds to a signature, by how many rows were met before it.

    A search meets the phases of an object in the order in which it goes through them. With weights in that order, the
    step of the first of several like objects leaves them sorted. The hash keeps the sums of different rows apart.
    """
    scrambled = int.from_bytes(blake2b(str(number).encode(), digest_size=3).digest())
    return 1 + (number << 14 | scrambled >> 10 if number < 1 << 10 else scrambled)


def _lanes(packed: int) -> list[int]:
    return [packed >> shift & _LANE for shift in range(0, packed.bit_length(), _LANE_BITS)]


class _Family:
    """Sorts the names of one family by all that is said of them. Names of the `settled` families count as they are."""

    def __init__(self, name: str, settled: Sequence[str], layout: Layout[Any]) -> None:
        self._name = name
        self._settled = settled
        self._ranks = [_rank(slot, kind) for slot, kind in enumerate(layout.kinds)]
        self._tables = layout.tables
        self._weights: list[dict[Hashable, int]] = [{} for _ in range(_RANKS)]
        self._by_order: Cache[tuple[int, ...], Cache[Table, Table]] = Cache(self._renaming)
        self._renamings: Cache[int, Cache[Table, Table]] = Cache(self._sort)
        self._renamed: dict[Hashable, Cell] = {}
        self._swaps = Swaps(name)
        self._slots = layout.named.by_family[name]
        self._signatures = [self._signer(slot) for slot in range(len(layout.kinds))]

    def _signer(self, slot: int) -> Cache[Table, int]:
        cells: Cache[Cell, int] = Cache(partial(self._sign, slot))
        return Cache(lambda table: sum(map(cells.__getitem__, table.cells)))

    def sign(self, state: State) -> int:
        pick = self._slots.pick
        return sum(map(_GET, pick(self._signatures), pick(state)))

    def renumber(self, state: State) -> State:
        packed = self.sign(state)
        # This subtracts each lane from the one before it. If none has to borrow its top bit, they are sorted already.
        tops = _TOP_BITS[packed.bit_length() // _LANE_BITS]
        if ((packed | tops) - (packed >> _LANE_BITS)) & tops == tops:
            return state
        renaming, parts = self._renamings[packed], list(state)
        for slot in self._slots.listed:
            parts[slot] = _GET(renaming, parts[slot])
        return tuple(parts)

    def harmless_swaps(self, state: State) -> int:
        return reduce(and_, map(self._swaps.by_table.__getitem__, self._slots.pick(state)))

    def _sign(self, slot: int, cell: Cell) -> int:
        names = {name: parse(name) for name in sorted(cell.names)}
        own = {name: index for name, (family, index) in names.items() if family == self._name}
        if not own:
            return 0
        unsettled = {name: family for name, (family, _) in names.items() if family not in self._settled}
        outline = substitute((cell.key, cell.row), unsettled)
        places: dict[str, Counter[Hashable]] = {name: Counter() for name in names}
        for name, place in occurrences((cell.key, cell.row)) if len(own) > 1 else ():
            places[name][substitute(place, unsettled)] += 1
        # A row that lists many names is costly to rename, so those names stay in front.
        rank, packed = _RANKS - 1 if len(own) >= _MANY_NAMES else self._ranks[slot], 0
        weights = self._weights[rank]
        for name, index in own.items():
            description = slot, outline, frozenset(places[name].items())
            weight = weights.get(description) or weights.setdefault(description, _weight(len(weights)))
            packed += weight << (index * _LANE_BITS + rank * _FIELD_BITS)
        return packed

    def _sort(self, packed: int) -> Cache[Table, Table]:
        signatures = _lanes(packed)
        # A name that is not in use has the signature 0, and goes last.
        return self._by_order[tuple(sorted(range(len(signatures)), key=signatures.__getitem__, reverse=True))]

    def _renaming(self, order: tuple[int, ...]) -> Cache[Table, Table]:
        new = {generated(self._name, old): generated(self._name, at) for at, old in enumerate(order) if at != old}
        cells: Cache[Cell, Cell] = Cache(partial(self._rename, new))

        def renamed(table: Table) -> Table:
            return table if table.names.isdisjoint(new) else self._tables.holding(map(cells.__getitem__, table.cells))

        return Cache(renamed)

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
    def __init__(self, families: Sequence[str], layout: Layout[Any]) -> None:
        self._families = [_Family(name, families[:at], layout) for at, name in enumerate(families)]
        self._outlines: Cache[Table, Hashable] = Cache(self._outline)
        self._twins: Cache[tuple[int, ...], Twins] = Cache(
            lambda swaps: Twins(zip(families, swaps, strict=True), layout.tables)
        )

    def representative(self, state: State) -> State:
        for family in self._families:
            state = family.renumber(state)
        return state

    def twins(self, state: State) -> Twins:
        return self._twins[tuple([family.harmless_swaps(state) for family in self._families])]

    def shape(self, state: State) -> Hashable:
        packed = self._families[0].sign(state)
        return tuple(map(self._outlines.__getitem__, state)), tuple(sorted(filter(None, _lanes(packed))))

    @staticmethod
    def _outline(table: Table) -> Hashable:
        return frozenset(Counter(map(blurred, table.rows.items())).items())
