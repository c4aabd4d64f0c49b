"""Keeps track of the slots that have ever held a generated name. Most never do, so finding and renumbering names can
pass over them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import TypeVar

from dovetail.explorer.runtime.names import parse

T = TypeVar("T")


def picker(slots: Sequence[int]) -> Callable[[Sequence[T]], tuple[T, ...]]:
    """A quick function that gives what is in these slots."""
    return itemgetter(*slots) if len(slots) > 1 else lambda parts: tuple([parts[slot] for slot in slots])


class Slots:
    """A set of slots that only grows."""

    def __init__(self, slots: Iterable[int]) -> None:
        self.listed = list(slots)
        self.pick = picker(self.listed)

    def add(self, slot: int) -> None:
        if slot not in self.listed:
            self.listed.append(slot)
            self.pick = picker(self.listed)


class NamedSlots:
    def __init__(self, stored: int, always: Sequence[int]) -> None:
        """A state has `stored` slots. Those in `always` are set with no draft, so they count from the start."""
        self.names: set[str] = set()
        """Every name so far."""
        self.of_any_family = Slots(always)
        self.by_family: defaultdict[str, Slots] = defaultdict(lambda: Slots(always))
        self._seen: list[set[str]] = [set() for _ in range(stored)]

    def note(self, slot: int, names: frozenset[str]) -> None:
        """Must be called with the names of each table that a draft puts in a slot."""
        if slot < len(self._seen) and not names <= self._seen[slot]:
            self._seen[slot] |= names
            self.names |= names
            self.of_any_family.add(slot)
            for name in names:
                self.by_family[parse(name)[0]].add(slot)
