"""The states visited so far and the plain steps between them, in flat arrays."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic

import networkx

from explorer.search.system import S


class Graph(Generic[S]):
    """States are numbered as they are found: by departures, then by steps. They are expanded in that order too."""

    def __init__(self) -> None:
        self.numbers: dict[S, int] = {}
        self.states: list[S] = []
        self.parents = array("i")
        self.depths = array("i")
        self.dead_ends: list[int] = []
        self._targets = array("i")
        self._offsets = array("q", [0])
        self._departures: dict[int, array[int]] = {}

    def __len__(self) -> int:
        return len(self.states)

    def add(self, state: S, parent: int) -> int:
        """Number a new state. An initial one has the parent -1."""
        number = self.numbers[state] = len(self.states)
        self.states.append(state)
        self.parents.append(parent)
        self.depths.append(self.depths[parent] + 1 if parent >= 0 else 0)
        return number

    @property
    def expanded(self) -> int:
        return len(self._offsets) - 1

    def expand_next(self, targets: Iterable[int]) -> None:
        self._targets.extend(targets)
        self._offsets.append(len(self._targets))

    def connect(self, departures: Iterable[tuple[int, int]]) -> None:
        """Count these departures as edges too, from now on."""
        for source, target in departures:
            self._departures.setdefault(source, array("i")).append(target)

    def successors(self, number: int) -> Sequence[int]:
        plain = self._targets[self._offsets[number] : self._offsets[number + 1]]
        return plain + self._departures[number] if number in self._departures else plain

    def path_to(self, number: int) -> list[S]:
        path = []
        while number >= 0:
            path.append(self.states[number])
            number = self.parents[number]
        return path[::-1]

    def components(self, numbers: Iterable[int], tick: Callable[[], None]) -> Iterator[list[int]]:
        """The strongly connected sets of these states that hold a cycle, each sorted, and earliest first."""
        core = self._trim(numbers, tick)
        network: networkx.DiGraph[int] = networkx.DiGraph()
        for number in core:
            tick()
            network.add_edges_from((number, target) for target in self.successors(number) if target in core)
        found = (sorted(component) for component in networkx.strongly_connected_components(network))
        return iter(sorted(each for each in found if len(each) > 1 or each[0] in self.successors(each[0])))

    def _trim(self, numbers: Iterable[int], tick: Callable[[], None]) -> dict[int, int]:
        """Drop the states that no cycle leads to. That is nearly all of them, and networkx is costly."""
        entries = dict.fromkeys(numbers, 0)
        for number in entries:
            tick()
            for target in self.successors(number):
                if target in entries:
                    entries[target] += 1
        sources = [number for number, count in entries.items() if count == 0]
        while sources:
            number = sources.pop()
            del entries[number]
            for target in self.successors(number):
                if target in entries:
                    entries[target] -= 1
                    if entries[target] == 0:
                        sources.append(target)
        return entries
