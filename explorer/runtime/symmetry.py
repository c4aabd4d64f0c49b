"""Renumbering generated names, so that states which differ only in who is called what become one.

This is sound because no controller or property depends on how generated names sort: each returns every alternative
instead. Then any renumbering maps runs to runs, so the order chosen here affects only how many states merge. Fairness
is not judged on renumbered states; see `dovetail.explorer.search.cycles`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial, reduce
from hashlib import blake2b
from itertools import pairwise
from operator import and_, itemgetter
from typing import Any

from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.layout import DUE, LAPPED
from dovetail.explorer.runtime.names import GENERATED, blurred, generated, substitute
from dovetail.explorer.runtime.tables import Cell, State, Table, Tables
from dovetail.explorer.runtime.values import Cache

# A name's signature is the sum of a 24-bit hash for each row that mentions it. All the signatures of a family are
# packed into one integer, a lane each, so that a state's are just the sum of its tables'.
#
# A lane has a field for each rank of table, and the first table's counts for most. States that differ only in what is
# late or paused then sort alike, and share their other tables, which is what the memo lives on.
_FIELD_BITS = 34
_RANKS = 6
_LANE_BITS = _FIELD_BITS * _RANKS
_LANE = (1 << _LANE_BITS) - 1
_ALL = -1
# Subscripting a subclass of dict looks this method up each time.
_GET = dict.__getitem__


_GUARDS: Cache[int, int] = Cache(lambda lanes: sum(1 << (lane + 1) * _LANE_BITS - 1 for lane in range(lanes)))


def _parse(name: str) -> tuple[str, int]:
    match = GENERATED.fullmatch(name)
    assert match is not None
    return match[1], int(match[2])


def _weight(number: int) -> int:
    """What a row adds to a signature, by how many rows were met before it.

    A search meets the phases of an object in the order in which it goes through them. With weights in that order, the
    step of the first of several like objects leaves them sorted. The hash keeps the sums of different rows apart.
    """
    scrambled = int.from_bytes(blake2b(str(number).encode(), digest_size=3).digest())
    return 1 + (number << 14 | scrambled >> 10 if number < 1 << 10 else scrambled)


def _lanes(packed: int) -> list[int]:
    return [packed >> shift & _LANE for shift in range(0, packed.bit_length(), _LANE_BITS)]


def _picker(slots: Sequence[int]) -> Callable[[State], tuple[Table, ...]]:
    return itemgetter(*slots) if len(slots) > 1 else lambda state: tuple([state[slot] for slot in slots])


class _Family:
    """Sorts the names of one family by all that is said of them. Names of the `settled` families count as they are."""

    def __init__(self, name: str, settled: Sequence[str], ranks: Sequence[int], tables: Tables) -> None:
        self.name = name
        self._settled = settled
        self._ranks = ranks
        self._tables = tables
        self._descriptions: list[dict[Hashable, int]] = [{} for _ in range(_RANKS)]
        self._by_order: Cache[tuple[int, ...], Cache[Table, Table]] = Cache(self._renaming)
        self._renamings: Cache[int, Cache[Table, Table] | None] = Cache(self._sort)
        self._renamed: dict[Hashable, Cell] = {}
        self._swaps: Cache[Table, int] = Cache(self._harmless_swaps)
        self._roles: Cache[Cell, list[tuple[int, int]]] = Cache(self._roles_in)
        self._role_numbers: dict[Hashable, int] = {}
        self.slots: list[int] = []
        """Those that have ever had a name of this family. Most never do."""
        self._signatures: list[Cache[Table, int]] = []
        self._pick = _picker(())

    def look_in(self, slot: int) -> None:
        if slot not in self.slots:
            cells: Cache[Cell, int] = Cache(partial(self._sign, slot))
            self.slots.append(slot)
            self._signatures.append(Cache(lambda table: sum(map(cells.__getitem__, table.cells))))
            self._pick = _picker(self.slots)

    def sign(self, state: State) -> int:
        return sum(map(_GET, self._signatures, self._pick(state)))

    def renumber(self, state: State) -> State:
        packed = sum(map(_GET, self._signatures, self._pick(state)))
        guards = _GUARDS[packed.bit_length() // _LANE_BITS]
        if ((packed | guards) - (packed >> _LANE_BITS)) & guards == guards:
            return state
        renaming = self._renamings[packed]
        parts = list(state)
        for slot in self.slots:
            parts[slot] = _GET(renaming, parts[slot])
        return tuple(parts)

    def twins(self, state: State) -> list[str]:
        tables = self._pick(state)
        swaps = reduce(and_, map(self._swaps.__getitem__, tables), _ALL)
        # Names that are not in use can be swapped as well, so all but the first few bits are set.
        last = (~swaps).bit_length()
        return [generated(self.name, index) for index in range(1, last) if swaps >> index & 1]

    def _harmless_swaps(self, table: Table) -> int:
        """Bit i is set if swapping the names i - 1 and i is sure to leave the table as it is."""
        roles: dict[int, list[int]] = {}
        for cell in table.cells:
            for index, role in self._roles[cell]:
                roles.setdefault(index, []).append(role)
        listed = [sorted(roles.get(index, ())) for index in range(max(roles, default=-1) + 2)]
        swaps = _ALL
        for index, (one, other) in enumerate(pairwise(listed), 1):
            if one != other and not self._is_symmetric(table, index, len(one) == len(other)):
                swaps &= ~(1 << index)
        return swaps

    def _is_symmetric(self, table: Table, index: int, possible: bool) -> bool:
        """Two names that one row mentions together have different roles, and may be interchangeable all the same."""
        names = generated(self.name, index - 1), generated(self.name, index)
        together = possible and any(cell.names.issuperset(names) for cell in table.cells)
        return together and self._tables.symmetric[table, *names]

    def _roles_in(self, cell: Cell) -> list[tuple[int, int]]:
        """Each name's index, with a number that is equal for cells which differ only in having another in its place."""
        roles = []
        for name in cell.names:
            family, index = _parse(name)
            if family == self.name:
                role = substitute((cell.key, cell.row), {name: "itself"})
                roles.append((index, self._role_numbers.setdefault(role, len(self._role_numbers))))
        return roles

    def _sign(self, slot: int, cell: Cell) -> int:
        names = {name: _parse(name) for name in sorted(cell.names)}
        unsettled = {name: family for name, (family, _) in names.items() if family not in self._settled}
        packed = 0
        for name, (family, index) in names.items():
            if family == self.name:
                description = (slot, substitute((cell.key, cell.row), {**unsettled, name: "itself"}))
                known = self._descriptions[self._ranks[slot]]
                weight = _weight(known.setdefault(description, len(known)))
                packed += weight << (index * _LANE_BITS + self._ranks[slot] * _FIELD_BITS)
        return packed

    def _sort(self, packed: int) -> Cache[Table, Table] | None:
        signatures = _lanes(packed)
        # A name that is not in use has the signature 0, and goes last.
        if signatures == sorted(signatures, reverse=True):
            return None
        return self._by_order[tuple(sorted(range(len(signatures)), key=signatures.__getitem__, reverse=True))]

    def _renaming(self, order: tuple[int, ...]) -> Cache[Table, Table]:
        new = {generated(self.name, old): generated(self.name, at) for at, old in enumerate(order) if at != old}
        cells: Cache[Cell, Cell] = Cache(partial(self._rename, new))
        holding = self._tables.holding
        return Cache(lambda table: table if table.names.isdisjoint(new) else holding(map(cells.__getitem__, table.cells)))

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
            0 if kind is DUE else 1 if kind.home is Home.RUNTIME else 2 if kind.home is Home.MEMORY else max(_RANKS - 1 - slot, 3)
            for slot, kind in enumerate(kinds)
        ]
        self._families = [_Family(name, families[:at], ranks, tables) for at, name in enumerate(families)]
        for family in self._families:
            # Timers are written by no draft.
            family.look_in(kinds.index(DUE))
            family.look_in(kinds.index(LAPPED))
        self._stored = len(kinds)
        self._outlines: Cache[Table, Hashable] = Cache(self._outline)

    def notice(self, slot: int, names: Iterable[str]) -> None:
        """Must be told before a state first has a name of some family in this slot."""
        present = {_parse(name)[0] for name in names}
        for family in self._families:
            if family.name in present and slot < self._stored:
                family.look_in(slot)

    def representative(self, state: State) -> State:
        for family in self._families:
            state = family.renumber(state)
        return state

    def twins(self, state: State) -> list[str]:
        """Names that can be swapped with the one before them and leave the state as it is.

        Whatever a controller does for such a name, it does for the earlier one too, with a result of the same shape.
        """
        return [name for family in self._families for name in family.twins(state)]

    def shape(self, state: State) -> Hashable:
        packed = self._families[0].sign(state)
        return tuple(map(self._outlines.__getitem__, state)), tuple(sorted(filter(None, _lanes(packed))))

    @staticmethod
    def _outline(table: Table) -> Hashable:
        return frozenset(Counter(map(blurred, table.rows.items())).items())
