"""The metrics of the pipelined-budgets change, derived along a trace.

The real gauges are set only when the start gate is built, and go stale in between. These are what they would read if
it were built at every step.
"""

from __future__ import annotations

from collections import Counter

from dovetail.controllers.disruption.budgets import consumers, consuming
from dovetail.controllers.disruption.commands import GateRefused
from dovetail.controllers.objects.kinds import KARPENTER, POOLS, View
from dovetail.explorer.runtime.monitors import Record

Readings = dict[tuple[str, str], int]
"""By metric and pool."""


class Gauges:
    def __init__(self, start: View) -> None:
        self._waits: Counter[str] = Counter()
        self._last: Readings = {}
        self.changes(start, None)

    def changes(self, truth: View, record: Record | None) -> Readings:
        """The readings after a step that differ from those before it."""
        if not truth.config.scenario.disrupts:
            return {}
        self._waits.update(each.pool for each in (record.entries if record else ()) if isinstance(each, GateRefused))
        seen = truth.seen_by(KARPENTER)
        now: Readings = {}
        for pool in seen[POOLS]:
            using = consumers(seen, pool)
            now["nodes_pending_replacement", pool] = len(using.pending)
            now["nodes_terminating", pool] = len(using.terminating)
            now["nodes_consuming_budgets", pool] = consuming(seen, using)
            now["termination_waits_total", pool] = self._waits[pool]
        changed = {key: value for key, value in now.items() if value != self._last.get(key, 0)}
        self._last = now
        return changed
