"""The NodeClaim lifecycle controller: finalizer, launch, registration, initialization, and the timeouts on the way.

Upstream: nodeclaim/lifecycle. Left out: condition reasons, registration hooks and health, the sleep after a patch.
A Node that is Ready before it is registered is initialized in the same reconcile.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.cluster.taints import is_temporary
from dovetail.controllers.objects.fleet import FLEET_LAUNCH, fleet_of
from dovetail.controllers.objects.instance_types import LaunchRequest, Shortage
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, KARPENTER, NODE_CLASSES, NODES, View
from dovetail.controllers.objects.labels import UNREGISTERED, Taint
from dovetail.controllers.objects.launching import TERMINATE_FIELDS, launch, offers
from dovetail.controllers.objects.machines import Condition, Machine, Node, NodeClaim
from dovetail.controllers.objects.node_classes import Revision
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.remarks import Because, Stalls, TimesOut, listed
from dovetail.controllers.objects.scenario import NO_CAPACITY
from dovetail.controllers.provisioning.finalization import finalize
from dovetail.controllers.provisioning.provider import note_shortage, shortage_behind, shortages, still_on_offer
from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.controllers import Informer, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Reset, Stage, Tier, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, Result, Write, patch


@frozen(cache_hash=True)
class Launched:
    provider_id: str
    machine: Machine


LAUNCHES: Kind[Launched] = Kind("launch cache", Home.MEMORY, process=KARPENTER)
"""The only record of a launch until the claim's status is written."""
OVERDUE: Kind[Condition] = Kind("overdue claim", Home.WORLD, follows=CLAIMS)
"""The condition that a claim has waited too long for."""


def reconcile(view: View, claim: NodeClaim) -> Iterator[Plan]:
    if claim.deleting:
        yield from finalize(view, claim)
    elif not claim.finalizer:
        held = patch(CLAIMS, claim.name, lock=view.version(CLAIMS, claim.name), finalizer=True)
        yield from (do(held, then=_OnceHeld(plan)) for plan in _launch(view, claim))
    elif not claim.has(Condition.LAUNCHED):
        yield from _launch(view, claim)
    elif not claim.has(Condition.INITIALIZED):
        yield from _bring_up(view, claim, claim)


@frozen(cache_hash=True)
class _OnceHeld(Stage):
    """Failing to add the finalizer ends the reconcile, before even the timeouts are looked at."""

    plan: Plan

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok:
            yield self.plan


def _launch(view: View, claim: NodeClaim) -> Iterator[Plan]:
    earlier = view[LAUNCHES].get(claim.name)
    node_class = view[NODE_CLASSES].get(claim.template.node_class)
    if earlier is not None:
        yield from _bring_up(view, claim, _as_launched(claim, earlier))
    elif node_class is None or not node_class.ready:
        yield do(Delete(CLAIMS, claim.name), facts=[Because("its node class is not ready")])
    elif claim.request is not None:
        overdue = view[OVERDUE].get(claim.name) is Condition.LAUNCHED
        request = still_on_offer(view, claim.template, claim.request)
        changed = node_class.revision != view.config.scenario.first_revision(node_class.name)
        revision = node_class.revision if changed else None
        machines = list(offers(view.config, claim.pool, request, shortages(view)))
        for machine in machines:
            yield _AfterLaunch(claim.name, request, machine, overdue, revision).attempt()
        if not machines:
            yield do(Delete(CLAIMS, claim.name), facts=[Because("nothing that it allows is on offer")])


def _as_launched(claim: NodeClaim, launched: Launched) -> NodeClaim:
    conditions = claim.conditions | {Condition.LAUNCHED}
    return evolve(claim, provider_id=launched.provider_id, machine=launched.machine, conditions=conditions)


@frozen(cache_hash=True)
class _AfterLaunch(Stage):
    claim: str
    request: LaunchRequest
    machine: Machine
    overdue: bool
    revision: Revision | None
    tried: frozenset[Shortage] = frozenset()
    """What this same call has already found sold out."""

    pause_point = "mark the offering unavailable"

    def attempt(self) -> Plan:
        return do(launch(self.claim, self.machine, self.revision), then=self)

    def pauses_after(self, result: Result) -> bool:
        return result.fault == NO_CAPACITY

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        if result.ok and result.name:
            status = _write_status(view, self.claim, result.name, self.machine, frozenset({Condition.LAUNCHED}))
            cached = Assign(LAUNCHES, self.claim, Launched(result.name, self.machine))
            # The registration timeout is ten minutes later than the launch timeout, which may be due by now.
            yield Plan(status, at_once=(cached, Reset(_TIMEOUT, self.claim)))
        elif result.fault == NO_CAPACITY:
            noted = note_shortage(view, self.request, self.machine)
            why = Because("there is no capacity" + ("" if noted else ", and nothing remembers that"))
            for plan in [*self._fall_back(view)] or [do(Delete(CLAIMS, self.claim), facts=[why])]:
                yield evolve(plan, at_once=noted)
        elif self.overdue:
            yield do(Delete(CLAIMS, self.claim), facts=[Because("it did not launch within 5 minutes")])

    def _fall_back(self, view: View) -> Iterator[Plan]:
        """CreateFleet goes on to the other types and zones of the same capacity type."""
        if FLEET_LAUNCH(view):
            fleet = fleet_of(view.config, self.request, shortages(view))
            tried = self.tried | {shortage_behind(view, self.request, self.machine)}
            for machine in offers(view.config, self.machine.pool or "", fleet, tried | shortages(view)):
                yield evolve(self, request=fleet, machine=machine, tried=tried).attempt()


def _bring_up(view: View, stored: NodeClaim, claim: NodeClaim) -> Iterator[Plan]:
    """Register and initialize the claim's Node as far as it allows, and then write the status, with no lock."""
    node = view[NODES].get(claim.provider_id or "")
    overdue = view[OVERDUE].get(claim.name) is Condition.REGISTERED
    write, earned = None, frozenset[Condition]()
    if node is not None and not claim.has(Condition.REGISTERED):
        taints = _merged(node.taints - {UNREGISTERED}, (*claim.template.taints, *claim.template.startup_taints))
        protected = claim.template.do_not_disrupt
        registered = {"finalizer": True, "registered": True, "taints": taints, "do_not_disrupt": protected}
        if evolve(node, **registered) != node:  # type: ignore[arg-type]
            write = patch(NODES, node.name, lock=view.version(NODES, node.name), **registered)
        node, earned = evolve(node, taints=taints), frozenset({Condition.REGISTERED})
    usable = node is not None and _is_usable(view, claim, node)
    if node is not None and usable and node.initialized:
        # An earlier pass has labelled the Node, and then failed. There is nothing to write to it.
        usable, earned = False, earned | {Condition.INITIALIZED}
    rest = _AfterNodeWrite(stored.conditions, claim, earned, usable, overdue)
    plans = [do(write, then=rest)] if write else list(rest.resume(view, Result()))
    yield from plans
    if not plans and node is not None:
        lacks = sorted(node.machine.lacks)
        awaited = f"report {listed(lacks)}" if lacks else "be Ready and untainted"
        yield do(facts=[Stalls(f"waits for {{}} to {awaited}", "initialization has no timeout", subjects=[node.name])])


@frozen(cache_hash=True)
class _AfterNodeWrite(Stage):
    """Sets the `earned` conditions if the Node was written. The timeout and the status write follow either way."""

    stored: frozenset[Condition]
    claim: NodeClaim
    earned: frozenset[Condition]
    usable: bool
    overdue: bool

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        claim = evolve(self.claim, conditions=self.claim.conditions | self.earned) if result.ok else self.claim
        if result.ok and self.usable:
            rest = evolve(self, claim=claim, earned=frozenset({Condition.INITIALIZED}), usable=False)
            yield do(patch(NODES, claim.provider_id or "", initialized=True), then=rest)
            return
        status = _write_status(view, claim.name, claim.provider_id, claim.machine, claim.conditions)
        effects = () if claim.conditions == self.stored else status
        if self.overdue and not claim.has(Condition.REGISTERED):
            yield do(Delete(CLAIMS, claim.name), *effects, facts=[Because("no node registered within 15 minutes")])
        elif effects:
            yield do(*effects)


def _write_status(
    view: View, name: str, provider_id: str | None, machine: Machine | None, conditions: frozenset[Condition]
) -> tuple[Write, ...]:
    """A patch of the claim's labels comes first. Nothing reads those, but an error from it ends the reconcile."""
    status = patch(CLAIMS, name, provider_id=provider_id, machine=machine, request=None, conditions=conditions)
    return (patch(CLAIMS, name), status) if view.config.scenario.may_block_patches(CLAIMS) else (status,)


def _merged(taints: frozenset[Taint], more: tuple[Taint, ...]) -> frozenset[Taint]:
    present = {(taint.key, taint.effect) for taint in taints}
    return taints | {taint for taint in more if (taint.key, taint.effect) not in present}


def _is_usable(view: View, claim: NodeClaim, node: Node) -> bool:
    tainted = any(is_temporary(view, claim, taint) for taint in node.taints)
    return node.ready and not tainted and not node.machine.lacks


def forget_launch(view: View, name: str) -> Iterator[Write]:
    """Upstream drops the entry in the next reconcile. A cache never goes back, so dropping it now is no different."""
    claim = view[CLAIMS].get(name)
    if claim is None or claim.has(Condition.LAUNCHED):
        yield Assign(LAUNCHES, name, None)


def run_out(view: View, claim: NodeClaim) -> Iterator[Plan]:
    """The timeouts run from times in the API, so they outlast a restart. The next reconcile acts on them."""
    if not claim.deleting and not claim.has(Condition.REGISTERED):
        awaited = Condition.REGISTERED if claim.has(Condition.LAUNCHED) else Condition.LAUNCHED
        says = TimesOut(f"runs out for {claim.name}", f"it is still not {awaited}")
        yield remember(Assign(OVERDUE, claim.name, awaited), facts=[says])


_TIMEOUT = "claim timeout"
LIFECYCLE = Part(
    controllers=(
        per_object(
            "lifecycle",
            KARPENTER,
            CLAIMS,
            reconcile,
            watches=[NODES, NODE_CLASSES],
            writes={
                CLAIMS: [DELETE, "finalizer", "provider_id", "machine", "request", "conditions", "has_deadline"],
                NODES: [DELETE, "finalizer", "registered", "taints", "do_not_disrupt", "initialized"],
                INSTANCES: [CREATE, *TERMINATE_FIELDS],
            },
        ),
        per_object(_TIMEOUT, WORLD, CLAIMS, run_out, timer(Tier.MINUTES), writes={OVERDUE: ANYTHING}),
    ),
    informers=(Informer(CLAIMS, forget_launch, queued=False),),
    tables=(LAUNCHES, OVERDUE),
    enables=(),
    owns_timers=True,
    rank=40,
)
