"""The errors for input that cannot be used."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import frozen


@frozen
class Problem:
    """One mistake. The message stands alone; `help` is the remedy."""

    message: str
    file: str | None = None
    line: int | None = None
    help: str | None = None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line) if part is not None)
        headline = f"{place} {self.message}" if place else self.message
        return f"{headline}\n  help: {self.help}" if self.help else headline


class BadInput(Exception):  # noqa: N818
    """The input cannot be used. Takes one problem or several."""

    def __init__(self, problems: Problem | Iterable[Problem]) -> None:
        self.problems: tuple[Problem, ...] = (problems,) if isinstance(problems, Problem) else tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
