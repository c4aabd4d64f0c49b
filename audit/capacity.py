"""Checks that the pools' limits leave room for the workloads at their real size, and that each names a resource."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from attrs import evolve

from dovetail.audit.apps import App
from dovetail.audit.findings import DRIFT_COMPLETES, FITS_WITHIN_LIMITS, LIMIT_IS_COUNTED, Diagnostic, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.neighbours import groups_apart
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.packing import most_nodes, most_pods, per_node
from dovetail.audit.placement import domains
from dovetail.audit.spreading import needs_own_node, own_spreads
from dovetail.controllers.objects.labels import HOSTNAME
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import CPU, MEMORY, NODES, ONE, PODS, Resources, spell
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.reading.suggestions import nearest
from dovetail.scenarios.reading.units import GIB

_FEWEST_ZONES = 2
"""Whoever spreads over zones has this many, even if no manifest names them."""
_ALWAYS_COUNTED = (CPU, MEMORY, PODS, NODES, EPHEMERAL_STORAGE)
_SLIPS = {"gpu": "nvidia.com/gpu", "gpus": "nvidia.com/gpu", "vcpu": CPU, "cores": CPU, "ram": MEMORY, "mem": MEMORY}


def check_capacity(inventory: Inventory) -> Iterator[Diagnostic]:
    apps = [app for app in inventory.apps if inventory.pools_for(app) and inventory.has_known_sizes(app)]
    alone = [
        diagnostic
        for app in sorted(apps, key=lambda each: -each.most)
        for diagnostic in _too_many_replicas(inventory, app)
    ]
    yield from alone
    too_large = {name for diagnostic in alone if diagnostic.is_error for name in diagnostic.affected}
    apps = [app for app in apps if app.name not in too_large]
    for pools in dict.fromkeys(tuple(inventory.pools_for(app)) for app in apps):
        confined = [
            app for app in apps if app.long_running and app.most and set(inventory.pools_for(app)) <= set(pools)
        ]
        needed = [app for app in confined if app.pod.priority >= 0]
        # Pods of negative priority give way to the rest, and exist to be pending at times.
        spare = (evolve(each, is_error=False) for each in _too_much_together(pools, confined))
        yield from [*_too_much_together(pools, needed)] or spare
    for apart in groups_apart([app for app in apps if app.long_running and app.most], HOSTNAME):
        yield from _too_many_apart(inventory, apart)
    for app in apps:
        yield from _too_few_nodes(inventory, app)
    for name, group in inventory.groups.items():
        members = [app for app in apps if app.pod.group == name]
        if group.min_member >= sum(app.most for app in members):
            yield from _too_much_together(
                [*dict.fromkeys(p for app in members for p in inventory.pools_for(app))], members
            )
    for pool in inventory.known_pools:
        yield from _uncounted(inventory, pool)


def rounded_up(name: str, amount: float) -> str:
    """The amount, rounded up to whole GiB or whole units, as a limit is usually written."""
    unit = GIB if name in (MEMORY, EPHEMERAL_STORAGE) else ONE
    return spell(math.ceil(amount / unit) * unit)


def _limit_location(pool: PoolOfferings, name: str) -> Location:
    return pool.locate("limits", name) if pool.is_dynamic else pool.locate("replicas")


def _gang_share(inventory: Inventory, app: App) -> int:
    """How many of its pods must run before any can."""
    if (group := inventory.groups.get(app.pod.group or "")) is None:
        return 1
    others = sum(each.most for each in inventory.apps if each.pod.group == group.name and each is not app)
    return max(min(group.min_member - others, app.most), 1)


def _too_many_replicas(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    wanted, usable = max(app.most, 1), inventory.pools_for(app)
    room = {pool: most_pods(app.pod, pool.offers(app.pod), pool.limits, wanted) for pool in usable}
    if (fit := sum(room.values())) >= wanted:
        return
    pool = max(usable, key=lambda each: (room[each], each.pool.weight))
    offers, limits = pool.offers(app.pod), pool.limits
    binding = min(limits, key=lambda name: most_pods(app.pod, offers, Resources({name: limits[name]}), wanted))
    others = [each.name for each in usable if each is not pool]
    size = f"can grow to {wanted} replicas" if app.least < app.most else f"has {counted(wanted, 'replica')}"
    subject = f"{pool.name} is limited to {spell(limits[binding])} {binding}, which"
    if not pool.is_dynamic:
        subject = f"{pool.name} keeps {counted(limits[NODES] // ONE, 'node')}, which"
    subject += f" with the limits of {several(others)}" if others else ""
    message = f"{subject} leaves no room for a single pod of {app.name}"
    if fit:
        message = f"{app.name} {size}, but {subject} leaves room for at most {fit}"
    gang = _gang_share(inventory, app)
    if 0 < fit < gang:
        message += f". Its gang needs {gang} to start, so the nodes that Karpenter launches for it stay idle"
    elif fit and not app.long_running:
        message += " at a time"
    remedy = f"raise {_enough_for(app, pool, wanted - fit + room[pool])}"
    if fit >= gang:
        place = f"{app.size_location.file}:{app.size_location.line}"
        remedy += f", lower {app.size_location.field} at {place} to {fit}"
    yield Diagnostic(
        FITS_WITHIN_LIMITS,
        _limit_location(pool, binding),
        message,
        f"{remedy}, or add a pool for the rest" if fit else f"{remedy}, or add a pool for it",
        is_error=app.long_running or fit < gang,
        affected=(app.name,),
    )


def _enough_for(app: App, pool: PoolOfferings, replicas: int) -> str:
    nodes = {offer: -(-replicas // per_node(offer, app.pod)) for offer in pool.offers(app.pod)}
    return _in_words(pool, _raised(pool, nodes))


def _raised(pool: PoolOfferings, nodes: Mapping[Offer, int]) -> dict[str, int]:
    """The smallest change to the limits that makes room for `nodes[offer]` nodes of some one offer."""
    limits = pool.limits

    def needs(offer: Offer) -> dict[str, int]:
        return {name: amount for name in limits if (amount := nodes[offer] * offer.cost(name)) > limits[name]}

    return min(map(needs, nodes), key=lambda each: (len(each), sum(each[n] / (limits[n] or ONE) for n in each)))


def _in_words(pool: PoolOfferings, raised: dict[str, int]) -> str:
    if pool.is_dynamic:
        return " and ".join(
            f"{pool.locate('limits', name).field} to {rounded_up(name, raised[name])}" for name in raised
        )
    nodes = raised[NODES] // ONE
    # One more leaves room for a replacement.
    capped = pool.pool.limits.get(NODES, math.inf) <= raised[NODES]
    return f"spec.replicas to {nodes}" + f" and spec.limits.nodes to {nodes + 1}" * capped


def _too_many_apart(inventory: Inventory, group: Sequence[App]) -> Iterator[Diagnostic]:
    """Workloads that anti-affinity or a host port keeps apart take a node each, however small they are."""
    needed = sum(app.most if needs_own_node(app.pod) else 1 for app in group)
    offers: dict[PoolOfferings, list[Offer]] = {}
    for app in group:
        for pool in inventory.pools_for(app):
            offers.setdefault(pool, []).extend(pool.offers(app.pod))
    room = {pool: most_nodes(each, pool.limits, needed) for pool, each in offers.items()}
    if (nodes := sum(room.values())) < needed:
        pool = max(room, key=lambda each: (room[each], each.pool.weight))
        raised = _raised(pool, dict.fromkeys(offers[pool], needed - nodes + room[pool]))
        names = [app.name for app in group]
        yield Diagnostic(
            FITS_WITHIN_LIMITS,
            _limit_location(pool, next(iter(raised))),
            f"{several(names)} need {needed} nodes, as anti-affinity or a host port keeps their pods apart, and the "
            f"limits of {several([each.name for each in room])} leave room for {nodes}",
            f"raise {_in_words(pool, raised)}, or let them share nodes",
            affected=tuple(names),
        )


def _too_few_nodes(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    """The scheduler spreads pods over the nodes that there are, and Karpenter over all that there could be.

    So a workload can run on fewer nodes than its hard spread asks for, and then no simulation ever finds it a place.
    """
    usable = inventory.pools_for(app)
    if not app.long_running or not all(pool.is_dynamic and pool.limits for pool in usable):
        return
    for spread in (each for each in own_spreads(app.pod) if each.hard):
        key = spread.topology_key
        found = domains(usable, app.pod, key)
        sharing = inventory.sharing(app, spread)
        least, most = sum(each.least for each in sharing), sum(each.most for each in sharing)
        places = most if key == HOSTNAME else _FEWEST_ZONES if found & inventory.unnamed_zones else len(found)
        fewest, needed = (min(-(-replicas // spread.max_skew), places) for replicas in (least, most))
        room = {pool: most_nodes(pool.offers(app.pod), pool.limits, needed) for pool in usable}
        if 0 < (nodes := sum(room.values())) < needed:
            pool = max(usable, key=lambda each: (room[each], each.pool.weight))
            raised = _raised(pool, dict.fromkeys(pool.offers(app.pod), needed - nodes + room[pool]))
            size = " at its largest" if nodes >= fewest else ""
            yield Diagnostic(
                DRIFT_COMPLETES,
                pool.locate("limits", next(iter(raised))),
                f"the spread of {several([each.name for each in sharing])} over {key} takes {needed} nodes{size}, "
                "and the limits of "
                f"{several([each.name for each in usable])} leave room for {nodes}. The other pods stay pending or "
                "share those nodes, and Karpenter then finds no way to move them, so a rollout cannot finish",
                f"raise {_in_words(pool, raised)}, or make the spread ScheduleAnyway",
                is_error=nodes < fewest,
                affected=(app.name,),
            )


def _too_much_together(pools: Sequence[PoolOfferings], apps: Sequence[App]) -> Iterator[Diagnostic]:
    """Each unit that pods ask for takes at least so much of a limit, on the type that gives the most for it."""
    if len(apps) < 2:
        return
    for limit in sorted(set.intersection(*(set(pool.limits) for pool in pools))):
        charges: dict[str, float] = {}
        for app in apps:
            usable = [offers for pool in pools if (offers := pool.offers(app.pod))]
            for name, amount in app.pod.requests.items():
                rate = min(_least_rate(offers, limit, name) for offers in usable)
                charges[name] = charges.get(name, 0) + app.most * amount * rate
        needed, allowed = math.floor(max(charges.values())), sum(pool.limits[limit] for pool in pools)
        if needed > allowed:
            first = max(pools, key=lambda each: (each.pool.weight, each.limits[limit]))
            names = [app.name for app in sorted(apps, key=lambda app: -app.most * app.pod.requests.get(limit, ONE))]
            largest = " at their largest" if any(app.least < app.most for app in apps) else ""
            owners = several([pool.name for pool in pools]) + (" allow" if len(pools) > 1 else " allows")
            least = rounded_up(limit, needed - allowed + first.limits[limit])
            yield Diagnostic(
                FITS_WITHIN_LIMITS,
                _limit_location(first, limit),
                f"{several(names)}{largest} need at least {rounded_up(limit, needed)} {limit} together, "
                f"and {owners} {spell(allowed)}",
                f"raise it to {least} and some more for imperfect packing, or add a pool for the rest",
                affected=tuple(names),
            )
            return


@lru_cache(maxsize=4096)
def _least_rate(offers: tuple[Offer, ...], limit: str, requested: str) -> float:
    return min(each.cost(limit) / each.room[requested] for each in offers)


def _uncounted(inventory: Inventory, pool: PoolOfferings) -> Iterator[Diagnostic]:
    own = {*_ALWAYS_COUNTED, *(name for each in pool.types for name in each.capacity)}
    real = own.union(name for each in inventory.every_type for name in each.capacity)
    for name, amount in pool.pool.limits.items():
        # A limit of 0 on a device that the pool lacks only says the same again. Others report theirs once a node runs.
        reported = (
            name not in real and ("/" in name or name.startswith("hugepages-")) and _is_requested(inventory, name)
        )
        if name in own or (name in real and not amount) or reported:
            continue
        meant = None if name in real else _SLIPS.get(name.lower()) or nearest(name, own)
        yield Diagnostic(
            LIMIT_IS_COUNTED,
            pool.locate("limits", name),
            f"no instance type of {pool.name} has a resource called {name}, so Karpenter ignores this limit",
            f"rename it to {meant}" if meant in own else f"remove it, or limit one of {', '.join(sorted(own))}",
        )


def _is_requested(inventory: Inventory, resource: str) -> bool:
    return any(resource in app.pod.requests for app in inventory.workloads)
