"""The tree of a compiled expression, with its macros expanded.

The CEL library gives it out only as a serialized `cel.expr.CheckedExpr`, and ships no classes to read that with. So
protobuf decodes it with no schema. The field numbers are those of cel-spec's syntax.proto, which may never change.
"""

from __future__ import annotations

from collections import defaultdict
from importlib import import_module
from typing import Any

from attrs import frozen


@frozen
class Constant:
    """`type` is None for a null, bytes or an unsigned number. Only text keeps its value."""

    type: type | None
    text: str = ""


@frozen
class Variable:
    name: str


@frozen
class Select:
    operand: Term
    field: str
    only_tests: bool


@frozen
class CelCall:
    """A method's receiver is its first argument."""

    function: str
    arguments: tuple[Term, ...]


@frozen
class ListLiteral:
    items: tuple[Term, ...]


@frozen
class MapLiteral:
    """`message` names the type, if this builds a protocol buffer instead."""

    keys: tuple[Term, ...]
    values: tuple[Term, ...]
    message: str


@frozen
class Loop:
    """What `all`, `exists`, `exists_one`, `filter` and `map` expand to."""

    variable: str
    over: Term
    accumulator: str
    start: Term
    step: Term
    result: Term


Term = Constant | Variable | Select | CelCall | ListLiteral | MapLiteral | Loop

_CONSTANT_TYPES = {2: bool, 3: int, 5: float, 6: str}


def tree_of(serialized: bytes) -> Term:
    (checked,) = _fields(serialized)[2]
    return _term(*_fields(checked)[4])


def _term(data: bytes) -> Term:
    ((kind, (body,)),) = (entry for entry in _fields(data).items() if entry[0] > 2)
    parts = _fields(body)

    def text(number: int) -> str:
        return b"".join(parts[number]).decode()

    def terms(*numbers: int) -> tuple[Term, ...]:
        return tuple(_term(each) for number in numbers for each in parts[number])

    match kind:
        case 3:
            return Constant(_CONSTANT_TYPES.get(next(iter(parts))), text(6))
        case 4:
            return Variable(text(1))
        case 5:
            return Select(terms(1)[0], text(2), any(parts[3]))
        case 6:
            return CelCall(text(2), terms(1, 3))
        case 7:
            return ListLiteral(terms(1))
        case 8:
            entries = [_fields(each) for each in parts[2]]
            keys, values = (tuple(_term(each) for entry in entries for each in entry[number]) for number in (3, 4))
            return MapLiteral(keys, values, text(1))
    over, start, step, result = terms(2, 4, 6, 7)
    return Loop(text(1), over, text(3), start, step, result)


def _fields(data: bytes) -> defaultdict[int, list[Any]]:
    """A message's values by field number. To a message type that declares no field, all of them are unknown."""
    message = import_module("google.protobuf.empty_pb2").Empty.FromString(data)
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    for each in import_module("google.protobuf.unknown_fields").UnknownFieldSet(message):
        fields[each.field_number].append(each.data)
    return fields
