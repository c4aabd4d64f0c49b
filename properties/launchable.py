"""What a pool could launch for a pod. Properties judge Karpenter's simulation by this, so it must not call that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    NODE_POOL,
    OS,
    REGION,
    SPOT,
    WINDOWS_BUILD,
    ZONE,
    Expression,
    Labels,
    Operator,
    selects,
)
from dovetail.controllers.objects.machines import Machine
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.properties.feasibility import bad_labels, bad_taint, in_words, no_room, out_of_reach

_SET_ON_REQUEST = (ARCH, OS, REGION, WINDOWS_BUILD)
"""Where no instance type says otherwise, a provider gives these labels the value that a pod asks for."""

_UNNAMED_VALUE = "5577006791"
"""Stands for all the values that no manifest names."""


def machines_for(
    pod: PodSpec,
    pool: NodePool,
    instance_types: Sequence[InstanceType],
    zones: Sequence[str],
    daemons: Sequence[PodSpec],
    any_spot: bool = False,
) -> tuple[Machine, ...]:
    """All that the pool could launch to hold the pod beside its DaemonSets, by the allocatable that Karpenter expects.

    Limits and other pods are ignored, and so are pod affinity and spread, which depend on other pods. With `any_spot`,
    a spot launch need not be the cheapest.
    """
    return _survey(pod, pool, tuple(instance_types), tuple(zones), tuple(daemons), any_spot)[0]


def why_not(
    pod: PodSpec,
    pool: NodePool,
    instance_types: Sequence[InstanceType],
    zones: Sequence[str],
    daemons: Sequence[PodSpec],
    any_spot: bool = False,
) -> str | None:
    """Why `machines_for` finds nothing, or None if it finds something."""
    return _survey(pod, pool, tuple(instance_types), tuple(zones), tuple(daemons), any_spot)[1]


_Types = tuple[InstanceType, ...]
_Launchable = tuple[tuple[Machine, Labels], ...]

_Choices = tuple[tuple[str, tuple[str | None, ...]], ...]
"""The values to try for each label that neither the type nor the offering decides. None leaves the label off."""


@lru_cache(maxsize=256)
def _survey(
    pod: PodSpec, pool: NodePool, types: _Types, zones: tuple[str, ...], daemons: tuple[PodSpec, ...], any_spot: bool
) -> tuple[tuple[Machine, ...], str | None]:
    if reason := bad_taint(pod, pool.template.taints):
        return (), reason
    launchable = _launchable(pool, types, zones, _label_choices(pod, pool, types))
    if not launchable:
        return (), "its own requirements rule out every instance type"
    if pool.replicas is not None:
        # No pod has a say in what a static pool launches.
        launchable = _unprompted(pool, launchable, any_spot)

    suitable = [(machine, labels) for machine, labels in launchable if not bad_labels(pod, labels)]
    if not suitable:
        return (), _mismatch(pod, [labels for _, labels in launchable])

    tolerant = [daemon for daemon in daemons if not bad_taint(daemon, pool.template.taints)]
    shortages = {
        machine: no_room(pod, [each for each in tolerant if not bad_labels(each, labels)], machine.type.allocatable)
        for machine, labels in suitable
    }
    roomy = tuple(machine for machine, shortage in shortages.items() if not shortage)
    if not roomy:
        dearest = max(shortages, key=lambda machine: machine.type.price)
        none = "no instance type has room"
        if pool.replicas is not None:
            none = "a static pool launches only its cheapest type, which has no room"
        beside = " beside its DaemonSets" if tolerant else ""
        return (), f"{none}{beside} (on {dearest.type.name}, {shortages[dearest]})"
    if pool.replicas is None and (reason := _too_uniform(pool, {machine.type for machine in roomy}, zones)):
        return (), reason
    return roomy, None


def _unprompted(pool: NodePool, launchable: _Launchable, any_spot: bool) -> _Launchable:
    """What a claim that requests nothing can get: the cheapest plain type, or any plain type on spot."""
    if pool.template.filters_types:
        launchable = tuple(each for each in launchable if not each[0].type.is_exotic) or launchable
    least = min(machine.price for machine, _ in launchable)
    return tuple(each for each in launchable if each[0].price == least or (any_spot and each[0].capacity_type == SPOT))


def _label_choices(pod: PodSpec, pool: NodePool, types: _Types) -> _Choices:
    decided = {ZONE, CAPACITY_TYPE, NODE_POOL, *pool.template.labels, *(key for kind in types for key in kind.labels)}
    of_pod = [*pod.node_selector, *(expression for term in pod.required_nodes for expression in term)]
    of_pool = pool.template.requirements
    keys = {each.key for each in of_pool} | {each.key for each in of_pod if each.key in _SET_ON_REQUEST}
    choices = []
    for key in sorted(keys - decided):
        own = [each for each in (*of_pool, *of_pod) if each.key == key]
        if key == WINDOWS_BUILD:  # Karpenter draws no value for it, and a provider has none of its own.
            values = {value for each in own if each.operator is Operator.IN for value in each.values}
        else:
            values = {_UNNAMED_VALUE, *(value for each in own for value in _telling_values(each))}
        choices.append((key, (None, *sorted(values))))
    return tuple(choices)


def _telling_values(expression: Expression) -> Iterator[str]:
    """The values at which an expression's answer changes."""
    yield from expression.values
    if expression.operator in (Operator.GT, Operator.LT) and expression.values[0].removeprefix("-").isdecimal():
        yield str(int(expression.values[0]) + (1 if expression.operator is Operator.GT else -1))


@lru_cache(maxsize=16)
def _launchable(pool: NodePool, types: _Types, zones: tuple[str, ...], choices: _Choices) -> _Launchable:
    """Each machine that meets the pool's requirements, with the labels that its node would come to have."""
    template = pool.template
    provided = {ZONE, CAPACITY_TYPE, *(key for kind in types for key in kind.labels)}
    settings = [
        [{} if value is None else {key: value} for value in values if _allows(template.requirements, key, value)]
        for key, values in choices
    ]
    machines = []
    offerings = (each for kind in types for each in product([kind], kind.zones_among(zones), kind.capacity_types))
    for (kind, zone, capacity_type), custom in product(offerings, product(*settings)):
        offered = {**kind.labels, ZONE: zone, CAPACITY_TYPE: capacity_type}
        chosen = {key: value for setting in custom for key, value in setting.items()}
        labels = Labels({**template.labels, **chosen, **offered, NODE_POOL: pool.name})
        agrees = all(offered.get(key) == value for key, value in template.labels.items() if key in provided)
        if agrees and selects(template.requirements, labels):
            machine = Machine(pool=pool.name, type=kind, zone=zone, capacity_type=capacity_type, labels=labels)
            machines.append((machine, machine.labels_as("a new node", registered=True, initialized=True)))
    return tuple(machines)


def _allows(requirements: Sequence[Expression], key: str, value: str | None) -> bool:
    return all(each.matches({} if value is None else {key: value}) for each in requirements if each.key == key)


def _mismatch(pod: PodSpec, candidates: Sequence[Labels]) -> str:
    """Name one expression that no machine meets if there is one, and otherwise all that they cannot meet together."""
    terms = [pod.node_selector + term for term in pod.required_nodes or ((),)]
    for volume in pod.volumes:
        if not any(map(volume.reaches, candidates)):
            return f"{out_of_reach(volume)}, which none of its nodes would match"
        terms = [term + more for term in terms for more in volume.topology or ((),)]
    culprits = []
    for term in terms:
        unmet = [each for each in term if not any(map(each.matches, candidates))]
        culprits.append(in_words(unmet[:1] or term))
    return f"none of its nodes would match {' or '.join(dict.fromkeys(culprits))}"


def _too_uniform(pool: NodePool, types: set[InstanceType], zones: Sequence[str]) -> str | None:
    """`minValues` counts the values that the types offer, whether or not the pool or the pod allows them."""
    offered = {ZONE: set(zones), CAPACITY_TYPE: {way for kind in types for way in kind.capacity_types}}
    for each in pool.template.requirements:
        if each.min_values:
            values = offered.get(each.key) or {kind.labels[each.key] for kind in types if each.key in kind.labels}
            if len(values) < each.min_values:
                wish = f"minValues asks for {each.min_values} values of {each.key}"
                return f"{wish}, and the types that could hold the pod have {len(values)}"
    return None
