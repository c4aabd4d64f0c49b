"""Karpenter's own words, which the page explains if it uses them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from dovetail.reports.html.sections import Section

_TERMS = {
    "Cluster state": (
        "Karpenter's copy of the nodes, NodeClaims and bindings, which its watches feed. It is in the lane “memory”."
    ),
    "Command": "Karpenter's decision to remove some nodes, with their replacements. It waits in the disruption queue.",
    "Gang": "Pods that Volcano binds all together or not at all.",
    "Static pool": "A NodePool with replicas. It keeps that many nodes, whatever pods there are.",
    "Sync gate": "Karpenter neither provisions nor disrupts while cluster state has a NodeClaim that has not launched.",
    "Termination gate": (
        "Under pipelinedBudgets, a second check of the disruption budget, just before a command deletes its nodes. "
        "Each node needs one slot."
    ),
}


def terms_in(sections: Sequence[Section]) -> dict[str, str]:
    """Each term that the counterexamples use, with its meaning."""
    text = "\n".join(filter(None, _sentences(sections)))
    return {term: meaning for term, meaning in _TERMS.items() if re.search(rf"\b{term}s?\b", text, re.IGNORECASE)}


def _sentences(sections: Sequence[Section]) -> Iterator[str | None]:
    for result in (judged.result for section in sections for judged in section.told):
        yield from (result.message, result.statement)
        for step in result.trace.steps if result.trace else ():
            yield from (step.actor, step.summary, step.detail, step.departure.summary if step.departure else None)
