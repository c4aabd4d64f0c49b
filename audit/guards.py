"""What each PDB allows at the real sizes, as Kubernetes' disruption controller counts it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from attrs import evolve, frozen

from dovetail.audit.apps import App
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.workloads import POD_INDEX, POD_NAME, Owner, PodDisruptionBudget, Share, Workload
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.owners import owners_of
from dovetail.scenarios.manifests.readiness import is_failing
from dovetail.scenarios.reading.fields import is_placeholder

UNKNOWN_SIZE = 2
"""A manifest with no replicas is scaled by something else, to a size that it does not tell."""

_PDB_SIZES = ("minAvailable", "maxUnavailable")
_DELETED_ON_SUCCESS = {
    "helm.sh/hook-delete-policy": "hook-succeeded",
    "argocd.argoproj.io/hook-delete-policy": "HookSucceeded",
}


@frozen
class Guard:
    """A PDB, and the evictions that it allows when every pod that can be is Ready."""

    budget: PodDisruptionBudget
    covered: int
    slack: int
    slack_at_largest: int
    uncountable: str | None = None
    """A workload under it whose pods have no scale, for which a percentage or a maximum allows nothing."""
    unready: int = 0
    """The pods under it that are never Ready, if they are why it allows nothing."""
    unselected: int = 0
    """The other replicas of its StatefulSets. It expects them, and does not count them as healthy."""

    @property
    def blocks_at_any_size(self) -> bool:
        budget = self.budget
        none_may_go = budget.max_unavailable is not None and not budget.max_unavailable.number
        return none_may_go or budget.min_available == Share(100, percent=True)


class Guards:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._guard = cache(self._find_guard)
        self._failing = _failing_pods(inventory)
        self.of = cache(self._find_guards)

    def _find_guards(self, app: App) -> list[Guard]:
        """The PDBs of the workload's pod that is hardest to evict. A StatefulSet's pods can have different ones."""
        budgets = self._inventory.disruption_budgets
        differ = app.workload.first_ordinal is not None and any(map(_tells_replicas_apart, budgets))
        pods = map(app.workload.replica, range(max(app.most, 1) if differ else 1))
        by_pod = ([guard for each in budgets if each.covers(pod) and (guard := self._guard(each))] for pod in pods)
        return max(by_pod, key=lambda guards: (len(guards), any(not each.slack for each in guards)))

    def _find_guard(self, budget: PodDisruptionBudget) -> Guard | None:
        """None if what it allows depends on the number of nodes."""
        apps = [
            each
            for each in self._inventory.workloads
            if each.long_running and _covered(budget, each, max(each.most, 1))
        ]
        daemons = [each.name for each in apps if each.pod.is_daemon]
        if daemons and not budget.needs_scale:
            return None
        least = sum(_covered(budget, each, max(each.least, 1)) for each in apps)
        document = self._inventory.manifests.origin(budget)
        if document and any(is_placeholder(document.root.spelling("spec", key)) for key in _PDB_SIZES):
            return Guard(budget, least, 1, 1)
        if budget.needs_scale:
            # A bare pod adds to the healthy ones and not to the total, but only until its node is replaced.
            bare, apps = apps, [each for each in apps if each.pod.owner is not Owner.POD]
            jobs = [job.name for job, lingers in jobs_under(self._inventory, budget) if lingers]
            if uncountable := daemons or jobs or ([] if apps else [each.name for each in bare]):
                return Guard(budget, least, 0, 0, uncountable=uncountable[0])

        def slack(size: Callable[[App], int], unready: int = 0) -> int:
            healthy = sum(_covered(budget, each, size(each)) for each in apps) - unready
            return max(healthy - _desired(budget, sum(map(size, apps)), healthy), 0)

        def smallest(app: App) -> int:
            return max(app.least, 1)

        unselected = sum(smallest(each) - _covered(budget, each, smallest(each)) for each in apps) * budget.needs_scale
        guard = Guard(budget, least, slack(smallest), slack(lambda each: each.most), unselected=unselected)
        if not any(each.most for each in apps) and not guard.blocks_at_any_size:
            return Guard(budget, UNKNOWN_SIZE, 1, 1)
        unready = sum(smallest(each) if each.pod.ready_seconds is None else self._failing[each.name] for each in apps)
        if guard.slack and not budget.always_evicts_unready and not slack(lambda each: each.most, unready):
            return evolve(guard, slack=0, slack_at_largest=0, unready=unready) if unready else guard
        return guard


def jobs_under(inventory: Inventory, budget: PodDisruptionBudget) -> Iterator[tuple[Workload, bool]]:
    """The Jobs whose pods it selects, finished or not, each with whether those stay once they have finished."""
    for each in inventory.objects(Workload):
        document = inventory.manifests.origin(each)
        if document and each.template.owner is Owner.JOB and each.replicas and budget.covers(each.template):
            yield each, _lingers(each, document)


def _lingers(job: Workload, document: Document) -> bool:
    root = document.root
    return not (
        (job.job and job.job.ttl_seconds is not None)
        or root.spelling("spec", "successfulJobsHistoryLimit") == "0"
        or any(value in root.spelling("metadata", "annotations", key) for key, value in _DELETED_ON_SUCCESS.items())
    )


def _tells_replicas_apart(budget: PodDisruptionBudget) -> bool:
    return any(each.key in (POD_NAME, POD_INDEX) for each in budget.selector or ())


def _covered(budget: PodDisruptionBudget, app: App, replicas: int) -> int:
    if app.workload.first_ordinal is not None and _tells_replicas_apart(budget):
        return sum(budget.covers(app.workload.replica(index)) for index in range(replicas))
    return replicas * budget.covers(app.pod)


def _desired(budget: PodDisruptionBudget, scale: int, healthy: int) -> int:
    if budget.max_unavailable is not None:
        return max(scale - budget.max_unavailable.of(scale), 0)
    return healthy if budget.min_available is None else budget.min_available.of(scale)


def _failing_pods(inventory: Inventory) -> Counter[str]:
    """By owner, the pods in the input whose status says that they are not Ready."""
    pods = (each for each in inventory.documents(kinds.POD) if is_failing(each.reopen()))
    return Counter(str(owner) for pod in pods for owner in owners_of(pod))
