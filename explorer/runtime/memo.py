"""Memoizes functions of the state, keyed by the rows and tables that they read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, ItemsView, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from operator import itemgetter
from typing import Any, Generic, TypeVar

from dovetail.explorer.runtime.tables import Projection, Table, Where

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")
_SLOT = itemgetter(0)

Place = tuple[int, Any]
"""A slot of the state, and what is read of it: a row by its key, a `Where`, a `Projection`, or None for all."""
Reads = dict[Place, None]
"""In the order of their first reading."""


class Rows(Mapping[Any, Any]):
    """A table that notes what is asked of it: one row, some, or all of them."""

    __slots__ = ("_reads", "_slot", "_table")

    def __init__(self, table: Table, slot: int, reads: Reads) -> None:
        self._table = table
        self._slot = slot
        self._reads = reads

    def __getitem__(self, key: Any) -> Any:
        self._reads[self._slot, key] = None
        return self._table.rows[key]

    def get(self, key: Any, default: Any = None) -> Any:
        self._reads[self._slot, key] = None
        return self._table.rows.get(key, default)

    def __contains__(self, key: object) -> bool:
        self._reads[self._slot, key] = None
        return key in self._table.rows

    def where(self, field: str, value: Hashable) -> dict[Any, Any]:
        where = Where(field, value)
        self._reads[self._slot, where] = None
        return {cell.key: cell.row for cell in self._table.lookup[where]}

    def select(self, projection: Projection) -> dict[Any, Any]:
        self._reads[self._slot, projection] = None
        return self._table.lookup[projection].rows  # type: ignore[no-any-return]

    def _all(self) -> dict[Any, Any]:
        self._reads[self._slot, None] = None
        return self._table.rows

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
    """What follows from each value of the next place that the function reads. An answer is in a tuple."""

    __slots__ = ("place", "row", "slot")
    place: Place
    slot: int
    row: Any


class Memo:
    """A decision tree for each function.

    The way to an answer passes every place that was read for it, and a pure function gives the same answer wherever
    those hold the same values. That would break if anything reached the state but through `Rows`.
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
            reads[node.place] = None
            node = node.get(parts[node.slot].lookup[node.row])
        if node is not None:
            return node[0]  # type: ignore[no-any-return]
        own: Reads = {}
        answer = compute(*extra, own)
        reads.update(own)
        self._remember(key, parts, own, answer)
        return answer

    def recall_each(
        self, keys: Iterable[K], parts: Sequence[Table], compute: Callable[[K, Any, Reads], Sequence[T]]
    ) -> list[T]:
        """The answers of `compute(key, parts, reads)` for each key, joined. This is the innermost loop of a search."""
        joined: list[T] = []
        root = self._roots.get
        for key in keys:
            node = root(key)
            while type(node) is _Branch:
                node = node.get(parts[node.slot].lookup[node.row])
            if node is None:
                own: Reads = {}
                node = (compute(key, parts, own),)
                self._remember(key, parts, own, node[0])
            joined += node[0]
        return joined

    def _remember(self, key: Hashable, parts: Sequence[Table], reads: Reads, answer: object) -> None:
        if not self.enabled:
            return
        if self._branches > self._MOST_BRANCHES:
            self._roots.clear()
            self._branches = 0
        parent = self._roots
        # Follow the tree's own order first. That of `reads` can vary, as equal sets can list their members differently.
        passed = set()
        while type(branch := parent.get(key)) is _Branch:
            passed.add(branch.place)
            parent, key = branch, parts[branch.slot].lookup[branch.row]
        for place in reads:
            slot, row = place
            if place not in passed and (slot, None) not in passed:
                passed.add(place)
                branch = parent[key] = _Branch()
                branch.place, branch.slot, branch.row = place, slot, row
                self._branches += 1
                parent, key = branch, parts[slot].lookup[row]
        parent[key] = (answer,)
        self._branches += 1


class ByTables(Generic[K, T]):
    """Remembers the answers of `compute(key, parts, reads)` by every table that it has ever read.

    That hits less often than a decision tree does, and takes one step.
    """

    __slots__ = ("_answers", "_compute", "_key", "_memo", "_slots", "_tables_of")
    _MOST_ANSWERS = 100_000

    def __init__(self, key: K, compute: Callable[[K, Any, Reads], Sequence[T]], memo: Memo) -> None:
        self._key = key
        self._compute = compute
        self._memo = memo
        self._slots: set[int] = set()
        self._tables_of: Callable[[Sequence[Table]], Hashable] = len
        self._answers: dict[Hashable, Sequence[T]] = {}

    @staticmethod
    def recall_each(functions: Iterable[ByTables[K, T]], parts: Sequence[Table]) -> list[T]:
        """Their answers, joined."""
        joined: list[T] = []
        for each in functions:
            answer = each._answers.get(each._tables_of(parts))
            joined += each._learn(parts) if answer is None else answer
        return joined

    def _learn(self, parts: Sequence[Table]) -> Sequence[T]:
        reads: Reads = {}
        answer = self._compute(self._key, parts, reads) or ()
        slots = set(map(_SLOT, reads))
        if not slots <= self._slots or len(self._answers) > self._MOST_ANSWERS:
            self._slots |= slots
            self._tables_of = itemgetter(*self._slots)
            self._answers = {}
        if self._memo.enabled:
            self._answers[self._tables_of(parts)] = answer
        return answer
