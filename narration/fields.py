"""The fields of each kind as text, for comparing two copies of an object."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from textwrap import shorten
from typing import Any

import attrs

from dovetail.controllers.objects.remarks import NONE, Fields, listed_or_none, yes_or_no
from dovetail.explorer.runtime.kinds import Resource
from dovetail.reports.result import FieldChange

EXISTS = "exists"
_LONGEST_VALUE = 120


def fields_of(row: Any, names: Callable[[str], str]) -> Fields | None:
    """None if there is no such row."""
    if row is None:
        return None
    fields = row.trace_fields() if is_described(row) else attributes_of(row)
    if isinstance(row, Resource):
        fields = {"deleting": yes_or_no(row.deleting), **fields, "finalizer": "present" if row.finalizer else NONE}
    return {field: names(value) for field, value in fields.items()}


def attributes_of(row: Any, path: str = "") -> Fields:
    """Every attribute of any row, by its dotted path. It serves where a kind has no words of its own."""
    if not attrs.has(type(row)):
        return {path or "value": shorten(_spelled(row), _LONGEST_VALUE, placeholder=" ...")}
    own = attrs.asdict(row, recurse=False, filter=lambda each, _: bool(path) or each.name != "name")
    below = (attributes_of(value, f"{path}.{name}".lstrip(".")) for name, value in own.items())
    return {field: value for fields in below for field, value in fields.items()}


def changed_attributes(before: Any, after: Any) -> list[FieldChange]:
    """Those that differ between two copies of a row. Of a map, such as labels, each key is an attribute."""
    return list(_changes(before, after, ""))


def _changes(before: Any, after: Any, path: str) -> Iterator[FieldChange]:
    if attrs.has(type(before)) and type(before) is type(after):
        before, after = attrs.asdict(before, recurse=False), attrs.asdict(after, recurse=False)
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _changes(before.get(key), after.get(key), f"{path}.{key}".lstrip("."))
    else:
        yield from differences(attributes_of(before, path), attributes_of(after, path))


def _spelled(value: object) -> str:
    match value:
        case bool():
            return yes_or_no(value)
        case Mapping():
            return listed_or_none(f"{key}={_spelled(each)}" for key, each in value.items())
        case tuple() | frozenset():
            return ", ".join(sorted(map(_spelled, value))) or NONE
    return NONE if value is None else str(value)


def is_described(row: object) -> bool:
    return hasattr(row, "trace_fields")


def differences(before: Fields | None, after: Fields | None) -> list[FieldChange]:
    if before is None or after is None:
        return [] if before is after else [FieldChange(field=EXISTS, before=_presence(before), after=_presence(after))]
    pairs = ((field, before.get(field, "no"), after.get(field, "no")) for field in {**before, **after})
    return [FieldChange(field=field, before=old, after=new) for field, old, new in pairs if old != new]


def _presence(fields: Fields | None) -> str:
    """Of a pod that comes or goes, the node matters too."""
    node = (fields or {}).get("node", NONE)
    return yes_or_no(fields is not None) if node == NONE else f"on {node}"
