"""From diagnostics and runs to findings: one for each cause, as the team's settings rate it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping

from attrs import frozen

from dovetail.audit.findings import (
    ACCEPT_IS_USED,
    RESOURCE_LIMIT,
    SCHEDULED,
    TERMINATION_COMPLETES,
    Diagnostic,
    Location,
    several,
)
from dovetail.audit.plans import AuditPlan
from dovetail.audit.settings import ERROR, OFF, WARNING, Acceptance, Settings
from dovetail.checking.side_effects import violated
from dovetail.controllers.disruption.scale_down import SCALE_DOWN
from dovetail.reports.findings import Finding, Severity
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import likelihood

_STATIC_DRIFT_RACE = "kubernetes-sigs/karpenter#3250"


@frozen
class AuditEvidence:
    diagnostic: Diagnostic
    scenario: str | None = None


def evidence_in(runs: Mapping[AuditPlan, Run], included: Iterable[str]) -> Iterator[AuditEvidence]:
    """The diagnostics that the runs confirm, those with the fewest departures first."""
    violations = [
        (plan, run, result)
        for plan, run in runs.items()
        for result in run.properties
        if result.verdict is Verdict.VIOLATED
    ]
    for plan, run, result in sorted(violations, key=lambda each: _departures(each[2])):
        suspects = [each for each in plan.suspects if each.property == result.name]
        yield from (AuditEvidence(each, plan.name) for each in suspects)
        if not suspects and not _is_explained(plan, run, result) and _is_reported(result, included):
            yield from (AuditEvidence(each, plan.name) for each in _unexplained(plan, run, result))


def could_add_a_finding(runs: Mapping[AuditPlan, Run], included: Collection[str]) -> set[AuditPlan]:
    """The plans in which a departure could still show something that would be reported, and has not been yet."""
    shown = [each.diagnostic for each in evidence_in(runs, included)]
    confirmed = {(each.cause, each.affected, is_error) for each in shown for is_error in (False, each.is_error)}
    shown_in_pools = {(each.property, each.location) for each in shown}
    plans = set()
    for plan, run in runs.items():
        asked = {name for name in (*included, RESOURCE_LIMIT) if (name, plan.location) not in shown_in_pools}
        asked |= {
            each.property for each in plan.suspects if (each.cause, each.affected, each.is_error) not in confirmed
        }
        if any(each.name in asked and each.verdict is not Verdict.VIOLATED for each in run.properties):
            plans.add(plan)
    return plans


def _is_explained(plan: AuditPlan, run: Run, result: PropertyResult) -> bool:
    """A drain that never ends leaves the evicted pods pending, and its cause has a finding already."""
    stuck = TERMINATION_COMPLETES in violated(run).intersection(each.property for each in plan.suspects)
    return result.name in plan.explained or (stuck and result.name == SCHEDULED)


def _departures(result: PropertyResult) -> int:
    return sum(step.departure is not None for step in result.trace.steps) if result.trace else 0


def _is_reported(result: PropertyResult, included: Iterable[str]) -> bool:
    """Whether a violation with no suspect is a finding. If only some runs have it, it is a race inside Karpenter."""
    return result.name in included or bool(result.inevitable) or result.name == RESOURCE_LIMIT


def _unexplained(plan: AuditPlan, run: Run, result: PropertyResult) -> list[Diagnostic]:
    odds = f" {likelihood(result, result.trace, run.bounds)}" if result.trace else ""
    steps = "--all-steps shows how it happens"
    message = f"{plan.story} {result.message}.{odds}".removesuffix(".")
    if result.inevitable:
        cause, remedy = (plan.pool, plan.cluster.workload.name), f"no one field is to blame; {steps}"
        return [
            Diagnostic(result.name, plan.location, message, remedy, cause=cause, affected=(each,))
            for each in plan.workloads
        ]
    remedy = f"this is a race inside Karpenter, which no manifest can prevent; {steps}"
    if result.trace and any(step.actor == SCALE_DOWN.name for step in result.trace.steps):
        message += f". {plan.pool.name} takes the replacement of a drifted node for one too many ({_STATIC_DRIFT_RACE})"
    return [Diagnostic(result.name, plan.location, message, remedy, cause=result.name)]


def findings_of(evidence: Iterable[AuditEvidence], settings: Settings) -> list[Finding]:
    by_cause: dict[Hashable, list[AuditEvidence]] = {}
    for each in evidence:
        by_cause.setdefault(each.diagnostic.cause, []).append(each)
    return in_order(filter(None, (_finding(same, settings) for same in by_cause.values())))


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (each.severity, each.file, each.line, each.property))


def unused_acceptances(
    settings: Settings, clusters: Iterable[tuple[Settings, Iterable[AuditEvidence]]]
) -> list[Finding]:
    """Takes each cluster's evidence, with the settings as they name that cluster's objects."""
    used = {
        entry.index
        for own, evidence in clusters
        for each in evidence
        for entry in own.accepted
        if entry.covers(each.diagnostic)
    }
    return findings_of((AuditEvidence(_unused(each)) for each in settings.accepted if each.index not in used), settings)


def _finding(same: list[AuditEvidence], settings: Settings) -> Finding | None:
    """Merge the effects of one cause under the gravest. It is accepted only if it is for each workload harmed."""
    gravest = min(same, key=lambda each: not each.diagnostic.is_error).diagnostic
    if settings.severities.get(gravest.property) == OFF:
        return None
    alike = [each for each in same if each.diagnostic.property == gravest.property]
    open_ = [each.diagnostic for each in alike if _reason(each.diagnostic, settings) is None]
    diagnostic = min(open_, key=lambda each: not each.is_error, default=gravest)
    others = [*dict.fromkeys(name for each in open_ for name in each.affected if name not in diagnostic.affected)]
    level = settings.severities.get(diagnostic.property, ERROR if diagnostic.is_error else WARNING)
    return Finding(
        property=diagnostic.property,
        severity=Severity(level),
        object=diagnostic.location.object,
        file=diagnostic.location.file,
        line=diagnostic.location.line,
        field=diagnostic.location.field,
        message=diagnostic.message + (f". This also affects {several(others)}" if others else ""),
        help=diagnostic.help,
        affects=tuple(dict.fromkeys(name for each in open_ or [diagnostic] for name in each.affected)),
        scenario=next((each.scenario for each in alike if each.diagnostic == diagnostic and each.scenario), None),
        accepted=None if open_ else _reason(diagnostic, settings),
    )


def _reason(diagnostic: Diagnostic, settings: Settings) -> str | None:
    return next((each.reason for each in settings.accepted if each.covers(diagnostic)), None)


def _unused(entry: Acceptance) -> Diagnostic:
    location = Location(entry.object, entry.file, entry.line, f"accept[{entry.index}]")
    message = f"there is no finding of {entry.property} for {entry.object} to accept"
    return Diagnostic(ACCEPT_IS_USED, location, message, "remove the entry, or correct its property or object")
