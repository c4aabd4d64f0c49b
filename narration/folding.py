"""Choosing what a reader need not see.

A trace is already a shortest one, so each step is needed to get to the violation. But many only carry time forward: a
node comes up or drains, just as it always does. Those start out folded. Here the ones that matter after all are opened.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from dovetail.narration.charts import Chart, rises_towards_bound
from dovetail.narration.naming import roll_call
from dovetail.narration.phrases import NO_NODE
from dovetail.narration.sentence import Sentence


def merged(sentences: Sequence[Sentence]) -> list[Sentence]:
    """A scheduler's verdict on one pod after another is one line, and so is the same thing said twice."""
    kept: list[Sentence] = []
    refused: defaultdict[int, set[str]] = defaultdict(set)
    for sentence in sentences:
        last = kept[-1] if kept else None
        if (
            last is None
            or (last.actor, last.detail) != (sentence.actor, sentence.detail)
            or last.departure
            or sentence.departure
            or sentence.metrics
        ):
            kept.append(sentence)
        elif last.summary.startswith(NO_NODE) and sentence.summary.startswith(NO_NODE):
            refused[len(kept) - 1].update(each.summary.removeprefix(NO_NODE) for each in (last, sentence))
            _absorb(last, sentence)
        elif last.summary == sentence.summary:
            _absorb(last, sentence)
        else:
            kept.append(sentence)
    for index, pods in refused.items():
        kept[index].summary = NO_NODE + roll_call(pods)
    return kept


def _absorb(first: Sentence, second: Sentence) -> None:
    first.writes += second.writes
    first.beliefs += [each for each in second.beliefs if each not in first.beliefs]
    first.truth, first.picture = second.truth, second.picture


def unfold_what_matters(sentences: Sequence[Sentence], charts: Sequence[Chart], *, last_step: int | None) -> None:
    """Open departures, faults, what moves a metric or uses up a bound, the breaking step, and what a reason cites."""
    rises = {index for chart in charts for index in rises_towards_bound(chart)}
    for index, sentence in enumerate(sentences):
        if sentence.departure or sentence.fault or sentence.metrics or index in rises or sentence.step == last_step:
            sentence.folded = False
    for last, cut in pairwise(sentences):
        # What a reconcile had just done when it was cut short is the point of cutting it there.
        if cut.departure and cut.departure[0] in ("pause", "restart") and cut.step == last.step:
            last.folded = False
    for index, sentence in enumerate(sentences):
        if not sentence.folded:
            for name in re.findall(r"(\S+) (?:is|has) ", sentence.detail or ""):
                latest = next((each for each in reversed(sentences[:index]) if each.about == name), None)
                if latest is not None:
                    latest.folded = False
    for before, sentence, after in zip(sentences, sentences[1:], sentences[2:], strict=False):
        # A fold takes a line of its own, so folding one line alone saves nothing.
        sentence.folded &= before.folded or after.folded
