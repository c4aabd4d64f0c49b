"""kube-scheduler. It takes one pod at a time, in any order, and may pick any node that passes its filters.

Left out: scoring, which only narrows that choice, and the back-off between attempts.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from controllers.nomination.filters import feasible_nodes, refusal
from controllers.nomination.placing import Placed
from controllers.objects.kinds import NODES, PDBS, PODS, WORKLOADS, View
from controllers.objects.remarks import Because, Stalls
from controllers.objects.subresources import Bind
from controllers.objects.workloads import VOLCANO, Pod, Unplaced
from explorer.runtime.controllers import Mirror, Process, per_object
from explorer.runtime.kinds import Home, Kind
from explorer.runtime.plans import Plan, Stage, do, remember
from explorer.runtime.writes import Assign, Result, Write, patch

KUBE_SCHEDULER = "kube-scheduler"

ASSUMED: Kind[str] = Kind("assumed pod", Home.MEMORY, process=KUBE_SCHEDULER)
"""The node of each pod that it has placed, until its watch shows the binding."""


def schedule(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.node is not None or not pod.active or pod.spec.scheduler == VOLCANO or pod.name in view[ASSUMED]:
        return
    assumed = view[ASSUMED]
    pods = [evolve(each, node=assumed[each.name]) if each.name in assumed else each for each in view[PODS].values()]
    nodes = list(view[NODES].values())
    feasible = feasible_nodes(pod, nodes, pods)
    for node in feasible:
        yield Plan(
            (Bind(PODS, pod.name, node),),
            at_once=(Assign(ASSUMED, pod.name, node),),
            then=_Bound(pod.name),
            facts=(Placed(KUBE_SCHEDULER, pod.name, node, frozenset(assumed.items())),),
        )
    if not feasible:
        why = "; ".join(f"{node.name}: {refusal(pod, node, nodes, pods)}" for node in nodes)
        if pod.unplaced is None:
            yield do(patch(PODS, pod.name, unplaced=Unplaced.UNSCHEDULABLE), facts=[Because(why)])
        else:
            yield do(facts=[Stalls(f"finds no node for {pod.name}", why or None)])


@frozen(cache_hash=True)
class _Bound(Stage):
    pod: str

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if not result.ok:
            yield remember(Assign(ASSUMED, self.pod, None))


def confirm(view: View, name: str) -> Iterator[Write]:
    pod = view[PODS].get(name)
    if pod is None or pod.node is not None:
        yield Assign(ASSUMED, name, None)


PROCESS = Process(KUBE_SCHEDULER, (PODS, NODES, PDBS, WORKLOADS), (Mirror(PODS, confirm, queued=False),))
CONTROLLER = per_object(KUBE_SCHEDULER, KUBE_SCHEDULER, PODS, schedule)
