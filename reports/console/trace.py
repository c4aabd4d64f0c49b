"""A counterexample as numbered steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from attrs import evolve
from rich.text import Text

from dovetail.reports.confirmation import Confirmation, LogLine
from dovetail.reports.console.text import GAP, hanging, padded, words
from dovetail.reports.result import Blocker, Gauge, Trace, TraceStep
from dovetail.reports.wording import counted, departure_name, pointer

_CYCLE = "magenta"
_DEPARTURE = "yellow"
_QUOTED_WIDTH = 110

Numbered = tuple[int, TraceStep]


def folds_steps(trace: Trace) -> bool:
    return any(step.folded for _, step in numbered(trace))


def trace_lines(trace: Trace, width: int, *, all_steps: bool = False, logs: Sequence[LogLine] = ()) -> Iterator[Text]:
    """Each of real Karpenter's `logs` goes under its step."""
    steps = numbered(trace, all_steps=all_steps)
    way, cycle = steps[: trace.stem], steps[trace.stem :]
    margin = "     " if cycle else "  "
    table = _StepTable(steps, width - len(margin), logs)
    yield from (Text(margin) + line for line in table.lines(way))
    if cycle:
        for index, line in enumerate(table.lines(cycle)):
            yield words("  │  " if index else "  ╭→ ", _CYCLE) + line
        yield from hanging(words("  ╰─ ", _CYCLE), words(_cycle_ending(trace, trace.stem + 1), _CYCLE), width)
    elif trace.dead_end:
        ending = "Dead end: nothing more happens." if steps else "Dead end: nothing happens at all."
        yield from hanging(words("  ■  ", _CYCLE), words(ending, _CYCLE), width)
    elif not steps:
        yield words("  The cluster starts out like this.")


def log_lines(logs: Iterable[LogLine], indent: str, width: int) -> Iterator[Text]:
    for each in logs:
        lead = words(f"{indent}» {each.time} ", "green")
        yield from hanging(lead, words(f"{each.controller}: {each.message}", "green"), width)


def trace_text(trace: Trace, confirmation: Confirmation | None = None) -> list[str]:
    """With no styles, to be quoted in another format."""
    lines = trace_lines(trace, _QUOTED_WIDTH, logs=confirmation.logs if confirmation else ())
    return [line.plain.rstrip() for line in lines]


def pointer_lines(blockers: Iterable[Blocker], indent: str, width: int) -> Iterator[Text]:
    for each in dict.fromkeys(filter(None, map(pointer, blockers))):
        yield from hanging(words(f"{indent}--> ", "blue"), words(each, "dim"), width)


def _cycle_ending(trace: Trace, first: int) -> str:
    if trace.dead_end:
        return f"Dead end: back to step {first}. This is tried again and again, and nothing changes."
    return f"Back to step {first}: this repeats for ever."


def numbered(trace: Trace, *, all_steps: bool = False) -> list[Numbered]:
    """The steps, with those opened that the reader cannot do without: departures, and a cycle that is all folded."""
    hidden_cycle = all(step.folded for step in trace.steps[trace.stem :])
    return [
        (
            index + 1,
            evolve(step, folded=False)
            if all_steps or step.departure or (hidden_cycle and index >= trace.stem)
            else step,
        )
        for index, step in enumerate(trace.steps)
    ]


class _StepTable:
    """Columns for the number, the actor and the summary. A detail goes beside its summary if it fits, else below."""

    def __init__(self, steps: Sequence[Numbered], width: int, logs: Sequence[LogLine]) -> None:
        shown = [step for _, step in steps if not step.folded]
        self._width = width
        self._logs = logs
        self._digits = len(str(len(steps)))
        self._actor_width = max((words(step.actor).cell_len for step in shown), default=0) + GAP
        self._indent = " " * (self._digits + GAP + self._actor_width)
        self._room = width - len(self._indent)
        sizes = [(words(step.summary).cell_len + 2 * GAP, words(step.detail).cell_len) for step in shown if step.detail]
        self._detail_column = max(
            sorted(summary for summary, _ in sizes),
            key=lambda column: sum(summary <= column <= self._room - detail for summary, detail in sizes),
            default=0,
        )

    def lines(self, steps: Iterable[Numbered]) -> Iterator[Text]:
        for folded, run in groupby(steps, key=lambda each: each[1].folded):
            if folded:
                numbers, hidden = zip(*run, strict=True)
                yield from self._fold(hidden)
                yield from self._logged(numbers)
            else:
                for number, step in run:
                    yield from self._step(number, step)
                    yield from self._logged([number])

    def _logged(self, numbers: Sequence[int]) -> Iterator[Text]:
        logs = (each for each in self._logs if each.step is not None and each.step + 1 in numbers)
        return log_lines(logs, " " * (self._digits + GAP), self._width)

    def _step(self, number: int, step: TraceStep) -> Iterator[Text]:
        label = words(f"{number:>{self._digits}}", f"bold {_DEPARTURE}" if step.departure else "dim")
        lead = label + " " * GAP + padded(words(step.actor, "cyan"), self._actor_width)
        summary, detail = words(step.summary), words(step.detail or "", "dim")
        nearest, furthest = summary.cell_len + 2 * GAP, self._room - detail.cell_len
        if nearest <= furthest:
            aligned = nearest <= self._detail_column <= furthest
            yield lead + padded(summary, self._detail_column if aligned else nearest) + detail
        else:
            yield from hanging(lead, summary, self._width)
            if step.detail:
                yield from hanging(self._indent + "  ", detail, self._width)
        if step.departure:
            note = words(f"{departure_name(step.departure.kind)}: {step.departure.summary}", _DEPARTURE)
            yield from hanging(words(self._indent + "▲ ", _DEPARTURE), note, self._width)
        yield from pointer_lines(step.blockers, self._indent + "  ", self._width)
        yield from self._gauges(step.metrics)

    def _fold(self, steps: Sequence[TraceStep]) -> Iterator[Text]:
        yield words(f"{'⋮':>{self._digits}}{' ' * GAP}{counted(len(steps), 'step')} folded", "dim")
        latest = {(gauge.pool, gauge.name): gauge for step in steps for gauge in step.metrics}
        yield from self._gauges(latest.values())

    def _gauges(self, gauges: Iterable[Gauge]) -> Iterator[Text]:
        for pool, readings in groupby(sorted(gauges, key=lambda gauge: gauge.pool), key=lambda gauge: gauge.pool):
            figures = ", ".join(f"{gauge.name} = {gauge.value}" for gauge in readings)
            yield from hanging(words(self._indent + "→ ", "blue"), words(f"{pool}: {figures}", "blue"), self._width)
