"""Errors in a model, as opposed to violations that a search finds with it."""

from __future__ import annotations


class DeclarationError(Exception):
    """A controller did something that it did not declare. `controller` is its name."""

    def __init__(self, controller: str, problem: str) -> None:
        super().__init__(controller, problem)
        self.controller = controller
        self.problem = problem

    def __str__(self) -> str:
        return f"controller {self.controller!r} {self.problem}"
