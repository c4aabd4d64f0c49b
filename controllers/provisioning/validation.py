"""The pending pods that Karpenter drops before it simulates anything.

Upstream: `Provisioner.Validate` and `ValidateRequirement`. demand.py checks its volumes. A label that a provider
restricts is refused later here, with the claim. Left out: v1.8's wider ban on `kubernetes.io` and `k8s.io` labels.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import chain

from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    HOSTNAME,
    NODE_POOL,
    ON_DEMAND,
    RESERVED,
    SPOT,
    Expression,
    Operator,
)
from dovetail.controllers.objects.workloads import PodSpec

_COMPARISONS = (Operator.GT, Operator.LT, Operator.GTE, Operator.LTE)


@lru_cache(maxsize=1024)
def rejection(pod: PodSpec) -> str | None:
    """Why Karpenter ignores the pod. One bad term is enough, even if another could be met."""
    heaviest = max(pod.preferred_nodes, key=lambda each: each.weight, default=None)
    first_attempt = chain(*pod.required_nodes[:1], heaviest.selector if heaviest else ())
    if any(each.key == NODE_POOL and each.operator is Operator.DOES_NOT_EXIST for each in first_attempt):
        return f"it asks for a node without the label {NODE_POOL}"
    return next(filter(None, map(_flaw, chain(pod.node_selector, *pod.required_nodes))), None)


def _flaw(expression: Expression) -> str | None:
    key, values = expression.key, expression.values
    domain = key.rpartition("/")[0]
    if key == HOSTNAME or (f".{domain}".endswith(".karpenter.sh") and key not in (NODE_POOL, CAPACITY_TYPE)):
        return f"it selects nodes by the restricted label {key}"
    if key == CAPACITY_TYPE and expression.operator is Operator.IN and {ON_DEMAND, SPOT, RESERVED}.isdisjoint(values):
        return f"it asks for no known value of {key}"
    if expression.operator in _COMPARISONS and not values[0].isdecimal():
        return f"it compares {key} with {values[0]}, which is not a whole number of 0 or more"
    return None
