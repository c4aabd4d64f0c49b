"""Creating NodeClaims: check the pool's limits, create the claim, enter it in cluster state.

Upstream: `CreateNodeClaims` and `Create` in provisioning/provisioner.go, and `ExceededBy` in pkg/apis/v1/nodepool.go.
There is no rollback, and one failure does not stop the others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import frozen

from dovetail.controllers.cluster.pool_state import COUNTED, RESERVED, ClaimState, Counted, is_counted, release, reserve
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, KnownClaim, usage
from dovetail.controllers.cluster.stranded import drop_needless_looks
from dovetail.controllers.objects.behaviors import Behavior, behavior
from dovetail.controllers.objects.instance_types import LaunchRequest
from dovetail.controllers.objects.kinds import CLAIMS, MACHINE, POOLS, View
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.controllers.objects.remarks import Because, Obstacle, Stalls, in_pool, listed
from dovetail.controllers.objects.resources import NODES, ONE, Resources, spell
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.scheduling.problem import Solution
from dovetail.explorer.runtime.plans import Plan, Stage, Together, do
from dovetail.explorer.runtime.values import Bag, Fixed
from dovetail.explorer.runtime.writes import Assign, Create, Result, Status, create

LIMIT_COMPARISON = behavior(
    "limitComparison",
    "When the check before each create refuses: once the pool's usage exceeds a limit, or once it reaches one.",
    ("exceeds", "reaches"),
    matters=lambda scenario, _: bool(scenario.limited_resources),
)
SOFT_LIMITS = behavior(
    "softLimits",
    "The rule of 2021: planning ignores limits, and each launch checks only a counter in the pool's status.",
    matters=lambda scenario, _: bool(scenario.limited_resources),
)


def _changes_creation(scenario: Scenario, value: str) -> bool:
    """With no limit on nodes there is nothing to reserve, so `reserved` is the same as `parallel`."""
    serial = "serial" in (value, scenario.behaviors[CLAIM_CREATION]) and value != "reserved"
    return serial or "nodes" in scenario.limited_resources


CLAIM_CREATION: Behavior[str] = behavior(
    "claimCreation",
    "How a pass creates its NodeClaims: all at once; one after another; or all at once, each first reserving its "
    "place under limits.nodes in a counter that includes claims not yet launched.",
    ("parallel", "serial", "reserved"),
    matters=_changes_creation,
)

# Where the check of a pool cannot fail, pausing before it is the same as pausing after it, and each further create
# multiplies those states. So from this many creates on it is left out. A small trace still shows it.
_MANY = 3


@frozen(cache_hash=True)
class ClaimRequest(Fixed):
    """A claim to create."""

    pool: str
    template: NodeTemplate
    request: LaunchRequest


def claim_requests(solution: Solution) -> list[ClaimRequest]:
    return [ClaimRequest(claim.pool.name, claim.pool.template, claim.request) for claim in solution.claims]


def create_claims(view: View, claims: Sequence[ClaimRequest], then: Stage | None = None) -> Plan:
    """`then` gets a result with a part for each claim: the new claim's name, or the failure."""
    if len(claims) > 1 and CLAIM_CREATION(view) == "serial":
        return do(then=_OneByOne(Bag(claims), frozenset(), then))
    if len(claims) >= _MANY and all(
        each.pool in view.config.open_pools and not each.request.refusal for each in claims
    ):
        return do(Together(do(_create(claim), then=_Enter(claim.pool, False)) for claim in claims), then=then)
    return do(Together(do(then=_Admit(claim)) for claim in claims), then=then) if claims else do(then=then)


def _create(claim: ClaimRequest) -> Create:
    return create(CLAIMS, NodeClaim("", claim.pool, claim.template, claim.request), family=MACHINE)


@frozen(cache_hash=True)
class _OneByOne(Stage):
    claims: Bag[ClaimRequest]
    results: frozenset[Result]
    then: Stage | None

    pause_point = None

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        results = self.results | result.parts
        for claim in dict.fromkeys(self.claims):
            rest = list(self.claims)
            rest.remove(claim)
            yield create_claims(view, [claim], _OneByOne(Bag(rest), results if self.then else frozenset(), self.then))
        if not self.claims:
            status = Status.OK if all(each.ok for each in results) else Status.ERROR
            yield Plan(then=self.then, result=Result(status, parts=results))


@frozen(cache_hash=True)
class _Admit(Stage):
    claim: ClaimRequest

    pause_point = "read the NodePool"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        claim = self.claim
        pool = view[POOLS].get(claim.pool)
        refusal = (limit_refusal(view, pool) or claim.request.refusal) if pool else Obstacle("the pool is gone")
        # The place of a static pool's claim was reserved by whoever requested it.
        held = is_counted(view, claim.pool) and claim.pool in view[RESERVED] and not (pool and _reserves(view, pool))
        if pool is None or refusal:
            stalls = Stalls(f"creates no NodeClaim in {claim.pool}", (refusal,) if refusal else None)
            yield Plan(facts=(stalls,), then=_Release(claim.pool) if held else None, result=Result(Status.REFUSED))
            return
        reserves = _reserves(view, pool)
        yield Plan(
            (_create(claim),),
            at_once=reserve(view, pool, 1) if reserves else (),
            then=_Enter(pool.name, reserves or held),
            facts=(Because(_headroom(view, pool)),),
        )


def _reserves(view: View, pool: NodePool) -> bool:
    limited = NODES in pool.limits and pool.replicas is None
    return CLAIM_CREATION(view) == "reserved" and limited


def _used(view: View, pool: NodePool) -> Resources:
    return (pool.usage or Resources()) if SOFT_LIMITS(view) else usage(view, pool.name)


def _unlaunched(view: View, pool: NodePool) -> list[str]:
    return [name for name, claim in view[KNOWN_CLAIMS].items() if claim.pool == pool.name and not claim.provider_id]


def limit_refusal(view: View, pool: NodePool) -> Obstacle | None:
    """The check walks the usage, not the limits, and does not add the claim that is about to be created."""
    if not pool.limits:
        return None
    behaviors = view.config.scenario.behaviors
    at_limit_refuses = behaviors[SOFT_LIMITS] or behaviors[LIMIT_COMPARISON] == "reaches"
    used = _used(view, pool)
    for name, limit in sorted(pool.limits.items()):
        if name in used and (used[name] > limit or (at_limit_refuses and used[name] == limit)):
            return in_pool(pool.name, f"spec.limits.{name}", f"{name} usage {spell(used[name])}, limit {spell(limit)}")
    if _reserves(view, pool):
        taken = used.get(NODES, 0) + (len(_unlaunched(view, pool)) + view[RESERVED].get(pool.name, 0)) * ONE
        if taken + ONE > pool.limits[NODES]:
            figures = f"{spell(taken)} counted or reserved, limit {spell(pool.limits[NODES])}"
            return in_pool(pool.name, "spec.limits.nodes", f"{figures}; no other pool is tried")
    return None


def _headroom(view: View, pool: NodePool) -> str:
    if not pool.limits:
        return ""
    if SOFT_LIMITS(view) and pool.usage is None:
        return "the pool's status has no usage yet, so nothing is compared"
    used = _used(view, pool)
    figures = "; ".join(
        f"{'' if name == NODES else name + ' '}usage {spell(used.get(name, 0))}, limit {spell(limit)}"
        for name, limit in sorted(pool.limits.items())
    )
    unlaunched = _unlaunched(view, pool)
    verb = "has" if len(unlaunched) == 1 else "have"
    return f"{figures}: {listed(unlaunched)} {verb} not launched" if unlaunched else figures


@frozen(cache_hash=True)
class _Enter(Stage):
    """This write closes the sync gate. It can land after the informer has seen the claim launch, or even vanish."""

    pool: str
    reserved: bool

    pause_point = "update cluster state"

    def pauses_after(self, result: Result) -> bool:
        return result.ok

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        then = _Release(self.pool) if self.reserved else None
        if not (result.ok and result.name):
            yield Plan(then=then, result=Result(Status.ERROR))
            return
        name = result.name
        writes = [Assign(KNOWN_CLAIMS, name, KnownClaim(self.pool, None))]
        if is_counted(view, self.pool):
            writes.append(Assign(COUNTED, name, Counted(self.pool, ClaimState.ACTIVE)))
        writes += drop_needless_looks(view, name)
        yield Plan(at_once=tuple(writes), then=then, result=result)


@frozen(cache_hash=True)
class _Release(Stage):
    pool: str

    pause_point = "release the reservation"

    def resume(self, view: View, result: Result) -> Iterator[Plan]:
        yield Plan(at_once=(release(view, self.pool),), result=result)
