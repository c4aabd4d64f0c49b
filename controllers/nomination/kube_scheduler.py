"""kube-scheduler. It takes one pod at a time, in any order, and may pick any node that passes its filters.

Upstream: pkg/scheduler/schedule_one.go, and `prepareCandidateAsync` in framework/preemption. Left out: scoring, which
only narrows that choice, and the back-off between attempts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from dovetail.controllers.nomination.filters import SchedulingCycle
from dovetail.controllers.nomination.placing import Forget, Placed
from dovetail.controllers.nomination.preemption import Preemption, may_preempt, outranked_nominees, preemptions
from dovetail.controllers.nomination.transforms import transforms
from dovetail.controllers.objects.kinds import NODES, PDBS, PODS, VOLUME_CLAIMS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.possibilities import some_pod
from dovetail.controllers.objects.remarks import Because, Decides, Obstacle, Stalls, in_workload, listed
from dovetail.controllers.objects.storage import BINDS_CLAIMS, bind_waiting_claims, with_current_volumes
from dovetail.controllers.objects.subresources import Bind, disruptions_allowed
from dovetail.controllers.objects.workloads import DEFAULT_SCHEDULER, Pod, Unplaced
from dovetail.explorer.runtime.access import DELETE
from dovetail.explorer.runtime.controllers import Informer, Process, per_object
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Together, do
from dovetail.explorer.runtime.writes import Assign, Delete, Write, patch

KUBE_SCHEDULER = "kube-scheduler"
_REASONS_SHOWN = 4


@frozen(cache_hash=True)
class Nomination:
    """`awaited` are the victims, and the nominee, whose change the watch has yet to show."""

    node: str
    awaited: frozenset[str]


ASSUMED: Kind[str] = Kind("assumed pod", Home.MEMORY, process=KUBE_SCHEDULER)
"""The node of each pod that it has placed, until its watch shows the binding."""
NOMINATIONS: Kind[Nomination] = Kind("nominee", Home.MEMORY, process=KUBE_SCHEDULER)
"""A nominee holds its room at once. It is retried on an event, so it does not preempt twice for want of seeing one."""


def schedule(view: View, pod: Pod) -> Iterator[Plan]:
    if pod.node is not None or not pod.active or pod.spec.scheduler != DEFAULT_SCHEDULER or pod.name in view[ASSUMED]:
        return
    if pod.gated:
        gates = in_workload(pod.workload, "spec.schedulingGates", "it has a scheduling gate")
        yield do(facts=[Stalls("passes over {}", (gates,), subjects=[pod.name])])
        return
    pod = with_current_volumes(view, pod)
    nominated = _as_believed(pod, {}, view[NOMINATIONS]).nominated
    # Only a nominee's own name matters to the filters, so other replicas share one answer.
    survey = view.derived(_survey, pod if nominated else Pod("", pod.spec, pinned=pod.pinned))
    for node in [node for node in survey.feasible if node == nominated] or survey.feasible:
        yield Plan(
            (*bind_waiting_claims(view, pod, node), Bind(PODS, pod.name, node)),
            at_once=(Assign(ASSUMED, pod.name, node),),
            then=Forget(ASSUMED, pod.name),
            facts=(Placed(KUBE_SCHEDULER, pod.name, node, frozenset(view[ASSUMED].items())),),
        )
    if not survey.feasible and pod.name not in view[NOMINATIONS]:
        yield from _handle_failure(view, pod, survey)


@frozen
class _Feasibility:
    feasible: tuple[str, ...]
    refusals: tuple[Obstacle, ...]
    may_preempt: bool
    outranks_some: bool


def refusals(view: View, pod: Pod) -> dict[str, str | None]:
    """Why each node fails the filters for this pod. None if it passes."""
    nodes = list(view[NODES].values())
    cycle = SchedulingCycle(pod, nodes, view.derived(_believed_pods))
    tried = (node for node in nodes if pod.pinned in (None, node.name))
    return {node.name: refusal.reason if (refusal := cycle.refusal(node)) else None for node in tried}


def _survey(view: View, pod: Pod) -> _Feasibility:
    nodes, pods = list(view[NODES].values()), view.derived(_believed_pods)
    refused = refusals(view, pod)
    reasons = [Obstacle(f"{name}: {reason}", f"Node/{name}") for name, reason in refused.items() if reason]
    more = [Obstacle(f"{len(reasons) - _REASONS_SHOWN} more")] if len(reasons) > _REASONS_SHOWN else []
    return _Feasibility(
        feasible=tuple(name for name, reason in refused.items() if reason is None),
        refusals=(*reasons[:_REASONS_SHOWN], *more),
        may_preempt=may_preempt(pod, nodes, pods),
        outranks_some=any(each.node and each.spec.priority < pod.spec.priority for each in pods),
    )


def _believed_pods(view: View) -> list[Pod]:
    assumed, nominations = dict(view[ASSUMED].items()), dict(view[NOMINATIONS].items())
    return [_as_believed(with_current_volumes(view, pod), assumed, nominations) for pod in view[PODS].values()]


def _as_believed(pod: Pod, assumed: Mapping[str, str], nominations: Mapping[str, Nomination]) -> Pod:
    if pod.name in assumed:
        return evolve(pod, node=assumed[pod.name])
    if pod.name in nominations:
        return evolve(pod, nominated=nominations[pod.name].node)
    # It keeps no room for another scheduler's nominees.
    return evolve(pod, nominated=None) if pod.nominated and pod.spec.scheduler != DEFAULT_SCHEDULER else pod


def _handle_failure(view: View, pod: Pod, survey: _Feasibility) -> Iterator[Plan]:
    eligible, why = survey.may_preempt, survey.refusals
    if eligible and survey.outranks_some:
        pods = view.derived(_believed_pods)
        allowed = {budget: disruptions_allowed(budget, view) for budget in view[PDBS].values()}
        if choices := preemptions(pod, list(view[NODES].values()), pods, allowed):
            yield from (_preempt(view, pod, choice, pods) for choice in choices)
            return
    nominated = None if eligible else pod.nominated
    if pod.unplaced is None or nominated != pod.nominated:
        yield do(patch(PODS, pod.name, unplaced=Unplaced.UNSCHEDULABLE, nominated=nominated), facts=[Because(why)])
    else:
        yield do(facts=[Stalls("finds no node for {}", why, subjects=[pod.name])])


def _preempt(view: View, pod: Pod, choice: Preemption, pods: Sequence[Pod]) -> Plan:
    """The nomination is one write, and each victim takes two. A PodDisruptionBudget stops none of them."""
    victims = [name for name in choice.victims if not view[PODS][name].deleting]
    outranked = outranked_nominees(pod, choice.node, pods)
    branches = [do(patch(PODS, name, preempted=True), Delete(PODS, name)) for name in victims]
    branches += [do(patch(PODS, name, nominated=None)) for name in outranked]
    awaited = set(victims)
    if pod.nominated != choice.node:
        branches.append(do(patch(PODS, pod.name, unplaced=Unplaced.UNSCHEDULABLE, nominated=choice.node)))
        awaited.add(pod.name)
    if not branches:
        return do(facts=[Stalls(f"waits for {listed(choice.victims)} to leave {choice.node}, for {pod.name}")])
    nomination = Nomination(choice.node, frozenset(awaited)) if awaited else None
    return Plan(
        (Together(branches),),
        at_once=(Assign(NOMINATIONS, pod.name, nomination), *(Assign(NOMINATIONS, name, None) for name in outranked)),
        then=Forget(NOMINATIONS, pod.name),
        facts=(Decides(f"decides to preempt {listed(choice.victims)} on {choice.node} for {pod.name}"),),
    )


def confirm(view: View, name: str) -> Iterator[Write]:
    pod = view[PODS].get(name)
    placed_or_gone = pod is None or pod.node is not None
    if placed_or_gone:
        yield Assign(ASSUMED, name, None)
    for nominee, nomination in view[NOMINATIONS].items():
        if nominee == name and placed_or_gone:
            yield Assign(NOMINATIONS, nominee, None)
        elif pod is None or (pod.nominated == nomination.node if nominee == name else pod.deleting):
            awaited = nomination.awaited - {name}
            yield Assign(NOMINATIONS, nominee, evolve(nomination, awaited=awaited) if awaited else None)


SCHEDULING = Part(
    controllers=(
        per_object(
            KUBE_SCHEDULER,
            KUBE_SCHEDULER,
            PODS,
            schedule,
            watches=[NODES, PDBS, WORKLOADS, VOLUME_CLAIMS],
            writes={PODS: [DELETE, "node", "unplaced", "nominated", "preempted"], **BINDS_CLAIMS},
        ),
    ),
    process=Process(KUBE_SCHEDULER),
    informers=(Informer(PODS, confirm, queued=False),),
    tables=(ASSUMED, NOMINATIONS),
    transforms=transforms,
    needs=some_pod(lambda pod: pod.scheduler == DEFAULT_SCHEDULER),
    enables=(),
    rank=20,
)
