"""Switches on the model. Each is declared beside the code that reads it, and no controller asks for a version."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, overload

from attrs import field, frozen

from dovetail.controllers.objects.registry import Declaration
from dovetail.explorer.runtime.values import Fixed, FrozenMap

if TYPE_CHECKING:
    from dovetail.controllers.objects.kinds import View
    from dovetail.controllers.objects.scenario import Scenario

V = TypeVar("V")

VERSIONS = ("v1.8", "v1.9", "v1.10", "v1.11", "v1.12", "v1.13", "v1.14", "latest")
"""Each minor version stands for its newest patch release."""
DEFAULT_VERSION = "v1.14"
RELEASES = ("v1.8.0", *VERSIONS[: VERSIONS.index("v1.14")], "v1.14.0", *VERSIONS[VERSIONS.index("v1.14") :])
"""In order: the versions, and the patch releases that the model can tell from their version's newest."""


@frozen(eq=False)
class Switch(Declaration, Generic[V]):
    """A setting of the model. Call it with a view to get its value, or look it up in `Behaviors`."""

    name: str
    meaning: str
    default: V
    since: str | None = field(default=None, kw_only=True)
    """The first of `RELEASES` in which it is true by default, if upstream ever made it so."""

    def __call__(self, view: View) -> V:
        return view.config.scenario.behaviors[self]

    def __bool__(self) -> NoReturn:
        raise TypeError(f"to test {self.name}, call it with the view")

    def claims(self) -> Iterable[str]:
        return [f"behavior {self.name}"]


class VersionDifference(Switch[bool]):
    """A difference between releases that users cannot set by itself."""


class FeatureGate(Switch[bool]):
    """One of Karpenter's own feature gates."""


@frozen(eq=False)
class Behavior(Switch[V]):
    """A switch that users set with `behaviors` or `--behavior`, and that `fix` varies."""

    values: tuple[V, ...]
    matters: Callable[[Scenario, V], bool]
    """False if changing to this value can make no difference in the scenario, although a search reads it."""


@overload
def behavior(name: str, meaning: str, *, since: str | None = ..., matters: Any = ...) -> Behavior[bool]: ...
@overload
def behavior(name: str, meaning: str, values: Iterable[str], *, matters: Any = ...) -> Behavior[str]: ...
def behavior(
    name: str, meaning: str, values: Iterable[Any] = (False, True), *, since: str | None = None, matters: Any = None
) -> Behavior[Any]:
    """Declare a behavior: a flag that is off by default, or a choice among `values` whose first is the default."""
    values = tuple(values)
    if len(values) < 2 or not (values == (False, True) or all(isinstance(each, str) for each in values)):
        raise ValueError("a behavior's values must be two or more strings; leave them out for a flag")
    return Behavior(name, meaning, values[0], values, matters or (lambda *_: True), since=since)


@frozen(cache_hash=True)
class Behaviors(Fixed):
    """The value of every switch in one scenario: one of `RELEASES`, and what is set on top of it."""

    release: str
    settings: FrozenMap[str, Any]

    def __getitem__(self, switch: Switch[V]) -> V:
        default = RELEASES.index(self.release) >= RELEASES.index(switch.since) if switch.since else switch.default
        return self.settings.get(switch.name, default)  # type: ignore[no-any-return]


def behaviors_of(version: str, switches: dict[str, bool | str], gates: dict[str, bool]) -> Behaviors:
    return Behaviors(version, FrozenMap({**switches, **gates}))
