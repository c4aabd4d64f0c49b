"""ResourceQuotas. Usage is worked out when a pod is created, so it is never stale.

Upstream: the ResourceQuota admission plugin, and pkg/quota/v1/evaluator/core/pods.go.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from attrs import frozen

from dovetail.controllers.objects.remarks import Fields, Obstacle
from dovetail.controllers.objects.resources import Resources, amounts, spell, total
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.kinds import Resource


@frozen(cache_hash=True)
class ResourceQuota(Resource):
    hard: Resources
    """By the keys of `spec.hard`. What each pod takes of them is in its `charges`."""

    def trace_fields(self) -> Fields:
        return {"hard": amounts(self.hard)}


def why_not_admitted(spec: PodSpec, quotas: Mapping[str, ResourceQuota], pods: Iterable[Pod]) -> Obstacle | None:
    """Why the API server would refuse one more such pod. A pod that is terminating still counts."""
    if spec.refusal:
        return Obstacle(spec.refusal, spec.workload)
    others = [pod.spec for pod in pods if not pod.finished] if spec.charges else []
    for name, charge in spec.charges.items():
        if quota := quotas.get(name):
            used = total(each.charges.get(name, {}) for each in others)
            for key, most in quota.hard.items():
                if charge.get(key) and used.get(key, 0) + charge[key] > most:
                    message = f"the quota {name} allows {spell(most)} {key}, and {spell(used.get(key, 0))} is in use"
                    return Obstacle(message, f"ResourceQuota/{name}", "spec.hard")
    return None
