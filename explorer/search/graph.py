"""The states visited so far and the plain steps between them, in flat arrays."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Generic

from dovetail.explorer.search.system import S


class Graph(Generic[S]):
    """States are numbered as they are found: by departures, then by steps. They are expanded in that order too."""

    def __init__(self, *, edges: bool) -> None:
        self.numbers: dict[S, int] = {}
        self.states: list[S] = []
        self.keeps_edges = edges
        self.expanded = 0
        self.level = 0
        """The departures that it takes to reach the states now being found."""
        self.level_starts = [0]
        self.parents = array("i")
        self.depths = array("i")
        self.deadlocks: list[int] = []
        self._targets = array("i")
        self._offsets = array("q", [0])
        self._replaced: dict[int, array[int]] = {}
        self._departures: dict[int, array[int]] = {}

    def __len__(self) -> int:
        return len(self.states)

    def add(self, state: S, parent: int) -> int:
        """Number a new state. An initial one has the parent -1."""
        number = len(self.states)
        self.states.append(state)
        self.parents.append(parent)
        self.depths.append(self.depths[parent] + 1 if parent >= 0 else 0)
        self.numbers[state] = number
        return number

    def expand_next(self, targets: Iterable[int]) -> None:
        self.expanded += 1
        if self.keeps_edges:
            self._targets.extend(targets)
            self._offsets.append(len(self._targets))

    def expand_again(self, number: int, targets: Iterable[int]) -> None:
        self._replaced[number] = array("i", targets)

    def begin_level(self) -> None:
        self.level += 1
        self.level_starts.append(len(self))

    def level_of(self, number: int) -> int:
        return bisect_right(self.level_starts, number) - 1

    def add_departure(self, source: int, target: int) -> None:
        self._departures.setdefault(source, array("i")).append(target)

    def successors(self, number: int) -> array[int]:
        return self._replaced.get(number) or self._targets[self._offsets[number] : self._offsets[number + 1]]

    def all_successors(self, number: int) -> Sequence[int]:
        """By plain steps, and by the departures that were added."""
        plain = self.successors(number)
        return plain + self._departures[number] if number in self._departures else plain

    def path_to(self, number: int) -> list[S]:
        path = []
        while number >= 0:
            path.append(self.states[number])
            number = self.parents[number]
        return path[::-1]
