"""The controllers that keep a NodePool's status.

Upstream: nodepool/readiness, and for `softLimits` the counter of aws/karpenter-provider-aws v0.5.0. Left out: pool
validation, and a node class's finalizer.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dovetail.controllers.objects.kinds import KARPENTER, NODE_CLASSES, NODES, POOLS, View
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import CPU, MEMORY, Resources, total
from dovetail.controllers.provisioning.creation import SOFT_LIMITS
from dovetail.explorer.runtime.access import ANYTHING, CREATE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.plans import Plan, do
from dovetail.explorer.runtime.writes import patch


def counted_usage(pool: str, nodes: Iterable[Node]) -> Resources:
    capacity = total(node.machine.type.capacity for node in nodes if node.machine.pool == pool)
    return Resources({name: capacity.get(name, 0) for name in (CPU, MEMORY)})


def count(view: View, pool: NodePool) -> Iterator[Plan]:
    """The counter of 2021. It sums Nodes, terminating ones included, so it misses what is still booting.

    Upstream: pkg/controllers/counter in aws/karpenter-provider-aws v0.5.0.
    """
    usage = counted_usage(pool.name, view[NODES].values())
    if usage != pool.usage:
        yield do(patch(POOLS, pool.name, usage=usage))


def follow_node_class(view: View, pool: NodePool) -> Iterator[Plan]:
    """Upstream: nodepool/readiness."""
    node_class = view[NODE_CLASSES].get(pool.template.node_class)
    ready = node_class is not None and node_class.ready
    if ready != pool.ready:
        yield do(patch(POOLS, pool.name, lock=view.version(POOLS, pool.name), ready=ready))


COUNTER = Part(
    controllers=(per_object("counter", KARPENTER, POOLS, count, watches=[NODES], writes={POOLS: ["usage"]}),),
    exists=lambda scenario: scenario.behaviors[SOFT_LIMITS],
    enables=(),
    rank=210,
)
READINESS = Part(
    controllers=(
        per_object(
            "pool readiness", KARPENTER, POOLS, follow_node_class, watches=[NODE_CLASSES], writes={POOLS: ["ready"]}
        ),
    ),
    needs=Possibility(
        lambda scenario: bool(scenario.events), {NODE_CLASSES: ANYTHING, POOLS: [CREATE, "template", "ready"]}
    ),
    enables=(),
    rank=130,
)
