"""The result of an audit, as plain data."""

from __future__ import annotations

from enum import StrEnum

from attrs import field, frozen

from dovetail.reports.result import Ignored, PropertyResult, Run
from dovetail.reports.wording import counted

_MOST_NAMED = 4


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


@frozen(kw_only=True)
class Finding:
    """One cause, and the change that removes it."""

    property: str
    severity: Severity
    object: str
    """`Kind/name`, or `Kind/namespace/name` outside the default namespace."""
    file: str
    line: int
    field: str
    """The path of the field to change, such as `spec.limits.cpu`. It need not be set yet."""
    message: str
    help: str
    affects: tuple[str, ...] = ()
    """The workloads or pools that it harms, where those are not just `object`."""
    clusters: tuple[str, ...] = ()
    """Those that have it, where the input has several or names them."""
    scenario: str | None = None
    """The run whose result of the same `property` has the trace. None if it took no search."""
    accepted: str | None = None
    """The reason given in `.dovetail.yaml`. An accepted finding fails nothing."""
    in_baseline: bool = False
    """The baseline has it too, so it fails nothing."""

    def is_open(self) -> bool:
        """Whether it is neither accepted nor in the baseline."""
        return self.accepted is None and not self.in_baseline

    def summary(self) -> str:
        """The message, with the clusters that it is about."""
        if not self.clusters:
            return self.message
        more = f" and {len(self.clusters) - _MOST_NAMED} more" if len(self.clusters) > _MOST_NAMED else ""
        return f"in {', '.join(self.clusters[:_MOST_NAMED])}{more}: {self.message}"


@frozen(kw_only=True)
class Reduction:
    """How the cluster that was searched for one pool differs from the real one."""

    pool: str
    """`NodePool/name`, and "in CLUSTER" where clusters have names."""
    changes: tuple[str, ...]
    """Phrases such as "Deployment/web: 3 of 50 replicas"."""
    scenario: str | None = None
    """The run that these changes made. None for those to the whole pool."""


@frozen(kw_only=True)
class Undecided:
    """Something on which the audit has no verdict. One is enough to make it inconclusive."""

    object: str | None
    file: str | None
    line: int | None
    message: str
    help: str


@frozen(kw_only=True)
class Audit:
    karpenter: str
    """The version, or those of all the clusters with commas between them."""
    clusters: tuple[str, ...] = ()
    """Empty if the input is one cluster with no name."""
    findings: tuple[Finding, ...]
    """Errors first, then by file and line."""
    doubts: tuple[Undecided, ...] = ()
    runs: tuple[Run, ...] = ()
    """The generated scenarios. A violation in one is a problem only if a finding says so."""
    reductions: tuple[Reduction, ...] = ()
    scenario_reductions: tuple[Reduction, ...] = ()
    """The same for each run that a finding cites."""
    departures: int | None = None
    """Every run of every scenario with at most this many departures was searched. None: not even the plain runs."""
    complete: bool = True
    """False if a cap or an interrupt stopped the search of some scenario."""
    seconds: float = 0.0
    pools: tuple[str, ...] = ()
    workloads: tuple[str, ...] = ()
    skipped: dict[str, int] = field(factory=dict)
    """How many objects of each unrelated kind were passed over."""
    passed_over: tuple[str, ...] = ()
    """The files in a folder that hold no manifest."""
    unlisted: tuple[str, ...] = ()
    """The files beside a kustomization that none refers to."""
    ignored: tuple[Ignored, ...] = ()
    fail_on: Severity = Severity.ERROR

    @property
    def open_findings(self) -> tuple[Finding, ...]:
        return tuple(each for each in self.findings if each.is_open())

    @property
    def failures(self) -> tuple[Finding, ...]:
        """The findings that make the audit fail."""
        return tuple(each for each in self.open_findings if each.severity in (Severity.ERROR, self.fail_on))


def evidence_for(finding: Finding, audit: Audit) -> tuple[Run, PropertyResult] | None:
    """Where one run breaks the property for several objects, the trace about this one."""
    found = [
        (run, result)
        for run in audit.runs
        for result in run.properties
        if run.scenario == finding.scenario and finding.property in (result.name, result.property) and result.trace
    ]
    return max(found, key=lambda each: each[1].object == finding.object, default=None)


def reach(audit: Audit) -> str:
    """How far an audit's searches went."""
    lead = f"{counted(len(audit.runs), 'scenario')} on Karpenter {audit.karpenter}"
    if audit.complete and not audit.runs:
        return f"On Karpenter {audit.karpenter}, with no scenario to search."
    if audit.complete:
        return f"{lead}, searched in full within their bounds."
    if audit.departures is None:
        return f"{lead}. The search was cut short, even of the runs with no pause, stale read or fault."
    return f"{lead}. The search was cut short, after every run with up to {counted(audit.departures, 'departure')}."
