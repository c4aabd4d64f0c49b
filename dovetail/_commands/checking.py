"""`explore` and `gate`: read everything, then search, then report."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.text import Text

from dovetail._exits import Exit
from dovetail._options import CheckOptions
from dovetail._outputs import Output, plan_outputs
from dovetail._progress import progress_bar
from dovetail._searches import available_cores, default_memory_cap, search_all
from explorer.search.caps import Caps
from reports.console.diagnostics import warning_lines
from reports.console.gate import gate_lines
from reports.console.run import run_lines
from reports.console.screen import Screen
from reports.expectations import Standing, worst_standing
from reports.result import Run
from scenarios.errors import BadInput, Problem
from scenarios.finding import bundled, find_scenarios
from scenarios.loaded import Loaded
from scenarios.loader import Overrides, load, variants_of

_EXITS = {
    Standing.AS_EXPECTED: Exit.AS_EXPECTED,
    Standing.INCONCLUSIVE: Exit.INCONCLUSIVE,
    Standing.SURPRISE: Exit.SURPRISE,
}


def explore(scenario: str, variant: str | None, options: CheckOptions) -> Exit:
    job = _Job(options)
    job.add(scenario, variant)
    return job.run(lambda runs, width: run_lines(runs[0], width, all_steps=options.all_steps))


def gate(paths: Sequence[str], options: CheckOptions) -> Exit:
    job = _Job(options)
    with job.noting_problems():
        for file in find_scenarios(paths) if paths else bundled().values():
            job.add(file, None)
            with job.noting_problems():
                for variant in variants_of(file):
                    job.add(file, variant)
    return job.run(lambda runs, width: gate_lines(runs, width, all_steps=options.all_steps))


class _Job:
    """Gathers scenarios and every mistake in them, so that nobody waits for a search only to learn of a typo."""

    def __init__(self, options: CheckOptions) -> None:
        self._options = options
        types_file = None if options.instance_types is None else Path(options.instance_types)
        self._overrides = Overrides(karpenter=options.karpenter, behaviors=options.behaviors, instance_types=types_file)
        self._scenarios: list[Loaded] = []
        self._problems: list[Problem] = []
        self._outputs: list[Output] = []
        with self.noting_problems():
            self._outputs = plan_outputs(options.outputs)

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except BadInput as bad:
            self._problems += bad.problems

    def add(self, scenario: str | Path, variant: str | None) -> None:
        with self.noting_problems():
            self._scenarios.append(load(scenario, variant=variant, overrides=self._overrides))

    def run(self, render: Callable[[Sequence[Run], int], Iterable[Text]]) -> Exit:
        if self._problems:
            raise BadInput(self._problems)
        runs = self._search()
        errors, screen = Screen(sys.stderr), Screen(sys.stdout)
        errors.show(warning_lines(runs, errors.width))
        if all(output.path is not None for output in self._outputs):
            screen.show(render(runs, screen.width))
        for output in self._outputs:
            output.write(runs)
        return _EXITS[worst_standing(runs)]

    def _search(self) -> list[Run]:
        options = self._options
        memory = default_memory_cap() if options.max_memory is None else options.max_memory
        caps = Caps(states=options.max_states, seconds=options.max_time, memory=memory)
        with progress_bar(len(self._scenarios)) as show:
            return search_all(self._scenarios, caps, options.workers or available_cores(), show)
