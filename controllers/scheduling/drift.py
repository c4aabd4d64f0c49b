"""Whether a launched machine still meets its pool's requirements."""

from __future__ import annotations

from collections.abc import Mapping

from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.scheduling.requirements import conflict, of_labels, of_selector


def meets_requirements(pool: NodePool, labels: Mapping[str, str]) -> bool:
    """No key is open here: a well-known label that the pool requires and the claim lacks is drift too.

    Upstream: pkg/controllers/nodeclaim/disruption/drift.go, areRequirementsDrifted.
    """
    required = of_selector(pool.template.requirements)
    return conflict(of_labels({key: labels[key] for key in required if key in labels}), required) is None
