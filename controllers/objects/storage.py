"""Looking up a pod's volumes in the store. Its spec has them only as the manifests first described them."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from dovetail.controllers.objects.kinds import ATTACHMENTS, NODES, VOLUME_CLAIMS, View
from dovetail.controllers.objects.volumes import Volume, VolumeBinding, VolumeClaim, VolumeScope
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.access import CREATE, Writes
from dovetail.explorer.runtime.writes import Write, create, patch

BINDS_CLAIMS: Writes = {VOLUME_CLAIMS: (CREATE, "volume")}


def named_volumes(pod: PodSpec) -> Iterator[Volume]:
    """The pod's volumes, each with the full name of its claim."""
    for each in pod.volumes:
        yield each.of_replica(pod.ordinal) if each.scope is VolumeScope.REPLICA else each


def with_current_volumes(view: View, pod: Pod) -> Pod:
    """The pod, with each volume as this view of the claims has it."""
    if not pod.spec.volumes:
        return pod
    volumes = tuple(_current(view, pod, each) for each in named_volumes(pod.spec))
    return evolve(pod, spec=evolve(pod.spec, volumes=volumes))


def _current(view: View, pod: Pod, volume: Volume) -> Volume:
    if volume.scope is VolumeScope.POD:
        node = view[NODES].get(pod.node or "")
        return volume.created_in(node.machine.zone) if node else volume
    if claim := view[VOLUME_CLAIMS].get(volume.claim):
        return evolve(claim.volume, scope=volume.scope)
    # A StatefulSet creates the claims that it lacks.
    return volume if volume.scope is VolumeScope.REPLICA else evolve(volume, binding=VolumeBinding.MISSING)


def bind_claim(view: View, volume: Volume, zone: str) -> Write:
    """Selecting a node for a claim, provisioning its volume and binding the two, as one write."""
    bound = volume.created_in(zone)
    if volume.claim not in view[VOLUME_CLAIMS]:
        return create(VOLUME_CLAIMS, VolumeClaim(volume.claim, bound))
    return patch(VOLUME_CLAIMS, volume.claim, lock=view.version(VOLUME_CLAIMS, volume.claim), volume=bound)


def bind_waiting_claims(view: View, pod: Pod, node: str) -> Iterator[Write]:
    """What a scheduler does before it binds a pod, given `with_current_volumes`. Upstream: VolumeBinding's PreBind."""
    for each in pod.spec.volumes:
        if each.binding is VolumeBinding.WAITS and each.scope is not VolumeScope.POD:
            yield bind_claim(view, each, view[NODES][node].machine.zone)


def attached_claims(pod: PodSpec) -> list[str]:
    """The claims whose volumes must be attached to the pod's node, and to no other."""
    return [each.claim for each in named_volumes(pod) if each.attaches_to_one_node]


def has_its_volumes(view: View, pod: Pod) -> bool:
    attachments = (view[ATTACHMENTS].get(claim) for claim in attached_claims(pod.spec))
    return all(each is not None and each.node == pod.node for each in attachments)
