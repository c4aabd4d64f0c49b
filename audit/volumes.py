"""Checks that each workload can run where its volumes are, or where they could be created."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from dovetail.audit.apps import App
from dovetail.audit.findings import SCHEDULABLE, Diagnostic, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.placement import domains, fits_but_for_volumes, why_elsewhere
from dovetail.audit.spreading import must_differ_in, needs_own_node
from dovetail.controllers.objects.labels import ZONE
from dovetail.controllers.objects.volumes import AccessMode, Volume, VolumeBinding, VolumeClaim, VolumeScope
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.properties.feasibility import in_words
from dovetail.scenarios.reading.fields import is_placeholder


def check_volumes(inventory: Inventory) -> Iterator[Diagnostic]:
    claims = {each.name: each for each in inventory.objects(VolumeClaim)}
    for app in inventory.apps:
        if not fits_but_for_volumes(inventory, app) or inventory.may_use_unknown_pool(app):
            continue
        if not inventory.pools_for(app) and why_elsewhere(inventory, app) is None:
            yield _out_of_reach(inventory, app)
        for volume in app.pod.volumes:
            yield from _shared_by_replicas(app, volume)
            yield from _created_out_of_reach(inventory, app, volume)
            # Some replicas of a StatefulSet may have claims already, as in a dump.
            names = (volume.of_replica(ordinal).claim for ordinal in range(app.most))
            existing = [claims[name].volume for name in names if volume.scope is VolumeScope.REPLICA and name in claims]
            for each in existing if inventory.pools_for(app) else ():
                if not _has_pool(inventory, evolve(app.pod, volumes=(each,))):
                    yield _unreachable(app, each)


def _out_of_reach(inventory: Inventory, app: App) -> Diagnostic:
    """The finding for a workload that no pool can hold, only because of its volumes."""
    for volume in app.pod.volumes:
        if not _has_pool(inventory, evolve(app.pod, volumes=(volume,))):
            return _unreachable(app, volume)
    message = f"no pool can hold a pod of {app.name}: no one node could reach all of its volumes"
    remedy = "move the volumes to one zone"
    return Diagnostic(SCHEDULABLE, _locate(app, app.pod.volumes[0]), message, remedy, affected=(app.name,))


def _has_pool(inventory: Inventory, pod: PodSpec) -> bool:
    return any(pool.offers(pod) for pool in inventory.known_pools)


def _locate(app: App, volume: Volume) -> Location:
    """Where the workload asks for the volume."""
    if volume.scope is VolumeScope.REPLICA or volume not in app.pod.volumes:
        return Location.of(app.document, "spec", "volumeClaimTemplates")
    return app.locate("spec", "volumes")


def _unreachable(app: App, volume: Volume) -> Diagnostic:
    where = " or ".join(map(in_words, volume.topology))
    if volume.binding is VolumeBinding.BOUND:
        reason, remedy = f"the volume of its claim {volume.claim} needs", "move the volume"
    else:
        reason, remedy = f"the StorageClass of its claim {volume.claim} allows only", "change the allowedTopologies"
    message = f"no pool can hold a pod of {app.name}: {reason} {where}, and no pool that suits the pod has such a node"
    remedy = f"let a pool launch there, or {remedy}"
    location = _locate(app, volume)
    return Diagnostic(SCHEDULABLE, location, message, remedy, cause=(location, volume.topology), affected=(app.name,))


def _created_out_of_reach(inventory: Inventory, app: App, volume: Volume) -> Iterator[Diagnostic]:
    """An `Immediate` volume is created in any zone that its class allows, or else in any that has a node."""
    if volume.binding is not VolumeBinding.IMMEDIATE or not inventory.pools_for(app):
        return
    possible = set(volume.zones) or _zones_of_any_pool(inventory)
    usable = domains(inventory.pools_for(app), app.pod, ZONE)
    stranding = sorted(possible - usable)
    if stranding and not any(map(is_placeholder, possible | usable)):
        named = [zone for zone in stranding if zone not in inventory.unnamed_zones]
        harm = f"it may be created in {several(named) or 'a zone'}, where no pool can hold the pod"
    elif ZONE in must_differ_in(app.pod) and app.most > 1:
        harm = "two may be created in one zone, where its anti-affinity allows only one pod"
    else:
        return
    yield Diagnostic(
        SCHEDULABLE,
        _locate(app, volume),
        f"a pod of {app.name} can stay pending for good: the volume of {volume.claim} is bound at once, so {harm}",
        "set `volumeBindingMode: WaitForFirstConsumer` in its StorageClass",
        is_error=bool(stranding and volume.zones),
        affected=(app.name,),
    )


def _zones_of_any_pool(inventory: Inventory) -> set[str]:
    groups = {offer.group for pool in inventory.known_pools for offer in pool.shapes()}
    return {site[ZONE] for group in groups for site in group.sites}


def _shared_by_replicas(app: App, volume: Volume) -> Iterator[Diagnostic]:
    one_pod = volume.access is AccessMode.ONE_POD
    if volume.scope is not VolumeScope.SHARED or app.most < 2 or not (one_pod or volume.attaches_to_one_node):
        return
    harm = "only one can be scheduled" if one_pod else "any that lands on a second node never starts"
    location = _locate(app, volume)
    yield Diagnostic(
        SCHEDULABLE,
        location,
        f"the {app.most} replicas of {app.name} share the {volume.access} claim {volume.claim}, so {harm}",
        "give each its own with a StatefulSet's volumeClaimTemplates, or use a ReadWriteMany volume",
        is_error=app.long_running and (one_pod or needs_own_node(app.pod)),
        cause=(location, volume.claim),
        affected=(app.name,),
    )
