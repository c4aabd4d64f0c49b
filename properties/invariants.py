"""A user's own invariants."""

from __future__ import annotations

from collections.abc import Iterable

from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.scenario import Check, Invariant
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Liveness, Property
from dovetail.properties.views import VIEWS


class _CelProperty(Property):
    def __init__(self, check: Check, invariant: Invariant) -> None:
        super().__init__(check)
        self.name = "invariant"
        self._invariant = invariant

    @property
    def reads_readiness(self) -> bool:
        return "ready" in self._invariant.reads.get("pods", ())

    @property
    def reads_zones(self) -> bool:
        reads = self._invariant.reads
        return any("zone" in fields or ("labels" in fields and view != "pods") for view, fields in reads.items())

    def is_true(self, truth: View) -> bool:
        reads = self._invariant.reads
        return self._invariant.test({view: VIEWS[view].rows(truth, fields) for view, fields in reads.items()})

    @property
    def failure(self) -> Breach:
        return self.breach(
            "cluster", self._invariant.message, field="expression", owner=f"Invariant/{self._invariant.name}"
        )


class Always(_CelProperty):
    """The expression is true between any two steps."""

    def inspect(self, truth: View) -> Iterable[Breach | Mark]:
        return [self.exercised if self.is_true(truth) else self.failure]


class WhenSettled(_CelProperty, Liveness):
    """The expression is true wherever the cluster settles, and does not stay false round a loop that never ends."""

    def open(self, truth: View) -> list[str]:
        return [] if truth.derived(self.is_true) else ["expression"]

    def occurs(self, truth: View) -> bool:
        return True

    def blame(self, truth: View, subject: object) -> Breach:
        return self.failure


def property_of(check: Check, invariant: Invariant) -> Property:
    return (WhenSettled if invariant.settled else Always)(check, invariant)
