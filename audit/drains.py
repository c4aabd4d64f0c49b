"""Finds the fields that can block a drain, or let one take too many pods.

All but `stranded` are only suspects. One becomes a finding when a run breaks its property.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from dovetail.audit.apps import App, own_affinity
from dovetail.audit.exposure import Exposure, PodLayout
from dovetail.audit.findings import (
    DRIFT_COMPLETES,
    KEEPS_A_REPLICA,
    MIN_AVAILABLE,
    TERMINATION_COMPLETES,
    Diagnostic,
    Location,
    several,
)
from dovetail.audit.guards import Guard
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.labels import DISRUPTED, HOSTNAME
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import NODES, ONE
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT


@frozen
class DrainBlocker:
    """Something that keeps a pod from ever being evicted."""

    location: Location
    workload: str
    reason: str
    remedy: str
    only_when_small: bool = False
    """It does not apply at the autoscaler's largest size."""
    unbounded: tuple[str, ...] = ()
    """The pools in which a `terminationGracePeriod` would end it, and do no other harm."""


def blockers_of(inventory: Inventory, exposure: Exposure, app: App) -> list[DrainBlocker]:
    found = [_protected(inventory, exposure, app)] if app.pod.do_not_disrupt else []
    guards = exposure.guards(app) if _drain_toleration(app) is None else []
    if any(0 < each.slack < app.least for each in guards):
        found += _same_node_affinity(inventory, app)
    if len(guards) > 1:
        names = several([f"PodDisruptionBudget/{each.budget.name}" for each in guards])
        reason = f"{names} each select the pods of {app.name}, and a pod under two PDBs cannot be evicted"
        location = inventory.locate(guards[-1].budget, "spec", "selector")
        found.append(DrainBlocker(location, app.name, reason, "remove one of the PDBs, or narrow its selector"))
    return found + [_no_evictions(inventory, app, each) for each in guards if not each.slack]


def _protected(inventory: Inventory, exposure: Exposure, app: App) -> DrainBlocker:
    location = app.locate("metadata", "annotations", DO_NOT_DISRUPT)
    reason, remedy = f"the pods of {app.name} have do-not-disrupt and never finish", "remove the annotation"
    if exposure.guards(app):
        # A grace period would override the PDB as well, and so trade one error for another.
        return DrainBlocker(location, app.name, reason, f"{remedy}, and rely on its PDB")
    if app.most != 1 and not app.pod.is_daemon:
        remedy += " and add a PodDisruptionBudget with maxUnavailable: 1"
    pools = (each.name for each in inventory.pools_for(app) if each.pool.template.grace_seconds is None)
    return DrainBlocker(location, app.name, reason, remedy, unbounded=tuple(pools))


def _same_node_affinity(inventory: Inventory, app: App) -> Iterator[DrainBlocker]:
    for term in own_affinity(app, inventory.apps):
        if term.weight is None and term.topology_key == HOSTNAME:
            reason = (
                f"an evicted pod of {app.name} must rejoin the others on the node that is draining, "
                "and its PDB keeps them there until it does"
            )
            yield DrainBlocker(
                app.locate("spec", "affinity", "podAffinity"), app.name, reason, "make the affinity preferred"
            )


def _budget_location(inventory: Inventory, guard: Guard) -> tuple[Location, str]:
    budget = guard.budget
    for key, share in (("maxUnavailable", budget.max_unavailable), ("minAvailable", budget.min_available)):
        if share is not None:
            return inventory.locate(budget, "spec", key), f"{key}: {share}"
    return inventory.locate(budget, "spec"), "neither minAvailable nor maxUnavailable"


def _no_evictions(inventory: Inventory, app: App, guard: Guard) -> DrainBlocker:
    location, setting = _budget_location(inventory, guard)
    reason, remedy = f"{location.object} ({setting}) allows no eviction", "write maxUnavailable: 1 instead"
    if guard.uncountable:
        reason += f", because {guard.uncountable} has no replica count to work from"
        if "Job/" in guard.uncountable:
            reason += " and its pods stay once they have finished"
        remedy = f"write minAvailable as a whole number, or take {guard.uncountable} out of the selector"
    elif guard.unready:
        reason += f" of {app.name} with {counted(guard.unready, 'pod')} not Ready"
        remedy = "mend those pods, and set unhealthyPodEvictionPolicy: AlwaysAllow"
    elif guard.unselected:
        reason += f" of {app.name}"
        if not guard.blocks_at_any_size:
            reason += f", because it counts its {counted(guard.unselected, 'other replica')} as unavailable"
        remedy = "select all the replicas, with maxUnavailable: 1"
    elif guard.blocks_at_any_size or guard.budget.min_available is None:
        reason += f" of {app.name}"
    else:
        size = counted(guard.covered, "replica")
        reason += f" of {app.name} " + (f"while it is scaled down to {size}" if app.least < app.most else f"at {size}")
        remedy += ", or run more replicas"
    return DrainBlocker(location, app.name, reason, remedy, only_when_small=guard.slack_at_largest > 0)


def _drain_toleration(app: App) -> int | None:
    return next((at for at, each in enumerate(app.pod.tolerations) if each.tolerates(DISRUPTED)), None)


def stuck(offerings: PoolOfferings, blockers: Sequence[DrainBlocker]) -> Iterator[Diagnostic]:
    """The rollouts and drains that the blockers stop. There are none if the pool has a `terminationGracePeriod`."""
    if offerings.pool.template.grace_seconds is not None:
        return
    for each in blockers:
        deadline = f", or set terminationGracePeriod in {several(each.unbounded)} to end the protection after a time"
        remedy = each.remedy + deadline * bool(each.unbounded)
        rollout = f"{each.reason}, so a rollout of {offerings.name} cannot finish"
        if offerings.pool.template.expire_seconds is not None:
            rollout += ", and a node that expires drains for ever"
        drain = f"{each.reason}, so a node of {offerings.name} can drain for ever"
        affected = (each.workload,)
        yield Diagnostic(
            DRIFT_COMPLETES,
            each.location,
            rollout,
            remedy,
            is_error=not each.only_when_small,
            cause=each.location,
            affected=affected,
        )
        yield Diagnostic(TERMINATION_COMPLETES, each.location, drain, remedy, cause=each.location, affected=affected)


def stranded(offerings: PoolOfferings, app: App) -> Diagnostic:
    """A hard spread that can leave pods with no way to move. It is a warning, as it takes an unlucky start."""
    index = next(at for at, each in enumerate(app.pod.spreads) if each.hard)
    return Diagnostic(
        DRIFT_COMPLETES,
        app.locate("spec", "topologySpreadConstraints", index),
        f"the scheduler can put every pod of {app.name} on the first new node, and a rollout then cannot finish: "
        f"moving them takes several nodes at once, and each planned node is charged to the limits of {offerings.name} "
        "as the largest type that it could be",
        f"set minDomains to the number of values of {app.pod.spreads[index].topology_key} that the pods must span",
        is_error=False,
    )


def frozen_pool(offerings: PoolOfferings) -> Iterator[Diagnostic]:
    pool = offerings.pool
    if pool.template.do_not_disrupt:
        yield Diagnostic(
            DRIFT_COMPLETES,
            offerings.locate("template", "metadata", "annotations", DO_NOT_DISRUPT),
            f"every node of {offerings.name} has do-not-disrupt, "
            "so none is ever replaced when it drifts, or consolidated",
            "remove the annotation, and use a scheduled budget to choose when nodes may go",
        )
    if pool.replicas and pool.limits.get(NODES, pool.replicas * ONE + ONE) <= pool.replicas * ONE:
        location, remedy = offerings.locate("limits", NODES), f"raise it to {pool.replicas + 1} or more"
        reason = f"{offerings.name} has no room for a replacement beside its {counted(pool.replicas, 'replica')}"
        yield Diagnostic(DRIFT_COMPLETES, location, f"{reason}, so a rollout cannot finish", remedy, cause=location)
        yield Diagnostic(
            TERMINATION_COMPLETES, location, f"{reason}, so a node can drain for ever", remedy, cause=location
        )


def overridden(
    offerings: PoolOfferings, app: App, guards: Sequence[Guard], blockers: Sequence[DrainBlocker]
) -> Iterator[Diagnostic]:
    """The ways in which a pod is deleted without an eviction, so that its PDB is not consulted."""
    if not guards:
        return
    below = f"which can take it below PodDisruptionBudget/{guards[0].budget.name}"
    if (index := _drain_toleration(app)) is not None:
        yield Diagnostic(
            MIN_AVAILABLE,
            app.locate("spec", "tolerations", index),
            f"{app.name} tolerates the taint {DISRUPTED.key}, so its pods are never evicted and die with their node, "
            + below,
            "tolerate only the taints that it needs, each by its key",
        )
        return
    deadline = offerings.pool.template.grace_seconds
    if deadline is None:
        return
    if app.pod.grace_seconds >= deadline:
        yield Diagnostic(
            MIN_AVAILABLE,
            app.locate("spec", "terminationGracePeriodSeconds"),
            f"{app.name} takes up to {app.pod.grace_seconds} s to stop, and {offerings.name} gives a node "
            f"{deadline} s, so Karpenter deletes its pods as soon as a drain starts, {below}",
            f"lower it, or raise terminationGracePeriod in {offerings.name} well above {app.pod.grace_seconds} s",
        )
    for each in blockers:
        outcome = (
            f"when the terminationGracePeriod of {offerings.name} ends, Karpenter deletes them whatever the PDB says"
        )
        message = f"{each.reason}, so the pods stay, and {outcome}"
        yield Diagnostic(MIN_AVAILABLE, each.location, message, each.remedy, cause=each.location, affected=(app.name,))


def _for_a_pdb_to_count(offerings: PoolOfferings, app: App) -> str:
    """The further changes without which a new PDB would be bypassed, as the end of a remedy."""
    deadline = offerings.pool.template.grace_seconds
    changes = {
        f"stop tolerating the taint {DISRUPTED.key}": _drain_toleration(app) is not None,
        "remove do-not-disrupt": app.pod.do_not_disrupt,
        f"bring terminationGracePeriodSeconds under {deadline}": deadline and app.pod.grace_seconds >= deadline,
    }
    needed = [change for change, applies in changes.items() if applies]
    return f". For the PDB to count, also {several(needed)}" if needed else ""


def unguarded(
    inventory: Inventory, offerings: PoolOfferings, app: App, guards: Sequence[Guard], layout: PodLayout, together: str
) -> Diagnostic:
    """A workload that can lose every replica at once. `together` says why several nodes can go at once."""
    also = _for_a_pdb_to_count(offerings, app)
    if layout.replicas == 1:
        message = f"{app.name} has one replica, so it is down whenever Karpenter replaces its node"
        remedy = f"run two replicas, and add a PodDisruptionBudget with maxUnavailable: 1{also}"
        return Diagnostic(KEEPS_A_REPLICA, app.size_location, message, remedy)
    lead = f"{app.name} can lose {'both' if layout.replicas == 2 else f'all {layout.replicas}'} replicas at once"
    how = f"{offerings.name} can put them on one node" if layout.nodes == 1 else together
    if layout.despite_rules:
        how = "the scheduler can put them all on the first new node, as it does not wait for more to keep them apart"
    if guards:
        location, setting = _budget_location(inventory, guards[0])
        message = f"{lead}: {how}, and {location.object} ({setting}) lets them all go"
        return Diagnostic(
            KEEPS_A_REPLICA, location, message, f"write maxUnavailable: 1 instead{also}", affected=(app.name,)
        )
    remedy = f"add a PodDisruptionBudget with maxUnavailable: 1 and this selector, in the same namespace{also}"
    return Diagnostic(
        KEEPS_A_REPLICA, Location.of(app.document, "spec", "selector"), f"{lead}: {how}, and it has no PDB", remedy
    )
