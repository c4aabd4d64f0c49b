"""Runs an audit: reads the input, checks and searches it, and delivers the report."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from attrs import asdict, frozen

from dovetail.audit import emitting, undecided
from dovetail.audit.baseline import BaselineEntry, against_baseline, read_baseline
from dovetail.audit.inventory import Inventory, read_inventory
from dovetail.audit.planner import Included
from dovetail.audit.rounds import search_in_rounds
from dovetail.audit.settings import Settings, find_settings, read_settings
from dovetail.audit.survey import read_included, survey
from dovetail.audit.verdicts import Evidence, evidence_in, findings_of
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
from dovetail.scenarios.reading import report as reading
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.sections.accept import with_acceptances
from dovetail.scenarios.sections.switches import read_switches


@frozen(kw_only=True)
class Request:
    paths: Sequence[Path]
    emit: Path | None
    include: Sequence[str]
    fail_on: str
    baseline: Path | None
    update_baseline: bool = False


@frozen
class _Input:
    inventory: Inventory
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
        report = reading.Diagnostics(registry=registry)
        switches = read_switches(Field(None, report), session.overrides.behaviors)
        report.raise_problems()
    settings = Settings(karpenter=None)
    with session.noting_problems():
        settings = read_settings(find_settings(request.paths), session.overrides.karpenter, registry)
    with session.reading():
        baseline = read_baseline(request.baseline) if request.baseline else []
    with session.reading():
        inventory = read_inventory(
            request.paths, session.overrides.instance_types, registry, version_given=bool(settings.karpenter)
        )
    session.raise_problems()
    return _Input(inventory, settings.about(inventory.manifests.documents), switches, included, baseline)


def _audit(request: Request, given: _Input, session: CommandSession, started: float) -> Audit:
    inventory, gates = given.inventory, given.inventory.installation.gates
    version = given.settings.karpenter or inventory.installation.version or DEFAULT_VERSION
    with session.within_caps():
        found = survey(inventory, behaviors_of(version, given.switches, gates), given.included)
    header = filled(karpenter=version, behaviors=given.switches, featureGates=gates)
    for plan in found.plans:
        plan.custom_objects.extend(inventory.custom_objects())
    if request.emit:
        emitting.prepare(request.emit, found.plans)
    with session.within_caps():
        scenarios = emitting.load_plans(found.plans, header, request.emit, session.overrides.plugins)
    searches = search_in_rounds(scenarios, given.included.properties, session, started)
    runs = searches.runs
    if request.emit:
        emitting.emit(
            request.emit, {plan: runs[plan].bounds.total if plan in runs else 0 for plan in found.plans}, header
        )
    unmodelled = with_acceptances(
        undecided.unmodelled_in(inventory, found.diagnostics),
        given.settings.accepted_fields,
        inventory.manifests.documents,
    )
    doubts = (*undecided.unknown_pools(inventory), *undecided.unfinished(searches), *undecided.withheld(unmodelled))
    evidence = [*map(Evidence, found.diagnostics), *evidence_in(runs, given.included.properties)]
    findings = findings_of(evidence, given.settings, everything_seen=not doubts)
    return Audit(
        karpenter=version,
        findings=against_baseline(findings, given.baseline),
        doubts=doubts,
        runs=tuple(runs.values()),
        reductions=tuple(Reduction(pool=pool, changes=changes) for pool, changes in found.changes.items()),
        departures=searches.departures,
        complete=not searches.unfinished,
        seconds=time.time() - started,
        pools=tuple(each.name for each in inventory.pools),
        workloads=tuple(each.name for each in (*inventory.apps, *inventory.daemons)),
        passed_over=inventory.manifests.passed_over,
        skipped=dict(sorted(inventory.skipped.items())),
        ignored=tuple(Ignored(**asdict(each)) for each in unmodelled),
        fail_on=Severity(request.fail_on),
    )
