"""The registry: every kind, controller, event, behavior and property that a model is made of.

Nothing is listed by hand. A module declares something by binding a `Declaration` to a top-level name, and the registry
collects those, from dovetail's own modules and from plug-ins alike. A registry never changes once it is made.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType
from typing import Any, TypeVar

_DECLARING_PACKAGES = ("controllers", "properties", "scenarios.manifests", "scenarios.sections", "volcano")


class Declaration:
    """Something that a module adds to the model."""

    __slots__ = ()
    name: str

    def members(self) -> Iterable[Declaration]:
        """What to register for it."""
        return (self,)

    def claims(self) -> Iterable[str]:
        """The names that no other declaration may have, such as "behavior softLimits"."""
        return ()


D = TypeVar("D", bound=Declaration)


class Registry:
    def __init__(self, declarations: Iterable[Declaration], plugins: tuple[Any, ...] = ()) -> None:
        self.declarations = tuple(declarations)
        self.plugins = plugins
        """The `PluginSource` of each plug-in that the user named."""
        self._by_type: dict[type, Any] = {}

    def all(self, sort: type[D]) -> tuple[D, ...]:
        """The declarations of one sort, in the order of their names."""
        if sort not in self._by_type:
            found = (each for each in self.declarations if isinstance(each, sort))
            self._by_type[sort] = tuple(sorted(found, key=lambda each: each.name))
        return self._by_type[sort]  # type: ignore[no-any-return]

    def named(self, sort: type[D]) -> dict[str, D]:
        return {each.name: each for each in self.all(sort)}

    def __reduce__(self) -> tuple[Any, ...]:
        return built_in, ()


def declared_in(modules: Iterable[ModuleType]) -> list[Declaration]:
    """Each declaration once, however many modules import it. A class declares what its own `declaration` holds."""
    values = (value for module in modules for value in vars(module).values())
    values = (vars(each).get("declaration") if isinstance(each, type) else each for each in values)
    found = {id(each): each for each in values if isinstance(each, Declaration)}
    return [*{id(member): member for each in found.values() for member in each.members()}.values()]


@cache
def built_in() -> Registry:
    """What dovetail itself declares. This imports every declaring module, so none may call it on import."""
    packages = [import_module(f"dovetail.{name}") for name in _DECLARING_PACKAGES]
    names = (each.name for package in packages for each in walk_packages(package.__path__, f"{package.__name__}."))
    return Registry(declared_in([*map(import_module, names)]))
