"""How many pods a pool's limits leave room for, at best.

These are upper bounds, so a workload that is found not to fit cannot fit, whichever types Karpenter picks.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from dovetail.audit.offerings import Offer
from dovetail.audit.spreading import needs_own_node
from dovetail.controllers.objects.resources import NODES, Resources
from dovetail.controllers.objects.workloads import PodSpec

_MOST_STEPS = 20_000
"""After this many, the search for the best mix of types gives way to a bound that allows fractions of a node."""

_Amounts = tuple[int, ...]
_Option = tuple[int, _Amounts]
"""The pods on one node, and what the node counts against each limit."""


def per_node(offer: Offer, pod: PodSpec) -> int:
    return 1 if needs_own_node(pod) else offer.holds(pod)


def within(limits: Resources, offers: Sequence[Offer]) -> tuple[Offer, ...]:
    """The offers of which one node fits within the limits."""
    return _within(limits, tuple(offers))


@lru_cache(maxsize=1024)
def _within(limits: Resources, offers: tuple[Offer, ...]) -> tuple[Offer, ...]:
    return tuple(each for each in offers if all(each.cost(name) <= limit for name, limit in limits.items()))


def most_pods(pod: PodSpec, offers: Sequence[Offer], limits: Resources, enough: int) -> int:
    """How many pods the limits leave room for, up to `enough`."""
    return _most(
        {(per_node(each, pod), tuple(map(each.cost, limits))) for each in within(limits, offers)}, limits, enough
    )


def most_nodes(offers: Sequence[Offer], limits: Resources, enough: int) -> int:
    """How many nodes the limits leave room for, up to `enough`."""
    return _most({(1, tuple(map(each.cost, limits))) for each in within(limits, offers)}, limits, enough)


def nodes_in_one_pass(offers: Sequence[Offer], limits: Resources, enough: int) -> int:
    """How many the provisioner plans before it gives up the soft rules of the other pods. At most `enough`.

    It charges each planned node for the largest type that it could become. This answer is exact, and no bound.
    """
    left = Resources({name: limit for name, limit in limits.items() if name != NODES})
    if all(limit >= enough * max((each.cost(name) for each in offers), default=0) for name, limit in left.items()):
        return enough if offers else 0
    for planned in range(enough):
        if not (offers := within(left, offers)):
            return planned
        left = left.less({name: max(each.cost(name) for each in offers) for name in left})
    return enough


def _most(options: set[_Option], limits: Resources, enough: int) -> int:
    room = tuple(limits.values())
    if any(_copies(costs, room, enough) * pods >= enough for pods, costs in options):
        return enough
    useful = [each for each in options if not any(_beats(other, each) for other in options)]
    return min(_best_mix(sorted(useful, reverse=True), room, enough), enough)


def _copies(costs: _Amounts, room: _Amounts, most: int) -> int:
    return min((left // cost for cost, left in zip(costs, room, strict=True) if cost), default=most)


def _beats(one: _Option, other: _Option) -> bool:
    return one != other and one[0] >= other[0] and all(a <= b for a, b in zip(one[1], other[1], strict=True))


def _fractional(options: Sequence[_Option], room: _Amounts, enough: int) -> int:
    """Each limit by itself, spent wholly on the type that makes the most of it."""
    bounds = (
        max((left * pods // costs[at] if costs[at] else enough for pods, costs in options), default=0)
        for at, left in enumerate(room)
    )
    return min(bounds, default=0)


def _best_mix(options: Sequence[_Option], room: _Amounts, enough: int) -> int:
    """Branch and bound, with the largest nodes first."""
    best = 0
    stack = [(0, 0, room)]
    for _ in range(_MOST_STEPS):
        if not stack or best >= enough:
            return best
        first, placed, left = stack.pop()
        best = max(best, placed)
        if first < len(options) and placed + _fractional(options[first:], left, enough) > best:
            pods, costs = options[first]
            stack.append((first + 1, placed, left))
            if _copies(costs, left, 1):
                stack.append((first, placed + pods, tuple(a - b for a, b in zip(left, costs, strict=True))))
    return _fractional(options, room, enough)
