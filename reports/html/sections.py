"""Which runs and counterexamples a page shows, and the fragment that links to each."""

from __future__ import annotations

import re
from itertools import count

from attrs import frozen

from reports.expectations import Standing, standing_of, worst_standing
from reports.findings import Finding
from reports.report import Report
from reports.result import PropertyResult, Run, Verdict
from reports.wording import title

_WORST_FIRST = (Verdict.VIOLATED, Verdict.INCONCLUSIVE, Verdict.HOLDS)


@frozen
class Judged:
    result: PropertyResult
    anchor: str | None
    """Of its counterexample, if the page tells it. A step's is this, a dot and the step's number."""
    same_as: Judged | None = None
    """An earlier one that has the same steps."""

    @property
    def surprising(self) -> bool:
        return standing_of(self.result) is Standing.SURPRISE


@frozen
class Section:
    run: Run
    anchor: str
    judged: tuple[Judged, ...]
    """Violations first."""

    @property
    def title(self) -> str:
        return title(self.run.scenario, self.run.variant)

    @property
    def standing(self) -> Standing:
        return worst_standing([self.run])

    @property
    def told(self) -> list[Judged]:
        return [each for each in self.judged if each.anchor]

    def having(self, verdict: str) -> list[Judged]:
        return [each for each in self.judged if each.result.verdict == verdict]


def sections_of(report: Report) -> list[Section]:
    """In an audit, a violation that no finding cites is no problem, so its trace is left out."""
    cited = report.audit and {(each.scenario, each.property) for each in report.audit.findings}
    alone = len(report.runs) == 1 and report.audit is None
    taken: set[str] = set()
    sections = []
    for run in report.runs:
        anchor = _claim(taken, _slug(title(run.scenario, run.variant)))
        judged: list[Judged] = []
        for result in sorted(run.properties, key=lambda each: (_WORST_FIRST.index(each.verdict), -standing_of(each))):
            if result.verdict is Verdict.VIOLATED and (cited is None or (run.scenario, result.property) in cited):
                same = (each for each in judged if each.anchor and result.trace and each.result.trace == result.trace)
                name = _slug(result.name) if alone else f"{anchor}--{_slug(result.name)}"
                judged.append(Judged(result, _claim(taken, name), next(same, None)))
            else:
                judged.append(Judged(result, None))
        sections.append(Section(run, anchor, tuple(judged)))
    return sections


def trace_for(finding: Finding, sections: list[Section]) -> Judged | None:
    own = (each for section in sections if section.run.scenario == finding.scenario for each in section.told)
    return next((each for each in own if each.result.property == finding.property), None)


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:80] or "unnamed"


def _claim(taken: set[str], slug: str) -> str:
    free = next(name for number in count(1) if (name := slug if number == 1 else f"{slug}-{number}") not in taken)
    taken.add(free)
    return free
