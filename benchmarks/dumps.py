"""Generated dumps, in the shape of `kubectl get -A -o json`. The tests build theirs from the same parts."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.cases import CaseResult

Json = dict[str, Any]

TAKEN = "2026-03-01T12:00:00Z"
BORN = "2026-02-27T12:00:00Z"
ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
UP = ("Launched", "Registered", "Initialized", "Consolidatable")

_CPUS = {"large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16}
_FINALIZERS = ["karpenter.sh/termination"]
_CLASS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
_DAEMONS = ("cni", "logs", "storage")
_PODS_A_NODE = 17
_REPLICAS = 20


def _object(api_version: str, kind: str, name: str, metadata: Json | None = None, **body: Any) -> Json:
    namespace, _, name = name.rpartition("/")
    own = {"name": name, "uid": f"uid-{name}", "creationTimestamp": BORN} | (
        {"namespace": namespace} if namespace else {}
    )
    return {"apiVersion": api_version, "kind": kind, "metadata": own | (metadata or {}), **body}


def conditions(*names: str, **others: str) -> list[Json]:
    stated = dict.fromkeys(names, "True") | others
    return [{"type": key, "status": value, "reason": key, "lastTransitionTime": BORN} for key, value in stated.items()]


def node_pool(
    name: str = "default", *, capacity_type: str = "on-demand", labels: Json | None = None, **spec: Any
) -> Json:
    requirements = [
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": [capacity_type]},
        {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": [f"m6i.{each}" for each in _CPUS]},
    ]
    template = {"metadata": {"labels": labels or {}}, "spec": {"nodeClassRef": _CLASS, "requirements": requirements}}
    return _object("karpenter.sh/v1", "NodePool", name, spec={"template": template, **spec})


def machine(
    name: str,
    size: str = "xlarge",
    *,
    pool: str = "default",
    zone: str = ZONES[0],
    capacity_type: str = "on-demand",
    claimed: Sequence[str] = UP,
) -> tuple[Json, Json]:
    """A Node and its NodeClaim, which has the conditions `claimed`."""
    labels = {
        "karpenter.sh/nodepool": pool,
        "karpenter.sh/capacity-type": capacity_type,
        "node.kubernetes.io/instance-type": f"m6i.{size}",
        "topology.kubernetes.io/zone": zone,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
    }
    cpus, provider_id = _CPUS[size], f"aws:///{zone}/i-{name}"
    room = {
        "capacity": {"cpu": str(cpus), "memory": f"{4 * cpus}Gi", "pods": "110"},
        "allocatable": {"cpu": f"{1000 * cpus - 90}m", "memory": f"{3 * cpus}Gi", "pods": "110"},
    }
    own = {"kubernetes.io/hostname": name, "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    ready = [conditions("Ready")[0] | {"lastHeartbeatTime": TAKEN}]
    node = _object(
        "v1",
        "Node",
        name,
        {"labels": labels | own, "finalizers": _FINALIZERS},
        spec={"providerID": provider_id},
        status=room | {"conditions": ready},
    )
    claim = _object(
        "karpenter.sh/v1",
        "NodeClaim",
        f"{pool}-{name}",
        {"labels": labels, "finalizers": _FINALIZERS},
        spec={"nodeClassRef": _CLASS, "requirements": [], "expireAfter": "720h"},
        status=room | {"providerID": provider_id, "nodeName": name, "conditions": conditions(*claimed)},
    )
    return node, claim


def workload(
    name: str, hosts: Sequence[str | None], *, cpu: str = "1", kind: str = "Deployment", **spec: Any
) -> list[Json]:
    """An owner, and then a pod on each of `hosts`. None stands for a pod that is pending."""
    short = name.rpartition("/")[2]
    container = {
        "name": short,
        "image": f"registry.example.com/{short}:1.0",
        "env": [{"name": "LOG_LEVEL", "value": "info"}],
        "resources": {"requests": {"cpu": cpu, "memory": "256Mi"}},
    }
    template: Json = {"metadata": {"labels": {"app": short}}, "spec": {"containers": [container], **spec}}
    scale = {} if kind == "DaemonSet" else {"replicas": len(hosts)}
    owner = _object(
        "apps/v1",
        kind,
        name,
        spec={"selector": {"matchLabels": {"app": short}}, "template": template, **scale},
        status=scale,
    )
    by_replica_set = kind == "Deployment"
    reference = {"kind": "ReplicaSet", "name": f"{short}-7d4b9"} if by_replica_set else {"kind": kind, "name": short}
    metadata = {
        "labels": {"app": short} | ({"pod-template-hash": "7d4b9"} if by_replica_set else {}),
        "ownerReferences": [reference | {"apiVersion": "apps/v1", "controller": True, "uid": f"uid-{short}"}],
    }
    return [owner, *(_pod(f"{name}-{n}", metadata, template["spec"], host) for n, host in enumerate(hosts))]


def _pod(name: str, metadata: Json, spec: Json, host: str | None) -> Json:
    defaults = [
        {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for taint in ("not-ready", "unreachable")
    ]
    token = {"name": "kube-api-access", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
    admitted = spec | {
        "tolerations": [*spec.get("tolerations", ()), *defaults],
        "priority": 0,
        "serviceAccountName": "default",
    }
    admitted |= {"volumes": [*spec.get("volumes", ()), token]}
    if host is None:
        refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
        return _object("v1", "Pod", name, metadata, spec=admitted, status={"phase": "Pending", "conditions": [refused]})
    status = {"phase": "Running", "startTime": BORN, "conditions": conditions("PodScheduled", "Ready")}
    return _object("v1", "Pod", name, metadata, spec=admitted | {"nodeName": host}, status=status)


def disruption_budget(name: str, **bound: int | str) -> Json:
    selector = {"matchLabels": {"app": name.rpartition("/")[2]}}
    return _object("policy/v1", "PodDisruptionBudget", name, spec={"selector": selector, **bound})


def as_list(objects: Iterable[Json]) -> str:
    items = ",\n".join(map(json.dumps, objects))
    return f'{{"apiVersion": "v1", "items": [\n{items}\n], "kind": "List"}}\n'


def busy_cluster(nodes: int) -> Iterator[Json]:
    """Twenty pods to a node, which is four fifths full. A third of the workloads have a PDB, and half a spread."""
    luck, names = Random(0), [f"node-{number}" for number in range(nodes)]
    yield node_pool()
    for name, zone in zip(names, cycle(ZONES)):
        yield from machine(name, "2xlarge", zone=zone)
    for daemon in _DAEMONS:
        yield from workload(
            f"kube-system/{daemon}", names, cpu="50m", kind="DaemonSet", tolerations=[{"operator": "Exists"}]
        )
    seats = islice(cycle(names), nodes * _PODS_A_NODE)
    for number, hosts in enumerate(iter(lambda: list(islice(seats, _REPLICAS)), [])):
        name = f"team-{number % 10}/app-{number}"
        spread = {
            "topologyKey": "topology.kubernetes.io/zone",
            "maxSkew": 2,
            "whenUnsatisfiable": "ScheduleAnyway" if number % 4 else "DoNotSchedule",
            "labelSelector": {"matchLabels": {"app": f"app-{number}"}},
        }
        cpu = f"{luck.choice((250, 375, 450))}m"
        yield from workload(name, hosts, cpu=cpu, topologySpreadConstraints=[] if number % 2 else [spread])
        yield from [] if number % 3 else [disruption_budget(name, maxUnavailable=1)]
    yield from workload("team-0/large", [None, None], cpu="6")


def write(nodes: int, folder: str) -> CaseResult:
    """The dump, and a change that drifts every node."""
    Path(folder, f"dump-{nodes}.json").write_text(as_list(busy_cluster(nodes)))
    Path(folder, "change.json").write_text(json.dumps(node_pool(labels={"generation": "2"})))
    return CaseResult(0, 0, 0, "")
