"""Which parallel branch of a plan to move next, where trying each would only reach the same states again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from math import inf
from typing import NamedTuple, TypeVar

from dovetail.explorer.runtime.draft import Draft
from dovetail.explorer.runtime.layout import NAMES
from dovetail.explorer.runtime.memo import Place
from dovetail.explorer.runtime.names import blurred, mentions, substitute
from dovetail.explorer.runtime.tables import Projection, Where

B = TypeVar("B", bound=Hashable)

# Showing that older names can be swapped reads the whole state, which defeats the memo. It pays only for this many.
_WORTH_THE_WHOLE_STATE = 4


class Branching(NamedTuple):
    """The number of branches from which each reduction applies."""

    commuting_from: float = inf
    like_branches_from: float = inf


def dependent(draft: Draft, branches: Sequence[B], finish: Callable[[Draft, B], Iterable[tuple[Draft, B]]]) -> list[B]:
    """The branches that read a row that another writes, or write one that another reads, as running each alone shows.

    Each of the rest commutes with every branch here. So in any order, the first dependent branch can be moved to the
    front, and only those need be tried next. If there is none, one order will do. This is a partial-order reduction
    within a step. It removes no state and no edge, so cycles are not affected.
    """
    copies = Counter(branches)
    footprints: dict[B, tuple[set[Place], set[Place]]] = {}
    readers: Counter[Place] = Counter()
    writers: Counter[Place] = Counter()
    for branch, number in copies.items():
        alone = draft.fork()
        alone.reads = {}
        writes = {place for end, _ in finish(alone, branch) for place in end.written_since(draft)}
        draft.reads.update(alone.reads)
        # Any write to a table may bring a row under a `Where` or a `Projection`.
        reads = {(slot, None if isinstance(row, Where | Projection) else row) for slot, row in alone.reads}
        footprints[branch] = reads, writes
        readers.update(dict.fromkeys(reads, number))
        writers.update(dict.fromkeys(writes, number))
    return [
        branch
        for branch, (reads, writes) in footprints.items()
        if any(writers[place] > (place in writes) for place in reads)
        or any(readers[place] > (place in reads) for place in writes)
    ]


def unlike(draft: Draft, branches: Sequence[B], rest: Hashable) -> list[B]:
    """One of each set of branches that differ only in a generated name. `rest` is all that is left of the plan.

    If swapping two names changes neither the draft nor the plan, but turns one branch into the other, then whatever
    follows from the second is what follows from the first, renamed. Unlimited departures could lie on a cycle, where
    names matter to fairness, so this must not be used with them.
    """
    alike: dict[Hashable, list[B]] = {}
    for branch in dict.fromkeys(branches):
        alike.setdefault(blurred(branch), []).append(branch)
    kept: list[B] = []
    for group in alike.values():
        distinct: list[B] = []
        for branch in group:
            if not any(_mirror(draft, each, branch, rest, len(group)) for each in distinct):
                distinct.append(branch)
        kept += distinct
    return kept


def _mirror(draft: Draft, first: Hashable, second: Hashable, rest: Hashable, alike: int) -> bool:
    names = mentions(first) ^ mentions(second)
    if len(names) != 2 or draft.resets or draft.actor[1] in names or not all(isinstance(each, str) for each in names):
        return False
    one, other = names
    swap = {one: other, other: one}
    if substitute(first, swap) != second or substitute(rest, swap) != rest:
        return False
    layout = draft.layout
    slot = layout.slots[NAMES]
    draft.reads.update({(slot, name): None for name in sorted(names, key=str)})
    # Names that this step gave out occur only in what it wrote, whatever the state that the memo applies it to.
    if not names.isdisjoint(draft.start[slot].rows):
        if alike < _WORTH_THE_WHOLE_STATE:
            return False
        draft.reads.update({(each, None): None for each in range(len(layout.kinds))})
    return all(
        table.lookup[key] is not None and table.lookup[key].row == row
        for table in draft.parts[: len(layout.kinds)]
        if not names.isdisjoint(table.names)
        for key, row in (substitute((cell.key, cell.row), swap) for cell in table.cells if cell.names & names)
    )
