"""The course of an audit."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.audit import emitting
from dovetail.audit.baseline import Known, read_baseline
from dovetail.audit.findings import several
from dovetail.audit.inventory import Inventory, read_inventory
from dovetail.audit.planner import Included
from dovetail.audit.plans import MOST_DEPARTURES, Plan
from dovetail.audit.rounds import Searched, search_in_rounds
from dovetail.audit.settings import Settings, find_settings, read_settings
from dovetail.audit.survey import read_included, survey
from dovetail.audit.verdicts import Evidence, evidence_in, findings_of
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions
from dovetail.checking.plain import plain_ignored
from dovetail.checking.session import Session
from dovetail.controllers.objects.behaviors import behaviors_of
from dovetail.reports.console.audit import audit_lines
from dovetail.reports.findings import Audit, Reduction, Severity, Undecided
from dovetail.reports.report import Report
from dovetail.reports.result import Verdict
from dovetail.reports.wording import counted
from dovetail.scenarios.manifests.writer import filled
from dovetail.scenarios.reading import report as reading
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.sections.switches import read_switches


@frozen(kw_only=True)
class Request:
    paths: Sequence[Path]
    emit: Path | None
    include: Sequence[str]
    fail_on: str
    baseline: Path | None


@frozen
class _Input:
    inventory: Inventory
    settings: Settings
    switches: dict[str, bool | str]
    included: Included
    baseline: Sequence[Known]


def audit(request: Request, options: CheckOptions) -> Exit:
    started, session = time.time(), Session(options)
    given = _read(request, session)
    result = _audit(request, given, session, started)
    session.deliver(Report.of_audit(result), lambda width: audit_lines(result, width, all_steps=options.all_steps))
    if result.failures:
        return Exit.SURPRISE
    return Exit.INCONCLUSIVE if result.doubts else Exit.AS_EXPECTED


def _read(request: Request, session: Session) -> _Input:
    with session.noting_problems():
        included = read_included(request.include)
    with session.noting_problems():
        report = reading.Report()
        switches = read_switches(Field(None, report), session.overrides.behaviors)
        report.raise_problems()
    with session.noting_problems():
        settings = read_settings(find_settings(request.paths), session.overrides.karpenter)
    with session.noting_problems():
        baseline = read_baseline(request.baseline) if request.baseline else []
    with session.noting_problems():
        inventory = read_inventory(request.paths, session.overrides.instance_types)
    session.raise_problems()
    return _Input(inventory, settings.about(inventory.manifests.documents), switches, included, baseline)


def _audit(request: Request, given: _Input, session: Session, started: float) -> Audit:
    inventory, version = given.inventory, given.settings.karpenter
    found = survey(inventory, behaviors_of(version, given.switches, {}), given.included)
    header = filled(karpenter=version, behaviors=given.switches)
    if request.emit:
        emitting.prepare(request.emit, found.plans)
    scenarios = emitting.load_plans(found.plans, header, request.emit)
    searched = search_in_rounds(scenarios, session, started)
    runs = {plan: searched[plan].run for plan in found.plans if plan in searched}
    if request.emit:
        emitting.emit(
            request.emit, {plan: runs[plan].bounds.total if plan in runs else 0 for plan in found.plans}, header
        )
    doubts = (*_doubts_of(inventory), *_unfinished(found.plans, searched))
    evidence = [*map(Evidence, found.diagnostics), *evidence_in(runs, given.included.properties)]
    findings = findings_of(evidence, given.settings, everything_seen=not doubts)
    depths = [searched[plan].departures if plan in searched else None for plan in found.plans]
    depth = None if None in depths or not depths else min(each or 0 for each in depths)
    return Audit(
        karpenter=version,
        findings=tuple(evolve(f, in_baseline=any(each.covers(f) for each in given.baseline)) for f in findings),
        doubts=doubts,
        runs=tuple(runs.values()),
        reductions=tuple(Reduction(pool=pool, changes=changes) for pool, changes in found.changes.items()),
        departures=depth,
        complete=depth == MOST_DEPARTURES or not depths,
        seconds=time.time() - started,
        pools=tuple(each.name for each in inventory.pools),
        workloads=tuple(each.name for each in (*inventory.apps, *inventory.daemons)),
        skipped=dict(sorted(inventory.skipped.items())),
        ignored=plain_ignored(found.unmodelled),
        fail_on=Severity(request.fail_on),
    )


def _doubts_of(inventory: Inventory) -> Iterator[Undecided]:
    if not inventory.pools:
        remedy = "add the files that hold them, or: kubectl get nodepools -o yaml | dovetail audit - PATH"
        yield Undecided(object=None, file=None, line=None, message="there is no NodePool in the input", help=remedy)
    for each in inventory.unknown_pools.values():
        location = each.location
        yield Undecided(
            object=location.object, file=location.file, line=location.line, message=each.message, help=each.help
        )


def _unfinished(plans: Sequence[Plan], searched: Mapping[Plan, Searched]) -> Iterator[Undecided]:
    if cut := [plan.name for plan in plans if plan not in searched or searched[plan].departures is None]:
        message = f"the search stopped before the plain runs of {counted(len(cut), 'scenario')} were done"
        remedy = "allow more with --max-time, --max-states or --max-memory, or audit fewer files at once"
        yield Undecided(object=None, file=None, line=None, message=f"{message} ({several(cut)})", help=remedy)
    for plan, each in searched.items():
        results = each.run.properties
        # Where a finding already explains a run that never settles, there is nothing more to ask of the owner.
        if each.run.complete and all(result.verdict is Verdict.INCONCLUSIVE for result in results):
            location, remedy = (
                plan.location,
                f"save it with --emit DIR, and run `dovetail explore DIR/{plan.name}.yaml`",
            )
            message = f"the scenario {plan.name} has no verdict. {results[0].message}"
            yield Undecided(
                object=location.object, file=location.file, line=location.line, message=message, help=remedy
            )
