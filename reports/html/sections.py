"""Which runs and counterexamples a page shows, and the fragment that links to each."""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import define, field, frozen

from dovetail.reports.comparison import Axis, Comparison, Impact, having
from dovetail.reports.console.replay import status_phrase
from dovetail.reports.expectations import Standing, standing_of, worst_standing
from dovetail.reports.findings import Audit, Finding, Reduction, evidence_for
from dovetail.reports.report import Report
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.reports.wording import bare_verdict, run_title, settings, take_name, verdict_phrase

_WORST_FIRST = (Verdict.VIOLATED, Verdict.INCONCLUSIVE, Verdict.HOLDS)


@frozen
class Judged:
    result: PropertyResult
    expects: bool
    """Whether what its scenario expects matters. It does not where a run is only evidence for something else."""
    anchor: str | None = None
    """Of its counterexample, if the page tells it. A step's is this, a dot and the step's number."""
    same_as: Judged | None = None
    """An earlier one that has the same steps."""

    @property
    def surprising(self) -> bool:
        return self.expects and standing_of(self.result) is Standing.SURPRISE

    @property
    def phrase(self) -> str:
        if self.result.replay:
            return status_phrase(self.result.replay)
        return verdict_phrase(self.result) if self.expects else bare_verdict(self.result)


@frozen
class Section:
    run: Run
    title: str
    anchor: str
    judged: tuple[Judged, ...]
    """Violations first."""
    starts_open: bool

    @property
    def standing(self) -> Standing:
        return worst_standing([self.run])

    @property
    def told(self) -> list[Judged]:
        return [each for each in self.judged if each.anchor]

    @property
    def replayed(self) -> list[Judged]:
        return [each for each in self.judged if each.result.replay]

    @property
    def shared_doubt(self) -> str | None:
        """The reason for every inconclusive verdict, if several have the same one."""
        reasons = [each.result.message for each in self.having(Verdict.INCONCLUSIVE)]
        return reasons[0] if len(reasons) > 1 and len(set(reasons)) == 1 else None

    @property
    def withheld(self) -> bool:
        return any(each.withholds for each in self.run.ignored)

    def having(self, verdict: str) -> list[Judged]:
        return [each for each in self.judged if each.result.verdict == verdict]

    def link_to(self, name: str) -> str:
        """A property's counterexample, or failing that, the run."""
        return next((each.anchor for each in self.judged if each.result.name == name), None) or self.anchor


@define
class _Part:
    """What one run is on the page for."""

    title: str
    tells: set[str] = field(factory=set)
    starts_open: bool = False


def is_plain(report: Report) -> bool:
    """Whether its runs are the verdict, and not evidence for one."""
    return not (report.audit or report.comparison or report.fix or report.forecast)


def sections_of(report: Report) -> list[Section]:
    """One for each run, in order."""
    plain = is_plain(report)
    taken = {"top"}
    sections = []
    for run, part in zip(report.runs, _parts(report), strict=True):
        alone = plain and len(report.runs) == 1
        anchor = "top" if alone else take_name(_slug(part.title), taken)
        judged: list[Judged] = []
        for result in sorted(run.properties, key=lambda each: (_WORST_FIRST.index(each.verdict), -standing_of(each))):
            if result.verdict is Verdict.VIOLATED and result.name in part.tells:
                same = (each for each in judged if each.anchor and _same_steps(each.result, result))
                name = _slug(result.name) if alone else f"{anchor}--{_slug(result.name)}"
                judged.append(Judged(result, plain, take_name(name, taken), next(same, None)))
            else:
                judged.append(Judged(result, plain))
        sections.append(Section(run, part.title, anchor, tuple(judged), part.starts_open))
    return sections


def link_to_evidence(finding: Finding, audit: Audit, sections: list[Section]) -> str | None:
    return next((sections[index].link_to(name) for index, name in _evidence(finding, audit)), None)


def findings_of(judged: Judged, audit: Audit) -> list[Finding]:
    """Those that this counterexample is the evidence for."""
    return [each for each in audit.findings if (found := evidence_for(each, audit)) and found[1] is judged.result]


def reductions_in(section: Section, audit: Audit) -> list[Reduction]:
    """How this run's cluster was reduced. A report that does not say has only the changes to each whole pool."""
    own = [each for each in audit.scenario_reductions if each.scenario == section.run.scenario]
    starts = (each.result.trace.start for each in section.told if each.result.trace)
    pools = {f"{each.kind}/{each.name}" for start in starts for each in start}
    return own or [each for each in audit.reductions if each.pool in pools]


def _same_steps(one: PropertyResult, other: PropertyResult) -> bool:
    return one.trace is not None and other.trace is not None and one.trace.steps == other.trace.steps


def _evidence(finding: Finding, audit: Audit) -> Iterator[tuple[int, str]]:
    if found := evidence_for(finding, audit):
        yield audit.runs.index(found[0]), found[1].name


def _parts(report: Report) -> list[_Part]:
    parts = [_Part(run_title(run)) for run in report.runs]
    if report.audit:
        for finding in report.audit.findings:
            for index, name in _evidence(finding, report.audit):
                parts[index].tells.add(name)
                parts[index].starts_open |= finding.is_open()
    elif report.fix:
        parts[0].tells.update(report.fix.violations)
        parts[0].starts_open = True
        for fix in report.fix.fixes:
            parts[fix.run] = _Part(f"With {settings(fix.behaviors)}", set(fix.breaks), bool(fix.breaks))
    elif report.plan:
        for search in report.plan.searches:
            parts[search.after] = _Part(parts[search.after].title, set(search.breaks), bool(search.breaks))
    elif report.comparison:
        _compare(report, report.comparison, parts)
    else:
        for run, part in zip(report.runs, parts, strict=True):
            part.tells.update(each.name for each in run.properties)
            part.starts_open = worst_standing([run]) is not Standing.AS_EXPECTED
    return parts


def _compare(report: Report, comparison: Comparison, parts: list[_Part]) -> None:
    """Of a change over many scenarios, only the violations that it mends or causes are told."""
    sweeping = comparison.by is Axis.BEHAVIOR and len(comparison.tables) > 1
    for table in comparison.tables:
        names = {each.property for each in table.changes} if sweeping else set(table.rows(report.runs))
        for column in table.columns:
            broken = column is table.columns[-1] and bool(having(Impact.BREAKS, table.changes))
            parts[column.run] = _Part(f"{table.title} · {column.label}", names, broken)


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:80] or "unnamed"
