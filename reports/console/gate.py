"""Many runs: a tally, a table, and the details of only those that did not go as expected."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from dovetail.reports.console.confirmation import confirmation_tally
from dovetail.reports.console.run import evidence_lines
from dovetail.reports.console.text import BLANK, columns, hanging, marker, words
from dovetail.reports.expectations import Standing, standing_of, worst_standing
from dovetail.reports.result import Run, Verdict
from dovetail.reports.wording import bounds_phrase, counted, duration, ending, holding_phrase, run_title, verdict_phrase

MARKS = {Standing.AS_EXPECTED: ("✓", "green"), Standing.INCONCLUSIVE: ("?", "yellow"), Standing.SURPRISE: ("✗", "red")}
_SCREENFUL = 24
_ROOMY = 100


def gate_lines(runs: Sequence[Run], width: int, *, all_steps: bool = False) -> Iterator[Text]:
    headline = list(hanging(_mark(worst_standing(runs)), words(tally(runs), "bold"), width))
    lines = [*headline, BLANK, *_table(runs, width), *_pending(runs, width)]
    for run in runs:
        unexpected = [result.name for result in run.properties if standing_of(result) is not Standing.AS_EXPECTED]
        # Of a run that never began, the table has said all that there is to say.
        if unexpected and _began(run):
            lines += evidence_lines(run, unexpected, width, all_steps=all_steps)
    yield from lines
    if len(lines) > _SCREENFUL:
        yield from (BLANK, *headline)


def _began(run: Run) -> bool:
    return bool(run.complete or run.stats.states or run.stats.seconds)


def _pending(runs: Sequence[Run], width: int) -> Iterator[Text]:
    """A run can hold and leave pods pending. Variants that end alike share a line."""
    titles: dict[str, list[str]] = {}
    for run in runs:
        for sentence in ending(run)[1:]:
            titles.setdefault(sentence, []).append(run_title(run))
    yield from [BLANK] if titles else []
    for sentence, names in titles.items():
        yield from hanging("  ", words(f"{', '.join(names)}: ") + words(sentence, "yellow"), width)


def _mark(standing: Standing) -> Text:
    return marker(*MARKS[standing])


def tally(runs: Sequence[Run]) -> str:
    if on_real_karpenter := confirmation_tally(runs):
        return on_real_karpenter
    counts = Counter(worst_standing([run]) for run in runs)
    names = {
        Standing.SURPRISE: "not as expected",
        Standing.INCONCLUSIVE: "inconclusive",
        Standing.AS_EXPECTED: "as expected",
    }
    figures = ", ".join(f"{counts[standing]} {name}" for standing, name in names.items() if counts[standing])
    scenarios = counted(len({run.file for run in runs}), "scenario")
    return f"{counted(len(runs), 'run')} of {scenarios}: {figures}"


def bounds_notes(runs: Sequence[Run]) -> dict[str, str]:
    """Bounds are too long for a column and mostly alike, so each row points to a note."""
    phrases = dict.fromkeys(bounds_phrase(run.bounds) for run in runs)
    return {phrase: f"[{number}]" for number, phrase in enumerate(phrases, 1)}


def bounds_legend(notes: dict[str, str], width: int) -> Iterator[Text]:
    return columns([(words(note, "dim"), words(phrase, "dim")) for phrase, note in notes.items()], width, "  ")


def _table(runs: Sequence[Run], width: int) -> Iterator[Text]:
    notes = bounds_notes(runs)
    rows = [[words(name, "dim") for name in ("  scenario", "version", "bounds", "   states", "   time", "verdicts")]]
    for previous, run in zip((None, *runs), runs, strict=False):
        beneath = run.variant is not None and previous is not None and previous.file == run.file
        rows.append(
            [
                _mark(worst_standing([run])) + words(f"  {run.variant}" if beneath else run_title(run)),
                words(run.karpenter),
                words(notes[bounds_phrase(run.bounds)], "dim"),
                words(f"{run.stats.states:>9,}"),
                words(f"{duration(run.stats.seconds):>7}", "dim"),
                verdicts_cell(run),
            ]
        )
    if width < _ROOMY:
        rows = [[name, bounds, verdicts] for name, _, bounds, _, _, verdicts in rows]
    yield from columns(rows, width)
    yield BLANK
    yield from bounds_legend(notes, width)


def verdicts_cell(run: Run) -> Text:
    parts = [
        words(f"{result.name} {verdict_phrase(result)}", "bold red")
        for result in run.properties
        if standing_of(result) is Standing.SURPRISE
    ]
    expected = [result for result in run.properties if standing_of(result) is Standing.AS_EXPECTED]
    if broken := [result.name for result in expected if result.verdict is Verdict.VIOLATED]:
        parts.append(words(f"{', '.join(broken)} violated") + words(", as expected", "dim"))
    if open_ := sum(result.verdict is Verdict.INCONCLUSIVE for result in run.properties):
        parts.append(words(f"{open_} inconclusive" if _began(run) else "not started", "yellow"))
    if not parts:
        parts.append(words(holding_phrase(expected), "green" if any(each.exercised for each in expected) else "dim"))
    return Text("; ").join(parts)
