"""Prints the result of replaying each saved counterexample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve
from rich.text import Text

from dovetail.reports.console.run import run_heading
from dovetail.reports.console.text import BLANK, GAP, columns, hanging, hint, marker, words
from dovetail.reports.console.trace import trace_lines
from dovetail.reports.result import PropertyResult, Replay, Replayed, Run, Trace, TraceStep
from dovetail.reports.wording import counted, departure_name, run_title

# A mark, its colour, and the words for one counterexample and for several.
_LOOKS = {
    Replayed.STILL_FAILS: ("✗", "red", "still fails", "still fail"),
    Replayed.NO_LONGER_FAILS: ("✓", "green", "no longer fails", "no longer fail"),
    Replayed.STOPPED_FITTING: ("?", "yellow", "stopped fitting", "stopped fitting"),
    Replayed.UNFINISHED: ("?", "yellow", "was not finished", "were not finished"),
}


def replay_lines(runs: Sequence[Run], width: int, *, all_steps: bool = False) -> Iterator[Text]:
    """Of a report with many scenarios, only what has changed is told in full."""
    replayed = [(run, each, each.replay) for run in runs for each in run.properties if each.replay]
    if not replayed:
        yield words("The report has no counterexample to replay.")
        return
    alone = len({id(run) for run, _, _ in replayed}) == 1
    if alone:
        yield from run_heading(replayed[0][0], width)
    rows = [
        (_label(result, replay), *([] if alone else [words(run_title(run))]), _status(replay))
        for run, result, replay in replayed
    ]
    # A lone counterexample's own headline is all the summary that it needs.
    if len(rows) > 1:
        yield from [BLANK] if alone else ()
        yield from columns(rows, width)
    for run in runs:
        yield from _accounts(run, width, alone=alone, all_steps=all_steps)
    yield from _ending(Counter(replay.status for _, _, replay in replayed), width)


def status_phrase(replay: Replay) -> str:
    phrase = _LOOKS[replay.status][2]
    return phrase if replay.step is None else f"{phrase} at step {replay.step + 1}"


def _label(result: PropertyResult, replay: Replay) -> Text:
    mark, colour, _, _ = _LOOKS[replay.status]
    return marker(mark, colour) + words(result.name, "bold")


def _status(replay: Replay) -> Text:
    return words(status_phrase(replay), _LOOKS[replay.status][1])


def _accounts(run: Run, width: int, *, alone: bool, all_steps: bool) -> Iterator[Text]:
    replayed = ((each, each.replay) for each in run.properties if each.replay)
    shown = [(each, replay) for each, replay in replayed if alone or replay.status is not Replayed.STILL_FAILS]
    if shown and not alone:
        yield BLANK
        yield from run_heading(run, width)
    told: dict[tuple[TraceStep, ...], str] = {}
    for result, replay in shown:
        yield BLANK
        yield from _account(result, replay, width, told, all_steps=all_steps)


def _account(
    result: PropertyResult, replay: Replay, width: int, told: dict[tuple[TraceStep, ...], str], *, all_steps: bool
) -> Iterator[Text]:
    yield from hanging(
        _label(result, replay) + "  ", _status(replay) + words(f": {replay.reason or result.message}"), width
    )
    trace = result.trace or _up_to_the_misfit(replay)
    if trace is not None and (first := told.setdefault(trace.steps + replay.instead, result.name)) != result.name:
        yield from hanging("  ", words(f"The steps are those shown for {first}."), width)
        return
    if trace is not None:
        yield BLANK
        yield from trace_lines(trace, width, all_steps=all_steps)
    if replay.instead:
        yield BLANK
        yield from _instead(replay, width)


def _up_to_the_misfit(replay: Replay) -> Trace | None:
    if replay.step is None or not replay.saved:
        return None
    opened = (evolve(step, folded=False) for step in replay.saved[replay.step :])
    return Trace(steps=(*replay.saved[: replay.step], *opened))


def _instead(replay: Replay, width: int) -> Iterator[Text]:
    if replay.step is None:
        yield words("  It goes on:", "bold")
    else:
        first, last = replay.step + 1, len(replay.saved)
        yield words(f"  Instead of {f'steps {first} to {last}' if last > first else f'step {first}'}:", "bold")
    for step in replay.instead:
        lead = words(f"     {step.actor}  ", "cyan")
        yield from hanging(lead, words(step.summary), width)
        for note in filter(None, (step.detail, departure_name(step.departure.kind) if step.departure else None)):
            yield from hanging(" " * (lead.cell_len + GAP), words(note, "dim"), width)


def _ending(counts: Counter[Replayed], width: int) -> Iterator[Text]:
    if counts.total() > 1:
        parts = (
            f"{counts[each]} {looks[2 if counts[each] == 1 else 3]}" for each, looks in _LOOKS.items() if counts[each]
        )
        yield BLANK
        yield from hanging("", words(f"{counted(counts.total(), 'counterexample')}: {', '.join(parts)}."), width)
    if counts[Replayed.NO_LONGER_FAILS] or counts[Replayed.STOPPED_FITTING]:
        yield BLANK
        yield from hint("another ordering may still break the property; only a new search can tell", width, "note")
