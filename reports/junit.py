"""JUnit XML. An inconclusive verdict is an error, as a CI system passes over what is skipped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dovetail.reports.cases import Case, CaseStatus, Suite, suites_of
from dovetail.reports.console.text import literal
from dovetail.reports.console.trace import trace_text
from dovetail.reports.report import Report
from dovetail.reports.result import Verdict
from dovetail.reports.wording import conditions_line, ending, likelihood

_PROBLEMS = {CaseStatus.FAILED: "failure", CaseStatus.UNDECIDED: "error"}


def render_junit(report: Report) -> str:
    suites = suites_of(report)
    cases = [case for suite in suites for case in suite.cases]
    seconds = sum(run.stats.seconds for run in report.runs)
    root = Element("testsuites", {"name": "dovetail", **_totals(cases), "time": f"{seconds:.3f}"})
    for name, suite in zip(_distinct(suite.name for suite in suites), suites, strict=True):
        _add_suite(root, name, suite, suite.run.stats.seconds if suite.run else seconds)
    indent(root)
    # In ASCII, so that it is right on a standard output of any encoding.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """GitLab keeps only one of two tests with the same name."""
    seen: Counter[str] = Counter()
    for name in map(literal, names):
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} [{seen[name]}]"


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    counts = Counter(case.status for case in cases)
    totals = {
        "tests": len(cases),
        "failures": counts[CaseStatus.FAILED],
        "errors": counts[CaseStatus.UNDECIDED],
        "skipped": 0,
    }
    return {name: str(count) for name, count in totals.items()}


def _add_suite(root: Element, name: str, suite: Suite, seconds: float) -> None:
    element = SubElement(root, "testsuite", {"name": name, **_totals(suite.cases), "time": f"{seconds:.3f}"})
    for case_name, case in zip(_distinct(each.name for each in suite.cases), suite.cases, strict=True):
        # One search decides all the properties. Sharing out its time keeps the sums right.
        test = SubElement(element, "testcase", classname=name, name=case_name, time=f"{seconds / len(suite.cases):.3f}")
        if case.place:
            test.attrib |= {"file": literal(case.place.file), "line": str(case.place.line)}
        if case.status in _PROBLEMS:
            body = SubElement(test, _PROBLEMS[case.status], message=literal(case.message), type=literal(case.property))
        else:
            body = SubElement(test, "system-out")
        body.text = "\n".join(map(literal, _details(case)))


def _details(case: Case) -> Iterator[str]:
    yield f"warning: {case.message}" if case.status is CaseStatus.WARNED else case.message
    if case.place and case.status is not CaseStatus.PASSED:
        yield f"  --> {case.place.file}:{case.place.line}"
    if case.help:
        yield f"help: {case.help}"
    if case.finding and case.finding.accepted is not None:
        yield f"accepted: {case.finding.accepted}"
    elif case.finding and case.finding.in_baseline:
        yield "accepted: it is in the baseline"
    if case.evidence:
        run, result = case.evidence
        yield conditions_line(run)
        yield from ending(run) if result.verdict is Verdict.HOLDS else ()
        yield from result.confirmation.account if result.confirmation else ()
        if result.trace:
            yield from (
                likelihood(result, result.trace, run.bounds),
                "",
                *trace_text(result.trace, result.confirmation),
            )
