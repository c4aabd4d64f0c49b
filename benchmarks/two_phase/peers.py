"""The protocol in other Python checkers. This may run on another interpreter, so it imports nothing of the product."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from benchmarks.cases import CaseResult, Clock
from benchmarks.two_phase.rules import ABORTED, ANNOUNCED, COMMITTED, HEARD, PHASE, PREPARED, UNDECIDED, WORKING, Rules

_NO_CAP = 10**9


def _breadth_first(
    start: Any, successors: Callable[[Any], Iterable[Any]], disagree: Callable[[Any], bool]
) -> CaseResult:
    """It keeps no parents, and so could give no trace."""
    clock = Clock()
    seen, queue = {start}, deque([start])
    while queue:
        state = queue.popleft()
        if disagree(state):
            return clock.result(len(seen), "violated")
        for target in successors(state):
            if target not in seen:
                seen.add(target)
                queue.append(target)
    return clock.result(len(seen), "holds")


def plain_packed(managers: int) -> CaseResult:
    rules = Rules(managers)
    return _breadth_first(0, rules.successors, rules.disagree)


def plain(managers: int) -> CaseResult:
    """A state is a tuple: the decision, and then the four bits of each manager."""

    def successors(state: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        decision = state[0]
        if decision == UNDECIDED:
            yield (ABORTED, *state[1:])
            if all(manager & HEARD for manager in state[1:]):
                yield (COMMITTED, *state[1:])
        for index in range(1, len(state)):
            before, manager, after = state[:index], state[index], state[index + 1 :]
            if decision == UNDECIDED and manager & ANNOUNCED:
                yield (*before, manager | HEARD, *after)
            if manager & PHASE == WORKING:
                yield (*before, manager | PREPARED | ANNOUNCED, *after)
                yield (*before, manager | ABORTED, *after)
            if decision != UNDECIDED:
                yield (*before, manager & ~PHASE | decision, *after)

    def disagree(state: tuple[int, ...]) -> bool:
        return {COMMITTED, ABORTED} <= {manager & PHASE for manager in state[1:]}

    return _breadth_first((UNDECIDED, *[WORKING] * managers), successors, disagree)


def with_minicheck(managers: int) -> CaseResult:
    from minicheck import Protocol, check_safety  # type: ignore[import-not-found, unused-ignore]

    rules = Rules(managers)
    model = Protocol(
        name="two-phase commit",
        candidate=True,
        fields=("packed",),
        initial=(0,),
        transitions=lambda state: [("step", (target,)) for target in rules.successors(state[0])],
        invariants={"agreement": lambda fields: not rules.disagree(fields["packed"])},
    )
    clock = Clock()
    found = check_safety(model, max_states=_NO_CAP)
    return clock.result(found["reachable_states"], "holds" if found["properties"]["agreement"]["holds"] else "violated")


def with_musil(managers: int) -> CaseResult:
    from musil import Action, Model, check  # type: ignore[import-not-found, unused-ignore]

    rules = Rules(managers)
    top, all_heard = rules.top, rules.all_heard

    def of_manager(shift: int) -> list[Any]:
        phase, announced, heard = PHASE << shift, ANNOUNCED << shift, HEARD << shift
        prepared, aborted = (PREPARED | ANNOUNCED) << shift, ABORTED << shift
        return [
            Action(f"hear {shift}", lambda s: s >> top == UNDECIDED and s & announced != 0, lambda s: s | heard),
            Action(f"prepare {shift}", lambda s: s & phase == WORKING, lambda s: s | prepared),
            Action(f"give up {shift}", lambda s: s & phase == WORKING, lambda s: s | aborted),
            Action(f"obey {shift}", lambda s: s >> top != UNDECIDED, lambda s: s & ~phase | s >> top << shift),
        ]

    actions = [
        Action("abort", lambda s: s >> top == UNDECIDED, lambda s: s | ABORTED << top),
        Action(
            "commit", lambda s: s >> top == UNDECIDED and s & all_heard == all_heard, lambda s: s | COMMITTED << top
        ),
        *(action for shift in rules.shifts for action in of_manager(shift)),
    ]
    model = Model(init=0, actions=actions, invariants={"agreement": lambda s: not rules.disagree(s)})
    clock = Clock()
    found = check(model, max_states=_NO_CAP)
    return clock.result(found.states_explored, "holds" if found.ok else "violated")
