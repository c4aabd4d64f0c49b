"""The two requests on pods that are not plain writes: binding and eviction."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from attrs import evolve, frozen

from dovetail.controllers.objects.kinds import PDBS, PODS, WORKLOADS, View
from dovetail.controllers.objects.workloads import Owner, Pod, PodDisruptionBudget, Workload
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.writes import Delete, RejectedError, Status, Write


@frozen(cache_hash=True)
class Bind(Write):
    """The API server checks nothing about the node."""

    verb = "bind"
    node: str

    @property
    def touches(self) -> tuple[str, ...]:
        return ("node",)

    def applied_to(self, row: Pod | None, truth: View) -> Pod:
        if row is None:
            raise RejectedError(Status.NOT_FOUND)
        if row.node is not None or row.deleting or row.gated:
            raise RejectedError(Status.CONFLICT)
        # A real nomination can outlive the binding, but nothing reads it on a bound pod.
        return evolve(
            row, node=self.node, unplaced=None, nominated=None, pinned=None, ready=not truth.config.tracks_readiness
        )


@frozen(cache_hash=True)
class Evict(Write):
    """A delete that a PodDisruptionBudget can refuse."""

    verb = "evict"

    @property
    def touches(self) -> tuple[str, ...]:
        return (DELETE,)

    def applied_to(self, row: Pod | None, truth: View) -> Pod | None:
        if row is None:
            raise RejectedError(Status.NOT_FOUND)
        if row.node is not None and row.active and _protected(row, truth):
            raise RejectedError(Status.REFUSED)
        deleted: Pod | None = Delete(PODS, self.name).applied_to(row, truth)
        return deleted


def _protected(pod: Pod, truth: View) -> bool:
    budgets = [budget for budget in truth[PDBS].values() if budget.covers(pod.spec)]
    if len(budgets) != 1:
        return bool(budgets)
    (budget,) = budgets
    if not pod.ready and budget.always_evicts_unready:
        return False
    healthy, desired = budget_status(budget, truth[PODS].values(), truth[WORKLOADS])
    # Evicting a pod that is not Ready takes nothing from a budget that is met.
    if not pod.ready and desired is not None and healthy >= desired > 0:
        return False
    return desired is None or healthy <= desired


def budget_status(
    budget: PodDisruptionBudget, pods: Iterable[Pod], workloads: Mapping[str, Workload]
) -> tuple[int, int | None]:
    """The pods that are healthy, and the number that must be. With None the budget allows nothing.

    A controller keeps these in the budget's status. Here they are worked out when asked, so they are never stale.
    """
    covered = [pod for pod in pods if budget.covers(pod.spec)]
    healthy = sum(pod.ready and pod.active for pod in covered)
    if budget.min_available is not None and not budget.needs_scale:
        return healthy, budget.min_available.number
    # The other forms need a total, which is the scale of the owners. Bare pods add nothing to it.
    if owner_without_scale(budget, covered, workloads):
        return healthy, None
    owners = {pod.workload for pod in covered if pod.spec.owner is not Owner.POD}
    expected = sum(workloads[name].replicas for name in owners)
    if expected and budget.max_unavailable is not None:
        return healthy, max(expected - budget.max_unavailable.of(expected), 0)
    if expected and budget.min_available is not None:
        return healthy, budget.min_available.of(expected)
    return healthy, None


def owner_without_scale(
    budget: PodDisruptionBudget, pods: Iterable[Pod], workloads: Mapping[str, Workload]
) -> str | None:
    """An owner that keeps the budget from being worked out (`getExpectedScale`). Its finished pods count too."""
    owned = (pod.spec for pod in pods if pod.spec.owner is not Owner.POD and budget.needs_scale)
    lacking = (each for each in owned if each.workload not in workloads or each.owner in (Owner.JOB, Owner.DAEMON_SET))
    return min((each.workload for each in lacking if budget.covers(each)), default=None)


def disruptions_allowed(budget: PodDisruptionBudget, view: View) -> int:
    healthy, desired = budget_status(budget, view[PODS].values(), view[WORKLOADS])
    return 0 if desired is None else max(healthy - desired, 0)
