"""Why the disruption loop leaves each node alone. It asks the loop's own checks, and the search never calls it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from dovetail.controllers.cluster.state import STATE_NODES, StateNode, synced
from dovetail.controllers.disruption import static_drift
from dovetail.controllers.disruption.budgets import PIPELINED_BUDGETS, bad_schedule, consumers, figures, start_gate
from dovetail.controllers.disruption.candidates import Candidate, blocker, candidate_of
from dovetail.controllers.disruption.methods import drift_blocker, why_not_consolidatable
from dovetail.controllers.disruption.simulation import appraise, simulate_scheduling
from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.remarks import Obstacle, Stalls, in_pool, in_workload, listed
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.controllers.provisioning.account import not_synced
from dovetail.controllers.provisioning.simulation import can_simulate, pose, simulate, why_no_simulation
from dovetail.controllers.scheduling.narrowing import one_solution
from dovetail.controllers.scheduling.preferences import relaxations
from dovetail.controllers.scheduling.problem import SchedulingProblem

# Each rule by which a pod can be kept off a node: its attribute, its name, and its path in a Pod.
_PLACEMENT_RULES = (
    ("anti_affinity", "pod anti-affinity", "spec.affinity.podAntiAffinity"),
    ("affinity", "pod affinity", "spec.affinity.podAffinity"),
    ("spreads", "topology spread", "spec.topologySpreadConstraints"),
    ("preferred_nodes", "node affinity", "spec.affinity.nodeAffinity"),
    ("required_nodes", "node affinity", "spec.affinity.nodeAffinity"),
    ("node_selector", "node selector", "spec.nodeSelector"),
    ("host_ports", "host port", "spec.containers"),
)


def why_not_consolidated(view: View) -> Iterator[Stalls]:
    """A reason for each of Karpenter's nodes that is not drifted, and that no command would remove."""
    return _reasons(view, "does not consolidate {}", drifted=False)


def why_not_replaced(view: View) -> Iterator[Stalls]:
    """A reason for each drifted node that no command would replace."""
    return _reasons(view, "passes over {}", drifted=True)


def _reasons(view: View, summary: str, *, drifted: bool) -> Iterator[Stalls]:
    for name, state in view[STATE_NODES].items():
        if state.claim is None or state.leaving or state.claim.has(Condition.DRIFTED) != drifted:
            continue
        if not synced(view):
            yield evolve(not_synced(view), subjects=[name])
        elif obstacles := why_kept(view, state):
            yield Stalls(summary, obstacles, subjects=[name])


def why_kept(view: View, state: StateNode) -> tuple[Obstacle, ...]:
    """What keeps drift from a drifted node, or consolidation from any other."""
    if barred := blocker(view, state):
        return (barred,)
    assert state.claim is not None
    against = _against_drift if state.claim.has(Condition.DRIFTED) else _against_consolidation
    return tuple(dict.fromkeys(against(view, view.derived(candidate_of, state, state.claim))))


def is_placement_rule(obstacle: Obstacle) -> bool:
    """Whether it is a rule without which the node's pods would fit on the others."""
    return obstacle.field.endswith(tuple(path for _, _, path in _PLACEMENT_RULES))


def _against_drift(view: View, candidate: Candidate) -> Iterator[Obstacle]:
    if obstacle := drift_blocker(candidate) or _closed_budget(view, candidate.pool.name, Reason.DRIFTED):
        yield obstacle
    elif candidate.pool.replicas is not None:
        yield static_drift.why_held(view, candidate.pool)
    elif None in simulate_scheduling(view, frozenset({candidate.member}), consolidating=False):
        yield from _nowhere_to_move(view, candidate, consolidating=False)


def _against_consolidation(view: View, candidate: Candidate) -> Iterator[Obstacle]:
    pool, reason = candidate.pool.name, Reason.EMPTY if candidate.empty else Reason.UNDERUTILIZED
    if candidate.pool.replicas is not None:
        yield in_pool(pool, "spec.replicas", f"{pool} is a static NodePool")
    elif obstacle := why_not_consolidatable(candidate) or _closed_budget(view, pool, reason):
        yield obstacle
    elif not candidate.empty:
        for solution in simulate_scheduling(view, frozenset({candidate.member}), consolidating=True):
            if solution is None:
                yield from _nowhere_to_move(view, candidate, consolidating=True)
            elif isinstance(appraisal := appraise(view, frozenset({candidate}), solution), Obstacle):
                yield appraisal
            else:
                continue
            yield from _placement_rules(pose(view, frozenset({candidate.member.node}), consolidating=True))
            return


def _closed_budget(view: View, pool: str, reason: Reason) -> Obstacle | None:
    if start_gate(view, pool, reason):
        return None
    message, using = figures(view, pool, reason), consumers(view, pool)
    if schedule := bad_schedule(view, pool):
        message += f": Karpenter cannot parse the schedule `{schedule}`, and so allows nothing"
    elif using.terminating and not PIPELINED_BUDGETS(view):
        message += f"; NotReady or deleting: {listed(using.terminating)}"
    return in_pool(pool, "spec.disruption.budgets", message)


def _nowhere_to_move(view: View, candidate: Candidate, *, consolidating: bool) -> Iterator[Obstacle]:
    if not can_simulate(view):
        yield from why_no_simulation(view)
        return
    pods = view[PODS]
    homeless = [
        evolve(obstacle, message=f"{pods[pod].spec.workload} has nowhere to move ({obstacle.message})")
        for solution in view.derived(simulate, frozenset({candidate.member.node}), consolidating)
        for pod, obstacles in solution.failed.items()
        for obstacle in obstacles
        if pods[pod].node is not None
    ]
    yield from homeless or [Obstacle("its pods would move to a node that is not initialized")]


def _placement_rules(problem: SchedulingProblem) -> Iterator[Obstacle]:
    """The rules without any one of which the pods would fit on the other nodes, as simulating without it shows."""
    no_rules: dict[str, Any] = {attribute: () for attribute, _, _ in _PLACEMENT_RULES}
    unruled = tuple(evolve(pod, spec=evolve(pod.spec, **no_rules)) for pod in problem.pods if pod.node)
    by_room_alone = evolve(problem, pods=unruled, bound=(), repelling=(), pools=())
    if not unruled or not _fits_in_place(by_room_alone) or _fits_in_place(problem):
        return
    for spec in dict.fromkeys(pod.spec for pod in problem.pods if pod.node):
        *_, required = relaxations(spec, tolerate_preferences=False)
        for attribute, name, path in _PLACEMENT_RULES:
            rule, hard = getattr(spec, attribute), getattr(required, attribute)
            if len(hard) < len(rule) and attribute != "required_nodes" and _fits_with(problem, spec, attribute, hard):
                message = f"{spec.workload} has a preferred {name}, which the simulation takes as required"
                yield in_workload(spec.workload, path, message)
            elif rule and _fits_with(problem, spec, attribute, ()):
                yield in_workload(spec.workload, path, f"{spec.workload} is kept off the other nodes by its {name}")


def _fits_with(problem: SchedulingProblem, spec: PodSpec, attribute: str, rule: tuple[object, ...]) -> bool:
    changes: dict[str, Any] = {attribute: rule}
    edited = evolve(spec, **changes)
    pods = tuple(evolve(pod, spec=edited) if pod.spec == spec else pod for pod in problem.pods)
    repelling = tuple((edited if each == spec else each, node) for each, node in problem.repelling)
    return _fits_in_place(evolve(problem, pods=pods, repelling=repelling))


def _fits_in_place(problem: SchedulingProblem) -> bool:
    placed = one_solution(problem).placed
    return all(pod.name in placed for pod in problem.pods if pod.node)
