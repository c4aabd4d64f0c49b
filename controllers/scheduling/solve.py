"""Lists every solution that Karpenter's scheduling simulation could give.

Upstream: Scheduler.Solve, then Results.TruncateInstanceTypes. scheduler.py has the steps of a pass.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.scheduling.layouts import Layout, layout_of, solutions_of
from dovetail.controllers.scheduling.problem import SchedulingProblem, Solution
from dovetail.controllers.scheduling.scheduler import Scheduler
from dovetail.controllers.scheduling.walk import ends


def solve(problem: SchedulingProblem) -> tuple[Solution, ...]:
    """One solution for each outcome of upstream's arbitrary choices. There is always at least one.

    No two differ only by the order of their claims, or by swapping pods that have one spec and are alike in being
    bound or displaced. Renaming pods or nodes renames the solutions, up to such swaps.
    """
    return tuple(solutions(problem))


def solutions(problem: SchedulingProblem) -> Iterator[Solution]:
    """The same, one at a time. The first costs a single pass, however many others there are."""
    scheduler = Scheduler(problem)
    seen: set[Layout] = set()
    for state in ends(scheduler.starts(), scheduler.step, lambda state: state.queue.is_spent):
        layout = layout_of(scheduler, state)
        if layout not in seen:
            seen.add(layout)
            yield from solutions_of(scheduler, layout)
