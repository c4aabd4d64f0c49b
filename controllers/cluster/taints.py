"""Which of a booting node's taints Karpenter expects to go away.

Upstream: `StateNode.Taints` in state/statenode.go, and pkg/scheduling/taints.go.
"""

from __future__ import annotations

from dovetail.controllers.cluster.state import StateNode
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.labels import NO_EXECUTE, NO_SCHEDULE, NOT_READY, UNREGISTERED, Taint
from dovetail.controllers.objects.machines import NodeClaim

HIDES_READINESS_TAINTS = VersionDifference(
    "hidesReadinessTaints",
    "The scheduling simulation ignores readiness taints on a node that is not initialized.",
    False,
    since="v1.13",
)


_EPHEMERAL = {
    (NOT_READY.key, NO_SCHEDULE),
    (NOT_READY.key, NO_EXECUTE),
    (UNREGISTERED.key, NO_EXECUTE),
    ("node.kubernetes.io/unreachable", NO_SCHEDULE),
    ("node.cloudprovider.kubernetes.io/uninitialized", NO_SCHEDULE),
}


def lasting_taints(view: View, state: StateNode) -> frozenset[Taint]:
    """Until a node is initialized, the taints that it should lose are overlooked."""
    claim, node = state.claim, state.node
    if claim is None or state.initialized:
        return node.taints if node else frozenset()
    taints = node.taints if node and node.registered else claim.template.taints
    return frozenset(t for t in taints if not is_temporary(view, claim, t))


def is_temporary(view: View, claim: NodeClaim, taint: Taint) -> bool:
    """Whether the claim's node should lose the taint before it is initialized."""
    startup = any((each.key, each.effect) == (taint.key, taint.effect) for each in claim.template.startup_taints)
    return startup or is_ephemeral(view, taint)


def is_ephemeral(view: View, taint: Taint) -> bool:
    hides_readiness = HIDES_READINESS_TAINTS(view)
    return (taint.key, taint.effect) in _EPHEMERAL or (hides_readiness and taint.key.startswith("readiness.k8s.io/"))
