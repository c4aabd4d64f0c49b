"""A report as a list of things that passed or failed. JUnit and SARIF both start from here.

A case fails only if it makes a check exit 1, and one is undecided whenever a check exits 3.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto

from attrs import evolve, frozen

from dovetail.reports.comparison import Axis, Comparison
from dovetail.reports.expectations import Standing, standing_of
from dovetail.reports.findings import Audit, Finding, Severity, evidence_for, reach
from dovetail.reports.fixes import FixSearch
from dovetail.reports.forecast import Explanation, Preview
from dovetail.reports.outline import outline_of
from dovetail.reports.report import Report
from dovetail.reports.result import Place, PropertyResult, Run, Verdict
from dovetail.reports.wording import run_title, settings, verdict_phrase

INCONCLUSIVE = "inconclusive"
"""Stands for the property of a doubt that is about no single one."""


class CaseStatus(Enum):
    PASSED = auto()
    NOTED = auto()
    """A violation that fails nothing: it is expected, accepted, or only being compared."""
    WARNED = auto()
    FAILED = auto()
    UNDECIDED = auto()


@frozen(kw_only=True)
class Case:
    name: str
    property: str
    status: CaseStatus
    message: str
    place: Place | None
    object: str | None = None
    help: str | None = None
    evidence: tuple[Run, PropertyResult] | None = None
    finding: Finding | None = None


@frozen
class Suite:
    name: str
    cases: tuple[Case, ...]
    run: Run | None = None
    """If the cases are the properties of one."""


_STATUSES = {
    Standing.AS_EXPECTED: CaseStatus.PASSED,
    Standing.INCONCLUSIVE: CaseStatus.UNDECIDED,
    Standing.SURPRISE: CaseStatus.FAILED,
}


def suites_of(report: Report) -> list[Suite]:
    if report.audit:
        return [Suite("audit", tuple(_of_audit(report.audit)))]
    if report.forecast:
        return [Suite("plan" if report.plan else "why", tuple(_of_forecast(report, report.forecast)))]
    if report.fix:
        return [Suite(f"fix {run_title(report.runs[0])}", tuple(_of_fix(report, report.fix)))]
    if report.comparison:
        return list(_of_comparison(report, report.comparison))
    return [_of_run(report, index, run_title(run), _as_expected) for index, run in enumerate(report.runs)]


def _as_expected(result: PropertyResult) -> CaseStatus:
    status = _STATUSES[standing_of(result)]
    return CaseStatus.NOTED if status is CaseStatus.PASSED and result.verdict is Verdict.VIOLATED else status


def _merely_shown(result: PropertyResult) -> CaseStatus:
    return _as_expected(evolve(result, expected=result.verdict))


def _of_run(report: Report, index: int, name: str, judge: Callable[[PropertyResult], CaseStatus]) -> Suite:
    run = report.runs[index]
    return Suite(name, tuple(_of_result(report, index, each, judge(each)) for each in run.properties), run)


def _of_result(report: Report, index: int, result: PropertyResult, status: CaseStatus) -> Case:
    shown = evolve(result, expected=Verdict.HOLDS) if status is CaseStatus.PASSED else result
    stale = status is CaseStatus.FAILED and result.verdict is Verdict.HOLDS
    return Case(
        name=result.name,
        property=result.property,
        status=status,
        message=result.message or f"{result.name} {verdict_phrase(shown)}",
        place=report.place_of(index, result.name),
        object=result.object,
        help="if that is right, remove it from `expect`" if stale else None,
        evidence=(report.runs[index], result),
    )


def _of_comparison(report: Report, comparison: Comparison) -> Iterator[Suite]:
    for table in comparison.tables:
        if comparison.by is not Axis.BEHAVIOR:
            for column in table.columns:
                yield _of_run(report, column.run, f"{table.title}: {column.label}", _merely_shown)
            continue
        without, with_ = table.columns
        before = _of_run(report, without.run, f"{table.title}: without {settings(comparison.behaviors)}", _merely_shown)
        after = _of_run(report, with_.run, f"{table.title}: with {settings(comparison.behaviors)}", _as_expected)
        # A violation is not the change's doing unless the property is known to hold without it.
        cases = (
            evolve(new, status=CaseStatus.NOTED)
            if new.status is CaseStatus.FAILED and old.status is not CaseStatus.PASSED
            else new
            for old, new in zip(before.cases, after.cases, strict=True)
        )
        yield from (before, evolve(after, cases=tuple(cases)))


def _of_fix(report: Report, found: FixSearch) -> Iterator[Case]:
    given = report.runs[0]
    remedies = [f"{settings(fix.behaviors)} ({fix.price})" for fix in found.fixes]
    advice = f"any of these removes it: {'; '.join(remedies)}" if remedies else found.headline
    for result in given.properties:
        if result.name in found.violations:
            case = _of_result(report, 0, result, CaseStatus.FAILED if found.hopeless else CaseStatus.NOTED)
            yield evolve(case, help=advice)
    for fix in found.fixes:
        for result in report.runs[fix.run].properties:
            if result.name in fix.breaks:
                case = _of_result(report, fix.run, result, CaseStatus.NOTED)
                label = f"with {settings(fix.behaviors)}"
                yield evolve(case, name=f"{result.name} {label}", message=f"{case.message}, {label}")
    yield Case(
        name="search",
        property=INCONCLUSIVE,
        status=CaseStatus.PASSED if found.complete else CaseStatus.UNDECIDED,
        message=" ".join([f"{found.headline}.", *(f"{each}." for each in remedies), *found.remarks]),
        place=Place(given.file),
    )


def _of_forecast(report: Report, forecast: Explanation | Preview) -> Iterator[Case]:
    for stuck in report.plan.stuck if report.plan else ():
        yield Case(
            name=f"{stuck.property}: {stuck.object}",
            property=stuck.property,
            status=CaseStatus.FAILED if stuck.new else CaseStatus.NOTED,
            message="; ".join([f"{stuck.object}: {stuck.message}", *(each.message for each in stuck.blockers)]),
            place=next((each.place for each in stuck.blockers if each.place), None),
            object=stuck.object,
        )
    for search in report.plan.searches if report.plan else ():
        broken = (each for each in report.runs[search.after].properties if each.name in search.breaks)
        yield from (_of_result(report, search.after, each, CaseStatus.FAILED) for each in broken)
    yield Case(
        name="answer",
        property=INCONCLUSIVE,
        status=CaseStatus.UNDECIDED if forecast.undecided else CaseStatus.PASSED,
        message="; ".join([outline_of(forecast, report.runs).headline, *forecast.doubts]),
        place=None,
    )


def _of_audit(audit: Audit) -> Iterator[Case]:
    failures = set(audit.failures)
    for finding in audit.findings:
        warned = CaseStatus.WARNED if finding.is_open() and finding.severity is Severity.WARNING else CaseStatus.NOTED
        yield Case(
            name=f"{finding.property}: {finding.object} {finding.field}".rstrip(),
            property=finding.property,
            status=CaseStatus.FAILED if finding in failures else warned,
            message=finding.summary(),
            place=Place(finding.file, finding.line),
            object=finding.object,
            help=finding.help,
            evidence=evidence_for(finding, audit),
            finding=finding,
        )
    for doubt in audit.doubts:
        yield Case(
            name=f"{INCONCLUSIVE}: {doubt.object}" if doubt.object else INCONCLUSIVE,
            property=INCONCLUSIVE,
            status=CaseStatus.UNDECIDED,
            message=doubt.message,
            place=Place(doubt.file, doubt.line or 1) if doubt.file else None,
            object=doubt.object,
            help=doubt.help,
        )
    if not audit.doubts:
        yield Case(name="search", property=INCONCLUSIVE, status=CaseStatus.PASSED, message=reach(audit), place=None)
