"""How much is left of a claim's `terminationGracePeriod`."""

from __future__ import annotations

from dovetail.controllers.objects.kinds import CLAIMS, View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.kinds import Home, Kind

OUT_OF_GRACE: Kind[int] = Kind("spent grace period", Home.WORLD, follows=CLAIMS)
"""The seconds left to a claim's deadline, as of the last time that some pod came to need them all, or 0."""


def time_left(view: View, claim: NodeClaim) -> int | None:
    return view[OUT_OF_GRACE].get(claim.name, claim.template.grace_seconds)


def is_out_of_time(view: View, pod: Pod, claim: NodeClaim | None) -> bool:
    """Whether the pod needs all the time that is left to the claim's deadline. Karpenter then deletes it outright."""
    left = time_left(view, claim) if claim else None
    return left is not None and pod.spec.grace_seconds >= left
