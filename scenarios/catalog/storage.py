"""Ephemeral storage on nodes whose disk is not known."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.resources import ONE, Resources
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE

_AMPLE = {EPHEMERAL_STORAGE: 2**50 * ONE}


def asks_for_storage(objects: Iterable[Manifest]) -> bool:
    return any(isinstance(each, Workload) and EPHEMERAL_STORAGE in each.template.requests for each in objects)


def with_room_for_storage(types: Iterable[InstanceType]) -> tuple[InstanceType, ...]:
    """A type that states no disk gets room for any request. Its capacity stays, so the room counts towards no limit."""
    return tuple(
        evolve(
            each,
            allocatable=Resources(_AMPLE | each.allocatable),
            actual_allocatable=Resources(_AMPLE | each.actual_allocatable),
        )
        for each in types
    )
