"""Runs an audit: reads the input, checks and searches it, and delivers the report."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from dovetail.audit import undecided
from dovetail.audit.baseline import BaselineEntry, against_baseline, read_baseline
from dovetail.audit.differences import differences
from dovetail.audit.merging import merged, well_founded
from dovetail.audit.planner import Included
from dovetail.audit.repository import AuditedCluster, Repository, read_repository
from dovetail.audit.searches import Header, SharedPlans
from dovetail.audit.settings import Settings, find_settings, read_settings
from dovetail.audit.survey import Survey, read_included, survey
from dovetail.audit.verdicts import AuditEvidence, evidence_in, findings_of, in_order, unused_acceptances
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions
from dovetail.checking.outputs import Output
from dovetail.checking.session import CommandSession
from dovetail.controllers.objects.behaviors import DEFAULT_VERSION, behaviors_of
from dovetail.reports.console.audit import audit_lines
from dovetail.reports.findings import Audit, Reduction, Severity
from dovetail.reports.report import Report
from dovetail.reports.result import Ignored
from dovetail.scenarios.manifests.writer import filled
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.rendering.stage import NOTHING_ALLOWED, Permissions
from dovetail.scenarios.sections.accept import with_acceptances
from dovetail.scenarios.sections.switches import read_switches


@frozen(kw_only=True)
class Request:
    paths: Sequence[Path]
    emit: Path | None
    include: Sequence[str]
    fail_on: str
    baseline: Path | None
    departures: int
    update_baseline: bool = False
    allowed: Permissions = NOTHING_ALLOWED


@frozen
class _Input:
    repository: Repository
    settings: Settings
    switches: dict[str, bool | str]
    included: Included
    baseline: Sequence[BaselineEntry]


def audit(request: Request, options: CheckOptions) -> Exit:
    started, session = time.time(), CommandSession(options)
    given = _read(request, session)
    result = _audit(request, given, session, started)
    report = Report.of_audit(result)
    session.deliver(report, lambda width: audit_lines(result, width, all_steps=options.all_steps))
    if result.failures:
        return Exit.SURPRISE
    if result.doubts:
        return Exit.INCONCLUSIVE
    # Only after a pass, or a job that fails would pass when it is run again.
    if request.update_baseline:
        Output("json", request.baseline).write(report)
    return Exit.AS_EXPECTED


def _read(request: Request, session: CommandSession) -> _Input:
    registry = session.overrides.registry
    with session.noting_problems():
        included = read_included(request.include, registry)
    with session.noting_problems():
        report = Diagnostics(registry=registry)
        switches = read_switches(Field(None, report), session.overrides.behaviors)
        report.raise_problems()
    settings = Settings(karpenter=None)
    with session.noting_problems():
        settings = read_settings(find_settings(request.paths), session.overrides.karpenter, registry)
    with session.reading():
        baseline = read_baseline(request.baseline) if request.baseline else []
    with session.reading():
        repository = read_repository(request.paths, settings, session.overrides, request.allowed)
    session.raise_problems()
    return _Input(repository, settings, switches, included, baseline)


def _audit(request: Request, given: _Input, session: CommandSession, started: float) -> Audit:
    repository, clusters, included = given.repository, given.repository.clusters, given.included.properties
    with session.within_caps():
        surveys = {each: _survey(each, given) for each in clusters}
    plans = SharedPlans([(_header(each, given), found.plans) for each, found in surveys.items()])
    searches = plans.search(included, request.departures, request.emit, session, started)
    evidence, unplaced = well_founded(
        {
            each: [*map(AuditEvidence, found.diagnostics), *evidence_in(plans.runs_of(found.plans, searches), included)]
            for each, found in surveys.items()
        }
    )
    unmodelled = dict.fromkeys(entry for each in clusters for entry in _unmodelled(each, surveys[each], given.settings))
    doubts = (
        *repository.doubts,
        *undecided.unknown_pools(clusters),
        *unplaced,
        *undecided.unfinished(searches),
        *undecided.withheld(unmodelled),
    )
    settings = {each: given.settings.about(each.inventory.manifests.documents) for each in clusters}
    findings = merged((each.name, findings_of(evidence[each], settings[each])) for each in clusters)
    # If something went unjudged, an entry may be for that.
    if not doubts:
        findings += unused_acceptances(given.settings, ((settings[each], evidence[each]) for each in clusters))
    cited = {each.scenario for each in findings}
    # Where clusters share a scenario, it is the first one's.
    reduced = {
        plan.name: Reduction(pool=plan.pool.name, changes=tuple(differences(plan, each.inventory)), scenario=plan.name)
        for each, found in reversed(surveys.items())
        for plan in plans.runs_of(found.plans, searches)
        if plan.name in cited
    }
    inventories, skipped = [each.inventory for each in clusters], Counter[str]()
    for inventory in inventories:
        skipped |= inventory.skipped
    return Audit(
        karpenter=", ".join(dict.fromkeys(map(_version, clusters))),
        clusters=tuple(each.name for each in clusters if each.name),
        findings=against_baseline(in_order(findings), given.baseline),
        doubts=tuple(dict.fromkeys(doubts)),
        runs=tuple(searches.runs.values()),
        reductions=tuple(each for cluster, found in surveys.items() for each in _reductions(cluster, found)),
        scenario_reductions=tuple(reduced.values()),
        departures=searches.departures,
        complete=not searches.unfinished,
        seconds=time.time() - started,
        pools=tuple(dict.fromkeys(pool.name for each in inventories for pool in each.pools)),
        workloads=tuple(dict.fromkeys(app.name for each in inventories for app in each.workloads)),
        passed_over=repository.passed_over,
        unlisted=repository.unlisted,
        skipped=dict(sorted(skipped.items())),
        ignored=tuple(unmodelled),
        fail_on=Severity(request.fail_on),
    )


def _version(cluster: AuditedCluster) -> str:
    return cluster.karpenter or DEFAULT_VERSION


def _header(cluster: AuditedCluster, given: _Input) -> Header:
    gates = cluster.inventory.installation.gates
    return filled(karpenter=_version(cluster), behaviors=given.switches, featureGates=gates)


def _survey(cluster: AuditedCluster, given: _Input) -> Survey:
    behaviors = behaviors_of(_version(cluster), given.switches, cluster.inventory.installation.gates)
    found = survey(cluster.inventory, behaviors, given.included)
    for plan in found.plans:
        plan.custom_objects.extend(cluster.inventory.custom_objects())
    return found


def _unmodelled(cluster: AuditedCluster, found: Survey, settings: Settings) -> tuple[Ignored, ...]:
    entries = (*cluster.left_out, *undecided.unmodelled_in(cluster.inventory, found.diagnostics))
    return with_acceptances(entries, settings.accepted_fields, cluster.inventory.manifests.documents)


def _reductions(cluster: AuditedCluster, found: Survey) -> Iterator[Reduction]:
    where = f" in {cluster.name}" if cluster.name else ""
    return (Reduction(pool=pool + where, changes=changes) for pool, changes in found.changes.items())
