"""The result of a check, as plain data. Every rendering starts from here."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING

import attrs
from attrs import field, frozen

from dovetail.reports.confirmation import Confirmation
from dovetail.reports.moves import Move

if TYPE_CHECKING:
    from networkx import DiGraph, MultiDiGraph


UNSAVED = {"saved": False}
"""The metadata of a field that the JSON report leaves out."""


class NoGraphError(ValueError):
    """A run has no state graph to give."""


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


@frozen
class Place:
    file: str
    line: int = 1


@frozen(kw_only=True)
class Blocker:
    """What keeps a controller from acting. `object` is a `Kind/name`, and `field` a dotted path in its manifest."""

    message: str
    object: str | None = None
    field: str | None = None
    place: Place | None = attrs.field(default=None, eq=False)


@frozen(kw_only=True)
class Mention:
    """Where the words of a step name a node or a pod."""

    name: str
    part: str
    """`summary`, `detail` or `departureSummary`."""
    start: int


@frozen(kw_only=True)
class Departure:
    """A way in which a run is not plain. `kind` is `pause`, `staleRead`, `earlyTimer` or the name of a fault."""

    kind: str
    summary: str


@frozen(kw_only=True)
class Gauge:
    """A figure that is derived along a trace, such as a pool's terminating nodes."""

    name: str
    pool: str
    value: int


@frozen(kw_only=True)
class FieldChange:
    """In words, for a reader. The field `exists` stands for a whole object that comes or goes."""

    field: str
    before: str
    after: str


@frozen(kw_only=True)
class TracedWrite:
    store: str
    """`api`, `cloud`, or the writer's own `memory`."""
    verb: str
    kind: str
    name: str
    """Empty if a create failed before the object had one."""
    status: str = "ok"
    """Or how it failed. A write whose reply was lost shows as `ok` here, and its step has the departure."""
    fields: tuple[FieldChange, ...] = ()


@frozen(kw_only=True)
class Belief:
    """A field of an object that a process has wrong."""

    process: str
    source: str
    """Its watch `cache`, its `clusterState`, what it could see before a `pause`, or its count of a pool's `usage`."""
    kind: str
    name: str
    field: str
    saw: str
    true: str


@frozen(kw_only=True)
class ClusterObject:
    """Something in the picture of a cluster. All but `kind`, `name` and `parent` are words for a reader."""

    kind: str
    """An API kind, or `Command`. `Node` stands for a claim, its instance and its Node together."""
    name: str
    phase: str
    """`gone` once it no longer exists."""
    parent: str | None = None
    """A node's pool, or a pod's node."""
    note: str | None = None
    tags: tuple[str, ...] = ()


@frozen(kw_only=True)
class Series:
    name: str
    role: str
    """The `true` figure, the same as `seen` by Karpenter, its upper `bound` or its `floor`, or some `other`."""
    values: tuple[float | None, ...]
    """At the start, and then after each step. None where there is no bound."""


@frozen(kw_only=True)
class Chart:
    title: str
    pool: str | None
    series: tuple[Series, ...]


@frozen(kw_only=True)
class TraceStep:
    """One line of a counterexample: `actor` is its subject, `summary` the rest, and `detail` says why."""

    actor: str
    summary: str
    detail: str | None = None
    departure: Departure | None = None
    folded: bool = False
    """It plays no part in the violation."""
    metrics: tuple[Gauge, ...] = ()
    """Those that this step changed."""
    process: str | None = None
    """The program that the actor is part of. None for the kubelet, the cloud and the like, which are never stale."""
    fault: str | None = None
    """One that strikes here because it strikes every time. That is no departure."""
    writes: tuple[TracedWrite, ...] = ()
    beliefs: tuple[Belief, ...] = ()
    changed: tuple[ClusterObject, ...] = ()
    """Each takes the place of the one of its kind and name, which gives the cluster after this step."""
    causes: tuple[int, ...] = ()
    """The indexes of the earlier steps whose writes it read, or whose reconcile it continues."""
    role: str | None = None
    """`event`, `decision` or `timeout`, if it is one of those."""
    mentions: tuple[Mention, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    """At a dead end, what keeps the actor from achieving anything."""


@frozen(kw_only=True)
class Trace:
    steps: tuple[TraceStep, ...]
    loop: int | None = None
    """The index in `steps` at which a cycle starts: from there they repeat for ever."""
    dead_end: bool = False
    """Nothing changes after this run. Steps from `loop` on are then retries that achieve nothing."""
    start: tuple[ClusterObject, ...] = ()
    """The cluster before the first step."""
    charts: tuple[Chart, ...] = ()
    moves: tuple[Move, ...] | None = None
    """The same run for `replay` to follow."""

    @property
    def stem(self) -> int:
        """How many steps come before the cycle: all of them, if there is none."""
        return len(self.steps) if self.loop is None else self.loop

    def graph(self) -> DiGraph[int]:
        """The causal graph: a node for each index of `steps`, and an edge from each write to the steps that read it.

        An edge is `missed` if the later step went by a view that lacked the write.
        """
        import networkx as nx

        graph: DiGraph[int] = nx.DiGraph()
        writers: dict[tuple[str, str], int] = {}
        for index, step in enumerate(self.steps):
            graph.add_node(index, actor=step.actor, summary=step.summary)
            graph.add_edges_from(((cause, index) for cause in step.causes), missed=False)
            unseen = (writers.get((each.kind, each.name)) for each in step.beliefs)
            graph.add_edges_from(((writer, index) for writer in unseen if writer is not None), missed=True)
            writers |= {(each.kind, each.name): index for each in step.writes if each.status == "ok"}
        return graph


class Replayed(StrEnum):
    STILL_FAILS = "stillFails"
    NO_LONGER_FAILS = "noLongerFails"
    STOPPED_FITTING = "stoppedFitting"
    UNFINISHED = "unfinished"


@frozen(kw_only=True)
class Replay:
    """What became of a saved counterexample."""

    status: Replayed
    reason: str | None = None
    """Why it no longer fails, no longer fits, or was not finished."""
    step: int | None = None
    """The index in `saved` of the first step that no longer fits."""
    saved: tuple[TraceStep, ...] = ()
    """The saved steps, as far as those that no longer fit."""
    instead: tuple[TraceStep, ...] = ()
    """What happens in their place, or after what used to be a dead end."""


@frozen(kw_only=True)
class PropertyResult:
    name: str
    """The property's `id` if the scenario gives one."""
    property: str
    verdict: Verdict
    expected: Verdict
    exercised: bool
    inevitable: bool | None = None
    object: str | None = None
    message: str | None = None
    """What is broken, or why the verdict is inconclusive."""
    trace: Trace | None = None
    statement: str | None = None
    """What the property asks for, in one sentence."""
    replay: Replay | None = None
    confirmation: Confirmation | None = None
    """Set by `confirm`, for each property that is violated."""
    place: Place | None = field(default=None, eq=False)
    """Where to look for the cause of the verdict."""


@frozen(kw_only=True)
class SettledNode:
    pool: str | None
    instance_type: str
    zone: str
    pods: tuple[str, ...]


@frozen(kw_only=True)
class SettledCluster:
    nodes: tuple[SettledNode, ...]
    pending: tuple[str, ...]


@frozen(kw_only=True)
class PendingPods:
    workload: str
    fewest: int
    most: int
    blockers: tuple[Blocker, ...]


@frozen(kw_only=True)
class Settled:
    """The range of the clusters in which runs come to rest."""

    fewest_nodes: int
    most_nodes: int
    least_cost: float
    """Of all nodes for an hour, at the prices of the instance types."""
    most_cost: float
    pending: tuple[PendingPods, ...]
    complete: bool
    """False if the search ended before it had seen every run."""


@frozen(kw_only=True)
class FaultBound:
    """`times` of None is always."""

    name: str
    times: int | None
    where: dict[str, str] = field(factory=dict)


@frozen(kw_only=True)
class RunBounds:
    """None is unlimited."""

    pauses: int | None
    stale_reads: int | None
    lag: int
    early_timers: int
    faults: tuple[FaultBound, ...]
    total: int
    reorderings: int | None = None


@frozen(kw_only=True)
class Stats:
    states: int
    transitions: int
    seconds: float
    departures: int | None
    """Every run with at most this many departures was searched. None if not even the plain runs were."""
    reorderings: int | None = None
    """Of a search that was cut short: every run with at most this many reorderings was searched."""
    runs: int | None = None
    """For a simulation, the random runs that it took. `states` then counts their steps."""


@frozen(kw_only=True)
class Ignored:
    """A field that affects scheduling and is not modelled."""

    file: str
    line: int
    object: str
    field: str
    message: str
    withholds: bool = False
    """It could change a verdict and has not been accepted, so nothing that it bears on passes."""
    accepted: str | None = None
    """The reason given under `accept`."""


@frozen(kw_only=True)
class UsedPlugin:
    """A plug-in that was part of the model: the name of its file without the suffix, and the hash of that file."""

    name: str
    sha256: str


@frozen(kw_only=True)
class Run:
    """One scenario, or one variant of it, checked."""

    scenario: str
    variant: str | None
    description: str | None
    source: str | None
    file: str
    karpenter: str
    behaviors: dict[str, bool | str]
    """Those set on top of the version."""
    plugins: tuple[UsedPlugin, ...] = ()
    bounds: RunBounds
    ignored: tuple[Ignored, ...]
    complete: bool
    """False if a cap or an interrupt cut the search short."""
    stats: Stats
    properties: tuple[PropertyResult, ...]
    outcomes: tuple[SettledCluster, ...]
    actors: tuple[str, ...] = ()
    """The controllers that changed something in some run."""
    faults_struck: tuple[str, ...] = ()
    input: str | None = None
    """A scenario file for `replay`, which needs no other file. It is saved only with a counterexample."""
    settled: Settled | None = None
    """None if no run that was searched comes to rest, and for random runs."""
    build_graph: Callable[[], MultiDiGraph[int]] | None = field(default=None, eq=False, repr=False, metadata=UNSAVED)

    def graph(self) -> MultiDiGraph[int]:
        """The state graph: every state within the bounds, and an edge for each step.

        Raises `NoGraphError` if it has too many states, and for a cut search, random runs or a saved report.
        """
        if self.build_graph is None:
            raise NoGraphError("only a small search that has just run to its end has a state graph")
        return self.build_graph()
