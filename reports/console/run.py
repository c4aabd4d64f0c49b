"""One run: what was searched, the verdicts, and then the story of each violation."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from rich.text import Text

from dovetail.reports.console.text import BLANK, columns, dotted, hanging, hint, marker, words
from dovetail.reports.console.trace import folds_steps, pointer_lines, trace_lines
from dovetail.reports.expectations import Standing, standing_of
from dovetail.reports.result import PropertyResult, Run, TraceStep, Verdict
from dovetail.reports.wording import conditions, effort, ending, holds_vacuously, likelihood, run_title, verdict_phrase

MARKS = {Verdict.VIOLATED: ("✗", "red"), Verdict.INCONCLUSIVE: ("?", "yellow"), Verdict.HOLDS: ("✓", "green")}


def run_lines(
    run: Run, width: int, *, all_steps: bool = False, only: Sequence[PropertyResult] | None = None
) -> Iterator[Text]:
    """`only` narrows the report to some of the run's properties."""
    results = sorted(run.properties if only is None else only, key=lambda each: list(MARKS).index(each.verdict))
    violations = [result for result in results if result.verdict is Verdict.VIOLATED]
    yield from run_heading(run, width, effort(run))
    # A lone violation's own headline is all the summary that it needs.
    if len(results) > 1 or not violations:
        yield BLANK
        yield from columns([(_label(result), _verdict(result)) for result in results], width)
        yield from _doubts(results, width)
    if only is None:
        yield from _ending(run, width)
    told: dict[tuple[TraceStep, ...], str] = {}
    for result in violations:
        yield BLANK
        yield from _story(run, result, width, told, all_steps=all_steps)


def evidence_lines(run: Run, names: Collection[str], width: int, *, all_steps: bool = False) -> Iterator[Text]:
    """Some of a run's properties, set off from the summary that comes before them."""
    yield from (BLANK, words("─" * width, "dim"))
    yield from run_lines(run, width, all_steps=all_steps, only=[each for each in run.properties if each.name in names])


def run_heading(run: Run, width: int, *more: str) -> Iterator[Text]:
    return dotted([words(run_title(run), "bold"), *map(words, (*conditions(run), *more))], width)


def _label(result: PropertyResult) -> Text:
    return marker(*MARKS[result.verdict]) + words(result.name, "" if result.verdict is Verdict.HOLDS else "bold")


def _verdict(result: PropertyResult) -> Text:
    if standing_of(result) is Standing.SURPRISE:
        return words(verdict_phrase(result), "bold red")
    return words(verdict_phrase(result), "dim" if holds_vacuously(result) else MARKS[result.verdict][1])


def _doubts(results: Sequence[PropertyResult], width: int) -> Iterator[Text]:
    """Why verdicts are inconclusive. The reason is nearly always the same for all of them, so it is given once."""
    open_ = [result for result in results if result.verdict is Verdict.INCONCLUSIVE]
    if not open_:
        return
    yield BLANK
    for reason in dict.fromkeys(result.message for result in open_ if result.message):
        names = [result.name for result in open_ if result.message == reason]
        subject = "" if len(names) == len(open_) else f"{', '.join(names)}: "
        yield from hanging("  ", words(f"{subject}{reason.rstrip('.')}.", "yellow"), width)


def _ending(run: Run, width: int) -> Iterator[Text]:
    if run.settled and (sentences := ending(run)):
        yield BLANK
        for index, sentence in enumerate(sentences):
            yield from hanging("  ", words(sentence, "yellow" if index else ""), width)
        yield from pointer_lines((each for pods in run.settled.pending for each in pods.blockers), "  ", width)


def _story(
    run: Run, result: PropertyResult, width: int, told: dict[tuple[TraceStep, ...], str], *, all_steps: bool
) -> Iterator[Text]:
    trace = result.trace
    yield from hanging(_label(result) + "  ", words(result.message or "violated"), width)
    notes = [] if trace is None else [likelihood(result, trace, run.bounds)]
    if trace is not None and trace.steps in told:
        notes.append(f"The steps are those shown for {told[trace.steps]}.")
    if notes:
        yield from hanging("  ", words(" ".join(notes)), width)
    folded = False
    if trace is not None and trace.steps not in told:
        told[trace.steps] = result.name
        folded = not all_steps and folds_steps(trace)
        yield BLANK
        yield from trace_lines(trace, width, all_steps=all_steps)
    yield BLANK
    if result.expected is Verdict.VIOLATED and len(run.properties) == 1:
        yield from hint("the scenario expects this violation", width, "note")
    if folded:
        yield from hint("folded steps play no part in this; --all-steps shows them", width, "note")
    if result.property == "invariant":
        yield from hint(f"{result.name} is one of the scenario's own invariants", width, "note")
    else:
        yield from hint(f"dovetail explain {result.property}", width)
