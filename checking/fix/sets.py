"""Enumerates sets of behaviors, smallest first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from attrs import frozen

from dovetail.checking.fix.trials import Setting, Tried
from dovetail.checking.jobs import JobResults
from dovetail.reports.result import Verdict

Settings = tuple[Setting, ...]


@frozen
class FixAttempt:
    settings: Settings
    tried: Tried
    verdicts: dict[str, Verdict]
    """Of the properties that are to be mended."""

    @classmethod
    def of(cls, settings: Settings, tried: Tried, targets: Collection[str]) -> FixAttempt:
        return cls(settings, tried, {each.name: each.verdict for each in tried.run.properties if each.name in targets})

    @property
    def removed(self) -> tuple[str, ...]:
        return tuple(name for name, verdict in self.verdicts.items() if verdict is Verdict.HOLDS)

    @property
    def fixes(self) -> bool:
        return len(self.removed) == len(self.verdicts)

    @property
    def fails(self) -> bool:
        return Verdict.VIOLATED in self.verdicts.values()

    @property
    def final(self) -> bool:
        """No set that contains it could be shown to be a smallest fix: it is a fix, or its search ran into a cap."""
        return self.fixes or not (self.fails or self.tried.run.complete)

    def within(self, settings: Settings) -> bool:
        return set(self.settings) <= set(settings)


def attempts_from(
    start: FixAttempt, choices: Sequence[Setting], search: Callable[[Sequence[Settings]], JobResults[Tried]]
) -> JobResults[FixAttempt]:
    """Try sets of one behavior, then of two, and so on. No set is tried that contains a final one.

    Every smallest fix is reached. A part of it that fails must have read a behavior from the rest of it, or the whole
    would fail in the same way; and each set that fails is extended by each behavior that it read.
    """
    attempts: list[FixAttempt] = []
    level = [start]
    while larger := _next_level(level, choices, [each for each in attempts if each.final]):
        batch = search(larger)
        level = [FixAttempt.of(*each, start.verdicts) for each in zip(larger, batch.results, strict=True)]
        attempts += level
        if batch.interrupted:
            return JobResults(attempts, interrupted=True)
    return JobResults(attempts, interrupted=False)


def _next_level(level: Sequence[FixAttempt], choices: Sequence[Setting], final: Sequence[FixAttempt]) -> list[Settings]:
    larger = {each for attempt in level for each in _extensions(attempt, choices)}
    fresh = (each for each in larger if not any(smaller.within(each) for smaller in final))
    return sorted(fresh, key=lambda settings: [choices.index(each) for each in settings])


def _extensions(attempt: FixAttempt, choices: Sequence[Setting]) -> Iterator[Settings]:
    free = attempt.tried.read - dict(attempt.settings).keys()
    for choice in choices:
        if choice[0] in free:
            yield tuple(each for each in choices if each == choice or each in attempt.settings)
