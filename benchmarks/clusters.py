"""Scenarios of any size, and the search of one."""

from __future__ import annotations

from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from attrs import fields

from benchmarks.cases import CaseResult, Clock
from dovetail.checking.check import check
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.loader import load

Keys = dict[str, Any]

_MANIFESTS = Path(__file__).with_name("manifests.yaml")
_MEMORY_CAP = 2 * 10**9
_SETTLES = ["pods-scheduled", "cluster-settles"]
_DRIFTS = ["drift-completes", "no-stuck-command"]


def _scenario(replicas: int, *, pool: Keys | None = None, pod: Keys | None = None, **keys: Any) -> Keys:
    """`pool` is patched into the pool's spec, and `pod` into the template of the pods."""
    return {
        "apiVersion": "dovetail/v1",
        "kind": "Scenario",
        "manifests": [str(_MANIFESTS)],
        "patches": {"NodePool/default": {"spec": pool or {}}, "Deployment/web": {"spec": {"template": pod or {}}}},
        "replicas": {"Deployment/web": replicas},
        "zones": ["a"],
        "instanceTypes": [{"name": "medium", "cpu": 4, "memory": "16Gi", "price": 0.2}],
        "bounds": {"total": 1},
        **keys,
    }


def new_nodes(size: int) -> list[Keys]:
    return [_scenario(size, check=_SETTLES)]


def _drifted(size: int, budget: int, **keys: Any) -> list[Keys]:
    old = {"name": "old", "pool": "default", "instanceType": "medium", "pods": ["Deployment/web"], "drifted": True}
    pool = {"disruption": {"budgets": [{"nodes": str(budget)}]}}
    return [_scenario(size, pool=pool, nodes=[old | {"count": size}], check=_DRIFTS, **keys)]


def drifted(size: int) -> list[Keys]:
    return _drifted(size, 1)


def pipelined(size: int) -> list[Keys]:
    return _drifted(size, 2, behaviors={"pipelinedBudgets": True})


def pipelined_by_name(size: int) -> list[Keys]:
    """Nodes that are listed one by one have drifted in that order, so they are not interchangeable."""
    (keys,) = pipelined(size)
    (old,) = keys["nodes"]
    del old["count"]
    return [keys | {"nodes": [deepcopy(old) | {"name": f"old-{number}"} for number in range(size)]}]


def pool_change_with_departures(size: int) -> list[Keys]:
    """A pool that consolidates moves to another instance type, under a PDB, with every default property."""

    def requiring(instance_type: str) -> Keys:
        requirement = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": [instance_type]}
        return {"template": {"spec": {"requirements": [requirement]}}}

    keys = _scenario(
        size,
        pool=requiring("m6i.xlarge") | {"disruption": {"consolidateAfter": "1m", "budgets": [{"nodes": "20%"}]}},
        nodes=[
            {"name": "old", "count": size, "pool": "default", "instanceType": "m6i.xlarge", "pods": ["Deployment/web"]}
        ],
        events=[{"patch": {"NodePool/default": {"spec": requiring("m7i.xlarge")}}, "when": "settled"}],
        zones=["us-east-1a", "us-east-1b"],
        bounds={},
    )
    del keys["instanceTypes"]
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "web"},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}},
    }
    return [keys, budget]


def pool_change(size: int) -> list[Keys]:
    keys, budget = pool_change_with_departures(size)
    return [keys | {"bounds": {"total": 0}}, budget]


def gang(size: int) -> list[Keys]:
    """Each member needs a new node, and none may start until all can."""
    group = {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": "training"},
        "spec": {"minMember": size},
    }
    pod = {
        "metadata": {"annotations": {"scheduling.k8s.io/group-name": "training"}},
        "spec": {"schedulerName": "volcano"},
    }
    return [_scenario(size, pod=pod, check=_SETTLES), group]


def over_limit(size: int) -> list[Keys]:
    """Pods for `size` new nodes, ten to a node, in a pool that is limited to one node fewer."""
    pod = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "380m"}}}]}}
    keys: Keys = {"check": ["nodes-within-limit"], "expect": {"nodes-within-limit": "violated"}, "bounds": {}}
    return [_scenario(10 * size, pool={"limits": {"nodes": str(size - 1)}}, pod=pod, **keys)]


_FAMILIES = (
    new_nodes,
    drifted,
    pipelined,
    pipelined_by_name,
    pool_change,
    pool_change_with_departures,
    gang,
    over_limit,
)


def write(family: str, size: int, folder: str) -> CaseResult:
    clock = Clock()
    build = {each.__name__: each for each in _FAMILIES}[family]
    Path(folder, f"{family}-{size}.yaml").write_text(yaml.safe_dump_all(build(size), sort_keys=False))
    return clock.result(0, "")


def search(family: str, size: int, folder: str, reduced: bool, cap: float) -> CaseResult:
    write(family, size, folder)
    loaded = load(Path(folder, f"{family}-{size}.yaml"))
    # Interning is how states are stored, and neither a memo nor a reduction. Without it the ratio would be flattered.
    off = Shortcuts(**{each.name: False for each in fields(Shortcuts) if each.name != "interning"})
    clock = Clock()
    run = check(loaded, caps=Caps(seconds=cap, memory=_MEMORY_CAP), shortcuts=Shortcuts() if reduced else off).run
    verdicts = ", ".join(each.verdict for each in run.properties)
    return clock.result(run.stats.states, verdicts if run.complete else "unfinished: stopped at a cap")
