"""Choosing what a reader need not see.

A trace is already a shortest one, so every step is needed to reach the violation. But many only carry time forward: a
claim comes up, a node drains, just as they always do. Those are folded, and decisions, departures and the end are kept.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from controllers.narration.sentence import Sentence

# The stages of a node's coming and going that follow from the one before, with no decision in between.
_ROUTINE = re.compile(
    r"adds its finalizer|marks NodeClaim \S+ (Launched|Registered|Initialized|Consolidatable|DisruptionReason|Draining)"
    r"|joins the cluster|registers Node|labels Node|reports \S+( \S+)? Ready|launches an instance|counts on|ends for"
    r"|queues .* for eviction|finishes shutting down|deletes Node |removes the finalizer from Node |terminates instance"
    r"|sets a deadline|sees .* initialized|completes the command|now sees|catches up"
)
_ROUTINE_ACTORS = ("minimum drain time", "first sync")


def fold(
    sentences: Sequence[Sentence], loop: int | None, verdict: str, *, dead_end: bool
) -> tuple[tuple[Sentence, ...], int | None]:
    """Merge and fold the sentences of a story that ends in `verdict`. Returns them with the new start of the loop."""
    lead = _merged(sentences[:loop])
    turn = _merged(sentences[loop:]) if loop is not None else []
    if dead_end:
        turn = _about(turn, verdict)
    last_step = lead[-1].step if lead and not turn else None
    for sentence in (*lead, *(() if dead_end else turn)):
        routine = _ROUTINE.match(sentence.summary) or sentence.actor in _ROUTINE_ACTORS
        telling = sentence.departure or sentence.step == last_step or "erases" in sentence.text
        sentence.folded = bool(routine) and not telling and "every time" not in sentence.text
    _keep_causes([*lead, *turn])
    return (*lead, *turn), len(lead) if turn else None


def _merged(sentences: Sequence[Sentence]) -> list[Sentence]:
    """A scheduler's verdict on one pod after another is one line."""
    merged: list[Sentence] = []
    prefix = "finds no node for "
    for sentence in sentences:
        last = merged[-1] if merged else None
        alike = last and (last.actor, last.detail, last.departure) == (
            sentence.actor,
            sentence.detail,
            sentence.departure,
        )
        if last and alike and last.summary.startswith(prefix) and sentence.summary.startswith(prefix):
            last.summary += f", {sentence.summary.removeprefix(prefix)}"
        else:
            merged.append(sentence)
    return merged


def _about(retries: list[Sentence], verdict: str) -> list[Sentence]:
    """At a dead end, the retries of those reconciles that concern what the verdict names, or else all of them."""
    names = _words(verdict) & {
        word for each in retries for word in _words(each.summary) if word not in _words(each.actor)
    }
    steps = {each.step for each in retries if any(re.search(r"\d", word) for word in names & _words(each.text))}
    return [each for each in retries if each.step in steps] or retries


def _keep_causes(sentences: Sequence[Sentence]) -> None:
    """Unfold the step that a reason cites, as in "default-1 is registered but not initialized"."""
    for sentence in sentences:
        for name in re.findall(r"(\S+) is registered but", sentence.detail or ""):
            for earlier in sentences:
                earlier.folded &= earlier.summary != f"registers Node {name}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))
