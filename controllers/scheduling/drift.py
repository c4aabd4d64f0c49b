"""Whether a launched machine still meets its pool's requirements, and still matches its node class."""

from __future__ import annotations

from collections.abc import Mapping

from dovetail.controllers.objects.machines import Machine
from dovetail.controllers.objects.node_classes import NodeClass, Revision
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.scheduling.requirements import conflict, of_labels, of_selector


def meets_requirements(pool: NodePool, labels: Mapping[str, str]) -> bool:
    """No key is open here: a well-known label that the pool requires and the claim lacks is drift too.

    Upstream: pkg/controllers/nodeclaim/disruption/drift.go, areRequirementsDrifted.
    """
    required = of_selector(pool.template.requirements)
    return conflict(of_labels({key: labels[key] for key in required if key in labels}), required) is None


def node_class_drift(machine: Machine, launched: Revision, node_class: NodeClass) -> str | None:
    """Upstream: `isNodeClassDrifted` in pkg/cloudprovider/drift.go of aws/karpenter-provider-aws."""
    now, settings, reservation = node_class.revision, node_class.settings, machine.type.reservation
    if launched.static != now.static:
        return "its node class has changed"
    if launched.images != now.images:
        return "its node class selects another image"
    if launched.security_groups != now.security_groups:
        return "its node class selects other security groups"
    if not set(launched.subnets) <= set(now.subnets):
        return "its node class may no longer select its subnet"
    if (
        reservation
        and not any(each.id in (None, reservation.id) for each in settings.reservations)
        and settings.is_known
    ):
        return "its node class no longer selects its capacity reservation"
    return None
