"""What `why` and `plan` found, as plain data. Costs are in dollars an hour, and times in ISO 8601."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen

from dovetail.reports.result import Blocker, Ignored


@frozen(kw_only=True)
class Forecast:
    karpenter: str
    time: str
    """At which budgets and expiry are judged."""
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """What could not be judged, beside the `ignored` fields that withhold a verdict."""
    ignored: tuple[Ignored, ...] = ()

    @property
    def undecided(self) -> bool:
        return bool(self.doubts) or any(each.withholds for each in self.ignored)

    @property
    def breaks(self) -> tuple[str, ...]:
        """The properties that fail the command."""
        return ()


class Outlook(StrEnum):
    BINDS = "binds"
    LAUNCHES = "launches"
    WAITS = "waits"
    STAYS = "stays"
    UNKNOWN = "unknown"


@frozen(kw_only=True)
class PendingAnswer:
    """Pending pods of one workload that fare alike."""

    pods: tuple[str, ...]
    workload: str
    outlook: Outlook
    summary: str
    nodes: tuple[Blocker, ...] = ()
    """Why the nodes refuse them."""
    pools: tuple[Blocker, ...] = ()
    """Why each pool launches nothing for them."""


class Fate(StrEnum):
    DELETED = "deleted"
    REPLACED = "replaced"
    LEAVING = "leaving"
    LAUNCHING = "launching"
    KEPT = "kept"
    UNKNOWN = "unknown"
    UNMANAGED = "unmanaged"


@frozen(kw_only=True)
class NodeAnswer:
    node: str
    claim: str | None
    pool: str | None
    instance_type: str
    capacity_type: str
    cost: float | None
    fate: Fate
    summary: str
    drift: str | None = None
    expires: str | None = None
    blockers: tuple[Blocker, ...] = ()
    saving: float | None = None
    """What its command saves. For a node that is kept, what consolidating it would save with nothing in the way."""


@frozen(kw_only=True)
class FirstAction:
    action: str
    """`launch`, `delete`, `replace` or `none`."""
    summary: str
    reason: str | None = None
    nodes: tuple[str, ...] = ()
    """Those that it disrupts."""
    pools: tuple[str, ...] = ()
    """The pool of each node that it launches."""


@frozen(kw_only=True)
class Explanation(Forecast):
    """What `why` found."""

    about: tuple[str, ...] = ()
    first: FirstAction | None = None
    pending: tuple[PendingAnswer, ...] = ()
    nodes: tuple[NodeAnswer, ...] = ()


@frozen(kw_only=True)
class ObjectChange:
    object: str
    action: str
    """`create`, `update` or `delete`."""
    fields: tuple[str, ...] = ()


@frozen(kw_only=True)
class BehaviorChange:
    name: str
    meaning: str
    on: bool
    """Whether it is true after the upgrade."""


@frozen(kw_only=True)
class PlannedNode:
    """One of Karpenter's nodes. Waves count from 1, and what happens before the first is in wave 0."""

    name: str
    pool: str
    instance_type: str
    capacity_type: str
    cost: float
    added: int | None = None
    """The wave that launches it. None if it is there at the start."""
    removed: int | None = None
    drift: str | None = None
    """Why it is drifted."""
    reason: str | None = None
    """That of the command which disrupts it."""
    replaces: tuple[str, ...] = ()


@frozen(kw_only=True)
class Availability:
    """How many of a workload's pods are Ready."""

    workload: str
    before: int
    lowest: int
    after: int


@frozen(kw_only=True)
class Stuck:
    property: str
    object: str
    message: str
    count: int = 1
    blockers: tuple[Blocker, ...] = ()
    new: bool = True
    """Without the change it would not be."""


@frozen(kw_only=True)
class RaceSearch:
    """The searches of one small cluster. `before` and `after` are indexes of runs."""

    cluster: str
    before: int
    after: int
    breaks: tuple[str, ...] = ()
    mends: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()


@frozen(kw_only=True)
class Preview(Forecast):
    """What `plan` found."""

    upgrade: str | None = None
    changes: tuple[ObjectChange, ...] = ()
    differences: tuple[BehaviorChange, ...] = ()
    nodes: tuple[PlannedNode, ...] = ()
    waves: int = 0
    cost_before: float
    cost_after: float
    cost_unchanged: float
    """Where the cluster would settle without the change."""
    workloads: tuple[Availability, ...] = ()
    stuck: tuple[Stuck, ...] = ()
    searched: bool = False
    searches: tuple[RaceSearch, ...] = ()

    @property
    def undecided(self) -> bool:
        return super().undecided or any(each.undecided for each in self.searches)

    @property
    def breaks(self) -> tuple[str, ...]:
        stuck = (each.property for each in self.stuck if each.new)
        return tuple(dict.fromkeys((*stuck, *(name for each in self.searches for name in each.breaks))))
