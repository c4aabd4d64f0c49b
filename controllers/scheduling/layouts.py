"""Turns the final state of a scheduling pass into solutions.

The search treats pods of one shape as one, and tries twin nodes in a single order. Any pod of a shape could have come
at any of that shape's turns, and twins could have come in any order, so each way to swap them is a solution too.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from attrs import frozen

from dovetail.controllers.objects.instance_types import LaunchRequest
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import Obstacle, in_pool
from dovetail.controllers.scheduling.claims import MOST_TYPES
from dovetail.controllers.scheduling.existing import Load
from dovetail.controllers.scheduling.problem import PlannedClaim, Solution
from dovetail.controllers.scheduling.scheduler import Pass, Scheduler
from dovetail.controllers.scheduling.walk import ends
from dovetail.explorer.runtime.values import FrozenMap


@frozen(cache_hash=True)
class Launch:
    pool: NodePool
    request: LaunchRequest


@frozen(cache_hash=True)
class PodPlacement:
    """Pods that end up together: on a node of a numbered class of twins, on a claim, or failed for a reason."""

    where: int | Launch | tuple[Obstacle, ...]
    load: Load


Layout = tuple[PodPlacement, ...]
"""Sorted, so that equal places are neighbours."""

Cast = tuple[tuple[int, int], ...]
"""The pods of one place, each as the rank of its shape and the number of its set of replicas within that shape."""


def layout_of(scheduler: Scheduler, state: Pass) -> Layout:
    places = [
        PodPlacement(number, load)
        for number, twins in enumerate(scheduler.twins)
        for load in sorted(state.nodes[index].load for index in twins)
        if load
    ]
    unplaced = Counter({rank: sum(map(len, replicas)) for rank, replicas in enumerate(scheduler.replicas)})
    unplaced.subtract(rank for place in places for rank in place.load)

    launches: list[tuple[Launch, Load]] = []
    failures: list[tuple[tuple[Obstacle, ...], int]] = []
    for claim in Counter(state.claims).elements():
        unplaced.subtract(claim.load)
        pool = claim.template.pool
        if request := claim.request():
            launches.append((Launch(pool, request), claim.load))
        else:
            message = f"{pool.name}: the {MOST_TYPES} cheapest instance types do not meet minValues"
            reason: tuple[Obstacle, ...] = (in_pool(pool.name, "spec.template.spec.requirements", message),)
            failures += [(reason, rank) for rank in claim.load]
    for rank, count in (+unplaced).items():
        failures += [(scheduler.why_unplaced(state, rank), rank)] * count

    places += [PodPlacement(launch, load) for launch, load in sorted(launches, key=_launch_order)]
    for reason in sorted({reason for reason, _ in failures}):
        places.append(PodPlacement(reason, tuple(sorted(rank for why, rank in failures if why == reason))))
    return tuple(places)


def _launch_order(planned: tuple[Launch, Load]) -> tuple[object, ...]:
    launch, load = planned
    request = launch.request
    types = [each.name for each in request.types]
    return launch.pool.name, load, request.zones, request.capacity_types, sorted(request.labels.items()), types


def solutions_of(scheduler: Scheduler, layout: Layout) -> Iterator[Solution]:
    for casts in _castings(scheduler, layout):
        on_twins: list[list[Cast]] = [[] for _ in scheduler.twins]
        elsewhere: list[tuple[Launch | tuple[Obstacle, ...], Cast]] = []
        for place, cast in zip(layout, casts, strict=True):
            if isinstance(place.where, int):
                on_twins[place.where].append(cast)
            else:
                elsewhere.append((place.where, cast))
        seatings = [
            sorted(seated + [()] * (len(twins) - len(seated)))
            for twins, seated in zip(scheduler.twins, on_twins, strict=True)
        ]
        yield _named(scheduler, seatings, elsewhere)
        # Like an odometer: a class that has been through all its orders starts again, and moves the next one on.
        while any(_advance(seating) for seating in seatings):
            yield _named(scheduler, seatings, elsewhere)


def _castings(scheduler: Scheduler, layout: Layout) -> Iterator[list[Cast]]:
    """Each distinct way to assign pods to a layout, where several sets of replicas share one shape."""
    if all(len(replicas) == 1 for replicas in scheduler.replicas):
        yield [tuple((rank, 0) for rank in place.load) for place in layout]
        return
    starts = [0, *accumulate(len(place.load) for place in layout)]
    seats = [(number, offset) for number, place in enumerate(layout) for offset in range(len(place.load))]

    def fill_next_seat(filled: Cast) -> Iterator[Cast]:
        number, offset = seats[len(filled)]
        load, so_far = layout[number].load, filled[starts[number] :]
        rank = load[offset]
        # Order means nothing within a place, or between equal places, so only the ascending one is made.
        lowest = so_far[-1][1] if offset and load[offset - 1] == rank else 0
        if number and layout[number - 1] == layout[number]:
            neighbour = filled[starts[number - 1] : starts[number]]
            if neighbour[:offset] == so_far:
                lowest = max(lowest, neighbour[offset][1])
        used = Counter(filled)
        left = [len(names) - used[rank, which] for which, names in enumerate(scheduler.replicas[rank])]
        # Look ahead, or dead ends outnumber castings: a place's first pod also bounds those of its equals to come.
        wanted = load[offset:].count(rank) * (1 if offset else layout[number:].count(layout[number]))
        for which in range(lowest, len(left)):
            if left[which] and sum(left[which:]) >= wanted:
                yield (*filled, (rank, which))

    nobody: Cast = ()
    for filled in ends([nobody], fill_next_seat, lambda filled: len(filled) == len(seats)):
        pods = iter(filled)
        yield [tuple(islice(pods, len(place.load))) for place in layout]


def _advance(seating: list[Cast]) -> bool:
    """Rearrange a list into its next distinct order. After the last, go back to the first and return False."""
    pivot = next((at for at in reversed(range(len(seating) - 1)) if seating[at] < seating[at + 1]), None)
    if pivot is None:
        seating.reverse()
        return False
    larger = next(at for at in reversed(range(len(seating))) if seating[at] > seating[pivot])
    seating[pivot], seating[larger] = seating[larger], seating[pivot]
    seating[pivot + 1 :] = reversed(seating[pivot + 1 :])
    return True


def _named(
    scheduler: Scheduler,
    seatings: Sequence[Sequence[Cast]],
    elsewhere: Sequence[tuple[Launch | tuple[Obstacle, ...], Cast]],
) -> Solution:
    unnamed = [[iter(names) for names in replicas] for replicas in scheduler.replicas]

    def names_for(cast: Cast) -> tuple[str, ...]:
        return tuple(next(unnamed[rank][which]) for rank, which in cast)

    placed = {
        name: scheduler.nodes[index].name
        for twins, seating in zip(scheduler.twins, seatings, strict=True)
        for index, cast in zip(twins, seating, strict=True)
        for name in names_for(cast)
    }
    claims: list[PlannedClaim] = []
    failed: dict[str, tuple[Obstacle, ...]] = {}
    for where, cast in elsewhere:
        if isinstance(where, Launch):
            claims.append(PlannedClaim(where.pool, where.request, names_for(cast)))
        else:
            failed.update(dict.fromkeys(names_for(cast), where))
    return Solution(tuple(claims), FrozenMap(placed), FrozenMap(failed))
