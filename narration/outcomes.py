"""Describes the clusters in which runs come to rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from dovetail.controllers.objects.instance_types import DOLLAR
from dovetail.controllers.objects.kinds import KARPENTER, NODES, PODS, Setup, View
from dovetail.controllers.objects.remarks import NAME_LIST, Stalls
from dovetail.controllers.provisioning.account import why_no_launch
from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.narration.inaction import Locate, blockers_of, retries
from dovetail.properties.base import workload_pods
from dovetail.reports.result import Blocker, PendingPods, Settled, SettledCluster, SettledNode


def outcomes_of(dead_ends: Iterable[View]) -> list[SettledCluster]:
    """The distinct clusters, smallest first. They hold no names, so no renumbering by the search can change them."""
    return sorted(
        set(map(_outcome, dead_ends)), key=lambda each: (len(each.nodes), [*map(_order, each.nodes)], each.pending)
    )


def _outcome(truth: View) -> SettledCluster:
    def owners(node: str | None) -> tuple[str, ...]:
        return tuple(sorted(pod.spec.workload for pod in workload_pods(truth, node)))

    machines = ((name, node.machine) for name, node in truth[NODES].items())
    nodes = (SettledNode(pool=m.pool, instance_type=m.type.name, zone=m.zone, pods=owners(n)) for n, m in machines)
    return SettledCluster(nodes=tuple(sorted(nodes, key=_order)), pending=owners(None))


def _order(node: SettledNode) -> tuple[object, ...]:
    return node.pool or "", node.instance_type, node.zone, node.pods


def sum_up(runtime: Runtime[Setup], dead_ends: Sequence[State], locate: Locate, *, complete: bool) -> Settled | None:
    if not dead_ends:
        return None
    truths = [runtime.truth(each) for each in dead_ends]
    sizes = [len(truth[NODES]) for truth in truths]
    costs = [sum(node.machine.price for node in truth[NODES].values()) / DOLLAR for truth in truths]
    unbound = [Counter(pod.spec.workload for pod in workload_pods(truth, None)) for truth in truths]
    pending = []
    reasons: dict[State, list[Stalls]] = {}
    for workload in sorted({name for each in unbound for name in each}):
        counts = [each[workload] for each in unbound]
        worst = dead_ends[counts.index(max(counts))]
        if worst not in reasons:
            reasons[worst] = _reasons(runtime, worst)
        blockers = _why_pending(runtime.truth(worst), workload, reasons[worst], locate)
        pending.append(PendingPods(workload=workload, fewest=min(counts), most=max(counts), blockers=blockers))
    return Settled(
        fewest_nodes=min(sizes),
        most_nodes=max(sizes),
        least_cost=min(costs),
        most_cost=max(costs),
        pending=tuple(pending),
        complete=complete,
    )


def _reasons(runtime: Runtime[Setup], dead_end: State) -> list[Stalls]:
    """Karpenter's reasons come before the schedulers'."""
    entries = (entry for step in retries(runtime, dead_end) for entry in step.label.entries)
    stalls = (*why_no_launch(runtime.truth(dead_end).seen_by(KARPENTER)), *entries)
    return [each for each in stalls if isinstance(each, Stalls) and each.detail]


def _why_pending(truth: View, workload: str, reasons: Sequence[Stalls], locate: Locate) -> tuple[Blocker, ...]:
    def anonymous(text: str) -> str:
        """The search has renumbered machines and replicas, so their names would mean nothing."""
        pods, text = truth[PODS], NAME_LIST.sub(r"\1", text)
        return GENERATED.sub(lambda name: pods[name[0]].spec.workload if name[0] in pods else "a node", text)

    pods = (pod.name for pod in workload_pods(truth, None) if pod.spec.workload == workload)
    details = (next((each.detail for each in reasons if pod in each.subjects), None) for pod in pods)
    found = {each for detail in details for each in blockers_of(detail, anonymous, locate)}
    return tuple(sorted(found, key=lambda each: (each.message, each.object or "")))
