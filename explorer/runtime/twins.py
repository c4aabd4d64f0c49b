"""Generated names that can be swapped with the one before them, and leave a state as it is.

Whatever a controller does for such a twin, it does for the first of its kind too, with a result of the same shape. So a
search asks only about the first.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import pairwise

from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.names import ITSELF, generated, mentions, occurrences, parse, substitute
from dovetail.explorer.runtime.tables import Cell, Table, Tables
from dovetail.explorer.runtime.values import Cache


class Swaps:
    """Bit i of `by_table` is set only if swapping a family's names i - 1 and i leaves that table as it is."""

    def __init__(self, family: str) -> None:
        self._family = family
        self._numbers: dict[Hashable, int] = {}
        self._roles: Cache[Cell, list[tuple[int, int]]] = Cache(self._roles_in)
        self.by_table: Cache[Table, int] = Cache(self._harmless)

    def _harmless(self, table: Table) -> int:
        roles: dict[int, list[int]] = {}
        for index, role in sorted([each for cell in table.cells for each in self._roles[cell]]):
            roles.setdefault(index, []).append(role)
        neighbours = pairwise(map(roles.get, range(max(roles, default=-1) + 2)))
        return ~sum([1 << index for index, (one, other) in enumerate(neighbours, 1) if one != other])

    def _roles_in(self, cell: Cell) -> list[tuple[int, int]]:
        """The index of each name in a cell, with a number for the part that it plays there."""
        own = {name: index for name in cell.names for family, index in [parse(name)] if family == self._family}
        # A swap can turn one cell into another only by its key. Otherwise it must leave the cell as it is.
        keyed = own.keys() & mentions(cell.key)
        roles = [(name, substitute((cell.key, cell.row), {name: ITSELF})) for name in keyed]
        if len(own) > len(keyed):
            roles += [(name, (cell, place)) for name, place in occurrences(cell.row) if name in own.keys() - keyed]
        return [(own[name], self._numbers.setdefault(role, len(self._numbers))) for name, role in roles]


class Twins:
    def __init__(self, swaps: Iterable[tuple[str, int]], tables: Tables) -> None:
        """Takes each family with its harmless swaps."""
        self._of: dict[str, list[str]] = {}
        for family, harmless in swaps:
            first = generated(family, 0)
            # Names beyond those in use can all be swapped, and are of no interest.
            for index in range(1, (~harmless).bit_length()):
                if harmless >> index & 1:
                    self._of.setdefault(first, []).append(generated(family, index))
                else:
                    first = generated(family, index)
        self.names = tables.of((twin, True) for twins in self._of.values() for twin in twins)
        """A table with each twin as a key."""

    def joining(self, actors: frozenset[Actor]) -> frozenset[Actor]:
        """The actors, and those of their twins."""
        return actors.union([(controller, twin) for controller, key in actors for twin in self._of.get(key, ())])
