"""Builds the input of the scheduling simulation from a snapshot of cluster state and the cache.

Upstream: `Schedule` and `NewScheduler` in provisioning/provisioner.go. The snapshot and the lists are one read here.
Upstream takes nodes first, so a pod that binds in between is counted nowhere; the next pass makes up for it.
"""

from __future__ import annotations

from functools import lru_cache

from attrs import evolve

from dovetail.controllers.cluster.daemons import expected_daemons
from dovetail.controllers.cluster.pods import needs_new_home
from dovetail.controllers.cluster.state import BINDINGS, STATE_NODES, Binding, StateNode
from dovetail.controllers.cluster.taints import lasting_taints
from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.kinds import NODES, PODS, POOLS, View
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.objects.resources import NODES as NODE_COUNT
from dovetail.controllers.objects.resources import ONE, Resources, total
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.volumes import Volume, attachment_limit, volumes_by_driver
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.controllers.provisioning.creation import SOFT_LIMITS
from dovetail.controllers.provisioning.credit import give_credit
from dovetail.controllers.provisioning.demand import pending_pods
from dovetail.controllers.provisioning.provider import offerings_for, reserved_instances, shortages
from dovetail.controllers.scheduling.limits import NODE_LIMIT_IN_SCHEDULER
from dovetail.controllers.scheduling.narrowing import one_solution
from dovetail.controllers.scheduling.problem import SchedulingProblem, Solution, Target
from dovetail.controllers.scheduling.solve import solve
from dovetail.explorer.runtime.values import FrozenMap

SPARES_SETTLING_NODES = VersionDifference(
    "sparesSettlingNodes",
    "Consolidation moves no pod onto a node that is within its own `consolidateAfter`.",
    False,
    since="v1.14.0",
)


# Many views pose one problem: they differ in what the simulation never sees.
_solve = lru_cache(maxsize=1 << 14)(solve)
# Past this many pods and nodes, even a second solution can take longer than a random run should.
_LARGE = 24


@lru_cache(maxsize=1 << 8)
def _sample(problem: SchedulingProblem) -> tuple[Solution, ...]:
    return _first(problem) if len(problem.pods) + len(problem.targets) > _LARGE else _solve(problem)


def _first(problem: SchedulingProblem) -> tuple[Solution, ...]:
    return (one_solution(problem),)


def can_simulate(view: View) -> bool:
    """With no pool to use, `NewScheduler` fails, even if every pod would fit on a node that exists."""
    return any(map(_launches_for_pods, view[POOLS].values()))


def why_no_simulation(view: View) -> tuple[Obstacle, ...]:
    """Why each pool is of no use, when none is."""
    return tuple(map(_why_unusable, view[POOLS].values())) or (Obstacle("there is no NodePool"),)


def _why_unusable(pool: NodePool) -> Obstacle:
    if pool.replicas is not None:
        return in_pool(pool.name, "spec.replicas", f"{pool.name} is a static NodePool")
    if pool.deleting:
        return in_pool(pool.name, "", f"NodePool {pool.name} is being deleted")
    message = f"NodePool {pool.name} is not Ready: its node class {pool.template.node_class} is missing or not Ready"
    return in_pool(pool.name, "spec.template.spec.nodeClassRef", message)


def simulate(view: View, without: frozenset[str] = frozenset(), consolidating: bool = False) -> tuple[Solution, ...]:
    """Find room for pending pods, and for those on nodes that are leaving or that `without` supposes gone."""
    solver = _first if view.config.takes_first else _sample if view.config.samples else _solve
    problem, credited = give_credit(view, pose(view, without, consolidating), solver)
    found = solver(problem) if problem.pods else (Solution((), FrozenMap(), FrozenMap()),)
    return tuple(evolve(each, placed=FrozenMap({**each.placed, **credited})) for each in found) if credited else found


def pose(view: View, without: frozenset[str], consolidating: bool) -> SchedulingProblem:
    scenario = view.config.scenario
    states = view[STATE_NODES]
    leaving = {name for name, state in states.items() if state.leaving and state.node}
    staying = [state for state in states.values() if not state.leaving and state.name not in without]
    emptied = leaving | without
    moving = [pod for pod in view[PODS].values() if pod.node in emptied]
    pods = (*pending_pods(view), *(pod for pod in moving if needs_new_home(view, pod)))
    pods = tuple(with_current_volumes(view, pod) for pod in pods)
    placing = {pod.name for pod in pods}
    pools = list(filter(_launches_for_pods, view[POOLS].values()))
    repelling = (
        (binding.spec, states[binding.node].node)
        for name, binding in view.select(BINDINGS, _if_repelling).items()
        if name not in placing
    )
    limited = () if scenario.behaviors[SOFT_LIMITS] else (pool for pool in pools if pool.limits)
    counts_pods = any(pod.spec.affinity or pod.spec.anti_affinity or pod.spec.spreads for pod in pods)
    bound = dict(view.derived(_bound_pods)) if counts_pods else {}
    for name in placing:
        bound.pop(name, None)
    wanted = tuple(each for pod in pods for each in pod.spec.volumes)
    if len(staying) > _LARGE and not wanted:
        # Most nodes of a large cluster are as they were in the last simulation.
        targets = tuple(view.derived(_target, state, wanted, consolidating) for state in staying)
    else:
        targets = tuple(_target(view, state, wanted, consolidating) for state in staying)
    return SchedulingProblem(
        pods=pods,
        displaced=frozenset(pod.name for pod in pods if pod.node in leaving),
        targets=targets,
        pools=tuple(pools),
        remaining=FrozenMap({pool.name: _remaining(view, pool, staying) for pool in limited}),
        daemons=expected_daemons(view),
        bound=tuple(bound.values()),
        repelling=tuple((spec, node) for spec, node in repelling if node is not None),
        instance_types=scenario.instance_types,
        zones=scenario.zones,
        behaviors=scenario.behaviors,
        sold_out=shortages(view),
        offerings=FrozenMap({pool.name: offerings_for(view, pool.template) for pool in pools if scenario.provider}),
        reserved=reserved_instances(view),
    )


def _bound_pods(view: View) -> dict[str, tuple[PodSpec, Node]]:
    """The active pods, each with its Node. Every simulation of one moment starts from the same."""
    pods = [pod for pod in view[PODS].values() if pod.active]
    hosts = {name: view[NODES].get(name) for name in dict.fromkeys([pod.node for pod in pods]) if name}
    return {pod.name: (pod.spec, host) for pod in pods if (host := hosts.get(pod.node or ""))}


def _if_repelling(binding: Binding) -> Binding | None:
    return binding if any(term.weight is None for term in binding.spec.anti_affinity) else None


def _launches_for_pods(pool: NodePool) -> bool:
    return pool.ready and not pool.deleting and pool.replicas is None


def _remaining(view: View, pool: NodePool, staying: list[StateNode]) -> Resources:
    own = [state for state in staying if state.pool == pool.name]
    nodes = sum(not in_blind_window(view, state) for state in own)
    return pool.limits.less(total(state.machine.type.capacity for state in own) + {NODE_COUNT: nodes * ONE})


def in_blind_window(view: View, state: StateNode) -> bool:
    """Whether the simulation fails to charge this node to `limits.nodes`."""
    return not NODE_LIMIT_IN_SCHEDULER(view) and not state.initialized and state.stamp is None


def _target(view: View, state: StateNode, wanted: tuple[Volume, ...], consolidating: bool) -> Target:
    """`wanted` are the volumes of all the pods to be placed."""
    kind, node = state.machine.type, state.node
    pods = [each.spec for each in view.where(BINDINGS, "node", state.name).values()]
    most = volumes_by_driver([*wanted, *(each for pod in pods for each in pod.volumes)]) if wanted and node else {}
    limits = ((driver, attachment_limit(kind, driver)) for driver in most)
    return Target(
        name=state.name,
        labels=state.machine.labels_as(
            None, registered=bool(node and node.registered), initialized=bool(node and node.initialized)
        ),
        taints=lasting_taints(view, state),
        allocatable=kind.actual_allocatable if state.node else kind.allocatable,
        pods=(*pods, *state.left_behind),
        initialized=state.initialized,
        has_node=state.node is not None,
        settling=consolidating and _is_settling(view, state),
        volume_limits=FrozenMap({driver: n for driver, n in limits if n is not None and n < most[driver]}),
    )


def _is_settling(view: View, state: StateNode) -> bool:
    pool = view[POOLS].get(state.pool or "")
    consolidates = pool is not None and _launches_for_pods(pool) and bool(pool.consolidate_after)
    waits = SPARES_SETTLING_NODES(view) and consolidates
    return waits and state.initialized and state.claim is not None and not state.claim.quiet
