"""Memoizes functions of the state, keyed by the rows and tables that they read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, ItemsView, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Any, TypeVar

from dovetail.explorer.runtime.tables import Projection, Table, Where

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

Place = tuple[int, Any]
"""A slot of the state, and what is read of it: a row by its key, a `Where`, a `Projection`, or None for all."""
Reads = dict[Place, None]
"""In the order of their first reading."""


class Rows(Mapping[Any, Any]):
    """A table that notes what is asked of it: one row, some, or all of them."""

    __slots__ = ("_reads", "_rows", "_slot", "_table")

    def __init__(self, table: Table, slot: int, reads: Reads) -> None:
        self._table = table
        self._rows = table.rows
        self._slot = slot
        self._reads = reads

    def __getitem__(self, key: Any) -> Any:
        self._reads[self._slot, key] = None
        return self._rows[key]

    def get(self, key: Any, default: Any = None) -> Any:
        self._reads[self._slot, key] = None
        return self._rows.get(key, default)

    def __contains__(self, key: object) -> bool:
        self._reads[self._slot, key] = None
        return key in self._rows

    def where(self, field: str, value: Hashable) -> dict[Any, Any]:
        where = Where(field, value)
        self._reads[self._slot, where] = None
        return {cell.key: cell.row for cell in self._table.lookup[where]}

    def select(self, projection: Projection) -> dict[Any, Any]:
        self._reads[self._slot, projection] = None
        return self._table.lookup[projection].rows  # type: ignore[no-any-return]

    def _all(self) -> dict[Any, Any]:
        self._reads[self._slot, None] = None
        return self._rows

    def __iter__(self) -> Iterator[Any]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def keys(self) -> KeysView[Any]:
        return self._all().keys()

    def values(self) -> ValuesView[Any]:
        return self._all().values()

    def items(self) -> ItemsView[Any, Any]:
        return self._all().items()


class _Branch(dict[Hashable, Any]):
    """What follows from each value of the next place that the function reads."""

    __slots__ = ("place", "slot")
    place: Place
    slot: int


class Memo:
    """A decision tree for each function.

    This is sound because a pure function that has seen the same values so far must read the same place next, and must
    give the same answer if it reads no more. It would break if anything reached the state but through `Rows`.
    """

    # Forgetting everything now and then keeps the memo a small share of a long search's memory.
    _MOST_BRANCHES = 1_500_000

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._roots: dict[Hashable, Any] = {}
        self._branches = 0

    def recall(self, key: Hashable, parts: Sequence[Table], reads: Reads, compute: Callable[..., T], *extra: Any) -> T:
        """The answer of `compute(*extra, reads)`, which `key` identifies. What it depends on is added to `reads`."""
        node = self._roots.get(key)
        while type(node) is _Branch:
            slot, row = place = node.place
            reads[place] = None
            node = node.get(parts[slot] if row is None else parts[slot].lookup[row])
        if node is not None:
            return node[0]  # type: ignore[no-any-return]
        own: Reads = {}
        answer = compute(*extra, own)
        reads.update(own)
        if self.enabled:
            self._remember(key, parts, own, answer)
        return answer

    def recall_by_tables(self, key: Hashable, parts: Sequence[Table], compute: Callable[..., T], *extra: Any) -> T:
        """Like `recall`, but it goes by whole tables: it hits less often, and in far fewer steps."""
        node = self._roots.get(key)
        while type(node) is _Branch:
            node = node.get(parts[node.slot])
        if node is not None:
            return node[0]  # type: ignore[no-any-return]
        own: Reads = {}
        answer = compute(*extra, own)
        if self.enabled:
            self._remember(key, parts, {(slot, None): None for slot, _ in own}, answer)
        return answer

    def recall_each(
        self, keys: Iterable[K], parts: Sequence[Table], compute: Callable[[K, Any, Reads], list[T]]
    ) -> list[T]:
        """`recall_by_tables` for each key, and the answers joined. This is the innermost loop of a search."""
        joined: list[T] = []
        root = self._roots.get
        for key in keys:
            node = root(key)
            while type(node) is _Branch:
                node = node.get(parts[node.slot])
            joined += self.recall_by_tables(key, parts, compute, key, parts) if node is None else node[0]
        return joined

    def _remember(self, key: Hashable, parts: Sequence[Table], reads: Reads, answer: object) -> None:
        if self._branches > self._MOST_BRANCHES:
            self._roots, self._branches = {}, 0
        parent = self._roots
        whole = set()
        for place in reads:
            slot, row = place
            if slot in whole:
                continue
            if row is None:
                whole.add(slot)
            branch = parent.get(key)
            if branch is None:
                branch = parent[key] = _Branch()
                branch.place, branch.slot = place, slot
                self._branches += 1
            parent, key = branch, parts[slot] if row is None else parts[slot].lookup[row]
        parent[key] = (answer,)
        self._branches += 1
