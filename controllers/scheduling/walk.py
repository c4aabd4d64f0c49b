"""A lazy walk over choices that visits each distinct state once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

S = TypeVar("S", bound=Hashable)


def ends(starts: Iterable[S], step: Callable[[S], Iterable[S]], is_end: Callable[[S], bool]) -> Iterator[S]:
    """Every end that steps can reach. The walk is depth first, so the first end costs a single path."""
    seen: set[S] = set()
    stack = [iter(starts)]
    while stack:
        state = next(stack[-1], None)
        if state is None:
            stack.pop()
        elif state not in seen:
            seen.add(state)
            if is_end(state):
                yield state
            else:
                stack.append(iter(step(state)))
