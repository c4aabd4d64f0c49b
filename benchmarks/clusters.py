"""Scenarios of any size, and the search of one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml
from attrs import fields

from benchmarks.cases import Clock, Result
from dovetail._check import check
from explorer.runtime.model import Shortcuts
from explorer.search.caps import Caps
from scenarios.loader import load
from tests.support import MEDIUM, node, pool, workload

Documents = list[dict[str, Any]]

_MEMORY_CAP = 2 * 10**9
_SETTLES = ["pods-scheduled", "cluster-settles"]


def _head(**keys: Any) -> dict[str, Any]:
    common = {"zones": ["a"], "instanceTypes": [MEDIUM], "bounds": {"total": 1}}
    return {"apiVersion": "dovetail/v1", "kind": "Scenario", **common, **keys}


def new_nodes(size: int) -> Documents:
    return [_head(check=_SETTLES), pool(), workload(replicas=size)]


def _drifted(size: int, budget: int, **keys: Any) -> Documents:
    nodes = [node("old", "Deployment/web", drifted=True, count=size)]
    head = _head(nodes=nodes, check=["drift-completes", "no-stuck-command"], **keys)
    return [head, pool(disruption={"budgets": [{"nodes": str(budget)}]}), workload(replicas=size)]


def drifted(size: int) -> Documents:
    return _drifted(size, 1)


def pipelined(size: int) -> Documents:
    return _drifted(size, 2, behaviors={"pipelinedBudgets": True})


def gang(size: int) -> Documents:
    """Each member needs a new node, and none may start until all can."""
    group = {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": {"name": "training"},
        "spec": {"minMember": size},
    }
    members = workload(replicas=size, annotations={"scheduling.k8s.io/group-name": "training"}, schedulerName="volcano")
    return [_head(check=_SETTLES), pool(), group, members]


def over_limit(size: int) -> Documents:
    """Pods for `size` new nodes, ten to a node, in a pool that is limited to one node fewer."""
    head = _head(check=["nodes-within-limit"], expect={"nodes-within-limit": "violated"}, bounds={})
    return [head, pool(limits={"nodes": str(size - 1)}), workload(replicas=10 * size, cpu="380m")]


def write(family: str, size: int, folder: str) -> Result:
    clock = Clock()
    build = {each.__name__: each for each in (new_nodes, drifted, pipelined, gang, over_limit)}[family]
    Path(folder, f"{family}-{size}.yaml").write_text(yaml.safe_dump_all(build(size), sort_keys=False))
    return clock.result(0, "")


def search(family: str, size: int, folder: str, reduced: bool, cap: float) -> Result:
    write(family, size, folder)
    loaded = load(Path(folder, f"{family}-{size}.yaml"))
    # Interning is how states are stored, and neither a memo nor a reduction. Without it the ratio would be flattered.
    off = Shortcuts(**{each.name: False for each in fields(Shortcuts) if each.name != "interning"})
    clock = Clock()
    run = check(loaded, caps=Caps(seconds=cap, memory=_MEMORY_CAP), shortcuts=Shortcuts() if reduced else off).run
    verdicts = ", ".join(each.verdict for each in run.properties)
    return clock.result(run.stats.states, verdicts if run.complete else "unfinished: stopped at a cap")
