"""Applying a property to the real cluster."""

from __future__ import annotations

from dovetail.confirm.cluster import RealCluster
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.search.system import Mark, Obligation, Sign
from dovetail.properties.base import Liveness, Property


class Judge:
    """`judged` must be the one monitor of the cluster's model. Call `look` between any two steps."""

    def __init__(self, cluster: RealCluster, judged: Property) -> None:
        self._cluster = cluster
        self._judged = judged
        self._churn = Mark(judged.check.id, Sign.NON_PROGRESS)
        self._open: list[Obligation] = []

    @property
    def breach(self) -> Breach | None:
        """The first violation of a safety property."""
        return next(iter(self._cluster.state.breaches), None)

    def look(self) -> None:
        truth = self._cluster.truth
        self._cluster.state.breaches += (each for each in self._judged.inspect(truth) if isinstance(each, Breach))
        if self._open:
            still = set(self._judged.obligations(truth))
            self._open = [each for each in self._open if each in still]

    def begin_period(self) -> None:
        self._open = list(self._judged.obligations(self._cluster.truth))
        self._cluster.state.marks.discard(self._churn)

    def lack_of_progress(self) -> Breach | None:
        """An obligation that has stayed open throughout the period, or a loop that has gone on in it."""
        judged = self._judged
        if isinstance(judged, Liveness) and (self._open or self._churn in self._cluster.state.marks):
            return judged.blame(self._cluster.truth, self._open[0].subject if self._open else None)
        return None
