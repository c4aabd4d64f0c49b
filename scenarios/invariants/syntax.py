"""The tree of a compiled expression, with its macros expanded.

The CEL library gives it out only as a serialized `cel.expr.CheckedExpr`, and ships no classes to read that with. The
field numbers here are those of cel-spec's syntax.proto, which may never change.
"""

from __future__ import annotations

from collections import defaultdict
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
class Call:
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


Term = Constant | Variable | Select | Call | ListLiteral | MapLiteral | Loop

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
            return Call(text(2), terms(1, 3))
        case 7:
            return ListLiteral(terms(1))
        case 8:
            entries = [_fields(each) for each in parts[2]]
            keys, values = (tuple(_term(each) for entry in entries for each in entry[number]) for number in (3, 4))
            return MapLiteral(keys, values, text(1))
    over, start, step, result = terms(2, 4, 6, 7)
    return Loop(text(1), over, text(3), start, step, result)


def _fields(data: bytes) -> defaultdict[int, list[Any]]:
    """A protocol buffer's values by field number: an integer for each varint, and bytes for the rest."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        number, wire_type = divmod(tag, 8)
        size, at = _varint(data, at) if wire_type in (0, 2) else ({1: 8, 5: 4}[wire_type], at)
        if wire_type == 0:
            fields[number].append(size)
        else:
            fields[number].append(data[at : at + size])
            at += size
    return fields


def _varint(data: bytes, start: int) -> tuple[int, int]:
    end = next(at for at in range(start, len(data)) if data[at] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[start:end])), end
