"""Wording that only the page needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.reports.comparison import Axis, ComparisonTable, Impact
from dovetail.reports.console.gate import tally
from dovetail.reports.console.replay import status_phrase
from dovetail.reports.expectations import Standing, worst_standing
from dovetail.reports.findings import Audit, Severity
from dovetail.reports.html.sections import Section
from dovetail.reports.outline import outline_of
from dovetail.reports.report import Report
from dovetail.reports.result import Belief, ClusterObject, Run, Trace, TraceStep, Verdict
from dovetail.reports.wording import abridged, counted, holding_phrase, listed

_SOURCES = {
    "cache": "{}'s watch cache is behind",
    "clusterState": "{}'s cluster state is behind",
    "pause": "The cluster changed while this reconcile was paused",
    "usage": "{}'s count of the pool leaves nodes out",
}
_LOOKS = {Standing.SURPRISE: "violated", Standing.INCONCLUSIVE: "inconclusive", Standing.AS_EXPECTED: "holds"}
_NAMES_SHOWN = 5


def named(step: TraceStep, part: str, text: str) -> Iterator[tuple[str, bool]]:
    """The text of one part of a step in pieces, each with whether it names one of the cluster's objects."""
    position = 0
    for each in step.mentions:
        if each.part == part and each.start >= position and text.startswith(each.name, each.start):
            yield from ((text[position : each.start], False), (each.name, True))
            position = each.start + len(each.name)
    yield text[position:], False


def state(field: str, value: str) -> str:
    """Such as "not deleting", or "on default-1"."""
    match field, value:
        case "exists", _:
            return {"yes": "present", "no": "absent"}.get(value, value)
        case "node", _:
            return "unbound" if value == "none" else f"on {value}"
        case "nodes", _ if value.isdecimal():
            return f"{value} node{'s' * (value != '1')}"
    return {"yes": field, "no": f"not {field}"}.get(value, f"{field}: {value}")


def opening(start: Sequence[ClusterObject]) -> list[str]:
    """The cluster before the first step. A node that no step touches may still be why the run goes wrong."""

    def pods_on(node: str | None) -> list[str]:
        return [each.name for each in start if each.kind == "Pod" and each.parent == node]

    def described(node: ClusterObject) -> str:
        pods = pods_on(node.name)
        runs = [f"runs {_few(pods)}"] if pods else []
        return f"{node.name} ({', '.join([node.phase, *node.tags, *runs])})"

    pools = {each.name: each.tags for each in start if each.kind == "NodePool"}
    lines = []
    for pool in (*pools, None):
        nodes = _few([described(each) for each in start if each.kind == "Node" and each.parent == pool])
        if pool is not None:
            lines.append(f"NodePool {pool}{_bracketed(pools[pool])}: {nodes or 'no nodes'}")
        elif nodes:
            lines.append(f"In no NodePool: {nodes}")
    if pending := pods_on(None):
        lines.append(f"Pending: {_few(pending)}")
    others = [each for each in start if each.kind not in ("NodePool", "Node", "Pod", "Command")]
    if others:
        lines.append(_few([f"{each.kind} {each.name}{_bracketed(each.tags)}" for each in others]))
    return lines


def _bracketed(tags: Sequence[str]) -> str:
    return f" ({', '.join(tags)})" if tags else ""


def _few(items: Sequence[str]) -> str:
    return abridged(items, _NAMES_SHOWN)


def renewal(trace: Trace) -> str:
    """Why a cycle can go back to a step that names a node which has gone."""
    writes = (each for step in trace.steps[trace.stem :] for each in step.writes if each.status == "ok")
    renewed = any((each.verb, each.kind) == ("create", "NodeClaim") for each in writes)
    return ", with new NodeClaims in the place of the old" if renewed else ""


def conclusion(table: ComparisonTable, runs: Sequence[Run]) -> list[tuple[str, str]]:
    """A table's columns by their worst verdict, those that hold first. Each sentence comes with that verdict."""
    groups: dict[tuple[Verdict, tuple[str, ...]], list[str]] = {}
    for column in table.columns:
        results = runs[column.run].properties
        broken = tuple(each.name for each in results if each.verdict is Verdict.VIOLATED)
        undecided = not results or any(each.verdict is Verdict.INCONCLUSIVE for each in results)
        verdict = Verdict.VIOLATED if broken else Verdict.INCONCLUSIVE if undecided else Verdict.HOLDS
        groups.setdefault((verdict, broken), []).append(column.label)
    sentences = []
    for (verdict, broken), labels in sorted(groups.items(), key=lambda each: each[0][0] is not Verdict.HOLDS):
        outcome = "Nothing is violated" if verdict is Verdict.HOLDS else "Inconclusive"
        if broken:
            outcome = f"{listed(broken)} {'is' if len(broken) == 1 else 'are'} violated"
        sentences.append((str(verdict), f"{outcome}: {', '.join(labels)}"))
    return sentences


def by_cause(beliefs: Sequence[Belief]) -> dict[str, list[Belief]]:
    causes: dict[str, list[Belief]] = {}
    for belief in beliefs:
        causes.setdefault(_SOURCES.get(belief.source, "{} is mistaken").format(belief.process), []).append(belief)
    return causes


def tallied(names: Sequence[str]) -> list[str]:
    return [name if times == 1 else f"{name} \N{MULTIPLICATION SIGN} {times}" for name, times in Counter(names).items()]


def standing_look(standing: Standing) -> str:
    """The verdict whose mark and colour it borrows."""
    return _LOOKS[standing]


def headline(report: Report, sections: Sequence[Section]) -> tuple[str, str]:
    """The style of the whole page, and its headline."""
    if report.audit:
        return _audit_headline(report.audit)
    if forecast := report.forecast:
        look = _look(failed=bool(forecast.breaks), undecided=forecast.undecided)
        return look if report.plan or forecast.undecided else "", outline_of(forecast, report.runs).headline
    if report.fix:
        return _look(failed=report.fix.hopeless, undecided=not report.fix.complete), report.fix.headline
    if report.comparison:
        undecided = any(section.having(Verdict.INCONCLUSIVE) for section in sections)
        look = _look(failed=bool(report.comparison.count(Impact.BREAKS)), undecided=undecided)
        # A table by variant or by version passes no judgement.
        return look if undecided or report.comparison.by is Axis.BEHAVIOR else "", report.comparison.headline
    if replayed := [each for section in sections for each in section.replayed]:
        look = _look(failed=any(section.told for section in sections), undecided=True)
        counts = Counter(
            status_phrase(evolve(each.result.replay, step=None)) for each in replayed if each.result.replay
        )
        figures = ", ".join(f"{phrase}: {number}" for phrase, number in counts.items())
        alone = f"{replayed[0].result.name} {replayed[0].phrase}"
        return look, f"Replayed: {alone}" if len(replayed) == 1 else f"{len(replayed)} replayed ({figures})"
    if len(sections) == 1:
        return _run_headline(sections[0])
    return (_LOOKS[worst_standing(report.runs)], tally(report.runs)) if sections else ("", "Nothing was checked")


def _look(*, failed: bool, undecided: bool) -> str:
    return _LOOKS[Standing.of(failed=failed, undecided=undecided)]


def _run_headline(section: Section) -> tuple[str, str]:
    for result in (each.result for each in section.judged):
        if result.confirmation:
            return str(result.verdict), f"{result.confirmation.heading}: {result.message}"
    if violated := section.having(Verdict.VIOLATED):
        return "violated", violated[0].result.message or f"{violated[0].result.name} is violated"
    if not section.judged:
        return "inconclusive", "No property was checked"
    if section.withheld:
        return "inconclusive", "No verdict: the scenario has something that dovetail does not model"
    if section.having(Verdict.INCONCLUSIVE):
        return "inconclusive", "No violation was found, but there may be one"
    first, *others = section.judged
    if not all(each.result.exercised for each in section.judged):
        return "holds", f"No violation within these bounds: {holding_phrase([each.result for each in section.judged])}"
    subject = f"All {len(section.judged)} properties hold" if others else f"{first.result.name} holds"
    return "holds", f"{subject} within these bounds"


def _audit_headline(audit: Audit) -> tuple[str, str]:
    counts = Counter(finding.severity for finding in audit.open_findings)
    found = " and ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])
    undecided = bool(audit.doubts)
    look = _look(failed=bool(audit.failures), undecided=undecided or bool(found))
    nothing = "No open findings" if audit.findings else "No findings"
    return look, f"{found or nothing}{', and the audit is inconclusive' if undecided else ''}"
