"""Generated names and versions: the two things inside a value that the runtime has to find and replace."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from attrs import evolve, frozen

from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.values import Bag, Fixed

GENERATED = re.compile(r"<([a-z]+) ([0-9]+)>")
ITSELF = "(itself)"
"""Stands for a name in a description of where it occurs."""


def generated(family: str, index: int) -> str:
    """A name that means nothing. Those of one family are interchangeable, so nothing may depend on how they sort."""
    return f"<{family} {index}>"


@cache
def parse(name: str) -> tuple[str, int]:
    """The family and the index of a generated name."""
    match = GENERATED.fullmatch(name)
    assert match is not None
    return match[1], int(match[2])


@frozen(cache_hash=True)
class Version:
    """The version of a copy that was read. All that is ever asked of it is whether it is still current."""

    kind: Kind[Any]
    name: str
    current: bool


_NOTHING: frozenset[Hashable] = frozenset()


def mentions(value: Hashable) -> frozenset[Hashable]:
    """Every generated name and every version in a value."""
    if value is None or isinstance(value, int | Fixed):
        return _NOTHING
    return _mentions(value)


@lru_cache(maxsize=1 << 17)
def _mentions(value: Any) -> frozenset[Hashable]:
    if isinstance(value, str):
        return frozenset({value}) if GENERATED.fullmatch(value) else _NOTHING
    if isinstance(value, tuple | frozenset):
        return _NOTHING.union(*map(mentions, value))
    if isinstance(value, dict):
        return _NOTHING.union(*map(mentions, value.items()))
    inside = _NOTHING.union(*(mentions(getattr(value, each.name)) for each in getattr(value, "__attrs_attrs__", ())))
    return inside | {value} if isinstance(value, Version) else inside


@lru_cache(maxsize=1 << 15)
def blurred(value: Hashable) -> Any:
    """A copy of a value with each generated name replaced by its family."""
    names = (GENERATED.fullmatch(each) for each in mentions(value) if isinstance(each, str))
    return substitute(value, {name[0]: name[1] for name in names if name})


def substitute(value: Any, replacements: Mapping[Any, Any]) -> Any:
    """A copy of a value with some of what it mentions replaced."""
    if type(value) is str:
        return replacements.get(value, value)
    if type(value) is tuple:
        return tuple([substitute(item, replacements) for item in value])
    changes = frozenset([(each, replacements[each]) for each in mentions(value) if each in replacements])
    if not changes:
        return value
    if isinstance(value, tuple | frozenset):
        return type(value)([substitute(item, replacements) for item in value])
    if isinstance(value, dict):
        items = [substitute(item, replacements) for item in value.items()]
        # Blurring names can make two keys one. Keeping either would make the result depend on their order.
        return type(value)(items) if len(dict(items)) == len(items) else Bag(items)
    return _substitute_fields(value, changes)


# One row is renamed as part of many cells, and in the same way by many renumberings. This cache outlives a search, so
# it takes no tuple: two are equal even if their items differ in type, as the enums of two plug-ins can.
@lru_cache(maxsize=1 << 16)
def _substitute_fields(value: Any, changes: frozenset[tuple[Any, Any]]) -> Any:
    replacements = dict(changes)
    if isinstance(value, str | Version) and value in replacements:
        return replacements[value]
    fields = ((name, getattr(value, name)) for name in _named_fields(value))
    return evolve(value, **{name: substitute(each, replacements) for name, each in fields})


@lru_cache(maxsize=1 << 15)
def _named_fields(value: Any) -> list[str]:
    return [each.name for each in value.__attrs_attrs__ if mentions(getattr(value, each.name))]


def occurrences(value: Any, path: tuple[Hashable, ...] = ()) -> Iterator[tuple[str, Hashable]]:
    """Each generated name in a value, with a description of one place that has it.

    If two names have the same descriptions, swapping them leaves the value as it is.
    """
    if isinstance(value, str):
        yield from [(value, path)] if GENERATED.fullmatch(value) else ()
    elif isinstance(value, Bag | frozenset | dict):
        for item in value.items() if isinstance(value, dict) else value:
            names = (each for each in mentions(item) if isinstance(each, str))
            yield from ((name, (path, substitute(item, {name: ITSELF}))) for name in names)
    elif isinstance(value, tuple):
        yield from (found for at, item in enumerate(value) for found in occurrences(item, (*path, at)))
    elif mentions(value):
        yield from (
            found for name in _named_fields(value) for found in occurrences(getattr(value, name), (*path, name))
        )
