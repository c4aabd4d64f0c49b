"""Which parallel branch of a plan to move next, where trying each would only reach the same states again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from math import inf
from typing import Generic, NamedTuple, TypeVar

from dovetail.explorer.runtime.draft import Difference, Draft
from dovetail.explorer.runtime.layout import NAMES
from dovetail.explorer.runtime.memo import Place, Reads
from dovetail.explorer.runtime.names import blurred, mentions, substitute
from dovetail.explorer.runtime.tables import Cell, Projection, Where

B = TypeVar("B", bound=Hashable)
_Finish = Callable[[Draft, B], Iterable[tuple[Draft, B]]]

# Showing that older names can be swapped reads the whole state, which defeats the memo. It pays only for this many.
_WORTH_THE_WHOLE_STATE = 4


class Branching(NamedTuple):
    """The number of branches from which each reduction applies."""

    commuting_from: float = inf
    like_branches_from: float = inf


class Alone(NamedTuple, Generic[B]):
    """What a branch does if it runs to its end with no other in between."""

    reads: frozenset[Place]
    writes: frozenset[Place]
    ends: list[tuple[Difference, B]]


def alone(draft: Draft, branch: B, finish: _Finish[B]) -> Alone[B]:
    key = (_run_alone, draft.actor, branch)
    return draft.layout.memo.recall(key, draft.parts, draft.reads, _run_alone, draft, branch, finish)


def _run_alone(draft: Draft, branch: B, finish: _Finish[B], reads: Reads) -> Alone[B]:
    start = Draft(draft.layout, draft.parts, reads, draft.actor, may_depart=False, logs=draft.log is not None)
    ends = [(end.difference(), thread) for end, thread in finish(start, branch)]
    edits = [each for difference, _ in ends for each in difference.edits]
    # Any write to a table may bring a row under a `Where` or a `Projection`.
    read = frozenset([(slot, None if isinstance(row, Where | Projection) else row) for slot, row in reads])
    written = frozenset([(slot, key) for slot, cells in edits for key in (None, *(cell.key for cell in cells))])
    return Alone(read, written, ends)


def dependent(draft: Draft, branches: Sequence[B], finish: _Finish[B]) -> list[B]:
    """The branches that read a row that another writes, or write one that another reads, as running each alone shows.

    Each of the rest commutes with every branch here. So in any order, the first dependent branch can be moved to the
    front, and only those need be tried next. If there is none, one order will do. This is a partial-order reduction
    within a step. It removes no state and no edge, so cycles are not affected.
    """
    runs = {branch: alone(draft, branch, finish) for branch in dict.fromkeys(branches)}
    every = [*map(runs.__getitem__, branches)]
    readers = Counter(chain.from_iterable([each.reads for each in every]))
    writers = Counter(chain.from_iterable([each.writes for each in every]))
    shared = readers.keys() & writers.keys()
    return [
        branch
        for branch, (reads, writes, _) in runs.items()
        if any(writers[place] > (place in writes) for place in shared & reads)
        or any(readers[place] > (place in reads) for place in shared & writes)
    ]


def anonymous(draft: Draft, branches: Iterable[Hashable], rest: Hashable) -> Hashable | None:
    """A key that is equal for two points of a step only if renaming what the step created turns one into the other.

    Whatever follows from the second is then what follows from the first, renamed, as with `unlike`. The key lists what
    is said of each new name. That loses nothing unless one thing mentions two of them, and then there is no key.
    """
    layout = draft.layout
    names = layout.slots[NAMES]
    new = draft.parts[names].rows.keys() - draft.start[names].rows.keys()
    rest = rest, draft.identity[len(draft.parts) :]
    if len(new) < 2 or not new.isdisjoint(mentions(rest)):
        return None
    said: dict[str, list[Hashable]] = {name: [] for name in new}
    others: list[Hashable] = []
    things: list[tuple[int, Hashable, frozenset[Hashable]]] = [(-1, each, mentions(each)) for each in branches]
    for slot, table in enumerate(draft.parts[: len(layout.kinds)]):
        if new.isdisjoint(table.names):
            others.append((slot, table))
        else:
            things += [(slot, cell, cell.names) for cell in table.cells]
    for slot, thing, mentioned in things:
        match [*new.intersection(mentioned)]:
            case []:
                others.append((slot, thing))
            case [name]:
                said[name].append((slot, _without(name, (thing.key, thing.row) if isinstance(thing, Cell) else thing)))
            case _:
                return None
    return rest, _multiset(others), _multiset((blurred(name), _multiset(about)) for name, about in said.items())


@lru_cache(maxsize=1 << 12)
def _without(name: str, value: Hashable) -> Hashable:
    return substitute(value, {name: blurred(name)})  # type: ignore[no-any-return]


def _multiset(items: Iterable[Hashable]) -> Hashable:
    return frozenset(Counter(items).items())


def unlike(draft: Draft, branches: Sequence[B], rest: Hashable) -> list[B]:
    """One of each set of branches that differ only in a generated name. `rest` is the rest of the plan.

    If swapping two names turns one branch into the other, and changes neither the draft nor the rest of the plan, then
    whatever follows from the second is what follows from the first, renamed. Unlimited departures could lie on a cycle,
    where names matter to fairness, so this must not be used with them.
    """
    alike: dict[Hashable, list[B]] = {}
    for branch in dict.fromkeys(branches):
        alike.setdefault(blurred(branch), []).append(branch)
    uses = Counter(name for each in (*branches, rest, draft.actor, draft.resets) for name in mentions(each))
    kept: list[B] = []
    for group in alike.values():
        distinct: dict[B, str | None] = {}
        for branch in group:
            name = _own_name(branch, uses)
            if not any(name and other and _swappable(draft, name, other, len(group)) for other in distinct.values()):
                distinct[branch] = name
        kept += distinct
    return kept


def _own_name(branch: Hashable, uses: Counter[Hashable]) -> str | None:
    """The only name that a branch mentions, if no other part of the plan does."""
    name, *more = mentions(branch) or [None]
    return name if isinstance(name, str) and not more and uses[name] == 1 else None


def _swappable(draft: Draft, one: str, other: str, alike: int) -> bool:
    """Whether swapping two names leaves the draft as it is."""
    layout = draft.layout
    slot, stored = layout.slots[NAMES], len(layout.kinds)
    draft.reads.update({(slot, one): None, (slot, other): None})
    # Names that this step gave out occur only in what it wrote, whatever the state that the memo applies it to.
    if one in draft.start[slot].rows or other in draft.start[slot].rows:
        if alike < _WORTH_THE_WHOLE_STATE:
            return False
        draft.reads.update({(each, None): None for each in range(stored)})
    return all(layout.tables.symmetric[table, one, other] for table in draft.parts[:stored] if table.names)
