"""The page: a headline, the tables, and then a chart of each counterexample that matters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from dovetail.reports.comparison import Axis, Comparison, ComparisonTable, Impact, changes_phrase, having
from dovetail.reports.console.confirmation import confirmation_tally
from dovetail.reports.console.gate import MARKS, tally, verdicts_cell
from dovetail.reports.console.trace import trace_text
from dovetail.reports.expectations import Standing, standing_of, worst_standing
from dovetail.reports.findings import Audit, Finding, Severity, evidence_for, reach
from dovetail.reports.fixes import FixSearch
from dovetail.reports.forecast import Explanation, Preview
from dovetail.reports.markdown.mermaid import chart_lines
from dovetail.reports.markdown.text import bullets, collapsed, escaped, fenced, table
from dovetail.reports.outline import PLAIN, Entry, outline_of
from dovetail.reports.report import Report
from dovetail.reports.result import Place, PropertyResult, Run, Verdict
from dovetail.reports.wording import (
    bare_verdict,
    conditions_line,
    counted,
    effort,
    ending,
    likelihood,
    run_title,
    settings,
    verdict_phrase,
)

# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 65_000
_MOST_OPEN_ROWS, _MOST_ROWS = 12, 150
_CUT = "The rest is left out, to fit a comment. The HTML and JSON reports have it all."


def render_markdown(report: Report) -> str:
    if report.audit:
        blocks = _audit(report.audit)
    elif report.fix:
        blocks = _fix(report, report.fix)
    elif report.forecast:
        blocks = _forecast(report, report.forecast)
    elif report.comparison:
        blocks = _comparison(report, report.comparison)
    else:
        blocks = _verdicts(report)
    return _fitted([*filter(None, blocks), *_ignored(report)])


def _fitted(blocks: Iterable[str]) -> str:
    page = ""
    for block in blocks:
        if (room := _LONGEST - len(page)) < len(block):
            # A table or a list can end at any line. A chart cannot.
            start = block[: max(room, 0)].rpartition("\n")[0] if block.startswith(("|", "- ")) else ""
            return f"{page}{start}\n\n{_CUT}\n"
        page += f"{block}\n\n"
    return page.removesuffix("\n")


def _headline(text: str, *, failed: bool, undecided: bool) -> str:
    return f"## {MARKS[Standing.of(failed=failed, undecided=undecided)][0]} dovetail: {escaped(text)}"


def _verdicts(report: Report) -> Iterator[str]:
    """One run is told in full. Of many, only the surprises are."""
    runs, worst = report.runs, worst_standing(report.runs)
    yield _headline(tally(runs), failed=worst is Standing.SURPRISE, undecided=worst is Standing.INCONCLUSIVE)
    if len(runs) == 1:
        yield escaped(f"{run_title(runs[0])} · {conditions_line(runs[0])} · {effort(runs[0])}")
        yield escaped(runs[0].description or "")
        yield table(("Property", "Verdict"), ((each.name, verdict_phrase(each)) for each in runs[0].properties))
    else:
        yield _runs_table([run for run in runs if worst_standing([run]) is not Standing.AS_EXPECTED])
    yield _doubts(runs)
    yield _endings(runs)
    for index, run in enumerate(runs):
        shown = [
            each.name
            for each in run.properties
            if len(runs) == 1 or each.confirmation or standing_of(each) is Standing.SURPRISE
        ]
        yield from _stories(report, index, shown)
    if len(runs) > 1 and (quiet := [run for run in runs if worst_standing([run]) is Standing.AS_EXPECTED]):
        outcome = "confirmed or with no counterexample" if confirmation_tally(runs) else "as expected"
        yield collapsed(f"{counted(len(quiet), 'run')} {outcome}", _runs_table(quiet))


def _runs_table(runs: Sequence[Run]) -> str:
    rows = [
        (MARKS[worst_standing([run])][0], run_title(run), verdicts_cell(run).plain, conditions_line(run))
        for run in runs
    ]
    return table(("", "Scenario", "Verdicts", "Checked on"), rows) if rows else ""


def _doubts(runs: Sequence[Run]) -> str:
    reasons = (
        f"{run_title(run)} is inconclusive. {result.message}"
        for run in runs
        for result in run.properties
        if result.verdict is Verdict.INCONCLUSIVE
    )
    return bullets(dict.fromkeys(reasons))


def _endings(runs: Sequence[Run]) -> str:
    """Of many runs, only the pods that stay pending."""
    if len(runs) == 1:
        return escaped(" ".join(ending(runs[0])))
    return bullets(f"{run_title(run)}: {each}" for run in runs for each in ending(run)[1:])


def _stories(report: Report, index: int, names: Sequence[str]) -> Iterator[str]:
    run = report.runs[index]
    for result in run.properties:
        if result.name in names and result.verdict is Verdict.VIOLATED:
            heading = f"### ✗ {escaped(f'{result.name} in {run_title(run)}')}"
            message = f"{escaped(result.message or 'violated')} ({_at(report.place_of(index, result.name))})"
            yield "\n\n".join([heading, message, *_steps(run, result)])


def _at(place: Place) -> str:
    return escaped(f"{place.file}:{place.line}")


def _steps(run: Run, result: PropertyResult) -> Iterator[str]:
    if result.confirmation:
        yield escaped(" ".join(result.confirmation.account))
    if result.trace and result.trace.steps:
        yield escaped(f"{likelihood(result, result.trace, run.bounds)} Checked on {conditions_line(run)}.")
        if chart := list(chart_lines(result.trace, result.message or result.name)):
            yield fenced("mermaid", chart)
        yield collapsed("The steps, with their reasons", fenced("text", trace_text(result.trace, result.confirmation)))


def _comparison(report: Report, comparison: Comparison) -> Iterator[str]:
    runs = report.runs
    undecided = any(each.verdict is Verdict.INCONCLUSIVE for run in runs for each in run.properties)
    yield _headline(comparison.headline, failed=bool(comparison.count(Impact.BREAKS)), undecided=undecided)
    if comparison.by is Axis.BEHAVIOR and len(comparison.tables) > 1:
        rows = (
            (t.title, changes_phrase(t.changes), conditions_line(runs[t.columns[0].run])) for t in comparison.tables
        )
        yield table(("Scenario", "Change", "Compared with"), rows)
    else:
        for each in comparison.tables:
            yield from _side_by_side(each, runs)
    yield _doubts(runs)
    for each in comparison.tables:
        yield from _stories(report, each.columns[-1].run, having(Impact.BREAKS, each.changes))


def _side_by_side(sides: ComparisonTable, runs: Sequence[Run]) -> Iterator[str]:
    yield f"### {escaped(sides.title)}"
    rows = (
        (name, *(bare_verdict(each) if each else "not checked" for each in results))
        for name, results in sides.rows(runs).items()
    )
    yield table(("Property", *(column.label for column in sides.columns)), rows)
    yield bullets(f"{column.label}: {conditions_line(runs[column.run])}" for column in sides.columns)


def _fix(report: Report, found: FixSearch) -> Iterator[str]:
    yield _headline(found.headline, failed=found.hopeless, undecided=not found.complete)
    yield escaped(f"{run_title(report.runs[0])} · {conditions_line(report.runs[0])}")
    if found.fixes:
        yield table(("Behaviors", "Other properties"), ((settings(each.behaviors), each.price) for each in found.fixes))
    yield bullets(found.remarks)
    yield from _stories(report, 0, found.violations)
    for each in found.fixes:
        yield from _stories(report, each.run, each.breaks)


def _forecast(report: Report, forecast: Explanation | Preview) -> Iterator[str]:
    outline = outline_of(forecast, report.runs)
    yield _headline(outline.headline, failed=bool(forecast.breaks), undecided=forecast.undecided)
    yield escaped(" · ".join(outline.facts))
    for topic in outline.topics:
        head, *rows = topic.table or ((),)
        if len(rows) > _MOST_OPEN_ROWS:
            shown = rows[:_MOST_ROWS]
            summary = f"{topic.title}: {len(shown):,}" + (f" of {len(rows):,}" if rows != shown else "")
            yield collapsed(summary, table(head, shown))
        else:
            yield f"### {topic.title}"
            yield table(head, rows) if rows else "\n".join(map(_entry, topic.entries))
    for search in report.plan.searches if report.plan else ():
        yield from _stories(report, search.after, search.breaks)


def _entry(entry: Entry) -> str:
    subject = f"**{escaped(entry.subject)}:** " if entry.subject else ""
    details = (escaped(each.text + (f" ({each.place})" if each.place else "")) for each in entry.details)
    return "\n  - ".join(
        [f"- {'' if entry.mark == PLAIN else escaped(entry.mark) + ' '}{subject}{escaped(entry.text)}", *details]
    )


def _audit(audit: Audit) -> Iterator[str]:
    open_ = audit.open_findings
    counts = [counted(n, each) for each in Severity if (n := sum(finding.severity is each for finding in open_))]
    counts += [f"{len(audit.doubts)} undecided"] if audit.doubts else []
    yield _headline(", ".join(counts) or "no open findings", failed=bool(audit.failures), undecided=bool(audit.doubts))
    yield escaped(reach(audit))
    if open_:
        rows = ((each.severity, each.property, each.object, f"{each.file}:{each.line}") for each in open_)
        yield table(("Severity", "Property", "Object", "Where"), rows)
    yield bullets(f"Undecided: {each.message.rstrip('.')}. Help: {each.help}" for each in audit.doubts)
    yield from (_finding(each, audit) for each in open_)
    if settled := [each for each in audit.findings if not each.is_open()]:
        reasons = ((each.property, each.object, each.accepted or "in the baseline") for each in settled)
        yield collapsed(f"{len(settled)} accepted", table(("Property", "Object", "Reason"), reasons))
    if reduced := [f"{each.pool}: {change}" for each in audit.reductions for change in each.changes]:
        yield collapsed("The searches were of a smaller cluster", bullets(reduced))


def _finding(finding: Finding, audit: Audit) -> str:
    evidence = evidence_for(finding, audit)
    parts = [
        f"### {escaped(f'{finding.severity}: {finding.property} of {finding.object}')}",
        escaped(finding.summary()),
        f"**Help:** {escaped(finding.help)} ({escaped(finding.field)} at {_at(Place(finding.file, finding.line))})",
        *(_steps(*evidence) if evidence else ()),
    ]
    return "\n\n".join(parts)


def _ignored(report: Report) -> Iterator[str]:
    if lines := [f"{each.field} of {each.object} ({each.file}:{each.line}): {each.message}" for each in report.ignored]:
        yield collapsed(f"{counted(len(lines), 'field')} not modelled", bullets(lines))
