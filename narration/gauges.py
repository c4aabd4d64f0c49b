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
from dovetail.reports.result import Gauge


class Gauges:
    def __init__(self, start: View) -> None:
        self._waits: Counter[str] = Counter()
        self._last: dict[tuple[str, str], int] = {}
        self.changes(start)

    def notice(self, record: Record) -> None:
        self._waits.update(each.pool for each in record.entries if isinstance(each, GateRefused))

    def changes(self, truth: View) -> tuple[Gauge, ...]:
        """The readings that differ from those of the last call."""
        if not truth.config.disrupts:
            return ()
        seen = truth.seen_by(KARPENTER)
        now: dict[tuple[str, str], int] = {}
        for pool in seen[POOLS]:
            using = consumers(seen, pool)
            now["nodes_pending_replacement", pool] = len(using.pending)
            now["nodes_terminating", pool] = len(using.terminating)
            now["nodes_consuming_budgets", pool] = consuming(seen, using)
            now["termination_waits_total", pool] = self._waits[pool]
        changed = tuple(
            Gauge(name=name, pool=pool, value=n)
            for (name, pool), n in now.items()
            if n != self._last.get((name, pool), 0)
        )
        self._last = now
        return changed
