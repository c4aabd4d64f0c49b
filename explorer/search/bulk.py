"""Expanding thousands of states at a time, for a system whose states are integers.

It changes only the cost: states get the same numbers as they would one by one, and so the same traces. This is the only
module that needs NumPy, and it is loaded only by a system that has a `Bulk`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dovetail.explorer.search.graph import Graph
from dovetail.explorer.search.replay import Ending
from dovetail.explorer.search.system import Mark

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Enough to hide the cost of a call to NumPy, and few enough for the work to stay in the processor's cache.
_BLOCK = 4096
# 2**64 over the golden ratio. The high bits of a product with it depend on every bit of the state.
_SCATTER = 0x9E3779B97F4A7C15
_FREE = -1


class Move(NamedTuple):
    """One plain step, from each of many states. `targets` is ignored where it is not `enabled`."""

    enabled: Mask
    targets: Integers
    owed: bool = False
    """Whether the step has an actor."""
    marks: frozenset[Mark] = frozenset()


class Bulk(ABC):
    """Some methods of a `System` over again, for arrays of states from 0 to 2**63 - 1. The two must agree."""

    @abstractmethod
    def moves(self, states: Integers) -> Iterable[Move]:
        """`distinct_steps`, in the same order."""

    def marks(self, states: Integers) -> Iterable[tuple[Mark, Mask]]:
        return ()

    def representatives(self, states: Integers) -> Integers:
        return states


class Sighting(NamedTuple):
    """The first state of a block to have these marks, or to have a step with them."""

    marks: Collection[Mark]
    ending: Ending
    number: int


class Block(NamedTuple):
    transitions: int
    sightings: list[Sighting]
    dead_ends: list[int]


def _view(items: array[int]) -> NDArray[Any]:
    """An array cannot grow while a view of it lives, so none is kept."""
    return np.frombuffer(items, items.typecode)


def _extend(items: array[int], more: NDArray[Any]) -> None:
    items.frombytes(more.astype(items.typecode).tobytes())


class _Numbers(Mapping[int, int]):
    """A hash table with linear probing, at most half full. It holds only numbers: the keys are in `states`."""

    def __init__(self, states: array[int]) -> None:
        self._states = states
        self._bits = 4
        self._slots = np.full(1 << self._bits, _FREE, np.int32)

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[int]:
        return iter(self._states)

    def __getitem__(self, state: int) -> int:
        slot = (state * _SCATTER % 2**64) >> (64 - self._bits)
        while (number := int(self._slots[slot])) != _FREE:
            if self._states[number] == state:
                return number
            slot = (slot + 1) % len(self._slots)
        raise KeyError(state)

    def find(self, states: Integers) -> NDArray[np.int32]:
        """The number of each, or -1."""
        known, slots = _view(self._states), self._homes(states)
        numbers = self._slots[slots]
        clashes = np.flatnonzero((numbers != _FREE) & (known[numbers] != states))
        slots = slots[clashes]
        while len(clashes):
            slots = (slots + 1) & (len(self._slots) - 1)
            numbers[clashes] = met = self._slots[slots]
            again = (met != _FREE) & (known[met] != states[clashes])
            clashes, slots = clashes[again], slots[again]
        return numbers

    def index_from(self, first: int) -> None:
        """Enter the states from this number on."""
        if 2 * len(self) > len(self._slots):
            first, self._bits = 0, (2 * len(self)).bit_length()
            self._slots = np.full(1 << self._bits, _FREE, np.int32)
        for start in range(first, len(self), 8 * _BLOCK):
            numbers = np.arange(start, min(start + 8 * _BLOCK, len(self)), dtype=np.int32)
            slots = self._homes(_view(self._states)[numbers])
            while len(numbers):
                free = self._slots[slots] == _FREE
                # Of several that want one slot, one gets it, and the rest move on.
                self._slots[slots[free]] = numbers[free]
                homeless = self._slots[slots] != numbers
                numbers, slots = numbers[homeless], (slots[homeless] + 1) & (len(self._slots) - 1)

    def _homes(self, states: Integers) -> Integers:
        return ((states.view(np.uint64) * np.uint64(_SCATTER)) >> np.uint64(64 - self._bits)).view(np.int64)


class BulkGraph(Graph[int]):
    """A graph with no Python object for each state."""

    states: array[int]
    numbers: _Numbers

    def __init__(self, bulk: Bulk, *, edges: bool) -> None:
        super().__init__(edges=edges)
        self._bulk = bulk
        self.states = array("q")
        self.numbers = _Numbers(self.states)

    def _index(self, state: int, number: int) -> None:
        self.numbers.index_from(number)

    def expand_block(self, most_states: int | None) -> Block | None:
        """Take the plain steps of the next states. If that would pass `most_states`, do nothing."""
        first, known = self.expanded, len(self)
        states = _view(self.states[first : first + _BLOCK])
        moves = list(self._bulk.moves(states)) or [Move(np.zeros(len(states), np.bool_), states)]
        enabled = np.array([move.enabled for move in moves])
        targets = np.array([move.targets for move in moves], np.int64)
        leaves = enabled & (targets != states)
        # By state and then by move, which is the order of a search that takes one step at a time.
        turns = np.flatnonzero(leaves.T)
        rows, columns = np.divmod(turns, len(moves))
        reached = self._bulk.representatives(targets[columns, rows])
        numbers = self.numbers.find(reached)
        unknown = np.flatnonzero(numbers == _FREE)
        discoveries = unknown[_first_of_each(reached[unknown])]
        if most_states is not None and known + len(discoveries) > most_states:
            return None

        fresh, parents = reached[discoveries], first + rows[discoveries]
        _extend(self.depths, _view(self.depths)[parents] + 1)
        _extend(self.parents, parents)
        _extend(self.states, fresh)
        self.numbers.index_from(known)
        self.expanded += len(states)
        if self.keeps_edges:
            numbers[unknown] = self.numbers.find(reached[unknown])
            _extend(self._offsets, len(self._targets) + np.cumsum(leaves.sum(axis=0)))
            _extend(self._targets, numbers)

        timed = []
        for column, move in enumerate(moves):
            if move.marks and move.enabled.any():
                row = int(move.enabled.argmax())
                timed.append((row * len(moves) + column, Sighting(move.marks, Ending.BROKEN_STEP, first + row)))
        for mark, where in self._bulk.marks(fresh):
            if where.any():
                row = int(where.argmax())
                timed.append((int(turns[discoveries[row]]), Sighting((mark,), Ending.BROKEN_STATE, known + row)))
        timed.sort(key=lambda each: each[0])
        dead_ends = first + np.flatnonzero(~leaves[[move.owed for move in moves]].any(axis=0))
        return Block(int(np.count_nonzero(enabled)), [sighting for _, sighting in timed], dead_ends.tolist())


def _first_of_each(states: Integers) -> Integers:
    """Where each value first occurs, in order. `np.unique` would use a stable sort, which is several times slower."""
    if not len(states):
        return states
    order = np.argsort(states)
    ordered = states[order]
    starts = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1])))
    return np.sort(np.minimum.reduceat(order, starts))
