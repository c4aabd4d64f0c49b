"""Remembering what a function of the state answered, by the parts that it read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

Reads = dict[int, None]
"""The slots of the state that something has read, in the order of their first reading."""


class _Branch(dict[Hashable, Any]):
    """What follows from each value of the next slot that the function reads."""

    __slots__ = ("slot",)
    slot: int


class Memo:
    """A decision tree for each function.

    This is sound because a pure function that has seen the same parts so far must read the same slot next, and must
    give the same answer if it reads no more. It would break if anything reached the state but through `reads`.
    """

    # Forgetting everything now and then keeps the memo a small share of a long search's memory.
    _MOST_ANSWERS = 400_000

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._roots: dict[Hashable, Any] = {}
        self._answers = 0

    def recall(self, key: Hashable, parts: Sequence[Hashable], reads: Reads, compute: Callable[[Reads], T]) -> T:
        """The answer of `compute`, which `key` identifies. The slots that it depends on are added to `reads`."""
        node = self._roots.get(key)
        while type(node) is _Branch:
            slot = node.slot
            reads[slot] = None
            node = node.get(parts[slot])
        if node is not None:
            return node[0]  # type: ignore[no-any-return]
        own: Reads = {}
        answer = compute(own)
        reads.update(own)
        if self._enabled:
            self._remember(key, parts, own, answer)
        return answer

    def _remember(self, key: Hashable, parts: Sequence[Hashable], reads: Reads, answer: object) -> None:
        self._answers += 1
        if self._answers > self._MOST_ANSWERS:
            self._roots, self._answers = {}, 0
        parent = self._roots
        for slot in reads:
            branch = parent.get(key)
            if branch is None:
                branch = parent[key] = _Branch()
                branch.slot = slot
            parent, key = branch, parts[slot]
        parent[key] = (answer,)
