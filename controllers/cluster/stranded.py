"""Removing an entry of cluster state that its creator wrote after the claim had come and gone.

Upstream: state/nodeclaimgc. Each create event queues one look, 15 seconds later, and there is never a second. Before
v1.13 the informer's own requeue outlives a claim, and looks a minute after it first saw it.

A look matters only if the claim goes before its creator's write. The model drops the others from the queue, or a loop
of failing launches would fill it without bound.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from dovetail.controllers.cluster.informers import MERGES_REQUEUES, REVISITS, refresh_claim
from dovetail.controllers.cluster.state import KNOWN_CLAIMS
from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, View
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.controllers import Informer, per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Tier, remember
from dovetail.explorer.runtime.writes import Assign, Write


def _could_strand_a_claim(scenario: Scenario, _: bool) -> bool:
    """A claim must be deleted while its creator is paused."""
    return scenario.bounds.pauses != 0 and bool(scenario.every_fault or scenario.events or scenario.static_pools)


COLLECT_STRANDED_CLAIMS = behavior(
    "collectStrandedClaims",
    "Karpenter looks at each NodeClaim 15 seconds after its creation. If it has gone without launching, it is "
    "dropped from cluster state, where it would hold back all provisioning and disruption.",
    since="latest",
    matters=_could_strand_a_claim,
)


QUEUED: Kind[str] = Kind("claim to look at", Home.MEMORY, process=KARPENTER)


def notice_create(view: View, name: str) -> Iterator[Write]:
    """A claim's first change is its finalizer, so an event that shows none is its create event."""
    claim = view[CLAIMS].get(name)
    if claim is not None and not claim.finalizer and name not in view[KNOWN_CLAIMS]:
        yield Assign(QUEUED, name, name)


def drop_needless_looks(view: View, name: str) -> Iterator[Assign]:
    """Unqueue a claim that its creator has just entered in cluster state, if it exists and so cannot be stranded."""
    queues = [*([QUEUED] if COLLECT_STRANDED_CLAIMS(view) else []), *([] if MERGES_REQUEUES(view) else [REVISITS])]
    return (Assign(queue, name, None) for queue in queues if name in view[CLAIMS])


def look(queue: Kind[str], view: View, name: str) -> Iterator[Plan]:
    known, done = view[KNOWN_CLAIMS].get(name), Assign(queue, name, None)
    if name not in view[CLAIMS] and known is not None and known.provider_id is None:
        says = Says(f"drops {name} from cluster state", "it never launched, and no longer exists")
        yield remember(done, *refresh_claim(view, name), facts=[says])
    else:
        yield remember(done, facts=[Says(f"finds nothing to mend for {name}", "it never looks again")])


COLLECTOR = Part(
    controllers=(
        per_object("state collector", KARPENTER, QUEUED, partial(look, QUEUED), timer(Tier.SECONDS), watches=[CLAIMS]),
    ),
    # This must run before cluster state's informer, which makes the claim known.
    informers=(Informer(CLAIMS, notice_create, queued=False),),
    tables=(QUEUED,),
    exists=lambda scenario: scenario.behaviors[COLLECT_STRANDED_CLAIMS],
    enables=(),
    rank=50,
)
LAST_VISIT = Part(
    controllers=(
        per_object(
            "claim informer", KARPENTER, REVISITS, partial(look, REVISITS), timer(Tier.A_MINUTE_OR_SO), watches=[CLAIMS]
        ),
    ),
    tables=(REVISITS,),
    exists=lambda scenario: not scenario.behaviors[MERGES_REQUEUES],
    enables=(),
    rank=55,
)
