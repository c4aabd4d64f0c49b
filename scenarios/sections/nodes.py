"""`nodes` and `bootTaints`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from attrs import evolve, frozen

from dovetail.controllers.objects.instance_types import InstanceType, Offerings
from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    HOSTNAME,
    NODE_POOL,
    ZONE,
    Expression,
    Operator,
    Selector,
    Taint,
    selects,
    untolerated,
)
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.resources import spell, total
from dovetail.controllers.objects.scenario import Scenario, StartingNode
from dovetail.controllers.objects.workloads import PodSpec, Workload
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.scenarios.manifests.selectors import CAPACITY_TYPES, conditions_of, read_taint
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.limits import MOST_NODES
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.sections.instance_types import read_identifier
from dovetail.scenarios.sections.names import Names

_FIELDS = words("name instanceType pool zone capacityType pods drifted ready count")
_NOT_YET = "an `apply` event creates it later, so it is not there at the start"


def read_node_names(field: Field, dumped: Mapping[str, bool]) -> dict[str, bool]:
    """Each node's name and whether it is in a pool, which events need before the rest can be read."""
    names = dict(dumped)
    for item in field.items():
        for name in names_of(item):
            if name in names:
                item["name"].reject(f"repeats {quoted(name)}", "give each node its own name")
            names[name] = item["pool"].given
        if len(names) > MOST_NODES:
            field.reject(f"holds more than {MOST_NODES:,} nodes")
            field.report.raise_problems()
    return names


def names_of(item: Field) -> list[str]:
    name = read_identifier(item["name"].required())
    count = item["count"].integer(None, most=MOST_NODES)
    if not name:
        return []
    return [name] if count is None else [f"{name}-{number}" for number in range(1, count + 1)]


def read_nodes(field: Field, names: Names, scenario: Scenario) -> tuple[StartingNode, ...]:
    reader = _NodeReader(
        names,
        scenario=scenario,
        pools={each.name: each for each in scenario.objects if isinstance(each, NodePool)},
        workloads={each.name: each for each in scenario.objects if isinstance(each, Workload)},
        placed=Counter(),
        trusted=not field.report.problem_count,
    )
    return tuple(node for rank, item in enumerate(field.items()) for node in reader.read(item.only(_FIELDS), rank))


@frozen
class _NodeReader:
    names: Names
    scenario: Scenario
    pools: Mapping[str, NodePool]
    workloads: Mapping[str, Workload]
    placed: Counter[str]
    trusted: bool
    """Whether all so far was read without a problem. If not, some figures are stand-ins, not worth checking."""

    def read(self, item: Field, rank: int) -> list[StartingNode]:
        node_names = names_of(item)
        pool = self._read_pool(item["pool"])
        drifted, ready = item["drifted"].flag(), item["ready"].flag(True)
        if drifted and not item["pool"].given:
            item["drifted"].reject("needs a `pool`: only a node that Karpenter manages can drift")
        template = pool.template if pool else NodeTemplate()
        type_name = self.names.instance_type(item["instanceType"].required())
        zone = self.names.zone(item["zone"]) or _first_allowed(template, ZONE, self._offerings(template).zones)
        first_capacity_type = _first_allowed(template, CAPACITY_TYPE, CAPACITY_TYPES)
        capacity_type = item["capacityType"].choice(CAPACITY_TYPES, first_capacity_type)
        pods = tuple(self._read_pods(item["pods"], len(node_names)))
        if type_name is None or not node_names:
            return []
        node = StartingNode(
            name=node_names[0],
            type=self._type_named(type_name, template, zone, capacity_type),
            pool=pool.name if pool else None,
            zone=zone,
            capacity_type=capacity_type,
            pods=pods,
            drifted=drifted,
            ready=ready,
            age_rank=rank,
        )
        if self.trusted and item.sound:
            if not drifted:  # A node drifts for just this reason: its pool no longer allows it.
                self._check_allowed(item, node, template)
            self._check_fit(item["pods"], node, template)
        return [evolve(node, name=name) for name in node_names]

    def _offerings(self, template: NodeTemplate) -> Offerings:
        return self.scenario.every_offerings(template)[0]

    def _type_named(self, name: str, template: NodeTemplate, zone: str, capacity_type: str) -> InstanceType:
        """The variant that suits the node best. A drifted node may have a type that its class no longer offers."""

        def suitability(kind: InstanceType) -> tuple[bool, ...]:
            own = tuple(each for each in conditions_of(template) if each.key in kind.labels)
            return capacity_type in kind.capacity_types, bool(kind.zones_among([zone])), selects(own, kind.labels)

        offered = [each for each in self._offerings(template).types if each.name == name]
        return max(offered or (each for each in self.scenario.instance_types if each.name == name), key=suitability)

    def _read_pool(self, field: Field) -> NodePool | None:
        name = self.names.pool(field)
        if name and name not in self.pools:
            field.reject(f"names {quoted(name)}, but {_NOT_YET}")
        return self.pools.get(name or "")

    def _read_pods(self, field: Field, copies: int) -> Iterator[str]:
        for item in field.items():
            workload = self.names.workload(item)
            if workload is None:
                continue
            name = workload.name
            self.placed[name] += copies
            if name not in self.workloads:
                item.reject(f"names {name}, but {_NOT_YET}")
            elif workload.template.is_daemon:
                item.reject(f"names {name}, whose pods are implied", "remove it")
            elif self.placed[name] > workload.replicas and self.trusted:
                remedy = None if name.startswith("Pod/") else "raise the count under `replicas`"
                item.reject(f"places replica {self.placed[name]} of {name}, which has {workload.replicas}", remedy)
            else:
                yield name

    def _check_allowed(self, item: Field, node: StartingNode, template: NodeTemplate) -> None:
        labels = {**node.type.labels, ZONE: node.zone, CAPACITY_TYPE: node.capacity_type}
        # A key that no type has is the user's own, and the node gets whichever value its pool requires.
        of_types = {key for each in self._offerings(template).types for key in each.labels}
        decided = (of_types - set(template.labels)) | set(labels)
        for requirement in conditions_of(template):
            if requirement.key in decided and not requirement.matches(labels):
                field = item[{ZONE: "zone", CAPACITY_TYPE: "capacityType"}.get(requirement.key, "instanceType")]
                complaint = "is not one that" if field.given else "has no value that"
                remedy = "change the node or the pool, or mark the node `drifted: true`"
                field.reject(f"{complaint} the pool {node.pool} allows: it requires {_spell(requirement)}", remedy)

    def _check_fit(self, field: Field, node: StartingNode, template: NodeTemplate) -> None:
        if not node.pods:
            return
        daemons = [each for each in self.workloads.values() if _runs_on(each.template, node, template)]
        needed = total(each.template.requests for each in (*daemons, *(self.workloads[name] for name in node.pods)))
        for resource, amount in needed.items():
            if amount > (room := node.type.actual_allocatable.get(resource, 0)):
                counted = " with DaemonSets" if daemons else ""
                field.reject(
                    f"do not fit: they need {spell(amount)} {resource}{counted}; {node.type.name} has {spell(room)}",
                    "list fewer pods, or use a larger type",
                )


def _first_allowed(template: NodeTemplate, key: str, values: tuple[str, ...]) -> str:
    """If the pool allows none, just the first."""
    conditions = tuple(each for each in conditions_of(template) if each.key == key)
    return next(chain((value for value in values if selects(conditions, {key: value})), values), "")


def _runs_on(pod: PodSpec, node: StartingNode, template: NodeTemplate) -> bool:
    """Whether this is a DaemonSet's pod that is sure to be on the node."""
    if not pod.is_daemon or untolerated(template.taints, pod.tolerations):
        return False
    labels = {**template.labels, **node.type.labels, ZONE: node.zone, CAPACITY_TYPE: node.capacity_type}
    labels |= {HOSTNAME: node.name} | ({NODE_POOL: node.pool} if node.pool else {})
    undecided = {each.key for each in template.requirements} - set(labels)

    def surely(selector: Selector) -> bool:
        return selects(selector, labels) and not any(each.key in undecided for each in selector)

    return surely(pod.node_selector) and any(map(surely, pod.required_nodes or ((),)))


def _spell(requirement: Expression) -> str:
    shown = ", ".join(islice(requirement.values, 6)) + (", ..." if len(requirement.values) > 6 else "")
    takes_values = requirement.operator not in (Operator.EXISTS, Operator.DOES_NOT_EXIST)
    return f"{requirement.key} {requirement.operator}" + (f" [{shown}]" if takes_values else "")


def read_boot_taints(field: Field, names: Names) -> FrozenMap[str, tuple[Taint, ...]]:
    taints: dict[str, tuple[Taint, ...]] = {}
    for item in field.items():
        taint = read_taint(item.only(("pool", "key", "effect", "value")))
        if (pool := names.pool(item["pool"].required())) and taint not in taints.get(pool, ()):
            taints[pool] = (*taints.get(pool, ()), taint)
    return FrozenMap(taints)
