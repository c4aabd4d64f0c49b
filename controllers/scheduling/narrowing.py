"""One solution on a cluster of hundreds of nodes, from only the nodes and pods that can play a part in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice

from attrs import evolve

from dovetail.controllers.objects.labels import HOSTNAME
from dovetail.controllers.objects.resources import CPU, Resources
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.controllers.scheduling.existing import existing_node
from dovetail.controllers.scheduling.groups import groups_of, inverse_groups_of
from dovetail.controllers.scheduling.problem import SchedulingProblem, Solution, Target
from dovetail.controllers.scheduling.solve import solutions

# Up to this many nodes, leaving some out saves less than it costs.
_FEW = 16


def one_solution(problem: SchedulingProblem) -> Solution:
    """Nodes may be tried in any order, so this is the solution of an order in which the emptiest come first.

    Among nodes of one sort, a pod needs only as many that have room for it as there are pods: one of them is still
    untouched at its turn. That fails if a rule can bar it from a single node, and then all are tried.
    """
    if len(problem.targets) <= _FEW:
        return next(solutions(problem))
    specs = {pod.spec for pod in problem.pods}
    problem = _with_related_pods(problem, specs)
    keys = {key for spec in (*specs, *(spec for spec, _ in problem.repelling)) for key in spec.node_keys}
    if any(spec.volumes for spec in specs):
        keys |= {key for target in problem.targets for key in target.labels}
    sorts = _by_sort(problem, sorted(keys - {HOSTNAME}))
    requests = {spec.requests for spec in specs}

    def with_room(most: int | None) -> SchedulingProblem:
        kept = {target.name for sort in sorts for target in _roomiest(sort, requests, most)}
        return evolve(problem, targets=tuple(each for each in problem.targets if each.name in kept))

    narrowed = with_room(len(problem.pods))
    solution = next(solutions(narrowed))
    by_node = HOSTNAME in keys or any(spec.host_ports or spec.volumes for spec in specs)
    if by_node and len(solution.placed) < len(problem.pods) and (whole := with_room(None)) != narrowed:
        return next(solutions(whole))
    return solution


def _with_related_pods(problem: SchedulingProblem, specs: set[PodSpec]) -> SchedulingProblem:
    """Without the bound pods that no topology group counts, and those that repel none of these."""
    groups = {group for spec in specs for group in groups_of(spec)}
    # Replicas share one object, and hashing each of ten thousand would cost more than the pass.
    bound = {id(spec): spec for spec, _ in problem.bound}
    counted: set[int] = set()
    for group in groups:
        near = (item for item in bound.items() if group.covers_namespace(item[1]))
        counted.update(key for key, spec in near if group.selector is None or group.selects(spec))
    repelling = {
        spec
        for spec in {spec for spec, _ in problem.repelling}
        if any(group.selects(each) for group in inverse_groups_of(spec) for each in specs)
    }
    return evolve(
        problem,
        bound=tuple([each for each in problem.bound if id(each[0]) in counted]),
        repelling=tuple(each for each in problem.repelling if each[0] in repelling),
    )


_Rooms = list[tuple[Target, Resources]]


def _by_sort(problem: SchedulingProblem, keys: Sequence[str]) -> list[_Rooms]:
    """The nodes that these labels cannot tell apart, each with its room, the emptiest first."""
    sorts: defaultdict[Hashable, _Rooms] = defaultdict(list)
    for target in problem.targets:
        looks = (*map(target.labels.get, keys), target.taints, target.initialized, target.has_node, target.settling)
        sorts[looks].append((target, existing_node(target, problem.daemons, frozenset()).room or Resources()))
    return [sorted(sort, key=lambda each: -each[1].get(CPU, 0)) for sort in sorts.values()]


def _roomiest(sort: _Rooms, requests: Iterable[Resources], most: int | None) -> Iterator[Target]:
    # One stays whatever its room, so that no topology domain is lost.
    yield sort[0][0]
    for each in requests:
        yield from islice((target for target, room in sort if each.fits(room)), most)
