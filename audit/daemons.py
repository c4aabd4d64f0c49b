"""Checks for DaemonSets that Karpenter misjudges when it plans a node, and for pods that depend on a daemon."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.apps import App
from dovetail.audit.findings import SCHEDULED, Diagnostic, Location
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.labels import HOSTNAME
from dovetail.controllers.objects.resources import Resources, total
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.controllers.scheduling.preferences import strict_requirements
from dovetail.controllers.scheduling.templates import (
    DAEMON_OVERHEAD_PER_TYPE,
    EXPECTS_LIFECYCLE_LABELS,
    LIFECYCLE_LABELS,
)
from dovetail.scenarios.manifests.placement import REQUIRED


def check_daemons(inventory: Inventory, behaviors: Behaviors) -> Iterator[Diagnostic]:
    for app in inventory.apps if inventory.daemons else ():
        pools = inventory.pools_for(app)
        if not pools or not inventory.has_known_sizes(app) or not all(pool.is_dynamic for pool in pools):
            continue
        yield from _rules_about_daemons(inventory, app)
        if not behaviors[EXPECTS_LIFECYCLE_LABELS]:
            yield from _overlooked(inventory, app, max(pools, key=lambda each: (each.pool.weight, each.pool.name)))
        if not behaviors[DAEMON_OVERHEAD_PER_TYPE]:
            yield from _overcharged(inventory, app)


def _selects_lifecycle_label(daemon: PodSpec) -> str | None:
    wanted = strict_requirements(daemon)
    return next((key for key in LIFECYCLE_LABELS if key in wanted and not wanted[key].allows_absence), None)


def _selector_of(daemon: App, key: str) -> Location:
    if any(each.key == key for each in daemon.pod.node_selector):
        return daemon.locate("spec", "nodeSelector")
    return daemon.locate("spec", "affinity", "nodeAffinity")


def _overlooked(inventory: Inventory, app: App, pool: PoolOfferings) -> Iterator[Diagnostic]:
    """A planned node lacks the labels that it gets later, so a DaemonSet that selects one is left out."""
    keys = {each: key for each in inventory.daemons if (key := _selects_lifecycle_label(each.pod))}

    def expected_room(offer: Offer) -> Resources:
        return offer.room + total(each.pod.requests for each in keys if each.pod in offer.group.daemons)

    chosen = next(each for each in pool.shapes(app.pod) if app.pod.requests.fits(expected_room(each)))
    too_small = not app.pod.requests.fits(chosen.room)
    for daemon, key in keys.items():
        if daemon.pod in chosen.group.daemons and len(daemon.pod.requests) > 1:
            harm = f"it launches {chosen.type.name} for {app.name}, which has no room for both"
            yield Diagnostic(
                SCHEDULED,
                _selector_of(daemon, key),
                f"before v1.14 Karpenter keeps no room for {daemon.name}, as it selects {key}, so "
                + (harm if too_small else "a full node can be too small for its pods"),
                "select karpenter.sh/nodepool with the operator Exists instead, or upgrade to v1.14",
                is_error=too_small,
                affected=(app.name,),
            )


def _overcharged(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    """A DaemonSet that runs on some of a pool's types is charged to all of them."""
    culprits = []
    for pool in inventory.pools_for(app):
        anywhere = {each for offer in pool.shapes() for each in offer.group.daemons}
        charged = [
            each for each in inventory.daemons if each.pod in anywhere and not _selects_lifecycle_label(each.pod)
        ]
        overhead = total(each.pod.requests for each in charged)
        offers = pool.offers(app.pod)
        if any((app.pod.requests + overhead).fits(each.type.allocatable) for each in offers):
            return
        culprits += [each for each in charged if each.pod not in offers[-1].group.daemons]
    for daemon in culprits[:1]:
        yield Diagnostic(
            SCHEDULED,
            daemon.locate("spec", "nodeSelector" if daemon.pod.node_selector else "affinity"),
            f"Karpenter launches nothing for {app.name}: before v1.14 it keeps room for {daemon.name} on every "
            "instance type of a pool, even those where it does not run",
            "give the types that run it a pool of their own, or upgrade to v1.14",
            affected=(app.name,),
        )


def _rules_about_daemons(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    """Karpenter plans a node with its daemons' requests, and without the daemons themselves."""
    offers = [offer for pool in inventory.pools_for(app) for offer in pool.offers(app.pod)]
    for index, term in enumerate(app.pod.affinity):
        targets = [each for each in inventory.workloads if term.selects(each.pod)]
        if term.weight is None and term.topology_key == HOSTNAME and targets and all(t.pod.is_daemon for t in targets):
            yield Diagnostic(
                SCHEDULED,
                app.locate("spec", "affinity", "podAffinity", REQUIRED, index),
                f"Karpenter never launches a node for {app.name}: it must share one with {targets[0].name}, and a "
                "planned node has no daemon pods yet",
                "remove the rule, and select the nodes that the DaemonSet selects",
            )
    for index, term in enumerate(app.pod.anti_affinity):
        everywhere = (each for each in inventory.daemons if all(each.pod in offer.group.daemons for offer in offers))
        if term.weight is None and (daemon := next((each for each in everywhere if term.selects(each.pod)), None)):
            yield Diagnostic(
                SCHEDULED,
                app.locate("spec", "affinity", "podAntiAffinity", REQUIRED, index),
                f"{app.name} must keep away from {daemon.name}, which runs on every node that could hold it, so one "
                "of them stays pending",
                "narrow the rule's labelSelector, so that it does not match the DaemonSet's pods",
            )
