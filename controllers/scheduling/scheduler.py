"""One pass of the scheduling simulation, a pod at a time.

Upstream: Solve and the functions below it in scheduling/scheduler.go, and queue.go. Each step here gives every result
that upstream's could. Left out: the deadline of one minute.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterator
from functools import lru_cache
from itertools import groupby

from attrs import evolve, frozen

from dovetail.controllers.objects.behaviors import VersionDifference
from dovetail.controllers.objects.instance_types import Offerings, Shortage
from dovetail.controllers.objects.labels import HOSTNAME, untolerated
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.scheduling.catalog import Catalog, TypeSet, catalog_of
from dovetail.controllers.scheduling.census import Census
from dovetail.controllers.scheduling.claims import Claim, Narrowed
from dovetail.controllers.scheduling.existing import ExistingNode, existing_node
from dovetail.controllers.scheduling.limits import affordable, after_opening
from dovetail.controllers.scheduling.node_order import NodeOrder
from dovetail.controllers.scheduling.problem import SchedulingProblem
from dovetail.controllers.scheduling.shapes import Relaxation, shapes_of
from dovetail.controllers.scheduling.templates import Template, templates_of
from dovetail.controllers.scheduling.topology import Fit, Topology
from dovetail.explorer.runtime.values import FrozenMap

HOST_PORTS_PER_CLAIM = VersionDifference(
    "hostPortsPerClaim", "A new NodeClaim's host ports are tracked for that claim alone.", False, since="v1.13"
)


NO_POOL = Obstacle("no NodePool can launch nodes")
_UNLIMITED = Resources()
_NO_RESERVATION = "its capacity reservations are full"


@frozen(cache_hash=True)
class PodQueue:
    """Pods, each as the rank of its shape."""

    untried: tuple[int, ...]
    """How many there are of each shape."""
    requeued: tuple[int, ...] = ()
    failures: int = 0
    """How many of the requeued have failed since a pod was last placed. Upstream tells this from `lastLen`."""

    @property
    def is_spent(self) -> bool:
        return self.failures >= len(self.requeued) and not any(self.untried)

    @property
    def ranks(self) -> Iterator[int]:
        yield from (rank for rank, count in enumerate(self.untried) if count)
        yield from self.requeued


@frozen(cache_hash=True)
class Pass:
    """The state of a pass between two pods. It keeps no history, so orders with the same result are merged."""

    queue: PodQueue
    nodes: tuple[ExistingNode, ...]
    order: NodeOrder
    claims: FrozenMap[Claim, int]
    """How many there are of each."""
    remaining: FrozenMap[str, Resources]
    topology: Topology


Tries = Generator[Pass, None, bool]
"""Yields each way to place a pod, and returns whether the pod could also be left unplaced."""


class Scheduler:
    """What stays the same throughout a pass. Upstream: NewScheduler."""

    def __init__(self, problem: SchedulingProblem) -> None:
        self.problem = problem
        by_shape = shapes_of(problem)
        self.shapes = tuple(by_shape)
        self.replicas = tuple(by_shape.values())

        catalogs = FrozenMap({pool.name: _catalog_for(problem, pool.name) for pool in problem.pools})
        self.templates, daemons = templates_of(problem.pools, catalogs, problem.daemons, problem.behaviors)
        self.census = Census(problem, catalogs, self.shapes)

        attempts = [attempt for shape in self.shapes for attempt in shape.attempts]
        selected_keys = {key for attempt in attempts for key in attempt.requirements}
        selected_keys.update(key for attempt in attempts for wanted in attempt.volumes for key in wanted)
        topology_keys = {group.key for attempt in attempts for group in attempt.groups}
        topology_keys.update(group.key for shape in self.shapes for group in shape.selected_by)
        keys = frozenset({HOSTNAME, *selected_keys, *topology_keys})
        self.nodes = tuple(existing_node(target, daemons, keys) for target in problem.targets)
        self.twins = self._find_twins(by_name=HOSTNAME in selected_keys)

        # Nodes and claims only ever get fuller and narrower, so most pods that fail once would fail again, and leaving
        # them out of the queue saves trying their every order. The exceptions: a spread or affinity can open up, and
        # one pod's NotIn can define a label for another.
        loosens = any(each.allows_absence for attempt in attempts for each in attempt.requirements.values())
        self._worth_retrying = [loosens or shape.follows_others for shape in self.shapes]

    def _find_twins(self, *, by_name: bool) -> list[list[int]]:
        """Sort the nodes into classes that no pod of this pass can tell apart."""
        groups = {group for shape in self.shapes for attempt in shape.attempts for group in attempt.groups}
        groups.update(group for shape in self.shapes for group in shape.selected_by)
        counts = [self.census.tally(group, ()).counts for group in groups if group.key == HOSTNAME]
        twins: dict[object, list[int]] = {}
        for index, node in enumerate(self.nodes):
            labels = frozenset(item for item in node.requirements.items() if by_name or item[0] != HOSTNAME)
            neighbours = tuple(each.get(node.name, 0) for each in counts)
            looks = (labels, neighbours, node.room, node.taints, node.ports, node.initialized, node.settling)
            twins.setdefault((looks, node.volume_limits, node.volumes), []).append(index)
        return list(twins.values())

    def starts(self) -> Iterator[Pass]:
        queue = PodQueue(tuple(sum(map(len, replicas)) for replicas in self.replicas))
        order = NodeOrder.at_start([node.initialized for node in self.nodes], self.twins)
        for topology in self.census.topologies():
            yield Pass(queue, self.nodes, order, FrozenMap(), self.problem.remaining, topology)

    def step(self, state: Pass) -> Iterator[Pass]:
        """Take a pod from a queue that is not spent, and relax it until it fits. Upstream: Solve and trySchedule."""
        for rank, rest in self._pop(state.queue):
            trying = evolve(state, queue=PodQueue(rest.untried, rest.requeued))
            for attempt in self.shapes[rank].attempts:
                if (topology := self.census.update(trying.topology, attempt)) is not trying.topology:
                    trying = evolve(trying, topology=topology)
                if not (yield from self._add(trying, rank, attempt)):
                    break
            else:
                if self._worth_retrying[rank]:
                    rest = PodQueue(rest.untried, (*rest.requeued, rank), rest.failures + 1)
                yield evolve(trying, queue=rest)

    def _pop(self, queue: PodQueue) -> Iterator[tuple[int, PodQueue]]:
        """Pods of one size go by creation time, which is unknown, so any of the largest may be next."""
        waiting = [rank for rank, count in enumerate(queue.untried) if count]
        if not waiting:
            yield queue.requeued[0], evolve(queue, requeued=queue.requeued[1:])
        for rank in waiting:
            if self.shapes[rank].size != self.shapes[waiting[0]].size:
                return
            untried = (*queue.untried[:rank], queue.untried[rank] - 1, *queue.untried[rank + 1 :])
            yield rank, PodQueue(untried, queue.requeued, queue.failures)

    def _add(self, state: Pass, rank: int, attempt: Relaxation) -> Tries:
        """Upstream: add."""
        for tries in (self._add_to_existing_node, self._add_to_planned_claim, self._add_to_new_claim):
            if not (yield from tries(state, rank, attempt)):
                return False
        return True

    def _add_to_existing_node(self, state: Pass, rank: int, attempt: Relaxation) -> Tries:
        """The first node that fits takes the pod. Upstream: addToExistingNode."""
        shape = self.shapes[rank]
        fits, sure = {}, 0
        for index, node in enumerate(state.nodes):
            if state.order.may_precede(index, sure):
                fits[index] = node.can_add(shape, attempt, state.topology)
                sure |= (fits[index].refusal is None) << index
        for index, fit in fits.items():
            for requirements in fit.ways if state.order.may_precede(index, sure) else ():
                node, topology = state.nodes[index].add(rank, shape, requirements, state.topology)
                order = state.order.deciding(index, sure)
                if node.is_closed_to((self.shapes[each] for each in state.queue.ranks), topology):
                    order = order.forgetting(index)
                nodes = (*state.nodes[:index], node, *state.nodes[index + 1 :])
                yield Pass(state.queue, nodes, order, state.claims, state.remaining, topology)
        return not sure

    def _add_to_planned_claim(self, state: Pass, rank: int, attempt: Relaxation) -> Tries:
        """Claims with the fewest pods go first, and the sort is not stable. Upstream: addToInflightNode."""
        for _, tied in groupby(sorted(state.claims, key=_pod_count), key=_pod_count):
            sure = False
            for claim in tied:
                fit = self._can_add(state, claim, rank, attempt)
                sure |= fit.refusal is None
                for narrowed in fit.ways:
                    yield self._with_pod(state, claim, rank, narrowed)
            if sure:
                return False
        return True

    def _add_to_new_claim(self, state: Pass, rank: int, attempt: Relaxation) -> Tries:
        """The heaviest pool that can take the pod opens a claim. Upstream: addToNewNodeClaim."""
        for template in self.templates:
            fit = self.can_open(state, template, rank, attempt)
            for narrowed in fit.ways:
                yield self._with_pod(state, Claim.empty(template, template.types), rank, narrowed)
            if fit.refusal is None:
                return False
        return True

    def can_open(self, state: Pass, template: Template, rank: int, attempt: Relaxation) -> Fit[Narrowed]:
        if not template.types:
            minimum = " and minValues" if template.min_values else ""
            return Fit(refusal=f"its own requirements{minimum} rule out every instance type")
        types = affordable(template, state.remaining.get(template.pool.name, _UNLIMITED), self.problem.behaviors)
        if isinstance(types, str):
            return Fit(refusal=types)
        types &= ~self._fully_booked(state, template.catalog)
        return (
            self._can_add(state, Claim.empty(template, types), rank, attempt) if types else Fit(refusal=_NO_RESERVATION)
        )

    def _fully_booked(self, state: Pass, catalog: Catalog) -> TypeSet:
        """A planned claim holds a place in every reservation that it could launch into. Upstream: ReservationManager.

        Upstream then leaves the pod for the next pass, where this goes on at once to what that pass would choose.
        """
        full = 0
        for reservation, types in catalog.reservations.items():
            planned = sum(
                count
                for claim, count in state.claims.items()
                if claim.types & claim.template.catalog.reservations.get(reservation, 0)
            )
            full |= types if reservation.is_full(planned + self.problem.reserved.get(reservation, 0)) else 0
        return full

    def _can_add(self, state: Pass, claim: Claim, rank: int, attempt: Relaxation) -> Fit[Narrowed]:
        shape, taken = self.shapes[rank], claim.ports
        if shape.ports and not self.problem.behaviors[HOST_PORTS_PER_CLAIM]:
            # All of a pool's claims point to one table of ports.
            taken = taken.union(*(other.ports for other in state.claims if other.template is claim.template))
        return claim.can_add(shape, attempt, state.topology, taken)

    def _with_pod(self, state: Pass, claim: Claim, rank: int, narrowed: Narrowed) -> Pass:
        fuller, topology = claim.add(rank, self.shapes[rank], narrowed, state.topology)
        claims, remaining, pool = Counter(state.claims), state.remaining, claim.template.pool.name
        claims[fuller] += 1
        if claim.load:
            claims[claim] -= 1
            if not claims[claim]:
                del claims[claim]
        elif pool in remaining:
            left = after_opening(claim.template, remaining[pool], fuller.types, self.problem.behaviors)
            remaining = FrozenMap({**remaining, pool: left})
        return Pass(state.queue, state.nodes, state.order, FrozenMap(claims), remaining, topology)

    def why_unplaced(self, state: Pass, rank: int) -> tuple[Obstacle, ...]:
        """Each pool's reason against a pod that is left at the end, fully relaxed."""
        return tuple(self._refusal(state, each, rank) for each in self.templates) or (NO_POOL,)

    def _refusal(self, state: Pass, template: Template, rank: int) -> Obstacle:
        pool, attempt = template.pool.name, self.shapes[rank].attempts[-1]
        refusal = self.can_open(state, template, rank, attempt).refusal
        if self.can_open(evolve(state, remaining=FrozenMap()), template, rank, attempt).refusal != refusal:
            path = "spec.limits"
        elif template.types and untolerated(template.taints, attempt.tolerations):
            path = "spec.template.spec.taints"
        else:
            path = "spec.template.spec.requirements"
        return in_pool(pool, path, f"{pool}: {refusal}")


def _catalog_for(problem: SchedulingProblem, pool: str) -> Catalog:
    if own := problem.offerings.get(pool):
        return _providers_catalog(own, problem.sold_out)
    return catalog_of(problem.instance_types, problem.zones, problem.sold_out)


# A provider lists a thousand types, and its offerings are quicker to hash than those.
@lru_cache(maxsize=64)
def _providers_catalog(offerings: Offerings, sold_out: frozenset[Shortage]) -> Catalog:
    return catalog_of(offerings.types, offerings.zones, sold_out)


def _pod_count(claim: Claim) -> int:
    return len(claim.load)
