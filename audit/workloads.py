"""Findings about what a workload's own controller will do: its rollouts, its retries and its timed tolerations."""

from __future__ import annotations

from collections.abc import Container, Iterator

from dovetail.audit.apps import App
from dovetail.audit.findings import DRIFT_COMPLETES, KEEPS_A_REPLICA, Diagnostic, Location, several
from dovetail.audit.guards import jobs_under
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.packing import most_pods
from dovetail.audit.placement import domains
from dovetail.audit.spreading import must_differ_in
from dovetail.controllers.objects.jobs import FailureAction
from dovetail.controllers.objects.labels import HOSTNAME, NO_EXECUTE
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.workloads import Owner, UpdateType
from dovetail.properties.workloads import JobsSurvive, RolloutCompletes
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT

SLOW_START_SECONDS = 60
"""A pod that is Ready sooner than this is Ready before the next node has been replaced."""


def check_workloads(inventory: Inventory, cramped: Container[str]) -> Iterator[Diagnostic]:
    """`cramped` names the workloads that already have a finding for want of room."""
    for app in inventory.apps:
        if app.name not in cramped:
            yield from _no_room_to_surge(inventory, app)
        yield from _evicted_by_own_pool(inventory, app)
    yield from _budgets_held_by_jobs(inventory)


def _no_room_to_surge(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    strategy, pools, replicas = app.workload.strategy, inventory.pools_for(app), app.most
    if strategy is None or strategy.type is not UpdateType.ROLLING_UPDATE or app.pod.owner is not Owner.REPLICA_SET:
        return
    # With the revision among its labels, its rules may well tell new pods from old.
    by_revision = any(key.endswith("pod-template-hash") for key in app.pod.labels)
    if not pools or not replicas or strategy.unavailable(replicas) or by_revision or not inventory.has_known_sizes(app):
        return
    full = [key for key in must_differ_in(app.pod) if key != HOSTNAME and len(domains(pools, app.pod, key)) == replicas]
    if full:
        reason = f"its anti-affinity allows one pod for each value of {full[0]}, and all are taken"
    elif sum(most_pods(app.pod, pool.offers(app.pod), pool.limits, replicas + 1) for pool in pools) == replicas:
        reason = f"{several([each.name for each in pools])} can hold no more"
    else:
        return
    rolling = "canary" if app.document.kind is kinds.ARGO_ROLLOUT else "rollingUpdate"
    yield Diagnostic(
        RolloutCompletes.name,
        Location.of(app.document, "spec", "strategy", rolling, "maxUnavailable"),
        f"an update of {app.name} at {counted(replicas, 'replica')} cannot start: no old pod may go before a new one "
        f"is Ready, but {reason}",
        "set maxUnavailable to 1, or make room for one more pod",
    )


def _evicted_by_own_pool(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    for pool in inventory.pools_for(app) if app.long_running else ():
        for taint in (each for each in pool.pool.template.taints if each.effect == NO_EXECUTE):
            index, used = next((at, each) for at, each in enumerate(app.pod.tolerations) if each.tolerates(taint))
            if used.seconds is not None:
                yield Diagnostic(
                    KEEPS_A_REPLICA,
                    app.locate("spec", "tolerations", index, "tolerationSeconds"),
                    f"{app.name} tolerates the taint {taint.key} of {pool.name} for only {used.seconds} s, "
                    "so its pods are deleted each time that has passed, whatever their PDB says",
                    "remove tolerationSeconds",
                )


def _budgets_held_by_jobs(inventory: Inventory) -> Iterator[Diagnostic]:
    """A Job whose pods stay when they have finished blocks for good, which a search reports."""
    for budget in (each for each in inventory.disruption_budgets if each.needs_scale):
        jobs = list(jobs_under(inventory, budget))
        held = [app.name for app in inventory.apps if jobs and app.long_running and budget.covers(app.pod)]
        if held and not any(lingers for _, lingers in jobs):
            names = several([job.name for job, _ in jobs])
            yield Diagnostic(
                DRIFT_COMPLETES,
                inventory.locate(budget, "spec", "selector"),
                f"PodDisruptionBudget/{budget.name} allows no eviction of {several(held)} for as long as a pod of "
                f"{names} exists, because a Job has no replica count to work from",
                f"write minAvailable as a whole number, or take {names} out of the selector",
                is_error=False,
                affected=tuple(held),
            )


def fails_when_moved(inventory: Inventory, offerings: PoolOfferings, app: App) -> Diagnostic | None:
    """The suspect for a Job that cannot bear the loss of one pod, and that nothing protects."""
    policy, pod = app.workload.job, app.pod
    guarded = any(each.covers(pod) for each in inventory.disruption_budgets)
    if policy is None or policy.on_disruption is FailureAction.IGNORE or not app.most:
        return None
    fatal = {
        "podFailurePolicy": policy.on_disruption is not FailureAction.COUNT,
        "backoffLimit": policy.backoff_limit == 0,
        "backoffLimitPerIndex": policy.backoff_limit_per_index == 0,
    }
    key = next((key for key, applies in fatal.items() if applies), None)
    if key is None or guarded or pod.do_not_disrupt or pod.protected_seconds:
        return None
    return Diagnostic(
        JobsSurvive.name,
        Location.of(app.document, *app.template_path[:-1], key),
        f"{app.name} fails if {offerings.name} consolidates a node that it runs on: an evicted pod counts as a "
        f"failure, and its {key} allows no retry",
        f'annotate its pods {DO_NOT_DISRUPT}: "true", or add a podFailurePolicy that ignores DisruptionTarget',
    )


def slow_to_start(app: App) -> Diagnostic:
    return Diagnostic(
        KEEPS_A_REPLICA,
        Location.of(app.document, "spec", "selector"),
        f"{app.name} can be left with no Ready pod: each takes {app.pod.ready_seconds} s or more to be Ready, and "
        "Karpenter drains the next node without waiting for that",
        "add a PodDisruptionBudget with maxUnavailable: 1 and this selector, in the same namespace",
    )
