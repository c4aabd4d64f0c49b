"""For each pending pod, what its scheduler and the provisioner make of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from attrs import evolve

from dovetail.controllers.nomination.kube_scheduler import refusals, schedule
from dovetail.controllers.objects.kinds import PODS, Setup, View
from dovetail.controllers.objects.remarks import Decides, Obstacle, Stalls, in_workload
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.workloads import DEFAULT_SCHEDULER, Pod, Unplaced
from dovetail.controllers.provisioning.account import why_no_launch
from dovetail.controllers.provisioning.creation import limit_refusal
from dovetail.controllers.provisioning.demand import pending_pods
from dovetail.controllers.provisioning.simulation import can_simulate, simulate, why_no_simulation
from dovetail.controllers.scheduling.problem import PlannedClaim
from dovetail.explorer.runtime.in_place import InPlaceRun
from dovetail.explorer.runtime.plans import do
from dovetail.explorer.runtime.writes import patch
from dovetail.forecast.live import Explain, described, launched_as, named_or_counted, readable
from dovetail.reports.forecast import Outlook, PendingAnswer
from dovetail.reports.wording import counted


def waiting_pods(view: View) -> list[Pod]:
    return [pod for pod in view.where(PODS, "node", None).values() if pod.active]


def refuse_what_fits_nowhere(run: InPlaceRun[Setup]) -> None:
    """Karpenter looks only at pods that their scheduler has given up on, and a dump may come just before it does."""
    view = run.view
    untried = [
        pod for pod in waiting_pods(view) if not (pod.unplaced or pod.gated) and all(_refusals(view, pod).values())
    ]
    run.follow(do(*(patch(PODS, pod.name, unplaced=Unplaced.UNSCHEDULABLE) for pod in untried)))


def planned_claims(view: View) -> list[PlannedClaim]:
    """The claims that the provisioner's next pass creates."""
    claims = view.derived(simulate)[0].claims if pending_pods(view) and can_simulate(view) else ()
    return [each for each in claims if not limit_refusal(view, each.pool) and not each.request.refusal]


def pending_answers(view: View, explain: Explain, *, sized: bool) -> Iterator[PendingAnswer]:
    """Replicas with the same answer share it. Unless the pools are `sized`, only the nodes are asked."""
    stalls = {pod: each for each in (why_no_launch(view) if sized else ()) for pod in each.subjects}
    claims = {pod: each for each in (planned_claims(view) if sized else ()) for pod in each.pods}
    alike: defaultdict[PendingAnswer, list[str]] = defaultdict(list)
    for pod in waiting_pods(view):
        outlook, summary, pools = _outlook(view, pod, stalls.get(pod.name), claims.get(pod.name))
        answer = PendingAnswer(
            pods=(),
            workload=pod.spec.workload,
            outlook=outlook,
            summary=readable(summary),
            nodes=explain(tuple(_by_reason(_refusals(view, pod)))),
            pools=explain(pools),
        )
        alike[answer].append(readable(pod.name))
    return (evolve(answer, pods=tuple(pods)) for answer, pods in alike.items())


def _refusals(view: View, pod: Pod) -> Mapping[str, str | None]:
    pod = with_current_volumes(view, pod)
    return view.derived(refusals, pod if pod.nominated else Pod("", pod.spec, pinned=pod.pinned))


def _outlook(
    view: View, pod: Pod, stall: Stalls | None, claim: PlannedClaim | None
) -> tuple[Outlook, str, tuple[Obstacle, ...]]:
    if pod.gated:
        gates = in_workload(pod.workload, "spec.schedulingGates", "it has a scheduling gate")
        return Outlook.STAYS, "neither its scheduler nor Karpenter looks at it", (gates,)
    feasible = [node for node, reason in _refusals(view, pod).items() if reason is None]
    fits = f"it fits on {named_or_counted(feasible)}"
    if feasible and pod.unplaced and pod.spec.scheduler == DEFAULT_SCHEDULER:
        return (
            Outlook.UNKNOWN,
            f"kube-scheduler refused it, although {fits} by the model",
            (),
        )
    if feasible and not pod.unplaced:
        return Outlook.BINDS, f"its scheduler has yet to try it, and {fits}", ()
    if not pod.nominated and view.derived(_preempts, pod):
        return Outlook.BINDS, "kube-scheduler will preempt pods of lower priority for it", ()
    if pod.spec.is_daemon:
        return Outlook.STAYS, "Karpenter launches no node for a DaemonSet's pod", ()
    if claim and (machine := launched_as(view, claim.pool.name, claim.request)):
        return Outlook.LAUNCHES, f"Karpenter will launch {described([machine])}", ()
    if stall is None:
        return Outlook.UNKNOWN, "whether Karpenter launches a node for it is not known", ()
    obstacles = (Obstacle(stall.detail),) if isinstance(stall.detail, str) else stall.detail or ()
    if not obstacles:
        return Outlook.WAITS, f"Karpenter {stall.summary.replace('{}', 'it')}", ()
    # The simulation never hears of a pool that is static or not Ready.
    asked = {each.object for each in obstacles}
    simulated = pod.name in {each.name for each in pending_pods(view)} and can_simulate(view)
    unasked = [each for each in why_no_simulation(view) if each.object not in asked] if simulated else []
    return Outlook.STAYS, "Karpenter launches no node for it", (*obstacles, *unasked)


def _preempts(view: View, pod: Pod) -> bool:
    return any(isinstance(fact, Decides) for plan in schedule(view, pod) for fact in plan.facts)


def _by_reason(refused: Mapping[str, str | None]) -> Iterator[Obstacle]:
    """Nodes that refuse alike are told together, whatever room each has left."""
    nodes: defaultdict[str, list[str]] = defaultdict(list)
    for node, reason in refused.items():
        if reason:
            nodes[reason.partition(": ")[0]].append(node)
    for reason, names in sorted(nodes.items(), key=lambda each: -len(each[1])):
        if len(names) == 1:
            yield Obstacle(f"{names[0]}: {refused[names[0]]}", f"Node/{names[0]}")
        else:
            yield Obstacle(f"{counted(len(names), 'node')}: {reason}")
