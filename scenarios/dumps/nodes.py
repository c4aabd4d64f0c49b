"""A dump's Nodes and NodeClaims, at any point of their life."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from attrs import evolve, frozen

from dovetail.controllers.objects.instance_types import InstanceType, LaunchRequest
from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    CORDONED,
    EXCLUDE_FROM_BALANCERS,
    HOSTNAME,
    INITIALIZED,
    INSTANCE_TYPE,
    NODE_POOL,
    ON_DEMAND,
    REGISTERED,
    ZONE,
    Labels,
    Operator,
    Selector,
    selects,
)
from dovetail.controllers.objects.machines import Condition, Instance, Machine, Node, NodeClaim, Phase
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.scenario import DumpedNode, Scenario, StartingNode
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.scenarios.dumps.documents import Documents, conditions_in, dumped, has_condition
from dovetail.scenarios.dumps.pods import static_requests
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.manifests.selectors import CAPACITY_TYPES, current_name, read_expression, read_taint
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.reading.units import parse_duration, parse_time

DEADLINE = "karpenter.sh/nodeclaim-termination-timestamp"
_OWN_LABELS = (HOSTNAME, REGISTERED, INITIALIZED)


@frozen
class Pair:
    """A Node and its claim. The model has one name for both."""

    node: Document | None
    claim: Document | None

    @property
    def first(self) -> Document:
        first = self.node or self.claim
        assert first is not None
        return first


def pairs_in(documents: Documents) -> Iterator[Pair]:
    claims = {
        each.root.spelling("status", "providerID") or each.name: each for each in dumped(documents, kinds.NODE_CLAIM)
    }
    for node in dumped(documents, kinds.NODE):
        yield Pair(node, claims.pop(node.root.spelling("spec", "providerID"), None))
    yield from (Pair(None, claim) for claim in claims.values())


def read_dumped_nodes(documents: Documents, scenario: Scenario, report: Diagnostics) -> tuple[StartingNode, ...]:
    reader = _DumpReader(scenario, static_requests(documents, report), report)
    nodes = [reader.read(each) for each in pairs_in(documents)]
    times = sorted({since for _, since in nodes if since})
    return tuple(evolve(node, age_rank=times.index(since)) if since else node for node, since in nodes)


class _DumpReader:
    def __init__(self, scenario: Scenario, static: Mapping[str, Resources], report: Diagnostics) -> None:
        self._scenario, self._static, self._report = scenario, static, report
        self._pools = {each.name: each for each in scenario.objects if isinstance(each, NodePool)}

    def read(self, pair: Pair) -> tuple[StartingNode, datetime | None]:
        """The node, and since when it has been drifted."""
        name, top = pair.first.name, pair.first.open(self._report)
        claimed = pair.claim.open(self._report) if pair.claim else Field(None, self._report)
        labels = {**_labels(claimed), **_labels(top)}
        pool = self._pools.get(labels.get(NODE_POOL, "")) if pair.claim else None
        if pair.claim and pool is None:
            claimed["metadata"]["labels"].unmodelled("its NodePool is not in the dump, so it is taken to be unmanaged")
        machine = self._machine(name, top, labels, pool)
        node = _node(name, top, machine) if pair.node else None
        conditions = conditions_in(claimed)
        drift = conditions["Drifted"] if pool and has_condition(conditions, "Drifted") else Field(None, self._report)
        claim = self._claim(name, claimed, pool, machine) if pool else None
        instance = None
        if claim is None or claim.provider_id:
            # The model works out for itself whether the requirements are met, so that a change can undo that drift.
            drifted = drift.given and drift["reason"].word() != "RequirementsDrifted"
            instance = Instance(name, machine, name if claim else None, _phase(node, claim), drifted=drifted)
        start = StartingNode(
            name=name,
            type=machine.type,
            pool=machine.pool,
            zone=machine.zone,
            capacity_type=machine.capacity_type,
            drifted=drift.given,
            ready=bool(node and node.ready),
            dumped=DumpedNode(
                node=node,
                claim=claim,
                instance=instance,
                claim_name=pair.claim.name if pair.claim else None,
                drift_reason=drift["reason"].word() or None,
                expires=_expiry(claimed),
            ),
        )
        return start, drift["lastTransitionTime"].parsed(parse_time, None)

    def _machine(self, name: str, top: Field, labels: dict[str, str], pool: NodePool | None) -> Machine:
        zone, capacity_type = labels.get(ZONE, ""), labels.get(CAPACITY_TYPE, ON_DEMAND)
        kind = self._listed_type(top, labels, pool)
        capacity, allocatable = (top["status"][key].resources() for key in ("capacity", "allocatable"))
        if top.node and top.node.spelling("metadata", "labels", INITIALIZED) != "true":
            # Until a node is initialized, Karpenter counts on the devices that it has yet to report.
            allocatable = Resources({**kind.allocatable, **{key: each for key, each in allocatable.items() if each}})
        room = allocatable.less(self._static.get(name, {}))
        return Machine(
            pool=pool.name if pool else None,
            type=evolve(kind, capacity=capacity or kind.capacity, actual_allocatable=room),
            zone=zone,
            capacity_type=capacity_type,
            labels=Labels({key: value for key, value in labels.items() if key not in _OWN_LABELS}),
        )

    def _listed_type(self, top: Field, labels: Mapping[str, str], pool: NodePool | None) -> InstanceType:
        """The catalog's entry, which has the price. A node with none is still as large as it says."""
        name, capacity_type = labels.get(INSTANCE_TYPE, ""), labels.get(CAPACITY_TYPE, ON_DEMAND)
        offered = self._scenario.every_offerings(pool.template)[0].types if pool else ()
        namesakes = [each for each in (*offered, *self._scenario.instance_types) if each.name == name]
        if namesakes:
            return max(namesakes, key=lambda each: capacity_type in each.capacity_types)
        if pool and name:
            message = f"the instance type {quoted(name)} has no price here: describe it with --instance-types"
            top["metadata"]["labels"][INSTANCE_TYPE].unmodelled(message)
        room = top["status"]["allocatable"].resources()
        return InstanceType(
            name=name or "unknown",
            labels=Labels(),
            price=0,
            spot_price=0,
            capacity=room,
            allocatable=room,
            actual_allocatable=room,
        )

    def _claim(self, name: str, top: Field, pool: NodePool, machine: Machine) -> NodeClaim:
        stated, launched = conditions_in(top), top["status"]["providerID"].filled
        conditions = {each for each in Condition if has_condition(stated, each)}
        if has_condition(stated, "Drained", "Unknown"):
            conditions.add(Condition.DRAINING)
        template = pool.template
        if Condition.DRIFTED in conditions:
            template = evolve(
                template,
                taints=tuple(map(read_taint, top["spec"]["taints"].items())),
                grace_seconds=top["spec"]["terminationGracePeriod"].parsed(parse_duration, None),
            )
        last_event = top["status"]["lastPodEventTime"].parsed(parse_time, None)
        waited = last_event and (self._scenario.clock - last_event).total_seconds() >= (pool.consolidate_after or 0)
        waits = bool(pool.consolidate_after) and pool.replicas is None
        return NodeClaim(
            name,
            pool.name,
            template,
            request=None if launched else self._request(top["spec"], template),
            provider_id=name if launched else None,
            machine=machine if launched else None,
            conditions=frozenset(conditions),
            quiet=waits and (Condition.CONSOLIDATABLE in conditions or bool(waited)),
            has_deadline=top["metadata"]["annotations"][DEADLINE].given,
            finalizer=top["metadata"]["finalizers"].filled,
            deleting=top["metadata"]["deletionTimestamp"].given,
        )

    def _request(self, spec: Field, template: NodeTemplate) -> LaunchRequest:
        """What a claim that has yet to launch leaves the provider to choose from."""
        required = [read_expression(each, tuple(Operator)) for each in spec["requirements"].items()]
        offerings, requests = self._scenario.every_offerings(template)[0], spec["resources"]["requests"].resources()

        def on(*keys: str) -> Selector:
            return tuple(each for each in required if each.key in keys)

        types = [each for each in offerings.types if selects(on(*each.labels), each.labels)]
        decided = {ZONE, CAPACITY_TYPE, NODE_POOL, *(key for each in offerings.types for key in each.labels)}
        custom = {each.key: each.values for each in required if each.operator is Operator.IN}
        custom |= {key: (value,) for key, value in template.labels.items()}
        return LaunchRequest(
            types=tuple(each for each in types if requests.fits(each.allocatable)),
            zones=tuple(each for each in offerings.zones if selects(on(ZONE), {ZONE: each})),
            capacity_types=tuple(
                each
                for each in CAPACITY_TYPES
                if selects(on(CAPACITY_TYPE), {CAPACITY_TYPE: each}) and any(each in t.capacity_types for t in types)
            ),
            labels=FrozenMap({key: values for key, values in custom.items() if key not in decided}),
            filtered=template.filters_types,
        )


def _labels(top: Field) -> dict[str, str]:
    return {current_name(each.name): each.word() for each in top["metadata"]["labels"].entries()}


def _node(name: str, top: Field, machine: Machine) -> Node:
    metadata, taints = top["metadata"], set(map(read_taint, top["spec"]["taints"].items()))
    return Node(
        name,
        machine,
        frozenset(taints | {CORDONED} if top["spec"]["unschedulable"].flag() else taints),
        ready=has_condition(conditions_in(top), "Ready"),
        registered=metadata["labels"][REGISTERED].word() == "true",
        initialized=metadata["labels"][INITIALIZED].word() == "true",
        do_not_disrupt=metadata["annotations"][DO_NOT_DISRUPT].word() == "true",
        excluded_from_balancers=metadata["labels"][EXCLUDE_FROM_BALANCERS].word() == "karpenter",
        finalizer=any(each.word() == "karpenter.sh/termination" for each in metadata["finalizers"].items()),
        deleting=metadata["deletionTimestamp"].given,
    )


def _phase(node: Node | None, claim: NodeClaim | None) -> Phase:
    if claim and claim.has(Condition.INSTANCE_TERMINATING):
        return Phase.STOPPING
    if node is None:
        return Phase.RUNNING if claim and claim.has(Condition.REGISTERED) else Phase.BOOTING
    return Phase.JOINED if claim and not node.ready and not node.initialized else Phase.RUNNING


def _expiry(claim: Field) -> datetime | None:
    created, after = claim["metadata"]["creationTimestamp"].parsed(parse_time, None), claim["spec"]["expireAfter"]
    seconds = None if after.word() == "Never" else after.parsed(parse_duration, None)
    return None if created is None or seconds is None else created + timedelta(seconds=seconds)
