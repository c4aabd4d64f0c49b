"""Generated names and versions: the two things inside a value that the runtime has to find and replace."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Any

from attrs import evolve, frozen

from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.values import Bag, Fixed

GENERATED = re.compile(r"<([a-z]+) ([0-9]+)>")


def generated(family: str, index: int) -> str:
    """A name that means nothing. Those of one family are interchangeable, so nothing may depend on how they sort."""
    return f"<{family} {index}>"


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
    if mentions(value).isdisjoint(replacements):
        return value
    if isinstance(value, str | Version) and value in replacements:
        return replacements[value]
    if isinstance(value, tuple | frozenset):
        return type(value)(substitute(item, replacements) for item in value)
    if isinstance(value, dict):
        items = [substitute(item, replacements) for item in value.items()]
        # Blurring names can make two keys one. Keeping either would make the result depend on their order.
        return type(value)(items) if len(dict(items)) == len(items) else Bag(items)
    changes = {each.name: substitute(getattr(value, each.name), replacements) for each in value.__attrs_attrs__}
    return evolve(value, **changes)
