"""The controllers that create volumes, and attach them to nodes.

Upstream: the CSI external-provisioner, and pkg/controller/volume/attachdetach. Left out: failures, deleting volumes,
and attaching those that are ephemeral or that many nodes may share.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import ATTACHMENTS, NODES, PODS, VOLUME_CLAIMS, View
from dovetail.controllers.objects.parts import Part, Tables
from dovetail.controllers.objects.possibilities import some_pod
from dovetail.controllers.objects.remarks import Because, Obstacle, Stalls
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.storage import (
    BINDS_CLAIMS,
    attached_claims,
    bind_claim,
    named_volumes,
    with_current_volumes,
)
from dovetail.controllers.objects.volumes import Volume, VolumeAttachment, VolumeBinding, VolumeClaim, VolumeScope
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import Trigger, per_object, timer
from dovetail.explorer.runtime.plans import Plan, Tier, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Delete, create


def provision(view: View, pod: Pod) -> Iterator[Plan]:
    """Create the volume of an `Immediate` claim, in any zone that its class allows, or else that has a node."""
    volumes = with_current_volumes(view, pod).spec.volumes
    if volume := next((each for each in volumes if each.binding is VolumeBinding.IMMEDIATE), None):
        zones = volume.zones or {node.machine.zone for node in view[NODES].values()} or set(view.config.scenario.zones)
        because = Because("its class binds at once, without regard to the pod")
        yield from (do(bind_claim(view, volume, zone), facts=[because]) for zone in sorted(zones))


def attach(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.node is None or not pod.active:
        return
    for claim in attached_claims(pod.spec):
        attachment = view[ATTACHMENTS].get(claim)
        if attachment is None and pod.node in view[NODES]:
            yield do(create(ATTACHMENTS, VolumeAttachment(claim, pod.node)))
            return
        if attachment and attachment.node != pod.node:
            held = Obstacle(f"Multi-Attach error: it is attached to {attachment.node}", pod.spec.workload)
            yield do(facts=[Stalls(f"cannot attach the volume of {claim} for {{}}", (held,), subjects=[pod.name])])
            return


def detach(view: View, attachment: VolumeAttachment) -> Iterator[Plan]:
    residents = view.where(PODS, "node", attachment.node).values()
    if not any(attachment.name in attached_claims(pod.spec) for pod in residents if not pod.finished):
        yield do(Delete(ATTACHMENTS, attachment.name))


def _detach_pace(view: View, attachment: VolumeAttachment) -> Trigger:
    """Unless a kubelet confirms that it has unmounted the volume, the controller waits six minutes."""
    node = view[NODES].get(attachment.node)
    return timer(Tier.SECONDS if node and node.ready else Tier.MINUTES)


def _claimed(scenario: Scenario) -> Iterator[Volume]:
    for workload in scenario.every_workload:
        for each in workload.template.volumes:
            if each.scope is VolumeScope.REPLICA:
                yield from (each.of_replica(workload.replica(index).ordinal) for index in range(workload.replicas))
            elif each.scope is VolumeScope.SHARED:
                yield each


def _start(scenario: Scenario, cluster: Tables) -> Tables:
    """Every claim that has no manifest exists, and a running pod has its volumes where it runs."""
    written = {each.name for each in scenario.every_object if isinstance(each, VolumeClaim)}
    claims = {each.claim: VolumeClaim(each.claim, each) for each in _claimed(scenario) if each.claim not in written}
    claims |= cluster[VOLUME_CLAIMS]
    attachments: dict[str, VolumeAttachment] = {}
    for pod in (pod for pod in cluster[PODS].values() if pod.node):
        for name in (each.claim for each in named_volumes(pod.spec) if each.scope is not VolumeScope.POD):
            if name in claims and claims[name].volume.binding is not VolumeBinding.BOUND:
                claims[name] = VolumeClaim(name, claims[name].volume.created_in(cluster[NODES][pod.node].machine.zone))
        for name in attached_claims(pod.spec):
            attachments.setdefault(name, VolumeAttachment(name, pod.node))
    return {VOLUME_CLAIMS: claims, ATTACHMENTS: attachments}


VOLUMES = Part(
    controllers=(
        per_object("volume provisioner", WORLD, PODS, provision, watches=[VOLUME_CLAIMS, NODES], writes=BINDS_CLAIMS),
        per_object(
            "attach controller", WORLD, PODS, attach, watches=[ATTACHMENTS, NODES], writes={ATTACHMENTS: [CREATE]}
        ),
        per_object(
            "detach controller",
            WORLD,
            ATTACHMENTS,
            detach,
            _detach_pace,
            watches=[PODS, NODES],
            writes={ATTACHMENTS: [DELETE]},
        ),
    ),
    start=_start,
    needs=some_pod(lambda pod: pod.volumes),
    enables=(),
    rank=130,
)
