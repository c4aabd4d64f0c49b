"""Finds the fields that an expression reads, and refuses one that depends on generated names or their order.

The search keeps one state for all those that differ only in made-up names, and lists come in no particular order. So a
verdict is true only if the expression cannot tell such states apart. That is so when a made-up name is only ever tested
for equality, with another or with a name that the scenario gives, and when no list is indexed or compared. Every loop
that CEL has gives the same answer in any order, or the same items.

To CEL's own checker a record is a map of anything, so the types of fields are checked here too.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

from attrs import frozen

from dovetail.properties.views import VIEWS, ListOf, MapOf, Naming, Scalar
from dovetail.scenarios.invariants.syntax import (
    CelCall,
    Constant,
    ListLiteral,
    Loop,
    MapLiteral,
    Select,
    Term,
    Variable,
)
from dovetail.scenarios.reading.suggestions import quoted, suggest


class ExpressionError(Exception):
    """`complaint` continues a sentence that starts with "the expression"."""

    def __init__(self, complaint: str, remedy: str | None = None) -> None:
        super().__init__(complaint)
        self.complaint, self.remedy = complaint, remedy


@frozen
class _Literals:
    """Text that is one of these literals."""

    texts: frozenset[str]


@frozen
class _Record:
    view: str


@frozen
class _List:
    """None is the item of a list that is surely empty."""

    item: _Shape | None


@frozen
class _Map:
    key: _Shape | None
    value: _Shape | None


@frozen
class _Other:
    """A null, a time, bytes and so on. No field holds one, and no made-up name gets into one."""


_Shape = Scalar | Naming | _Literals | _Record | _List | _Map | _Other

_NUMBERS = (Scalar.INT, Scalar.DOUBLE)
_CONSTANTS: dict[type | None, _Shape] = {bool: Scalar.BOOL, int: Scalar.INT, float: Scalar.DOUBLE, None: _Other()}
_LOGIC = ("_&&_", "_||_", "!_", "@not_strictly_false")
_TEXT_TESTS = ("contains", "startsWith", "endsWith", "matches")
_CONVERSIONS = {"bool": Scalar.BOOL, "int": Scalar.INT, "double": Scalar.DOUBLE, "string": Scalar.TEXT}
_ONLY_EQUALITY = "most names are made up during the search; compare them with `==`, or select by `owner` or `pool`"
_NO_ORDER = "lists have no order; use `all`, `exists`, `filter`, `size` or `in`"


class Analysis:
    """Raises `ExpressionError`."""

    def __init__(self, tree: Term) -> None:
        self.reads: dict[str, set[str]] = {}
        """The fields of each view that it uses."""
        self.mentions: set[tuple[Naming, str]] = set()
        """The literals that it takes for names."""
        if (result := self._shape(tree, {})) is not Scalar.BOOL:
            raise ExpressionError(f"must give true or false, not {_describe(result)}")

    def _shape(self, term: Term, scope: Mapping[str, _Shape]) -> _Shape:
        match term:
            case Constant():
                return _Literals(frozenset({term.text})) if term.type is str else _CONSTANTS[term.type]
            case Variable(name) if name in scope:
                return scope[name]
            case Variable(name) if (view := name.removeprefix(".")) in VIEWS:
                self.reads.setdefault(view, set())
                return _List(_Record(view))
            case Select():
                selected = self._select(self._shape(term.operand, scope), term.field)
                return Scalar.BOOL if term.only_tests else selected
            case CelCall(function, arguments):
                return self._call(function, [self._shape(each, scope) for each in arguments])
            case ListLiteral(items):
                return _List(self._common(items, scope))
            case MapLiteral(keys, values, ""):
                return _Map(self._common(keys, scope), self._common(values, scope))
            case MapLiteral():
                raise ExpressionError(f"builds a {term.message}", "write the plain value")
            case Loop():
                return self._loop(term, scope)
        return _Other()

    def _common(self, terms: tuple[Term, ...], scope: Mapping[str, _Shape]) -> _Shape | None:
        shapes: list[_Shape | None] = [self._shape(each, scope) for each in terms]
        return reduce(self._either, shapes, None)

    def _select(self, operand: _Shape, field: str) -> _Shape:
        if isinstance(operand, _Map):
            return self._index(operand, _Literals(frozenset({field})))
        if not isinstance(operand, _Record):
            raise ExpressionError(f"asks for the field {quoted(field)} of {_describe(operand)}")
        columns = VIEWS[operand.view].columns
        if field not in columns:
            raise ExpressionError(f"uses {quoted(field)}, which {operand.view} do not have", suggest(field, columns))
        self.reads[operand.view].add(field)
        declared = columns[field].type
        if isinstance(declared, ListOf):
            return _List(declared.item)
        return _Map(Scalar.TEXT, declared.value) if isinstance(declared, MapOf) else declared

    def _index(self, operand: _Shape, key: _Shape) -> _Shape:
        if isinstance(operand, _List):
            raise ExpressionError("takes an item of a list by its position", _NO_ORDER)
        if not isinstance(operand, _Map):
            raise ExpressionError(f"uses `[]` on {_describe(operand)}", "write a field after a dot")
        self._compare(operand.key, key)
        return operand.value or _Other()

    def _loop(self, loop: Loop, scope: Mapping[str, _Shape]) -> _Shape:
        inner = {**scope, loop.accumulator: self._shape(loop.start, scope)}
        step = self._shape(loop.step, {**inner, loop.variable: _member(self._shape(loop.over, scope)) or _Other()})
        return self._shape(loop.result, {**inner, loop.accumulator: step})

    def _call(self, function: str, arguments: list[_Shape]) -> _Shape:
        match function, arguments:
            case "_[_]", [operand, key]:
                return self._index(operand, key)
            case (("_==_" | "_!=_"), [left, right]):
                self._compare(left, right)
                return Scalar.BOOL
            case "@in", [item, collection]:
                self._compare(item, _member(collection))
                return Scalar.BOOL
            case "_?_:_", [condition, left, right]:
                _expect(condition, Scalar.BOOL)
                return self._either(left, right) or left
            case "_+_", [_List() as left, _List() as right]:
                return _List(self._either(left.item, right.item))
            case "size", [_List() | _Map()]:
                return Scalar.INT
            case "sum", [_List(item)]:
                _expect(item or Scalar.INT, *_NUMBERS)
                return Scalar.DOUBLE
            case "dyn", [value]:
                return value
        return _scalar_call(function, [_plain(each, function) for each in arguments])

    def _compare(self, left: _Shape | None, right: _Shape | None) -> None:
        self._either(left, right)
        if _has_order(left) and _has_order(right):
            raise ExpressionError("compares two lists", _NO_ORDER)

    def _either(self, left: _Shape | None, right: _Shape | None) -> _Shape | None:
        """The shape of a value that could be either of two, as it must be for them to be compared."""
        match left, right:
            case (None, shape) | (shape, None):
                return shape
            case _Literals(these), _Literals(those):
                return _Literals(these | those)
            case (Naming() as naming, _Literals(texts)) | (_Literals(texts), Naming() as naming):
                self.mentions.update((naming, text) for text in texts if text)
                return naming
            case _List(this), _List(that):
                return _List(self._either(this, that))
            case _Map() as one, _Map() as other:
                return _Map(self._either(one.key, other.key), self._either(one.value, other.value))
        if left == right:
            return left
        if left in _NUMBERS and right in _NUMBERS:
            return Scalar.DOUBLE
        if _is_text(left) and _is_text(right):
            return Scalar.TEXT
        remedy = None
        if _Other() in (left, right):
            remedy = "no field is null; a missing name is ''"
        elif _is_opaque(left) or _is_opaque(right):
            remedy = "compare a name with another of its kind, or with one that is written out"
        raise ExpressionError(f"mixes {_describe(left)} with {_describe(right)}", remedy)


def _scalar_call(function: str, arguments: list[_Shape]) -> _Shape:
    if function in _LOGIC or function in _TEXT_TESTS:
        for each in arguments:
            _expect(each, Scalar.BOOL if function in _LOGIC else Scalar.TEXT)
        return Scalar.BOOL
    if function in ("_<_", "_<=_", "_>_", "_>=_"):
        _expect(arguments[1], *(_NUMBERS if arguments[0] in _NUMBERS else arguments[:1]))
        return Scalar.BOOL
    if function in ("_+_", "_-_", "_*_", "_/_", "_%_", "-_"):
        if set(arguments) == set(_NUMBERS):
            raise ExpressionError("does arithmetic on a whole number and a decimal one", "write 2.0, or double(...)")
        _expect(arguments[-1], arguments[0])
        return arguments[0]
    if function == "size":
        _expect(arguments[0], Scalar.TEXT, _Other())
    return Scalar.INT if function == "size" or function.startswith("get") else _CONVERSIONS.get(function, _Other())


def _plain(shape: _Shape, function: str) -> _Shape:
    """An argument of a function that looks into its value."""
    if _is_opaque(shape):
        raise ExpressionError(f"uses `{function.strip('_')}` on {_describe(shape)}", _ONLY_EQUALITY)
    if isinstance(shape, _Record | _List | _Map):
        raise ExpressionError(f"uses `{function.strip('_')}` on {_describe(shape)}")
    return Scalar.TEXT if _is_text(shape) else shape


def _member(shape: _Shape) -> _Shape | None:
    if not isinstance(shape, _List | _Map):
        raise ExpressionError(f"needs a list or a map where it has {_describe(shape)}")
    return shape.item if isinstance(shape, _List) else shape.key


def _expect(shape: _Shape, *allowed: _Shape) -> None:
    if shape not in allowed:
        raise ExpressionError(f"needs {' or '.join(map(_describe, allowed))} where it has {_describe(shape)}")


def _has_order(shape: _Shape | None) -> bool:
    return _has_order(shape.value) if isinstance(shape, _Map) else isinstance(shape, _List) and shape.item is not None


def _is_opaque(shape: _Shape | None) -> bool:
    return isinstance(shape, Naming) and shape.opaque


def _is_text(shape: _Shape | None) -> bool:
    return shape is Scalar.TEXT or (isinstance(shape, _Literals | Naming) and not _is_opaque(shape))


def _describe(shape: _Shape | None) -> str:
    match shape:
        case Scalar():
            return shape.value
        case Naming.MACHINE:
            return "the name of a node"
        case Naming.POD:
            return "the name of a pod"
        case _Record(view):
            return f"one of the {view}"
        case _List():
            return "a list"
        case _Map():
            return "a map"
    return "text" if _is_text(shape) else "a value of another type"
