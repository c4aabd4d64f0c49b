"""From flaws and runs to findings: one for each cause, as the team's settings rate it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping

from attrs import frozen

from dovetail.audit.drains import TERMINATION_COMPLETES
from dovetail.audit.findings import ACCEPT_IS_USED, Flaw, Spot, several
from dovetail.audit.plans import Plan
from dovetail.audit.settings import ERROR, OFF, WARNING, Acceptance, Settings
from dovetail.controllers.disruption.scale_down import SCALE_DOWN
from dovetail.reports.findings import Finding, Severity
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import likelihood

_STATIC_DRIFT_RACE = "kubernetes-sigs/karpenter#3250"


@frozen
class Evidence:
    flaw: Flaw
    scenario: str | None = None


def evidence_in(runs: Mapping[Plan, Run], included: Iterable[str]) -> Iterator[Evidence]:
    """Those with the fewest departures come first."""
    violations = [
        (plan, run, result)
        for plan, run in runs.items()
        for result in run.properties
        if result.verdict is Verdict.VIOLATED
    ]
    for plan, run, result in sorted(violations, key=lambda each: _departures(each[2])):
        suspects = [each for each in plan.suspects if each.property == result.name]
        yield from (Evidence(each, plan.name) for each in suspects)
        if not suspects and not _is_explained(plan, run, result) and _must_be_told(result, included):
            yield Evidence(_unexplained(plan, run, result), plan.name)


def _is_explained(plan: Plan, run: Run, result: PropertyResult) -> bool:
    """A drain that never ends leaves the evicted pods pending, and its cause has a finding already."""
    violated = {each.name for each in run.properties if each.verdict is Verdict.VIOLATED}
    stuck = TERMINATION_COMPLETES in violated.intersection(each.property for each in plan.suspects)
    return result.name in plan.explained or (stuck and result.name == "pods-scheduled")


def _departures(result: PropertyResult) -> int:
    return sum(step.departure is not None for step in result.trace.steps) if result.trace else 0


def _must_be_told(result: PropertyResult, included: Iterable[str]) -> bool:
    """What no field explains, and only bad luck brings about, is a race inside Karpenter."""
    return result.name in included or bool(result.inevitable) or result.name == "resources-within-limit"


def _unexplained(plan: Plan, run: Run, result: PropertyResult) -> Flaw:
    odds = f" {likelihood(result, result.trace, run.bounds)}" if result.trace else ""
    steps = "--all-steps shows how it happens"
    message = f"{plan.story} {result.message}.{odds}".removesuffix(".")
    if result.inevitable:
        cause = plan.pool, plan.cluster.workload.name
        return Flaw(result.name, plan.spot, message, f"no one field is to blame; {steps}", cause=cause)
    remedy = f"this is a race inside Karpenter, which no manifest can prevent; {steps}"
    if result.trace and any(step.actor == SCALE_DOWN.name for step in result.trace.steps):
        message += f". {plan.pool.name} takes the replacement of a drifted node for one too many ({_STATIC_DRIFT_RACE})"
    return Flaw(result.name, plan.spot, message, remedy, cause=result.name)


def findings_of(evidence: Iterable[Evidence], settings: Settings, *, everything_seen: bool) -> list[Finding]:
    """If something went unjudged, an `accept` entry may be for that, and is not called unused."""
    by_cause: dict[Hashable, list[Evidence]] = {}
    for each in evidence:
        by_cause.setdefault(each.flaw.cause, []).append(each)
    used: set[Acceptance] = set()
    findings = []
    for same in by_cause.values():
        used.update(entry for entry in settings.accepted for each in same if entry.covers(each.flaw))
        findings.append(_finding(same, settings))
    if everything_seen:
        findings += [_finding([Evidence(_unused(each))], settings) for each in settings.accepted if each not in used]
    return sorted(filter(None, findings), key=lambda each: (each.severity, each.file, each.line, each.property))


def _finding(same: list[Evidence], settings: Settings) -> Finding | None:
    """The gravest effect of a cause speaks for it. It is accepted only if it is for every workload that it harms."""
    gravest = min(same, key=lambda each: not each.flaw.is_error).flaw
    if settings.severities.get(gravest.property) == OFF:
        return None
    alike = [each for each in same if each.flaw.property == gravest.property]
    open_ = [each.flaw for each in alike if _reason(each.flaw, settings) is None]
    flaw = min(open_, key=lambda each: not each.is_error, default=gravest)
    others = [*dict.fromkeys(name for each in open_ for name in each.victims if name not in flaw.victims)]
    level = settings.severities.get(flaw.property, ERROR if flaw.is_error else WARNING)
    return Finding(
        property=flaw.property,
        severity=Severity(level),
        object=flaw.spot.object,
        file=flaw.spot.file,
        line=flaw.spot.line,
        field=flaw.spot.field,
        message=flaw.message + (f". This also affects {several(others)}" if others else ""),
        help=flaw.help,
        scenario=next((each.scenario for each in alike if each.flaw == flaw and each.scenario), None),
        accepted=None if open_ else _reason(flaw, settings),
    )


def _reason(flaw: Flaw, settings: Settings) -> str | None:
    return next((each.reason for each in settings.accepted if each.covers(flaw)), None)


def _unused(entry: Acceptance) -> Flaw:
    spot = Spot(entry.object, entry.file, entry.line, f"accept[{entry.index}]")
    message = f"there is no finding of {entry.property} for {entry.object} to accept"
    return Flaw(ACCEPT_IS_USED, spot, message, "remove the entry, or correct its property or object")
