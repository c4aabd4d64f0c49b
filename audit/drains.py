"""The fields to blame if a search finds that a node cannot be taken away, or that taking it costs too much.

All but `stranded` are only suspects. One becomes a finding when a run breaks its property.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from dovetail.audit.apps import App, own_affinity
from dovetail.audit.exposure import Exposure, Guard, Layout
from dovetail.audit.findings import KEEPS_A_REPLICA, Flaw, Spot, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.labels import DISRUPTED, HOSTNAME
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import NODES, ONE
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT

DRIFT_COMPLETES = "drift-completes"
TERMINATION_COMPLETES = "termination-completes"
MIN_AVAILABLE = "min-available"


@frozen
class Blocker:
    """Something that keeps a pod from ever being evicted."""

    spot: Spot
    workload: str
    reason: str
    remedy: str
    lifts: bool = False
    """An autoscaler's largest size is free of it."""
    unbounded: tuple[str, ...] = ()
    """The pools in which a `terminationGracePeriod` would end it, and do no other harm."""


def blockers_of(inventory: Inventory, exposure: Exposure, app: App) -> list[Blocker]:
    found = [_protected(inventory, exposure, app)] if app.pod.do_not_disrupt else []
    guards = exposure.guards(app.pod) if _drain_toleration(app) is None else []
    if any(0 < each.slack < app.least for each in guards):
        found += _huddled(inventory, app)
    if len(guards) > 1:
        names = several([f"PodDisruptionBudget/{each.budget.name}" for each in guards])
        reason = f"{names} each select the pods of {app.name}, and a pod under two PDBs cannot be evicted"
        spot = inventory.spot(guards[-1].budget, "spec", "selector")
        found.append(Blocker(spot, app.name, reason, "remove one of the PDBs, or narrow its selector"))
    return found + [_shut(inventory, app, each) for each in guards if not each.slack]


def _protected(inventory: Inventory, exposure: Exposure, app: App) -> Blocker:
    spot = app.spot("metadata", "annotations", DO_NOT_DISRUPT)
    reason, remedy = f"the pods of {app.name} have do-not-disrupt and never finish", "remove the annotation"
    if exposure.guards(app.pod):
        # A grace period would override the PDB as well, and so trade one error for another.
        return Blocker(spot, app.name, reason, f"{remedy}, and rely on its PDB")
    if app.most != 1 and not app.pod.is_daemon:
        remedy += " and add a PodDisruptionBudget with maxUnavailable: 1"
    pools = (each.name for each in inventory.homes(app) if each.pool.template.grace_seconds is None)
    return Blocker(spot, app.name, reason, remedy, unbounded=tuple(pools))


def _huddled(inventory: Inventory, app: App) -> Iterator[Blocker]:
    for term in own_affinity(app, inventory.apps):
        if term.weight is None and term.topology_key == HOSTNAME:
            reason = (
                f"an evicted pod of {app.name} must rejoin the others on the node that is draining, "
                "and its PDB keeps them there until it does"
            )
            yield Blocker(app.spot("spec", "affinity", "podAffinity"), app.name, reason, "make the affinity preferred")


def _budget_spot(inventory: Inventory, guard: Guard) -> tuple[Spot, str]:
    budget = guard.budget
    for key, share in (("maxUnavailable", budget.max_unavailable), ("minAvailable", budget.min_available)):
        if share is not None:
            return inventory.spot(budget, "spec", key), f"{key}: {share}"
    return inventory.spot(budget, "spec"), "neither minAvailable nor maxUnavailable"


def _shut(inventory: Inventory, app: App, guard: Guard) -> Blocker:
    spot, setting = _budget_spot(inventory, guard)
    reason, remedy = f"{spot.object} ({setting}) allows no eviction", "write maxUnavailable: 1 instead"
    if guard.uncountable:
        reason += f", because {guard.uncountable} has no replica count to work from"
        remedy = f"write minAvailable as a whole number, or take {guard.uncountable} out of the selector"
    elif guard.shut_at_any_size or guard.budget.min_available is None:
        reason += f" of {app.name}"
    else:
        size = counted(guard.covered, "replica")
        reason += f" of {app.name} " + (f"while it is scaled down to {size}" if app.least < app.most else f"at {size}")
        remedy += ", or run more replicas"
    return Blocker(spot, app.name, reason, remedy, lifts=guard.slack_at_largest > 0)


def _drain_toleration(app: App) -> int | None:
    return next((at for at, each in enumerate(app.pod.tolerations) if each.tolerates(DISRUPTED)), None)


def stuck(supply: PoolOfferings, blockers: Sequence[Blocker]) -> Iterator[Flaw]:
    """With a `terminationGracePeriod` nothing is held for ever."""
    if supply.pool.template.grace_seconds is not None:
        return
    for each in blockers:
        deadline = f", or set terminationGracePeriod in {several(each.unbounded)} to end the protection after a time"
        remedy = each.remedy + deadline * bool(each.unbounded)
        rollout = f"{each.reason}, so a rollout of {supply.name} cannot finish"
        if supply.pool.template.expire_seconds is not None:
            rollout += ", and a node that expires drains for ever"
        drain = f"{each.reason}, so a node of {supply.name} can drain for ever"
        victims = (each.workload,)
        yield Flaw(
            DRIFT_COMPLETES, each.spot, rollout, remedy, is_error=not each.lifts, cause=each.spot, victims=victims
        )
        yield Flaw(TERMINATION_COMPLETES, each.spot, drain, remedy, cause=each.spot, victims=victims)


def stranded(supply: PoolOfferings, app: App) -> Flaw:
    """Only a warning, as it takes an unlucky start. It needs no search."""
    index = next(at for at, each in enumerate(app.pod.spreads) if each.hard)
    return Flaw(
        DRIFT_COMPLETES,
        app.spot("spec", "topologySpreadConstraints", index),
        f"the scheduler can put every pod of {app.name} on the first new node, and a rollout then cannot finish: "
        f"moving them takes several nodes at once, and each planned node is charged to the limits of {supply.name} "
        "as the largest type that it could be",
        f"set minDomains to the number of values of {app.pod.spreads[index].topology_key} that the pods must span",
        is_error=False,
    )


def frozen_pool(supply: PoolOfferings) -> Iterator[Flaw]:
    pool = supply.pool
    if pool.template.annotations.get(DO_NOT_DISRUPT) == "true":
        yield Flaw(
            DRIFT_COMPLETES,
            supply.spot("template", "metadata", "annotations", DO_NOT_DISRUPT),
            f"every node of {supply.name} has do-not-disrupt, so none is ever replaced when it drifts, or consolidated",
            "remove the annotation, and use a scheduled budget to choose when nodes may go",
        )
    if pool.replicas and pool.limits.get(NODES, pool.replicas * ONE + ONE) <= pool.replicas * ONE:
        spot, remedy = supply.spot("limits", NODES), f"raise it to {pool.replicas + 1} or more"
        reason = f"{supply.name} has no room for a replacement beside its {counted(pool.replicas, 'replica')}"
        yield Flaw(DRIFT_COMPLETES, spot, f"{reason}, so a rollout cannot finish", remedy, cause=spot)
        yield Flaw(TERMINATION_COMPLETES, spot, f"{reason}, so a node can drain for ever", remedy, cause=spot)


def overridden(supply: PoolOfferings, app: App, guards: Sequence[Guard], blockers: Sequence[Blocker]) -> Iterator[Flaw]:
    """The ways in which a pod goes without its PDB having a say."""
    if not guards:
        return
    below = f"which can take it below PodDisruptionBudget/{guards[0].budget.name}"
    if (index := _drain_toleration(app)) is not None:
        yield Flaw(
            MIN_AVAILABLE,
            app.spot("spec", "tolerations", index),
            f"{app.name} tolerates the taint {DISRUPTED.key}, so its pods are never evicted and die with their node, "
            + below,
            "tolerate only the taints that it needs, each by its key",
        )
        return
    deadline = supply.pool.template.grace_seconds
    if deadline is None:
        return
    if app.pod.grace_seconds >= deadline:
        yield Flaw(
            MIN_AVAILABLE,
            app.spot("spec", "terminationGracePeriodSeconds"),
            f"{app.name} takes up to {app.pod.grace_seconds} s to stop, and {supply.name} gives a node {deadline} s, "
            f"so Karpenter deletes its pods as soon as a drain starts, {below}",
            f"lower it, or raise terminationGracePeriod in {supply.name} well above {app.pod.grace_seconds} s",
        )
    for each in blockers:
        outcome = f"when the terminationGracePeriod of {supply.name} ends, Karpenter deletes them whatever the PDB says"
        message = f"{each.reason}, so the pods stay, and {outcome}"
        yield Flaw(MIN_AVAILABLE, each.spot, message, each.remedy, cause=each.spot, victims=(app.name,))


def _for_a_pdb_to_count(supply: PoolOfferings, app: App) -> str:
    """What else must change, or `overridden` would be the next finding."""
    deadline = supply.pool.template.grace_seconds
    changes = {
        f"stop tolerating the taint {DISRUPTED.key}": _drain_toleration(app) is not None,
        "remove do-not-disrupt": app.pod.do_not_disrupt,
        f"bring terminationGracePeriodSeconds under {deadline}": deadline and app.pod.grace_seconds >= deadline,
    }
    needed = [change for change, applies in changes.items() if applies]
    return f". For the PDB to count, also {several(needed)}" if needed else ""


def unguarded(
    inventory: Inventory, supply: PoolOfferings, app: App, guards: Sequence[Guard], layout: Layout, together: str
) -> Flaw:
    """`together` says why several nodes can go at once."""
    also = _for_a_pdb_to_count(supply, app)
    if layout.replicas == 1:
        message = f"{app.name} has one replica, so it is down whenever Karpenter replaces its node"
        remedy = f"run two replicas, and add a PodDisruptionBudget with maxUnavailable: 1{also}"
        return Flaw(KEEPS_A_REPLICA, app.size_spot, message, remedy)
    lead = f"{app.name} can lose {'both' if layout.replicas == 2 else f'all {layout.replicas}'} replicas at once"
    how = f"{supply.name} can put them on one node" if layout.nodes == 1 else together
    if layout.despite_rules:
        how = "the scheduler can put them all on the first new node, as it does not wait for more to keep them apart"
    if guards:
        spot, setting = _budget_spot(inventory, guards[0])
        message = f"{lead}: {how}, and {spot.object} ({setting}) lets them all go"
        return Flaw(KEEPS_A_REPLICA, spot, message, f"write maxUnavailable: 1 instead{also}", victims=(app.name,))
    remedy = f"add a PodDisruptionBudget with maxUnavailable: 1 and this selector, in the same namespace{also}"
    return Flaw(KEEPS_A_REPLICA, Spot.of(app.document, "spec", "selector"), f"{lead}: {how}, and it has no PDB", remedy)
