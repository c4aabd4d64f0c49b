"""Windows pools. On AWS a pool's node class picks the operating system, and any amd64 type can run either.

Node classes' images are not read, so a pool is taken to run Windows if it asks for it by name, and Linux otherwise.
"""

from __future__ import annotations

from typing import TypeGuard

from attrs import evolve

from dovetail.controllers.objects.labels import ARCH, OS, Expression, Labels, Operator
from dovetail.controllers.objects.machines import InstanceType
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import ONE, PODS, Resources
from dovetail.controllers.objects.scenario import Manifest, Put, Scenario
from dovetail.scenarios.catalog.facts import AUTO_MODE_PREFIX, KARPENTER_PREFIX, allocatable_of
from dovetail.scenarios.manifests.selectors import conditions_of

_WINDOWS = "windows"
_WINDOWS_PODS = 110 * ONE
_LINUX_ONLY = Expression(OS, Operator.IN, ("linux",))


def with_windows(types: tuple[InstanceType, ...], objects: tuple[Manifest, ...]) -> tuple[InstanceType, ...]:
    """If a pool asks for Windows, each amd64 type of AWS is listed a second time, with the same name and price."""
    if not any(isinstance(each, NodePool) and _WINDOWS in _systems_named(each) for each in objects):
        return types
    return types + tuple(_on_windows(each) for each in types if _from_aws(each) and each.labels[ARCH] == "amd64")


def with_other_pools_on_linux(scenario: Scenario) -> Scenario:
    """Keep the pools that name no system from launching what `with_windows` added."""
    if not any(_from_aws(each) and each.labels[OS] == _WINDOWS for each in scenario.instance_types):
        return scenario
    events = (
        evolve(each, action=evolve(each.action, objects=_on_linux(each.action.objects)))
        if isinstance(each.action, Put)
        else each
        for each in scenario.events
    )
    return evolve(scenario, objects=_on_linux(scenario.objects), events=tuple(events))


def _from_aws(kind: InstanceType) -> bool:
    return all(f"{prefix}hypervisor" in kind.labels for prefix in (KARPENTER_PREFIX, AUTO_MODE_PREFIX))


def _systems_named(pool: NodePool) -> set[str]:
    conditions = conditions_of(pool.template)
    return {value for each in conditions if each.key == OS and each.operator is Operator.IN for value in each.values}


def _on_windows(kind: InstanceType) -> InstanceType:
    capacity = Resources({**kind.capacity, PODS: _WINDOWS_PODS})
    room = allocatable_of(capacity)
    labels = Labels({**kind.labels, OS: _WINDOWS})
    return evolve(kind, labels=labels, capacity=capacity, allocatable=room, actual_allocatable=room)


def _names_no_system(each: Manifest) -> TypeGuard[NodePool]:
    return isinstance(each, NodePool) and not _systems_named(each)


def _on_linux(objects: tuple[Manifest, ...]) -> tuple[Manifest, ...]:
    return tuple(
        evolve(each, template=evolve(each.template, requirements=(*each.template.requirements, _LINUX_ONLY)))
        if _names_no_system(each)
        else each
        for each in objects
    )
