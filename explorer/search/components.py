"""Finds strongly connected components, using four bytes a state and checking the caps as it goes."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

_UNSEEN = 0
_OUTSIDE = 2**31 - 1


def cyclic_components(
    numbers: Sequence[int], size: int, successors: Callable[[int], Iterable[int]], tick: Callable[[], None]
) -> list[list[int]]:
    """The strongly connected sets of `numbers` that hold a cycle, each sorted, and earliest first.

    Every state, whether in `numbers` or a successor of one, is below `size`. This is Tarjan's algorithm. A library's
    would need its own copy of the graph, many times the size of ours, and could not be stopped part-way.
    """
    # For a state on `unplaced`, the lowest place there that it is known to reach, counted from 1.
    lowest = array("i", [_OUTSIDE]) * size
    for number in numbers:
        lowest[number] = _UNSEEN
    unplaced: list[int] = []
    path: list[tuple[int, int, Iterator[int]]] = []
    found = []

    def enter(number: int) -> None:
        unplaced.append(number)
        lowest[number] = len(unplaced)
        path.append((number, len(unplaced), iter(successors(number))))

    for root in numbers:
        if lowest[root] == _UNSEEN:
            enter(root)
        while path:
            tick()
            number, place, targets = path[-1]
            for target in targets:
                if lowest[target] == _UNSEEN:
                    enter(target)
                    break
                if lowest[target] < lowest[number]:
                    lowest[number] = lowest[target]
            else:
                path.pop()
                if lowest[number] < place:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[number])
                    continue
                members = unplaced[place - 1 :]
                del unplaced[place - 1 :]
                for member in members:
                    lowest[member] = _OUTSIDE
                if len(members) > 1 or number in successors(number):
                    found.append(sorted(members))
    return sorted(found)
