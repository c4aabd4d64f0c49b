"""Wording that only the page needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from reports.expectations import Standing
from reports.findings import Audit, Severity
from reports.html.sections import Section
from reports.result import Belief, Verdict
from reports.wording import counted

_SOURCES = {
    "cache": "{}'s watch cache is behind",
    "clusterState": "{}'s cluster state is behind",
    "pause": "The cluster changed while this reconcile was paused",
    "usage": "{}'s count of the pool leaves nodes out",
}
_STANDINGS = {
    Standing.SURPRISE: ("violated", "not as expected"),
    Standing.INCONCLUSIVE: ("inconclusive", "inconclusive"),
    Standing.AS_EXPECTED: ("holds", "as expected"),
}


def state(field: str, value: str) -> str:
    """Such as "not deleting", or "node: default-1"."""
    if field == "exists":
        return "exists" if value == "yes" else "does not exist"
    return {"yes": field, "no": f"not {field}"}.get(value, f"{field}: {value}")


def by_cause(beliefs: Sequence[Belief]) -> dict[str, list[Belief]]:
    causes: dict[str, list[Belief]] = {}
    for belief in beliefs:
        causes.setdefault(_SOURCES.get(belief.source, "{} is mistaken").format(belief.process), []).append(belief)
    return causes


def tallied(names: Sequence[str]) -> list[str]:
    return [name if times == 1 else f"{name} \N{MULTIPLICATION SIGN} {times}" for name, times in Counter(names).items()]


def standing_look(standing: Standing) -> str:
    """The verdict whose mark and colour it borrows."""
    return _STANDINGS[standing][0]


def headline(sections: Sequence[Section], audit: Audit | None) -> tuple[str, str]:
    """The look of the whole page, and the one thing that it has to say."""
    if audit is not None:
        return _audit_headline(audit)
    if len(sections) == 1:
        return _run_headline(sections[0])
    if not sections:
        return "inconclusive", "Nothing was checked"
    counts = Counter(section.standing for section in sections)
    figures = ", ".join(f"{counts[standing]} {name}" for standing, (_, name) in _STANDINGS.items() if counts[standing])
    return standing_look(max(counts)), f"{counted(len(sections), 'run')}: {figures}"


def _run_headline(section: Section) -> tuple[str, str]:
    if violated := section.having(Verdict.VIOLATED):
        return "violated", violated[0].result.message or f"{violated[0].result.name} is violated"
    if not section.judged:
        return "inconclusive", "No property was checked"
    if section.having(Verdict.INCONCLUSIVE):
        return "inconclusive", "No violation was found, but the search is inconclusive"
    first, *others = section.judged
    subject = f"All {len(section.judged)} properties hold" if others else f"{first.result.name} holds"
    return "holds", f"{subject} within these bounds"


def _audit_headline(audit: Audit) -> tuple[str, str]:
    counts = Counter(finding.severity for finding in audit.open_findings)
    found = " and ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])
    undecided = bool(audit.doubts) or not audit.complete
    look = "violated" if audit.failures else "inconclusive" if undecided or found else "holds"
    nothing = "No open findings" if audit.findings else "No findings"
    return look, f"{found or nothing}{', and the audit is inconclusive' if undecided else ''}"
