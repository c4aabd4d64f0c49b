"""Stand-in instance types for a pool of another cloud, so that whatever needs no catalog can still be judged.

A stand-in holds any one pod, and no second. That is the layout in which a disruption takes the fewest replicas, so a
finding on it is true of the real types too. What depends on real sizes or prices has no verdict.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.controllers.objects.instance_types import DOLLAR, InstanceType
from dovetail.controllers.objects.labels import ARCH, INSTANCE_TYPE, OS, Expression, Labels, Operator
from dovetail.controllers.objects.node_classes import AWS
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.resources import CPU, MEMORY, NODES, ONE, PODS, Resources
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.scenarios.manifests.selectors import conditions_of
from dovetail.scenarios.reading.units import GIB

_USUAL_LABELS = {ARCH: "amd64", OS: "linux", INSTANCE_TYPE: "any-type"}


def without_sizes(pool: NodePool) -> NodePool:
    """The pool less its limits on resources. One of those may also be what keeps it within a limit on nodes."""
    counts_only_nodes = pool.replicas is not None or pool.limits.keys() == {NODES}
    return pool if counts_only_nodes else evolve(pool, limits=Resources())


def stand_in_types(pool: NodePool, pods: Sequence[PodSpec]) -> tuple[InstanceType, ...]:
    """One type for each set of the provider's labels that the pool allows and a pod asks for."""
    size = {CPU: ONE, MEMORY: GIB}
    for pod in pods:
        size |= {name: max(2 * amount, size.get(name, 0)) for name, amount in pod.requests.items()}
    must_share = any(term.weight is None and term.selects(pod) for pod in pods for term in pod.affinity)
    room = Resources(size | {PODS: (2 if must_share else 1) * ONE})
    own = conditions_of(pool.template)
    wishes = [(), *((*pod.node_selector, *term) for pod in pods for term in pod.required_nodes or ((),))]
    label_sets = dict.fromkeys(filter(None, (_labels_meeting((*own, *wish), pool.template) for wish in wishes)))
    return tuple(
        InstanceType(
            name=labels[INSTANCE_TYPE],
            labels=labels,
            capacity=room,
            allocatable=room,
            actual_allocatable=room,
            price=DOLLAR,
            spot_price=DOLLAR,
        )
        for labels in label_sets
    )


def _labels_meeting(conditions: Sequence[Expression], template: NodeTemplate) -> Labels | None:
    """The labels that a type decides, with values that meet the conditions. None if they contradict each other."""
    labels: dict[str, str] = {}
    for key in {*_USUAL_LABELS, *(each.key for each in conditions if _is_set_by_provider(each.key, template))}:
        own = [each for each in conditions if each.key == key]
        choices = ({} if value is None else {key: value} for value in _values_to_try(key, own))
        chosen = next((choice for choice in choices if all(each.matches(choice) for each in own)), None)
        if chosen is None:
            return None
        labels |= chosen
    return Labels(labels)


def _is_set_by_provider(key: str, template: NodeTemplate) -> bool:
    """Each provider keeps its labels under a domain such as karpenter.azure.com, or under that of its cloud."""
    domain = key.rpartition("/")[0]
    of_karpenter = domain.startswith("karpenter.") and domain not in ("karpenter.sh", AWS)
    return of_karpenter or (f"karpenter.{domain}" == template.class_group and key not in template.labels)


def _values_to_try(key: str, conditions: Sequence[Expression]) -> Iterator[str | None]:
    yield _USUAL_LABELS.get(key)
    for each in conditions:
        if each.operator is Operator.IN:
            yield from each.values
        elif each.values and each.values[0].isdecimal():
            yield from (str(int(each.values[0]) + step) for step in (0, 1, -1))
    yield "arm64" if key == ARCH else "other"
