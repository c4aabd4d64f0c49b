"""Collects the problems and warnings of one reading of the input."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dovetail.controllers.objects.registry import Registry, built_in
from dovetail.reports.result import Ignored
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.limits import MOST_PROBLEMS
from dovetail.scenarios.reading.tree import YamlNode


class Diagnostics:
    """Collects problems, so that one run shows them all.

    Plain manifests are read with `partial` set. They are seldom a whole cluster, so a placeholder that was never filled
    in, or the name of an object that is not among them, is then a warning and not an error.
    """

    def __init__(self, *, partial: bool = False, registry: Registry | None = None) -> None:
        self.registry = registry or built_in()
        """The kinds, events, behaviors and properties that the input may name."""
        self.partial = partial
        self.flawed: set[YamlNode] = set()
        """The values with something wrong at or below them."""
        self.explained: set[tuple[YamlNode | None, str | int]] = set()
        """The fields that need no further message, each as the map or list that holds it and its key."""
        self.passed_over: list[str] = []
        """The files in a folder or a pattern that hold no manifest."""
        self._problems: dict[Problem, None] = {}
        self._unmodelled: dict[Ignored, None] = {}

    @property
    def problem_count(self) -> int:
        return len(self._problems)

    @property
    def unmodelled(self) -> tuple[Ignored, ...]:
        return tuple(sorted(self._unmodelled, key=lambda each: (each.file, each.line)))

    def add(self, problem: Problem) -> None:
        if len(self._problems) >= MOST_PROBLEMS:
            raise BadInput((*self._sorted(), Problem(f"stopped reading after {MOST_PROBLEMS} problems")))
        self._problems[problem] = None

    def warn(self, unmodelled: Ignored) -> None:
        self._unmodelled[unmodelled] = None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Note the problems of a `BadInput`, and go on."""
        try:
            yield
        except BadInput as error:
            for problem in error.problems:
                self.add(problem)

    def raise_problems(self) -> None:
        if self._problems:
            raise BadInput(self._sorted())

    def _sorted(self) -> list[Problem]:
        return sorted(self._problems, key=lambda problem: (problem.file or "", problem.line or 0))
