"""Instances boot and shut down, and their kubelets register Nodes and run pods.

A node reports its extended resources from the start, or never if its `actualAllocatable` has none. Its agents remove
its startup taints, and do so again if a repeated registration puts them back.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.objects.kinds import ATTACHMENTS, CLAIMS, INSTANCES, NODES, PODS, POOLS, View
from dovetail.controllers.objects.labels import NOT_READY, UNREGISTERED, Taint
from dovetail.controllers.objects.machines import Instance, Node, NodeClaim, Phase
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.possibilities import NODE_REMOVAL, NODE_TEMPLATE_WRITES
from dovetail.controllers.objects.remarks import Because
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.storage import has_its_volumes
from dovetail.controllers.objects.waits import tier_of
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import CONDITION, Trigger, per_object, timer
from dovetail.explorer.runtime.plans import Plan, Tier, do
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Delete, Patch, create, patch

_QUICK_SHUTDOWN_SECONDS = 5


def set_readiness(node: Node, *, ready: bool) -> Patch:
    """The kubelet's report, and the taint that the node controller keeps in step with it, as one write."""
    return patch(
        NODES, node.name, ready=ready, taints=node.taints - {NOT_READY} if ready else node.taints | {NOT_READY}
    )


def boot(view: View, instance: Instance) -> Iterator[Plan]:
    if instance.phase is instance.stalls_at:
        return
    if instance.phase is Phase.BOOTING:
        node = Node(
            instance.name, instance.machine, frozenset({UNREGISTERED, NOT_READY, *_boot_taints(view, instance)})
        )
        yield do(patch(INSTANCES, instance.name, phase=Phase.JOINED), create(NODES, node))
    elif instance.phase is Phase.JOINED and (joined := view[NODES].get(instance.name)):
        yield do(patch(INSTANCES, instance.name, phase=Phase.RUNNING), set_readiness(joined, ready=True))


def _boot_taints(view: View, instance: Instance) -> tuple[Taint, ...]:
    return view.config.scenario.boot_taints.get(instance.machine.pool or "", ())


def clear_startup_taints(view: View, instance: Instance) -> Iterator[Plan]:
    """The agents that a node waits for come up once it is Ready, and each takes its own taint away."""
    node, claim = view[NODES].get(instance.name), view[CLAIMS].get(instance.claim or "")
    if node is not None and node.ready and claim is not None:
        waiting = node.taints & {*claim.template.startup_taints, *_boot_taints(view, instance)}
        for taint in sorted(waiting - set(claim.template.taints)):
            yield do(patch(NODES, node.name, taints=node.taints - {taint}))


def shut_down(view: View, instance: Instance) -> Iterator[Plan]:
    if instance.phase is Phase.STOPPING:
        yield do(Delete(INSTANCES, instance.name))
    elif instance.interrupted:
        node = view[NODES].get(instance.name)
        silenced = [set_readiness(node, ready=False)] if node else []
        yield do(Delete(INSTANCES, instance.name), *silenced, facts=[Because("its interruption notice has run out")])


def remove_lost_node(view: View, node: Node) -> Iterator[Plan]:
    if not node.deleting and node.name not in view[INSTANCES]:
        yield do(set_readiness(node, ready=False), Delete(NODES, node.name), facts=[Because("its instance is gone")])


def collect_orphan(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if not claim.deleting and claim.pool not in view[POOLS]:
        yield do(Delete(CLAIMS, claim.name), facts=[Because("its NodePool is gone")])


def collect_disowned(view: View, node: Node) -> Iterator[Plan]:
    """Registration makes the claim the Node's owner.

    A claim goes before its instance only by a forced delete, or if the launch never reached its status.
    """
    instance = view[INSTANCES].get(node.name)
    if node.registered and not node.deleting and instance and instance.claim not in view[CLAIMS]:
        yield do(Delete(NODES, node.name), facts=[Because("its NodeClaim is gone")])


def is_silent(view: View, node: Node) -> bool:
    """Whether the kubelet of a running machine has stopped reporting. It then stops no pod either."""
    instance = None if node.ready else view[INSTANCES].get(node.name)
    return instance is not None and instance.phase is Phase.RUNNING


def run_pod(view: View, pod: Pod) -> Iterator[Plan]:
    """A healthy pod is Ready with its node and its volumes. A pod goes once it has shut down or its node has gone."""
    if pod.node is None:
        return
    node = view[NODES].get(pod.node)
    if node is None:
        yield do(Delete(PODS, pod.name, at_once=True), facts=[Because("its node is gone")])
    elif pod.deleting:
        if not is_silent(view, node):
            yield do(Delete(PODS, pod.name, at_once=True))
    elif pod.active and pod.ready != _is_healthy(view, pod, node):
        yield do(patch(PODS, pod.name, ready=not pod.ready))


def _is_healthy(view: View, pod: Pod, node: Node) -> bool:
    return node.ready and pod.spec.ready_seconds is not None and (pod.ready or has_its_volumes(view, pod))


def _pod_pace(view: View, pod: Pod) -> Trigger:
    if pod.node not in view[NODES]:
        return CONDITION
    if not pod.deleting:
        delay = not pod.ready and view.config.tracks_readiness and pod.spec.ready_seconds
        return timer(tier_of(delay)) if delay else CONDITION
    return timer(Tier.A_SECOND if pod.spec.grace_seconds <= _QUICK_SHUTDOWN_SECONDS else Tier.A_BOOT)


def _boot_pace(view: View, instance: Instance) -> Trigger:
    return timer(Tier.A_BOOT if instance.phase is Phase.BOOTING else Tier.SECONDS)


def _shutdown_pace(view: View, instance: Instance) -> Trigger:
    return timer(Tier.A_BOOT if instance.phase is Phase.STOPPING else Tier.MINUTES)


def _has_startup_taints(scenario: Scenario) -> bool:
    return bool(scenario.boot_taints) or any(pool.template.startup_taints for pool in scenario.every_pool)


_READINESS = ("ready", "taints")
MACHINES = Part(
    controllers=(
        per_object(
            "kubelet",
            WORLD,
            INSTANCES,
            boot,
            _boot_pace,
            watches=[NODES],
            writes={INSTANCES: ["phase"], NODES: [CREATE, *_READINESS]},
        ),
        per_object(
            "kubelet's pods",
            WORLD,
            PODS,
            run_pod,
            _pod_pace,
            watches=[NODES, ATTACHMENTS],
            writes={PODS: [DELETE, "ready"]},
        ),
        per_object(
            "cloud",
            WORLD,
            INSTANCES,
            shut_down,
            _shutdown_pace,
            watches=[NODES],
            writes={INSTANCES: [DELETE], NODES: _READINESS},
        ),
        per_object(
            "cloud controller",
            WORLD,
            NODES,
            remove_lost_node,
            timer(Tier.SECONDS),
            writes={NODES: [DELETE, *_READINESS]},
        ),
    ),
    enables=(),
    rank=100,
)
NODE_AGENTS = Part(
    controllers=(
        per_object(
            "node agent",
            WORLD,
            INSTANCES,
            clear_startup_taints,
            timer(Tier.SECONDS),
            watches=[NODES, CLAIMS],
            writes={NODES: ["taints"]},
        ),
    ),
    needs=Possibility(_has_startup_taints, NODE_TEMPLATE_WRITES),
    enables=(),
    rank=240,
)
ORPHAN_COLLECTOR = Part(
    # Were it instant, a provisioner with a stale pool could launch, and lose the claim, for ever with no time passing.
    controllers=(
        per_object(
            "garbage collector",
            WORLD,
            CLAIMS,
            collect_orphan,
            timer(Tier.SECONDS),
            watches=[POOLS],
            writes={CLAIMS: [DELETE]},
        ),
    ),
    needs=Possibility(lambda scenario: scenario.removes_objects, {POOLS: [DELETE], CLAIMS: [CREATE, "pool"]}),
    enables=(NODE_REMOVAL,),
    rank=140,
)
NODE_COLLECTOR = Part(
    controllers=(
        per_object(
            "node collector",
            WORLD,
            NODES,
            collect_disowned,
            timer(Tier.SECONDS),
            watches=[CLAIMS],
            writes={NODES: [DELETE]},
        ),
    ),
    needs=Possibility(
        lambda scenario: scenario.may_orphan_machines,
        {CLAIMS: ["finalizer", "provider_id"], NODES: [CREATE, "registered"]},
    ),
    enables=(),
    rank=160,
)
