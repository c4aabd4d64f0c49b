"""Which unbound pods Karpenter launches for.

Upstream: `IsProvisionable` in pkg/utils/pod/scheduling.go, and `GetPendingPods` in provisioning/provisioner.go.
"""

from __future__ import annotations

from controllers.objects.kinds import PODS, View
from controllers.objects.workloads import Pod, Unplaced


def pending_pods(view: View) -> list[Pod]:
    return [pod for pod in view[PODS].values() if is_provisionable(view, pod)]


def is_provisionable(view: View, pod: Pod) -> bool:
    """A pod that a scheduler has nominated to a node is taken as served."""
    return pod.node is None and pod.unplaced is Unplaced.UNSCHEDULABLE and not pod.spec.is_daemon and not pod.nominated
