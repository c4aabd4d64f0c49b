"""Checks the required affinity and anti-affinity between workloads, which no scenario has, as each has one workload.

An error means that no arrangement can place every pod. A warning means that the order in which they arrive decides.
Rules about the pods of DaemonSets are in `daemons`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from attrs import evolve

from dovetail.audit.apps import App
from dovetail.audit.findings import SCHEDULABLE, Diagnostic, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import Offer
from dovetail.audit.placement import domains
from dovetail.audit.spreading import apart_by, needs_own_node, own_spreads
from dovetail.controllers.objects.labels import HOSTNAME, ZONE, selects
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.volumes import VolumeScope
from dovetail.controllers.objects.workloads import AffinityTerm, PodSpec
from dovetail.reports.result import Ignored
from dovetail.scenarios.manifests.placement import REQUIRED
from dovetail.scenarios.reading.fields import is_placeholder

_MAKE_IT_PREFERRED = "make the rule preferred"


def check_neighbours(inventory: Inventory) -> Iterator[Diagnostic]:
    apps = [app for app in inventory.apps if _is_placed(inventory, app)]
    leaders = {app: _leaders(inventory, app) for app in apps if _must_follow(app)}
    for app, targets in leaders.items():
        if not targets:
            yield from _no_leader(inventory, app)
        elif all(each in apps for each in targets):
            yield from _cannot_join(inventory, app, targets)
    yield from _wait_for_each_other(leaders)
    for app in apps:
        yield from _left_behind(inventory, app)
    running = [app for app in apps if app.long_running and app.most]
    for key in sorted({each.topology_key for app in running for each in _required(app.pod.anti_affinity)} - {HOSTNAME}):
        for group in groups_apart(running, key):
            yield from _too_few_domains(inventory, group, key)


def unjudged_rules(inventory: Inventory) -> Iterator[Ignored]:
    """The required rules about pods that are not in the input, or whose nodes are not known."""
    for app in inventory.apps:
        if _must_follow(app):
            targets = _leaders(inventory, app)
            keys = {each.topology_key for each in _required(app.pod.affinity)} - {HOSTNAME}
            if not targets and not any(_no_leader(inventory, app)):
                yield _locate(app, "podAffinity").unmodelled("no workload in the input has the pods that it must join")
            elif not all(each.pod.is_daemon or _is_located(inventory, each, keys) for each in targets):
                yield _locate(app, "podAffinity").unmodelled("the nodes of the pods that it must join are not known")
        for index, term in enumerate(_required(app.pod.anti_affinity)):
            others = (each for each in inventory.apps if each is not app and term.selects(each.pod))
            if term.topology_key != HOSTNAME and not all(
                _is_located(inventory, o, [term.topology_key]) for o in others
            ):
                message = "the nodes of the pods that it must avoid are not known"
                yield _locate(app, "podAntiAffinity", index).unmodelled(message)


def groups_apart(apps: Sequence[App], key: str) -> list[list[App]]:
    """Sets of two or more workloads, of which no two may share a value of `key`. They are grown greedily."""
    choosy = [app for app in apps if app.pod.host_ports or _required(app.pod.anti_affinity)]
    groups: list[list[App]] = []
    for first in choosy:
        group = [first]
        for app in apps:
            if app is not first and all(_exclude(app.pod, each.pod, key) for each in group):
                group.append(app)
        if len(group) > 1 and not any(set(group) <= set(each) for each in groups):
            groups.append(group)
    return groups


def _required(terms: Iterable[AffinityTerm]) -> list[AffinityTerm]:
    return [each for each in terms if each.weight is None]


def _locate(app: App, rule: str, index: int = 0) -> Location:
    return app.locate("spec", "affinity", rule, REQUIRED, index)


def _is_placed(inventory: Inventory, app: App) -> bool:
    return bool(inventory.pools_for(app)) and not inventory.may_use_unknown_pool(app)


def _is_located(inventory: Inventory, app: App, keys: Iterable[str]) -> bool:
    return _is_placed(inventory, app) and all(_values(inventory, app, key) for key in keys)


def _values(inventory: Inventory, app: App, key: str) -> set[str]:
    """The values of a label where the workload can run. Empty if they are not known."""
    # Offers keep only the labels that a pod reads.
    reading = evolve(app.pod, anti_affinity=(*app.pod.anti_affinity, AffinityTerm(key, None, None)))
    found = domains(inventory.pools_for(app), reading, key)
    return set() if any(map(is_placeholder, found)) else found


def _repels(one: PodSpec, other: PodSpec, key: str) -> bool:
    return any(each.topology_key == key and each.selects(other) for each in _required(one.anti_affinity))


def _exclude(one: PodSpec, other: PodSpec, key: str) -> bool:
    """Whether the two can never share a value of `key`. A rule binds both, whichever has it."""
    if key != HOSTNAME:
        return _repels(one, other, key) or _repels(other, one, key)
    keys = {each.topology_key for each in (*one.anti_affinity, *other.anti_affinity)}
    collide = any(ours.collides(theirs) for ours, theirs in product(one.host_ports, other.host_ports))
    return collide or any(_repels(one, other, each) or _repels(other, one, each) for each in keys)


# Affinity


def _must_follow(app: App) -> bool:
    """A pod that matches all its own terms may be the first of its kind, and start anywhere."""
    return not all(each.selects(app.pod) for each in _required(app.pod.affinity))


def _leaders(inventory: Inventory, app: App) -> list[App]:
    """kube-scheduler counts a pod only if it matches every required term."""
    terms = _required(app.pod.affinity)
    return [each for each in inventory.workloads if all(t.selects(each.pod) for t in terms)]


def _never(app: App, reason: str, remedy: str, index: int = 0) -> Diagnostic:
    message = f"no pod of {app.name} can be scheduled: {reason}"
    return Diagnostic(SCHEDULABLE, _locate(app, "podAffinity", index), message, remedy)


def _no_leader(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    terms = _required(app.pod.affinity)
    if all(any(term.selects(each.pod) for each in inventory.workloads) for term in terms):
        reason = "the scheduler looks for one pod that matches all of its affinity terms, and each matches other pods"
        yield _never(app, reason, "keep one term required, and make the others preferred")
        return
    for other in inventory.workloads:
        matches = all(term.selector and selects(term.selector, other.pod.labels) for term in terms)
        listed = [name for term in terms for name in term.namespaces or ()]
        if matches and set(listed) == {app.pod.namespace} and not any(map(is_placeholder, (*listed, other.name))):
            reason = f"its affinity looks only in the namespace {app.pod.namespace}, and {other.name} is not there"
            yield _never(app, reason, f"add `namespaces: [{other.pod.namespace}]` to the term")
            return


def _wait_for_each_other(leaders: dict[App, list[App]]) -> Iterator[Diagnostic]:
    waiting = {app: targets for app, targets in leaders.items() if targets}
    while free := [app for app, targets in waiting.items() if not all(each in waiting for each in targets)]:
        waiting = {app: targets for app, targets in waiting.items() if app not in free}
    for app, targets in waiting.items():
        reason = f"it must join {targets[0].name}, which must itself join another pod, so none can be the first"
        yield evolve(
            _never(app, reason, f"{_MAKE_IT_PREFERRED} in one of them"), cause=frozenset(waiting), affected=(app.name,)
        )


def _cannot_join(inventory: Inventory, app: App, targets: Sequence[App]) -> Iterator[Diagnostic]:
    names = several([each.name for each in targets])
    for index, term in enumerate(_required(app.pod.affinity)):
        key = term.topology_key
        allowed = [each for each in targets if not _exclude(app.pod, each.pod, key)]
        if not allowed:
            reason = f"it must share a value of {key} with {names}, and anti-affinity or a host port forbids that"
            yield _never(app, reason, "remove one of the two rules", index)
        elif key == HOSTNAME:
            yield from _no_room_beside(inventory, app, allowed, index)
        elif all(_values(inventory, each, key) for each in (app, *allowed)):
            yield from _out_of_reach(inventory, app, allowed, key, index)


def _out_of_reach(inventory: Inventory, app: App, targets: Sequence[App], key: str, index: int) -> Iterator[Diagnostic]:
    ours, names = _values(inventory, app, key), several([each.name for each in targets])
    theirs = {each: _values(inventory, each, key) for each in targets}
    remedy = f"confine {names} to the values of {key} that {app.name} can use, or let its pool offer the others"
    where = f"it must join {names}, and can run only where {key} is {several(sorted(ours))}"
    if all(ours.isdisjoint(each) for each in theirs.values()):
        yield _never(app, f"{where}, which they never do", remedy, index)
    elif _repels(app.pod, app.pod, key) and app.long_running and 0 < (most := _total(targets)) < app.most:
        yield _too_few_leaders(app, targets, most, index)
    elif all(values - ours and key not in apart_by(each.pod) for each, values in theirs.items()):
        message = f"{app.name} can stay pending for good: {where}. Karpenter may put them elsewhere"
        yield Diagnostic(SCHEDULABLE, _locate(app, "podAffinity", index), message, remedy, is_error=False)


def _left_behind(inventory: Inventory, app: App) -> Iterator[Diagnostic]:
    """A disk ties a pod to one zone, and nothing ties there the pods that it must join."""
    if not _required(app.pod.affinity) or not _has_disk(app):
        return
    others = [each for each in _leaders(inventory, app) if each is not app]
    if others and not any(
        each.pod.is_daemon or _has_disk(each) or len(_values(inventory, each, ZONE)) < 2 for each in others
    ):
        names = several([each.name for each in others])
        yield Diagnostic(
            SCHEDULABLE,
            _locate(app, "podAffinity"),
            f"{app.name} can stay pending for good: its disk keeps it in one zone, and it must join {names}, which "
            "can be moved to another when a node is replaced",
            f"select one zone in both, or {_MAKE_IT_PREFERRED}",
            is_error=False,
        )


def _has_disk(app: App) -> bool:
    return any(each.is_disk and each.scope is not VolumeScope.POD for each in app.pod.volumes)


def _total(apps: Sequence[App]) -> int:
    """Their replicas, or 0 if the size of one is not known."""
    return sum(each.most for each in apps) * all(each.most for each in apps)


def _too_few_leaders(app: App, targets: Sequence[App], room: int, index: int) -> Diagnostic:
    names = several([each.name for each in targets])
    return Diagnostic(
        SCHEDULABLE,
        _locate(app, "podAffinity", index),
        f"only {room} of the {app.most} replicas of {app.name} can be scheduled: each must join {names}, and there "
        f"is room for no more beside {counted(_total(targets), 'such pod')}",
        f"run more replicas of {names}, or {_MAKE_IT_PREFERRED}",
    )


def _no_room_beside(inventory: Inventory, app: App, targets: Sequence[App], index: int) -> Iterator[Diagnostic]:
    """Karpenter never launches a node for a pod that must join one on another node."""
    names = several([each.name for each in targets])
    if not all(map(inventory.has_known_sizes, (app, *targets))):
        if not any(set(inventory.pools_for(app)).intersection(inventory.pools_for(each)) for each in targets):
            yield _never(app, f"it must share a node with {names}, and no pool takes both", _MAKE_IT_PREFERRED, index)
        return
    room = {
        each: max((_beside(o, app, each) for o in _shared_offers(inventory, app, each)), default=0) for each in targets
    }
    most = sum(each.most * pods for each, pods in room.items())
    if not any(room.values()):
        reason = f"it must share a node with {names}, and no pool has a node that suits and holds both"
        yield _never(app, reason, f"give both the same node selector and tolerations, or {_MAKE_IT_PREFERRED}", index)
    elif app.long_running and _total(targets) and most < app.most:
        yield _too_few_leaders(app, targets, most, index)
    elif len(targets) == 1 and (pool := inventory.first_pool(leader := targets[0])):
        offer, share = pool.offers(leader.pod)[0], -(-app.most // leader.most) if leader.most else 1
        if pool not in inventory.pools_for(app) or _beside(offer, app, leader) < share:
            yield Diagnostic(
                SCHEDULABLE,
                _locate(app, "podAffinity", index),
                f"{app.name} can stay pending for good: it must share a node with {names}, for which alone "
                f"{pool.name} launches a {offer.type.name}. That cannot take {counted(share, 'pod')} of it too, and "
                "Karpenter moves no pod to make room",
                f"put the containers in one pod, make {names} select nodes that hold both, or {_MAKE_IT_PREFERRED}",
                is_error=False,
            )


def _shared_offers(inventory: Inventory, app: App, leader: App) -> Iterator[Offer]:
    """The nodes whose labels and taints suit both."""
    ours, theirs = app.pod, leader.pod
    terms = product(ours.required_nodes or ((),), theirs.required_nodes or ((),))
    both = evolve(
        ours,
        node_selector=ours.node_selector + theirs.node_selector,
        volumes=ours.volumes + theirs.volumes,
        required_nodes=tuple(one + other for one, other in terms if one or other),
    )
    for pool in inventory.pools_for(app):
        if pool in inventory.pools_for(leader):
            yield from pool.offers(both)


def _beside(offer: Offer, app: App, leader: App) -> int:
    """How many pods of `app` the node holds beside one of `leader`."""
    if not leader.pod.requests.fits(offer.room):
        return 0
    pods = evolve(offer, room=offer.room - leader.pod.requests).holds(app.pod)
    return min(pods, 1) if needs_own_node(app.pod) else pods


# Anti-affinity


def _too_few_domains(inventory: Inventory, group: Sequence[App], key: str) -> Iterator[Diagnostic]:
    values = {app: _values(inventory, app, key) for app in group}
    if not all(values.values()):
        return
    needs = {app: _domains_needed(app, key, len(values[app])) for app in group}
    first = next(app for app in group if any(_repels(app.pod, each.pod, key) for each in group if each is not app))
    index = next(at for at, each in enumerate(first.pod.anti_affinity) if each.topology_key == key)
    location = _locate(first, "podAntiAffinity", index)
    for available in (*values.values(), set().union(*values.values())):
        confined = [app for app in group if values[app] <= available]
        if len(confined) > 1 and (needed := sum(needs[app] for app in confined)) > len(available):
            names = [app.name for app in confined]
            yield Diagnostic(
                SCHEDULABLE,
                location,
                f"{several(names)} cannot all be scheduled: their anti-affinity takes {needed} values of {key}, and "
                f"their pools have at most {len(available)}",
                f"keep them apart by {HOSTNAME} instead, or {_MAKE_IT_PREFERRED}",
                affected=tuple(names),
            )
            return
    for app in group:
        count = inventory.likely_count(values[app])
        rivals = [each for each in group if each is not app and values[each] & values[app]]
        reach = len(values[app].intersection(set().union(*(values[each] for each in rivals))))
        if rivals and count - min(sum(each.most for each in rivals), reach) < needs[app]:
            yield Diagnostic(
                SCHEDULABLE,
                location,
                f"a pod of {app.name} can stay pending for good: it may share no value of {key} with "
                f"{several([each.name for each in rivals])}, whose pods can take too many of the {count} first",
                f"give each its own values of {key} by node affinity, or {_MAKE_IT_PREFERRED}",
                is_error=False,
                affected=(app.name,),
            )


def _domains_needed(app: App, key: str, available: int) -> int:
    if _repels(app.pod, app.pod, key):
        return app.most
    skews = (each.max_skew for each in own_spreads(app.pod) if each.hard and each.topology_key == key)
    return max((min(-(-app.most // skew), available) for skew in skews), default=1)
