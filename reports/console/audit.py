"""An audit: the findings, the verdict, and then in small print what it is a verdict about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from dovetail.reports.console.text import BLANK, dotted, hanging, hint, marker, pointer, words
from dovetail.reports.console.trace import trace_lines
from dovetail.reports.findings import Audit, Finding, Severity, Undecided, evidence_for
from dovetail.reports.result import Ignored
from dovetail.reports.wording import counted, duration, likelihood, listed

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_MOST_LISTED = 4
_MOST_UNDECIDED = 8


def audit_lines(audit: Audit, width: int, *, all_steps: bool = False) -> Iterator[Text]:
    """With `all_steps`, each finding has its trace and no list is cut short."""
    heading = [
        f"Karpenter {audit.karpenter}",
        *([counted(len(audit.clusters), "cluster")] if audit.clusters else []),
        f"{counted(len(audit.pools), 'pool')}, {counted(len(audit.workloads), 'workload')}",
        f"{counted(len(audit.runs), 'scenario')} in {duration(audit.seconds)}",
    ]
    yield from dotted([words("audit", "bold"), *map(words, heading)], width)
    for finding in audit.open_findings:
        yield BLANK
        yield from _finding(finding, width)
        if all_steps:
            yield from _story(finding, audit, width)
    shown = audit.doubts if all_steps else audit.doubts[:_MOST_UNDECIDED]
    for doubt in shown:
        yield BLANK
        yield from _undecided(doubt, width)
    if more := len(audit.doubts) - len(shown):
        yield BLANK
        yield from hanging(
            words("inconclusive: ", "bold yellow"), words(f"{more:,} more, which --all-steps lists"), width
        )
    yield from _ignored([each for each in audit.ignored if not each.withholds and not each.accepted], width)
    yield BLANK
    yield from _verdict(audit, width)
    for label, text in _small_print(audit, None if all_steps else _MOST_LISTED):
        yield from hanging(words(f"  {label}: ", "dim"), words(text, "dim"), width)
    if not all_steps and any(each.scenario for each in audit.open_findings):
        yield from hint("--all-steps shows how each comes about; --emit DIR saves the scenarios", width)


def _place(file: str, line: int | None, note: str = "") -> Text:
    return pointer(file, line or None) + words(f"  {note}", "dim")


def _finding(finding: Finding, width: int) -> Iterator[Text]:
    label = words(f"{finding.severity}[{finding.property}]: ", f"bold {_COLOURS[finding.severity]}")
    for number, line in enumerate(hanging("  ", label + words(finding.summary(), "bold"), width)):
        yield line if number else line[2:]
    yield _place(finding.file, finding.line, f"{finding.field} of {finding.object}")
    yield from hint(finding.help, width)


def _story(finding: Finding, audit: Audit, width: int) -> Iterator[Text]:
    if (evidence := evidence_for(finding, audit)) and (trace := evidence[1].trace):
        run, result = evidence
        odds = likelihood(result, trace, run.bounds)
        yield from hint(f"in {run.scenario}, on the reduced cluster: {result.message}. {odds}", width, "note")
        yield BLANK
        yield from trace_lines(trace, width, all_steps=True)


def _undecided(doubt: Undecided, width: int) -> Iterator[Text]:
    yield from hanging(words("inconclusive: ", "bold yellow"), words(doubt.message, "bold"), width)
    if doubt.file:
        yield _place(doubt.file, doubt.line)
    yield from hint(doubt.help, width)


def _ignored(ignored: Sequence[Ignored], width: int) -> Iterator[Text]:
    """The fields that cannot change the verdict. Each reason is given once, as every workload can have it."""
    by_reason: dict[str, list[Ignored]] = {}
    for each in ignored:
        by_reason.setdefault(each.message, []).append(each)
    for reason, (first, *rest) in by_reason.items():
        more = f", and {len(rest):,} more" if rest else ""
        yield BLANK
        yield from hanging(words("warning: ", "yellow"), words(reason), width)
        yield _place(first.file, first.line, f"{first.field} of {first.object}{more}")


def _verdict(audit: Audit, width: int) -> Iterator[Text]:
    tally = Counter(each.severity for each in audit.open_findings)
    parts = [counted(tally[each], each) for each in Severity if tally[each]]
    accepted = sum(each.accepted is not None for each in audit.findings)
    known = len(audit.findings) - len(audit.open_findings) - accepted
    text = listed(parts) or ("no new findings" if audit.findings else "no findings")
    if aside := [f"{count:,} {what}" for count, what in ((accepted, "accepted"), (known, "in the baseline")) if count]:
        text += f" ({', '.join(aside)})"
    if audit.failures:
        mark, colour = "✗", "red"
    elif audit.doubts:
        mark, colour, text = "?", "yellow", f"inconclusive, with {text}"
    else:
        mark, colour = "✓", "green"
    return hanging(marker(mark, colour), words(text, "bold"), width)


def _small_print(audit: Audit, most: int | None) -> Iterator[tuple[str, str]]:
    if audit.clusters:
        yield "clusters", _cut(audit.clusters, most, ", ")
    if audit.runs and audit.departures is not None:
        depth = "no pause or stale read"
        if audit.departures:
            depth = "up to 1 pause or stale read" if audit.departures == 1 else "up to 1 pause and 1 stale read"
        deeper = sum(run.complete and run.bounds.total > audit.departures for run in audit.runs)
        rest = f"; more in {counted(deeper, 'scenario')} where that could add a finding" if deeper else ""
        yield "searched", f"every ordering of the reduced clusters, with {depth}{rest}"
    if races := _unreported_races(audit):
        cause = "a race inside Karpenter, which no manifest can prevent"
        yield "races", f"{listed(races)} can fail through {cause}; --include {races[0]} shows it"
    if accepted := [f"{each.field} of {each.object}" for each in audit.ignored if each.accepted]:
        yield "accepted", f"{counted(len(accepted), 'field')} not modelled: {_cut(accepted, most, '; ')}"
    for each in audit.reductions[:most]:
        yield "reduced", f"{each.pool}: {_cut(each.changes, most, '; ')}"
    if most and len(audit.reductions) > most:
        yield "reduced", f"{counted(len(audit.reductions) - most, 'more pool')}, which --all-steps lists"
    if files := audit.passed_over:
        yield "skipped", f"{counted(len(files), 'file')} with no manifest: {_cut(files, most, ', ')}"
    if files := audit.unlisted:
        yield "skipped", f"{counted(len(files), 'file')} that no kustomization lists: {_cut(files, most, ', ')}"
    if audit.skipped:
        kinds = [f"{count:,} {kind}" for kind, count in Counter(audit.skipped).most_common()]
        yield "skipped", f"{counted(sum(audit.skipped.values()), 'object')} of other kinds: {_cut(kinds, most, ', ')}"


def _unreported_races(audit: Audit) -> list[str]:
    """The properties that only some runs break, and that no finding is about."""
    told = {each.property for each in audit.findings if each.scenario}
    broken = (
        result.name
        for run in audit.runs
        for result in run.properties
        if result.trace and not result.inevitable
        if result.name not in told
    )
    return [*dict.fromkeys(broken)]


def _cut(items: Sequence[str], most: int | None, separator: str) -> str:
    shown = items[:most]
    return separator.join([*shown, *([f"and {len(items) - len(shown):,} more"] if len(shown) < len(items) else [])])
