"""Keys that a plug-in adds to the Scenario document."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from attrs import frozen

from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.registry import Declaration
from dovetail.scenarios.reading.fields import Field

T = TypeVar("T")


@frozen(eq=False)
class ScenarioKey(Declaration, Generic[T]):
    """`read` makes a hashable value of the key's field, written or not. Call this with a view to get that value."""

    name: str
    read: Callable[[Field], T]

    def __call__(self, view: View) -> T:
        return view.config.scenario.sections[self.name]  # type: ignore[no-any-return]
