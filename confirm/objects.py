"""Each kind that Karpenter reads: the model's row as a real object, and a real object as the model's row.

To give Karpenter a new kind, add a `Translation` to `TRANSLATIONS`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Protocol

from attrs import evolve, frozen

from dovetail.confirm import volumes
from dovetail.confirm.names import RealNames
from dovetail.confirm.protocol import Json
from dovetail.controllers.objects import labels
from dovetail.controllers.objects.instance_types import LaunchRequest
from dovetail.controllers.objects.kinds import (
    ATTACHMENTS,
    CLAIMS,
    MACHINE,
    NODE_CLASSES,
    NODES,
    PDBS,
    PODS,
    POOLS,
    REPLICA,
    VOLUME_CLAIMS,
    WORKLOADS,
    View,
)
from dovetail.controllers.objects.labels import Expression, Operator, Taint
from dovetail.controllers.objects.machines import Condition, Machine, Node, NodeClaim
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.subresources import disruptions_allowed
from dovetail.controllers.objects.volumes import VolumeScope
from dovetail.controllers.objects.workloads import Owner, Pod, PodDisruptionBudget, Workload
from dovetail.controllers.scheduling.claims import template_request
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.scenarios.manifests import writer
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.manifests.writer import amounts, filled, write_taint

_PROVIDER_PREFIX = "dovetail://"
DEADLINE = "karpenter.sh/nodeclaim-termination-timestamp"

_FINALIZER = "karpenter.sh/termination"
_HASHES = ("karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version")
# The host's provider takes the node class that upstream's own tests use.
_CLASS_GROUP, _CLASS_KIND = "karpenter.test.sh", "TestNodeClass"
_CLASS_LABEL = f"{_CLASS_GROUP}/{_CLASS_KIND.lower()}"
_CONDITIONS = {(str(each), "True"): each for each in Condition} | {("Drained", "Unknown"): Condition.DRAINING}
_DRIFT = "InstanceDrifted"
"""The reason that the host's provider gives."""
# A starting node is this much older than its pool's `consolidateAfter`.
_AGE_SECONDS = 3600


class Context(Protocol):
    names: RealNames
    now: float
    machines: dict[str, Machine]
    """All that was ever launched, by provider ID."""

    @property
    def truth(self) -> View: ...

    def stored(self, kind: Kind[Any], name: str) -> Json | None:
        """The real object behind a row."""


def _unchanged(_: Context, __: Json, known: Any) -> Any:
    return known


@frozen(eq=False)
class Translation:
    kind: Kind[Any]
    api_kind: str
    write: Callable[[Context, Any], Json | None]
    """The object for a row, without its name. None if Karpenter never reads such a row."""
    read: Callable[[Context, Json, Any], Any] = _unchanged
    """The row for an object, given the row as it was last known. It must read all that Karpenter can write."""
    key: Callable[[Context, Any], str] = lambda _, row: row.name
    """The real `namespace/name` of a row that is being created."""
    status: Callable[[View, Any], Json] | None = None
    """A status that another controller keeps. The model works it out from Karpenter's cache, so both trail alike."""
    shared_names: str | None = None
    companions: Callable[[Context, Any], Iterable[Json]] = lambda *_: ()
    """Whole objects that Karpenter reads beside this one, and that the model has no rows for. It sees them at once."""

    @property
    def family(self) -> str:
        """Kinds of one family share their names."""
        return self.shared_names or self.kind.name


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def condition_of(real: Json, name: str) -> Json:
    return next((each for each in real.get("status", {}).get("conditions", ()) if each["type"] == name), {})


def provider_id(context: Context, instance: str) -> str:
    return _PROVIDER_PREFIX + context.names.real(MACHINE, instance)


def instance_of(context: Context, provider: str) -> str:
    return context.names.model(MACHINE, provider.removeprefix(_PROVIDER_PREFIX))


def _condition(name: str, true: bool, since: float, reason: str | None = None) -> Json:
    return {"type": name, "status": str(true), "reason": reason or name, "lastTransitionTime": timestamp(since)}


def _lifetime(real: Json) -> dict[str, Any]:
    metadata = real["metadata"]
    return {"finalizer": _FINALIZER in metadata.get("finalizers", ()), "deleting": "deletionTimestamp" in metadata}


def _taints(listed: list[Json]) -> tuple[Taint, ...]:
    return tuple(Taint(each["key"], each["effect"], each.get("value", "")) for each in listed)


def _namespaced(name: str) -> str:
    return name if "/" in name else f"default/{name}"


def _write_class(context: Context, row: NodeClass) -> Json:
    status = {"conditions": [_condition("Ready", row.ready, context.now)]}
    return {"apiVersion": f"{_CLASS_GROUP}/v1alpha1", "status": status}


def _write_pool(_: Context, pool: NodePool) -> Json:
    """The label of the user's own kind of class becomes one more label of the template."""
    template = evolve(pool.template, class_group=_CLASS_GROUP, class_kind=_CLASS_KIND)
    return writer.write_pool(evolve(pool, template=template))


def _read_pool(_: Context, real: Json, known: NodePool) -> NodePool:
    return evolve(known, ready=condition_of(real, "NodeClassReady").get("status") == "True")


def _write_budget(_: Context, budget: PodDisruptionBudget) -> Json:
    return writer.write_disruption_budget(budget)


def _write_daemon_set(_: Context, workload: Workload) -> Json | None:
    if not workload.template.is_daemon:
        return None
    declared = evolve(workload.template, requests=workload.template.declared_requests or workload.template.requests)
    *_priority_class, real = writer.write_workload(evolve(workload, template=declared))
    real["metadata"]["uid"] = workload.name
    return real


def _pod_key(context: Context, pod: Pod) -> str:
    if GENERATED.fullmatch(pod.name):
        return context.names.fresh(REPLICA, f"{pod.spec.namespace}/{pod.spec.workload.rpartition('/')[2].lower()}")
    return _namespaced(pod.name)


def _write_pod(context: Context, pod: Pod) -> Json:
    spec, names = pod.spec, context.names
    *_, real = writer.write_workload(Workload("Pod/pod", evolve(spec, owner=Owner.POD)))
    if spec.owner is not Owner.POD:
        group = "batch/v1" if spec.owner is Owner.JOB else "apps/v1"
        owner = {"kind": str(spec.owner), "name": spec.workload.rpartition("/")[2], "uid": spec.workload}
        real["metadata"]["ownerReferences"] = [owner | {"apiVersion": group, "controller": True}]
    real["spec"] |= filled(nodeName=pod.node and names.real(MACHINE, pod.node), priority=spec.priority)
    real["spec"] |= filled(volumes=[*volumes.pod_volumes(spec)])
    conditions = [_condition("Ready", pod.ready, context.now)] if pod.node else []
    if pod.node or pod.unplaced:
        conditions.append(_condition("PodScheduled", pod.node is not None, context.now, pod.unplaced))
    if pod.preempted:
        conditions.append(_condition("DisruptionTarget", True, context.now, "PreemptionByScheduler"))
    real["status"] = filled(
        phase="Succeeded" if pod.finished else "Running" if pod.node else "Pending",
        startTime=pod.node and timestamp(context.now),
        nominatedNodeName=pod.nominated and names.real(MACHINE, pod.nominated),
        conditions=conditions,
    )
    return real


def _ephemeral_claims(context: Context, pod: Pod) -> Iterator[Json]:
    for each in with_current_volumes(context.truth, pod).spec.volumes:
        if each.scope is VolumeScope.POD:
            own = evolve(each, claim=f"{context.names.real(REPLICA, pod.name)}-{each.claim}")
            namespace, _, name = own.claim.rpartition("/")
            claim = volumes.write_claim(own)
            claim["metadata"] |= {"namespace": namespace, "name": name}
            yield from (*volumes.behind_claim(own), claim | {"kind": "PersistentVolumeClaim"})


def _read_pod(_: Context, real: Json, known: Pod) -> Pod:
    return evolve(known, **_lifetime(real))


def _machine_name(context: Context, row: Node | NodeClaim) -> str:
    return context.names.real(MACHINE, row.name)


def _write_node(context: Context, node: Node) -> Json:
    kind, claim = node.machine.type, context.truth[CLAIMS].get(node.name)
    own = {labels.HOSTNAME: _machine_name(context, node)}
    if node.registered and claim:
        own[_CLASS_LABEL] = claim.template.node_class
    if node.excluded_from_balancers:
        own[labels.EXCLUDE_FROM_BALANCERS] = "karpenter"
    return {
        "apiVersion": "v1",
        "metadata": {
            "labels": {**node.labels, **own},
            "annotations": {DO_NOT_DISRUPT: "true"} if node.do_not_disrupt else {},
            "finalizers": [_FINALIZER] if node.finalizer else [],
        },
        "spec": {"providerID": provider_id(context, node.name), "taints": [*map(write_taint, sorted(node.taints))]},
        "status": {
            "capacity": amounts(kind.capacity),
            "allocatable": amounts(kind.actual_allocatable),
            "conditions": [_condition("Ready", node.ready, context.now)],
        },
    }


def _csi_node(context: Context, node: Node) -> Iterator[Json]:
    drivers = {
        volume.driver for each in context.truth.config.scenario.every_workload for volume in each.template.volumes
    }
    return volumes.csi_node(_machine_name(context, node), node.machine.type, drivers)


def _read_node(context: Context, real: Json, known: Node) -> Node:
    metadata = real["metadata"]
    # Elsewhere the model leaves this label out, as its patch can only delay a drain.
    if context.truth.config.scenario.may_block_patches(NODES):
        known = evolve(known, excluded_from_balancers=labels.EXCLUDE_FROM_BALANCERS in metadata["labels"])
    return evolve(
        known,
        taints=frozenset(_taints(real["spec"].get("taints", []))),
        registered=metadata["labels"].get(labels.REGISTERED) == "true",
        initialized=metadata["labels"].get(labels.INITIALIZED) == "true",
        do_not_disrupt=metadata.get("annotations", {}).get(DO_NOT_DISRUPT) == "true",
        **_lifetime(real),
    )


def _pool_named(truth: View, name: str) -> NodePool:
    """Karpenter can go on using a pool that has gone."""
    return truth[POOLS].get(name) or [each for each in truth.config.scenario.every_pool if each.name == name][-1]


def _write_claim(context: Context, claim: NodeClaim) -> Json:
    """The claim of a starting node. Karpenter creates all others, and the world changes only their finalizers."""
    metadata: Json = {"finalizers": [_FINALIZER] if claim.finalizer else []}
    if claim.machine is None or claim.provider_id is None:
        return {"apiVersion": "karpenter.sh/v1", "metadata": metadata}
    pool = evolve(_pool_named(context.truth, claim.pool), template=claim.template)
    born = context.now - _AGE_SECONDS - (pool.consolidate_after or 0)
    of_pool = (context.stored(POOLS, claim.pool) or {}).get("metadata", {}).get("annotations", {})
    metadata |= {
        "creationTimestamp": timestamp(born),
        "labels": {**claim.machine.labels, _CLASS_LABEL: claim.template.node_class},
        "annotations": {**claim.template.annotations, **{key: of_pool[key] for key in _HASHES if key in of_pool}},
    }
    conditions = [_condition(str(each), True, born) for each in sorted(claim.conditions - {Condition.DRIFTED})]
    if claim.has(Condition.DRIFTED):
        # Ranks compare across pools, so this must not depend on the pool as `born` does.
        since = context.now - _AGE_SECONDS + (claim.drift_rank or 0)
        conditions.append(_condition("Drifted", True, since, _DRIFT) | {"message": _DRIFT})
    status = {
        "providerID": provider_id(context, claim.provider_id),
        "nodeName": context.names.real(MACHINE, claim.provider_id),
        "capacity": amounts(claim.machine.type.capacity),
        "allocatable": amounts(claim.machine.type.allocatable),
        "conditions": conditions,
    }
    spec = _write_pool(context, pool)["spec"]["template"]["spec"]
    return {"apiVersion": "karpenter.sh/v1", "metadata": metadata, "spec": spec, "status": status}


def read_claim(context: Context, real: Json, known: NodeClaim | None) -> NodeClaim:
    metadata, status = real["metadata"], real.get("status", {})
    pool = _pool_named(context.truth, metadata["labels"][labels.NODE_POOL])
    provider = status.get("providerID")
    conditions = (_CONDITIONS.get((each["type"], each["status"])) for each in status.get("conditions") or ())
    return evolve(
        known or NodeClaim(context.names.model(MACHINE, metadata["name"]), pool.name, _template(pool, real["spec"])),
        request=None if provider else _request(context.truth, pool, real),
        provider_id=provider and instance_of(context, provider),
        machine=context.machines.get(provider or ""),
        conditions=frozenset(filter(None, conditions)),
        has_deadline=DEADLINE in metadata.get("annotations", {}),
        **_lifetime(real),
    )


def _template(pool: NodePool, spec: Json) -> NodeTemplate:
    """A claim may have been made from an earlier version of its pool."""
    taints, startup = (_taints(spec.get(key, [])) for key in ("taints", "startupTaints"))
    return evolve(pool.template, taints=taints, startup_taints=startup, node_class=spec["nodeClassRef"]["name"])


def _request(truth: View, pool: NodePool, real: Json) -> LaunchRequest:
    """What a real claim's requirements leave for the provider to choose from."""
    scenario, spec, chosen = truth.config.scenario, real["spec"], real["metadata"]["labels"]
    requirements = tuple(
        Expression(each["key"], Operator(each["operator"]), tuple(sorted(each.get("values", ()))))
        for each in sorted(spec["requirements"], key=lambda each: (each["key"], each["operator"]))
        if each["key"] != _CLASS_LABEL
    )
    asking = NodePool(pool.name, NodeTemplate(requirements=requirements))
    offered = scenario.every_offerings(pool.template)[0]
    request = template_request(asking, offered.types, offered.zones)
    asked: Mapping[str, str] = spec.get("resources", {}).get("requests", {})
    return evolve(
        request,
        labels=FrozenMap({k: (chosen[k],) if chosen.get(k) in v else v for k, v in request.labels.items()}),
        filtered=pool.template.filters_types,
        doubtful=frozenset(name for name, amount in asked.items() if amount != "0"),
    )


TRANSLATIONS = (
    Translation(NODE_CLASSES, _CLASS_KIND, _write_class),
    Translation(POOLS, "NodePool", _write_pool, _read_pool),
    Translation(
        PDBS,
        "PodDisruptionBudget",
        _write_budget,
        key=lambda _, row: _namespaced(row.name),
        status=lambda seen, row: {"disruptionsAllowed": disruptions_allowed(row, seen)},
    ),
    Translation(
        VOLUME_CLAIMS,
        "PersistentVolumeClaim",
        lambda _, row: volumes.write_claim(row.volume),
        key=lambda _, row: _namespaced(row.name),
        companions=lambda _, row: volumes.behind_claim(row.volume),
    ),
    Translation(NODES, "Node", _write_node, _read_node, _machine_name, shared_names=MACHINE, companions=_csi_node),
    Translation(
        ATTACHMENTS,
        "VolumeAttachment",
        lambda context, row: volumes.write_attachment(row.name, context.names.real(MACHINE, row.node)),
        key=lambda _, row: volumes.cluster_name(row.name),
    ),
    Translation(PODS, "Pod", _write_pod, _read_pod, _pod_key, shared_names=REPLICA, companions=_ephemeral_claims),
    Translation(WORKLOADS, "DaemonSet", _write_daemon_set, key=lambda _, row: _namespaced(row.name.partition("/")[2])),
    Translation(CLAIMS, "NodeClaim", _write_claim, read_claim, _machine_name, shared_names=MACHINE),
)
"""In the order in which a starting cluster is written. DaemonSets follow their pods, which Karpenter looks for only
once a minute. Claims come last, or each pod would count as a pod event."""

BY_KIND = {each.kind: each for each in TRANSLATIONS}
BY_API_KIND = {each.api_kind: each for each in TRANSLATIONS}
