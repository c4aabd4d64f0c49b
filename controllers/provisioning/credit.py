"""Under the `settle` policy, a nominee may use the room of pods that are terminating on its nominated node.

No release of Karpenter does this: there, a terminating pod holds its room until it is gone. The policy assumes that its
wait outlasts the evictor's writes and any lag in Karpenter's watch. If the write of the nomination itself fails, it
launches a surplus node, as `blocking` does.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from attrs import evolve

from dovetail.controllers.cluster.state import BINDINGS
from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.resources import total
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.controllers.provisioning.demand import policy_for
from dovetail.controllers.scheduling.problem import SchedulingProblem, Solution, Target

Solver = Callable[[SchedulingProblem], tuple[Solution, ...]]


def give_credit(view: View, problem: SchedulingProblem, solve: Solver) -> tuple[SchedulingProblem, dict[str, str]]:
    """Place nominees in the room of terminating pods. Returns the remaining problem, and each placed pod's node."""
    nominees = [pod for pod in problem.pods if pod.node is None and pod.nominated and policy_for(view, pod) == "settle"]
    if not nominees:
        return problem, {}
    nominees.sort(key=lambda pod: (-pod.spec.priority, pod.spec.workload))
    served: dict[str, str] = {}
    targets = []
    for target in problem.targets:
        own = [pod for pod in nominees if pod.nominated == target.name]
        leaving = departing(view, target.name) if own else []
        guests = _guests(problem, target, leaving, own, solve) if leaving else []
        served |= {pod.name: target.name for pod in guests}
        # Other pods get none of the credit, and lose what the nominees need beyond it.
        beyond = total(pod.spec.requests for pod in guests).less(total(spec.requests for spec in leaving))
        targets.append(evolve(target, allocatable=target.allocatable.less({k: v for k, v in beyond.items() if v > 0})))
    return evolve(
        problem, pods=tuple(pod for pod in problem.pods if pod.name not in served), targets=tuple(targets)
    ), served


def departing(view: View, node: str) -> list[PodSpec]:
    """Those of the pods charged to a node that are on their way out.

    Cluster state trails the cache, so it can still charge for a pod that the cache has dropped. That one counts too.
    """
    pods = view[PODS]
    charged = ((pods.get(name), binding.spec) for name, binding in view[BINDINGS].items() if binding.node == node)
    return [spec for pod, spec in charged if pod is None or not pod.active]


def _guests(
    problem: SchedulingProblem, target: Target, leaving: list[PodSpec], nominees: list[Pod], solve: Solver
) -> list[Pod]:
    """The nominees that the simulation would put on the node together, were the leaving pods gone."""
    freed = evolve(target, pods=tuple((Counter(target.pods) - Counter(leaving)).elements()))
    repelling = tuple(
        (spec, node) for spec, node in problem.repelling if node.name != target.name or spec in freed.pods
    )
    guests: list[Pod] = []
    for pod in nominees:
        trial = evolve(problem, pods=(*guests, pod), targets=(freed,), pools=(), repelling=repelling)
        if any(not solution.failed for solution in solve(trial)):
            guests.append(pod)
    return guests
