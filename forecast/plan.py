"""The command `plan`: what a change does to a cluster, and the races in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.checking.exits import Exit
from dovetail.checking.jobs import Search
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.checking.side_effects import held_against, maybe_broken
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.reasons import why_kept
from dovetail.controllers.objects.behaviors import Behaviors, Switch
from dovetail.controllers.objects.kinds import CLAIMS, WORKLOADS
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.collector import collector_off
from dovetail.forecast.changes import Edit, documents_for, edits_of, events_for
from dovetail.forecast.inputs import ClusterInput, ClusterRequest, read_input, require
from dovetail.forecast.live import Explain, dollars, explainer, readable
from dovetail.forecast.nodes import drain_obstacles
from dovetail.forecast.pending import pending_answers
from dovetail.forecast.projection import MOST_CONSOLIDATED, ProjectedRun
from dovetail.forecast.races import ClusterReducer, SmallCluster
from dovetail.properties.catalog import properties_in
from dovetail.reports.comparison import Impact, changes_between, having
from dovetail.reports.console.outline import outline_lines
from dovetail.reports.forecast import (
    Availability,
    BehaviorChange,
    ObjectChange,
    PlannedNode,
    Preview,
    RaceSearch,
    Stuck,
)
from dovetail.reports.report import Report
from dovetail.reports.result import Run
from dovetail.reports.wording import counted
from dovetail.scenarios.dumps.documents import is_dump
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import check_overrides
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import by_identity
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.sections.switches import read_version

# A count, so that the verdict does not depend on the machine. A usual search needs a tenth of it.
_MOST_STATES = 100_000


@frozen(kw_only=True)
class ChangeRequest:
    applied: Sequence[Path] = ()
    values: Sequence[Path] = ()
    upgrade: str | None = None
    prune: bool = False
    search: bool = True


def plan(request: ClusterRequest, change: ChangeRequest, options: CheckOptions) -> Exit:
    session = CommandSession(options)
    with collector_off(), session.within_caps():
        given, edits = _read(request, change, session)
        session.raise_problems()
        preview, reducer = project(given, edits, change.upgrade)
        clusters, doubts = [], [*preview.doubts]
        for pool in reducer.pools() if change.search else ():
            try:
                clusters.append(reducer.small_cluster(pool))
            except BadInput as refused:
                doubts.append(f"races in {pool}, as its small copy is refused: {refused.problems[0].message}")
    session.caps = evolve(session.caps, states=session.caps.states or _MOST_STATES)
    sides = [Search(session.bounded(side)) for each in clusters for side in (each.before, each.after)]
    runs = list(session.run(sides).results) if sides else []
    searches = tuple(_compared(each, runs, 2 * index) for index, each in enumerate(clusters))
    runs = [held_against(run, runs[index - index % 2]) for index, run in enumerate(runs)]
    preview = evolve(preview, searches=searches, searched=change.search, doubts=tuple(doubts))
    report = Report(runs=tuple(runs), plan=preview)
    session.deliver(report, lambda width: outline_lines(report, width, all_steps=options.all_steps))
    return Exit.of(failed=bool(preview.breaks), undecided=preview.undecided)


def _read(request: ClusterRequest, change: ChangeRequest, session: CommandSession) -> tuple[ClusterInput, list[Edit]]:
    registry = session.overrides.registry
    check_overrides(evolve(session.overrides, karpenter=change.upgrade))
    report = Diagnostics(partial=True, registry=registry)
    applied = by_identity(gather(change.applied, report, allowed=request.allowed, values=change.values), report)
    given = read_input(request, session, report, values=change.values)
    require(kinds.NODE_POOL, (*given.documents, *applied), given.file)
    edits, others = edits_of(given.documents, applied.values(), registry, prune=change.prune)
    return given.with_unplanned(others), edits


def project(given: ClusterInput, edits: Sequence[Edit], upgrade: str | None) -> tuple[Preview, ClusterReducer]:
    """Follow the whole cluster with the change and without it. Raises `BadInput`."""
    loaded = given.load(documents_for(given.documents.values(), edits), events=events_for(edits))
    current, explain = loaded.scenario, explainer(loaded.origins.locate)
    version = upgrade and read_version(Field(None, Diagnostics()), upgrade)
    changed = evolve(current, behaviors=evolve(current.behaviors, release=version)) if version else current
    without, with_ = ProjectedRun(current), ProjectedRun(changed)
    without.finish()
    if not is_dump(given.documents):
        with_.finish()
        with_.begin()
    cost = with_.cost
    with_.apply()
    with_.finish()
    already = Counter((each.property, each.object) for each in _stuck(without, explain) for _ in range(each.count))
    stuck = [evolve(each, new=each.count > already[each.property, each.object]) for each in _stuck(with_, explain)]
    assumptions = [*given.assumptions]
    if not with_.consolidates:
        assumptions.append(f"With over {MOST_CONSOLIDATED} nodes, consolidation is followed only for empty ones.")
    if with_.waits_for_window:
        assumptions.append(
            "A budget's schedule keeps drifted nodes for now. This is what happens once it lets them go."
        )
    preview = Preview(
        karpenter=loaded.karpenter,
        upgrade=version or None,
        time=current.clock.isoformat(),
        changes=tuple(map(_object_change, edits)),
        differences=tuple(_differences(current, changed.behaviors)),
        nodes=tuple(_nodes(with_)),
        waves=with_.waves,
        cost_before=dollars(cost),
        cost_after=dollars(with_.cost),
        cost_unchanged=dollars(without.cost),
        workloads=tuple(_availability(with_)),
        stuck=tuple(stuck),
        assumptions=tuple(assumptions),
        doubts=() if without.settles else ("what the change adds, as the cluster does not settle without it either",),
        ignored=given.ignored(loaded),
    )
    return preview, ClusterReducer(given, edits, current, with_, version or None)


def _object_change(edit: Edit) -> ObjectChange:
    action = "create" if edit.before is None else "delete" if edit.after is None else "update"
    return ObjectChange(object=str(edit.identity), action=action, fields=edit.fields)


def _differences(scenario: Scenario, upgraded: Behaviors) -> Iterator[BehaviorChange]:
    for switch in scenario.registry.all(Switch):
        if switch.since and scenario.behaviors[switch] != upgraded[switch]:
            yield BehaviorChange(name=switch.name, meaning=switch.meaning, on=upgraded[switch])


def _nodes(projection: ProjectedRun) -> Iterator[PlannedNode]:
    for name, life in projection.nodes.items():
        yield PlannedNode(
            name=readable(name),
            pool=life.machine.pool or "",
            instance_type=life.machine.type.name,
            capacity_type=life.machine.capacity_type,
            cost=dollars(life.machine.price),
            added=life.added,
            removed=life.removed,
            drift=life.drift,
            reason=life.reason,
            replaces=tuple(map(readable, life.replaces)),
        )


def _availability(projection: ProjectedRun) -> Iterator[Availability]:
    daemons = {name for name, each in projection.view[WORKLOADS].items() if each.template.is_daemon}
    for name in sorted({*projection.ready_at_first, *projection.ready} - daemons):
        before, after = projection.ready_at_first[name], projection.ready[name]
        yield Availability(workload=name, before=before, lowest=projection.lowest.get(name, 0), after=after)


def _stuck(projection: ProjectedRun, explain: Explain) -> Iterator[Stuck]:
    view = projection.view
    if not projection.settles:
        yield Stuck(property="cluster-settles", object="the cluster", message="it never stops replacing nodes or pods")
        return
    for name, claim in view[CLAIMS].items():
        subject = f"Node/{readable(name)}"
        if claim.deleting:
            blockers = explain(drain_obstacles(view, name))
            yield Stuck(
                property="termination-completes", object=subject, message="its drain never ends", blockers=blockers
            )
        elif claim.has(Condition.DRIFTED):
            blockers = explain(why_kept(view, view[STATE_NODES][name]))
            yield Stuck(property="drift-completes", object=subject, message="it is never replaced", blockers=blockers)
    for answer in pending_answers(view, explain, sized=True):
        yield Stuck(
            property="pods-scheduled",
            object=answer.workload,
            message=f"{counted(len(answer.pods), 'pod')} stay{'s' * (len(answer.pods) == 1)} pending",
            count=len(answer.pods),
            blockers=answer.pools or answer.nodes,
        )


def _compared(cluster: SmallCluster, runs: Sequence[Run], index: int) -> RaceSearch:
    before, after = runs[index : index + 2]
    changes, known = list(changes_between(before, after)), properties_in(cluster.after.scenario.registry)
    # What gets stuck in every ordering is for the whole cluster to show, which has room that the small one lacks.
    not_races = {each.name for each in after.properties if each.inevitable and known[each.property].progress}
    return RaceSearch(
        cluster=cluster.description,
        before=index,
        after=index + 1,
        breaks=tuple(name for name in having(Impact.BREAKS, changes) if name not in not_races),
        mends=having(Impact.MENDS, changes),
        undecided=maybe_broken(before, after),
    )
