"""What kube-scheduler can tell of the objects that it watches. Most changes to a Node mean nothing to it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from dovetail.controllers.nomination.filters import SchedulingCycle
from dovetail.controllers.objects.kinds import NODES, PDBS, WORKLOADS
from dovetail.controllers.objects.labels import HOSTNAME, INITIALIZED, NO_EXECUTE, NO_SCHEDULE, REGISTERED, Taint
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.kinds import Kind

# A pod that some taint keeps off does not tolerate every taint with that effect, so one of these keeps it off too.
_CLOSED = frozenset(Taint(key="(closed)", effect=effect) for effect in (NO_SCHEDULE, NO_EXECUTE))


def transforms(scenario: Scenario) -> dict[Kind[Any], Callable[[Any], Any]]:
    """The transforms of kube-scheduler's caches. See `Model.transforms`."""
    if scenario.registry.plugins:
        return {}
    specs = {*(each.template for each in scenario.every_workload), *(pod.spec for pod in scenario.pods)}
    keys = {key for spec in specs for key in spec.node_keys}
    preempts = len({spec.priority for spec in specs}) > 1
    nominates = preempts or any(pod.nominated for pod in scenario.pods)
    counts_closed = any(_counts_closed_nodes(spec, nominates=nominates) for spec in specs)
    found: dict[Kind[Any], Callable[[Any], Any]] = {NODES: partial(_as_filtered, specs, keys, counts_closed)}
    # Budgets, and the workloads behind them, only order the victims of a preemption.
    return found if preempts else found | dict.fromkeys((PDBS, WORKLOADS), _absent)


def _counts_closed_nodes(spec: PodSpec, *, nominates: bool) -> bool:
    """Whether such a pod can make a node matter that no pod may be placed on.

    An affinity counts the pods on every node, a spread the nodes themselves, and a volume is in its node's zone. An
    anti-affinity by hostname concerns one node, but a match on any node switches the plugin on for nominees.
    """
    repels_further = any(nominates or term.topology_key != HOSTNAME for term in spec.anti_affinity)
    return bool(spec.spreads or spec.affinity or spec.volumes or repels_further)


def _as_filtered(specs: Collection[PodSpec], keys: Collection[str], counts_closed: bool, node: Node) -> Node | None:
    """The filters read only a Node's machine, labels and taints. It is closed if its taints keep every pod off."""
    closed = all(spec.barring_taints(node.taints) and _is_refused(spec, node) for spec in specs)
    if closed and not counts_closed:
        return None
    registered, initialized = node.registered and REGISTERED in keys, node.initialized and INITIALIZED in keys
    return Node(
        node.name, node.machine, _CLOSED if closed else node.taints, registered=registered, initialized=initialized
    )


def _is_refused(spec: PodSpec, node: Node) -> bool:
    """Asks the filters too, so that the transform stays right if their treatment of taints changes."""
    return SchedulingCycle(Pod("", spec), [node], []).refusal(node) is not None


def _absent(_: object) -> None:
    return None
