"""What every command that checks does: read everything, then search, then report."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from dovetail.checking.check import with_bounds
from dovetail.checking.jobs import Job, JobResults, Result, default_memory_cap
from dovetail.checking.options import CheckOptions
from dovetail.checking.outputs import Output, plan_outputs
from dovetail.checking.progress import progress_bar
from dovetail.checking.workers.local import run_all, workers_for
from dovetail.explorer.search.caps import Caps, Watchdog
from dovetail.reports.console.diagnostics import ignored_lines, warning_lines
from dovetail.reports.console.screen import Screen
from dovetail.reports.report import Report
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.finding import bundled, find_scenarios
from dovetail.scenarios.loaded import Loaded, unused_accepted_fields
from dovetail.scenarios.loader import Overrides, load, variants_of
from dovetail.scenarios.plugins import read_plugins
from dovetail.scenarios.reading.files import Inputs, is_own_report

if TYPE_CHECKING:
    from dovetail.checking.workers.cluster import DaskCluster

# Input of a usual size is read whatever the caps, so that the report can name what was not decided.
_READING_GRACE_SECONDS = 1.0


class CommandSession:
    """Gathers every mistake in the input, so that nobody waits for a search only to learn of a typo."""

    def __init__(self, options: CheckOptions) -> None:
        types_file = None if options.instance_types is None else Path(options.instance_types)
        memory = default_memory_cap() if options.max_memory is None else options.max_memory
        deadline = options.max_total_time and time.time() + options.max_total_time
        self.caps = Caps(states=options.max_states, seconds=options.max_time, memory=memory, deadline=deadline)
        self._reorderings = options.reorderings
        self.workers = workers_for(options.workers, memory)
        self._inputs = Inputs.record()
        self.overrides = Overrides(options.karpenter, options.behaviors, types_file, read_plugins(options.plugins))
        self._problems: list[Problem] = []
        self._loaded: list[Loaded] = []
        self._outputs: list[Output] = []
        with self.noting_problems():
            self._outputs = plan_outputs(options.outputs)
        self._cluster: DaskCluster | None = None
        if options.scheduler is not None:
            with self.noting_problems():
                self._cluster = _cluster_at(options.scheduler, options)
                self.workers = self._cluster.workers

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except BadInput as bad:
            self._problems += bad.problems

    def within_caps(self) -> AbstractContextManager[None]:
        """For work before the searches. Raises `StoppedError` if it passes the cap on time or memory."""
        return Watchdog(self.caps, lambda: None).watching(after=_READING_GRACE_SECONDS)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Read one input within the caps, and note its problems."""
        with self.noting_problems(), self.within_caps():
            yield

    def raise_problems(self) -> None:
        """Raises `BadInput` if a problem has been noted, or a report would replace a file that has been read."""
        replaced = (output.path for output in self._outputs if output.path and output.path in self._inputs)
        if problems := [*self._problems, *map(_replaces_input, replaced)]:
            raise BadInput(problems)

    def refuse_pipes(self, paths: Iterable[str]) -> None:
        """For a command that reads a scenario more than once. Raises `BadInput` at once, as a second read can hang."""
        for path in filter(_is_pipe, paths):
            message = "this command reads a scenario more than once, so it cannot take one from a pipe"
            self._problems.append(Problem(message, path, help="save it to a file first"))
            self.raise_problems()

    def find(self, paths: Sequence[str]) -> Sequence[Path]:
        """The scenario files among these paths or, with none, the bundled ones."""
        self.refuse_pipes(paths)
        with self.reading():
            return find_scenarios(paths) if paths else list(bundled().values())
        return ()

    def variants(self, scenario: str | Path) -> tuple[str | None, ...]:
        """None stands for the scenario itself, and comes first."""
        with self.reading():
            return (None, *variants_of(scenario, self.overrides))
        return (None,)

    def load(
        self, scenario: str | Path, variants: Iterable[str | None], overrides: Overrides | None = None
    ) -> list[Loaded]:
        """Those that can be read. The problems of the rest are noted."""
        loaded = []
        for variant in variants:
            with self.reading():
                loaded.append(self.bounded(load(scenario, variant=variant, overrides=overrides or self.overrides)))
        self._loaded += loaded
        return loaded

    def bounded(self, loaded: Loaded) -> Loaded:
        """With the bound of `--reorderings`, if that is given."""
        return loaded if self._reorderings is None else with_bounds(loaded, reorderings=self._reorderings)

    def run(self, jobs: Sequence[Job[Result]]) -> JobResults[Result]:
        """Raises `BadInput` instead, if a problem has been noted."""
        self.raise_problems()
        with progress_bar(len(jobs), tells_results=self.caps.deadline is not None) as show:
            if self._cluster:
                return self._cluster.run_all(jobs, self.caps, show)
            return run_all(jobs, self.caps, self.workers, show)

    def deliver(self, report: Report, render: Callable[[int], Iterable[Text]]) -> None:
        """Show the warnings, print what `render` makes of the screen's width, and write each `-o`."""
        errors, screen = Screen(sys.stderr), Screen(sys.stdout)
        errors.show(_unused_accept_lines(self._loaded, errors.width))
        errors.show(ignored_lines(report.runs, errors.width))
        if all(output.path is not None for output in self._outputs):
            screen.show(render(screen.width))
        for output in self._outputs:
            output.write(report)


def _unused_accept_lines(scenarios: Sequence[Loaded], width: int) -> Iterator[Text]:
    for entry in unused_accepted_fields(scenarios):
        assert entry.place is not None
        subject = f"{entry.field} of {entry.object}" if entry.object else entry.field
        note = "no such field is ignored here: remove the entry, or correct its field or object"
        message = f"the `accept` entry for {subject} matches nothing"
        yield from warning_lines(message, note, width, file=entry.place.file, line=entry.place.line)


def _replaces_input(path: Path) -> Problem:
    for_baseline = "; to refresh the baseline of an audit, use --update-baseline" if is_own_report(path) else ""
    return Problem(f"the report would replace its own input, {path}", help=f"name another file{for_baseline}")


def _cluster_at(address: str, options: CheckOptions) -> DaskCluster:
    try:
        from dovetail.checking.workers.cluster import DaskCluster
    except ModuleNotFoundError as error:
        if error.name not in ("dask", "distributed"):
            raise
        raise BadInput(
            Problem("--scheduler needs Dask", help="in dovetail's checkout, run pip install '.[dask]'")
        ) from None
    return DaskCluster(address, most_at_once=options.workers, memory=options.max_memory)


def _is_pipe(path: str) -> bool:
    try:
        return Path(path).is_fifo()
    except OSError:
        return False
