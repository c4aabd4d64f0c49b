"""Renumbering generated names, so that states which differ only in who is called what become one.

This is sound because no controller or property depends on how generated names sort: each returns every alternative
instead. Then any renumbering maps runs to runs, so the order chosen here affects only how many states merge. Fairness
is not judged on renumbered states; see `explorer.search.cycles`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from hashlib import blake2b
from operator import getitem
from typing import Any, Generic, TypeVar

from explorer.runtime.names import GENERATED, generated, mentions, substitute
from explorer.runtime.tables import State, Table, Tables

K = TypeVar("K")
V = TypeVar("V")

# A name's signature is the sum of a 40-bit hash for each row that mentions it. All the signatures of a family are
# packed into one integer, a lane each, so that a state's are just the sum of its tables'.
_HASH_BYTES = 5
_LANE_BITS = 56
_LANE = (1 << _LANE_BITS) - 1


class _Cache(dict[K, V], Generic[K, V]):
    _MOST = 500_000

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute

    def __missing__(self, key: K) -> V:
        if len(self) > self._MOST:
            self.clear()
        value = self[key] = self._compute(key)
        return value


def _parse(name: str) -> tuple[str, int]:
    match = GENERATED.fullmatch(name)
    assert match is not None
    return match[1], int(match[2])


def _names(value: Hashable) -> list[str]:
    return sorted(each for each in mentions(value) if isinstance(each, str))


def _lanes(packed: int) -> list[int]:
    return [(packed >> shift) & _LANE for shift in range(0, packed.bit_length(), _LANE_BITS)]


class _Family:
    """Sorts the names of one family by all that is said of them. Names of the `settled` families count as they are."""

    def __init__(self, name: str, settled: Sequence[str], slots: int, tables: Tables) -> None:
        self._name = name
        self._settled = settled
        self._tables = tables
        self._descriptions: dict[Hashable, int] = {}
        self._rows: _Cache[tuple[int, Hashable], int] = _Cache(self._sign_row)
        self.signatures: list[_Cache[Table, int]] = [_Cache(partial(self._sign_table, slot)) for slot in range(slots)]
        self._by_order: _Cache[tuple[int, ...], _Cache[Table, Table]] = _Cache(self._renaming)
        self.renamings: _Cache[int, _Cache[Table, Table] | None] = _Cache(self._sort)

    def _sign_table(self, slot: int, table: Table) -> int:
        return sum(self._rows[slot, item] for item in table.items()) if table.names else 0

    def _sign_row(self, place: tuple[int, Hashable]) -> int:
        slot, item = place
        names = {name: _parse(name) for name in _names(item)}
        blurred = {name: family for name, (family, _) in names.items() if family not in self._settled}
        packed = 0
        for name, (family, index) in names.items():
            if family == self._name:
                description = (slot, substitute(item, {**blurred, name: "itself"}))
                number = self._descriptions.setdefault(description, len(self._descriptions))
                digest = blake2b(str(number).encode(), digest_size=_HASH_BYTES).digest()
                packed += (int.from_bytes(digest) + 1) << (index * _LANE_BITS)
        return packed

    def _sort(self, packed: int) -> _Cache[Table, Table] | None:
        signatures = _lanes(packed)
        # A name that is not in use has the signature 0, and goes last.
        order = sorted(range(len(signatures)), key=signatures.__getitem__, reverse=True)
        return None if order == sorted(order) else self._by_order[tuple(order)]

    def _renaming(self, order: tuple[int, ...]) -> _Cache[Table, Table]:
        new = {generated(self._name, old): generated(self._name, at) for at, old in enumerate(order) if at != old}
        rows: _Cache[Any, Any] = _Cache(lambda item: substitute(item, new))
        return _Cache(
            lambda table: (
                table if table.names.isdisjoint(new) else self._tables.of(map(rows.__getitem__, table.items()))
            )
        )


class Symmetry:
    def __init__(self, families: Sequence[str], slots: int, tables: Tables) -> None:
        self._families = [_Family(name, families[:at], slots, tables) for at, name in enumerate(families)]
        self._outlines: _Cache[Table, Hashable] = _Cache(self._outline)

    def representative(self, state: State) -> State:
        for family in self._families:
            renaming = family.renamings[sum(map(getitem, family.signatures, state))]
            if renaming is not None:
                state = tuple(map(renaming.__getitem__, state))
        return state

    def shape(self, state: State) -> Hashable:
        packed = sum(map(getitem, self._families[0].signatures, state))
        return tuple(map(self._outlines.__getitem__, state)), tuple(sorted(filter(None, _lanes(packed))))

    @staticmethod
    def _outline(table: Table) -> Hashable:
        blurred = {name: _parse(name)[0] for name in table.names}
        return frozenset(Counter(substitute(item, blurred) for item in table.items()).items())
