"""The JSON Schema of a report, derived from the classes that hold one and from their docstrings."""

from __future__ import annotations

import ast
import inspect
import re
from enum import Enum
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from dovetail.reports.fixes import FixSearch
from dovetail.reports.json_layout import ADDITIONS, camel_case, keys_of
from dovetail.reports.json_report import FORMAT
from dovetail.reports.result import Run

Schema = dict[str, Any]

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}


def report_schema() -> Schema:
    definitions: dict[str, Schema] = {}
    keys = {name: _of(kind, definitions) for name, kind in {"runs": tuple[Run, ...], **ADDITIONS}.items()}
    # It is worked out from the other keys, and so is written but never read.
    definitions[FixSearch.__name__]["properties"]["complete"] = {
        "description": "Whether everything was decided.",
        "type": "boolean",
    }
    return {
        "title": "dovetail report",
        "description": "What `-o json` writes. A later release may add keys to any object, and keeps those given here.",
        "type": "object",
        "required": ["format", "runs"],
        "properties": {"format": {"const": FORMAT}} | keys,
        "dependencies": {"findings": ["audit"], "audit": ["findings"]},
        "definitions": dict(sorted(definitions.items())),
    }


def _of(kind: Any, definitions: dict[str, Schema]) -> Schema:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType and all(each in _SCALARS for each in arguments):
        return {"type": [_SCALARS[each] for each in arguments]}
    if origin is UnionType:
        return {"anyOf": [_of(each, definitions) for each in arguments]}
    if origin is tuple:
        return {"type": "array", "items": _of(arguments[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _of(arguments[1], definitions)}
    if kind in _SCALARS:
        return {"type": _SCALARS[kind]}
    if issubclass(kind, Enum):
        return {"enum": [each.value for each in kind]}
    definitions[kind.__name__] = _record(kind, definitions)
    return {"$ref": f"#/definitions/{kind.__name__}"}


def _record(record: type, definitions: dict[str, Schema]) -> Schema:
    keys, notes = keys_of(record), _attribute_docstrings(record)
    return {
        **_described(record.__doc__),
        "type": "object",
        "required": [key.name for key in keys if key.required],
        "properties": {key.name: _described(notes.get(key.attribute)) | _of(key.type, definitions) for key in keys},
    }


def _attribute_docstrings(record: type) -> dict[str, str]:
    """Python does not keep these at run time."""
    (definition,) = ast.parse(inspect.getsource(record)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(attribute.target): ast.literal_eval(after.value)
        for attribute, after in pairwise(definition.body)
        if isinstance(attribute, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def _described(docstring: str | None) -> Schema:
    if not docstring:
        return {}
    text = re.sub(r"`\w+`", lambda name: camel_case(name[0]), " ".join(docstring.split()))
    return {"description": re.sub(r"\bNone\b", "`null`", text)}
