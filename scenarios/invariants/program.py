"""Compiling and running CEL. The library is an extra, so it is imported only once a scenario has an invariant."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

from attrs import frozen

from dovetail.properties.views import VIEWS
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.invariants.analysis import Analysis, ExpressionError
from dovetail.scenarios.invariants.syntax import tree_of
from dovetail.scenarios.reading.suggestions import printable, quoted, suggest

_STATUS = re.compile(r"^[A-Z_]+: (ERROR: <input>:-?\d+:-?\d+: )?| \(in container ''\)| \[[A-Z_]+\]$")
_POSITION = re.compile(r"<input>:(\d+):(\d+)")
_UNDECLARED = re.compile(r"undeclared reference to '(\w+)")
_RUN_TIME_REMEDIES = {
    "Key not found": "test for the key first, as in `'team' in p.labels && p.labels['team'] == 'a'`",
    "Iteration budget": "CEL allows 10,000 turns of its loops; nest fewer of them",
}


def analyse(expression: str) -> Analysis:
    """Raises `ExpressionError`."""
    try:
        return Analysis(tree_of(_compiled(expression).serialize()))
    except ImportError:
        raise ExpressionError("needs the CEL library", "in dovetail's checkout, run pip install '.[cel]'") from None
    except RecursionError:
        raise ExpressionError("is nested too deeply", "split it into several invariants") from None
    except RuntimeError as error:
        position, unknown = _POSITION.search(str(error)), _UNDECLARED.search(str(error))
        where = f" at its line {position[1]}, column {position[2]}" if position else ""
        raise ExpressionError(
            f"is not valid CEL{where}: {_reason(error)}", suggest(unknown[1], VIEWS) if unknown else None
        ) from None


@frozen
class Program:
    """An expression that has passed `analyse`. It holds only text, so that it can be sent to a worker."""

    name: str
    expression: str
    file: str
    line: int

    def __call__(self, views: Mapping[str, object]) -> bool:
        """Raises `BadInput` if the expression gives no answer."""
        try:
            answer = _compiled(self.expression).eval(data=views).plain_value()
        except RuntimeError as error:
            answer = error
        # The library hands most errors back as text, which would pass for true.
        if isinstance(answer, bool):
            return answer
        remedy = next((remedy for sign, remedy in _RUN_TIME_REMEDIES.items() if sign in str(answer)), None)
        message = f"the invariant {quoted(self.name)} fails in a state that the search reached: {_reason(answer)}"
        raise BadInput(Problem(message, self.file, self.line, remedy))


def _reason(error: object) -> str:
    return printable(_STATUS.sub("", str(error).partition("\n")[0]))


@lru_cache(maxsize=256)
def _compiled(expression: str) -> Any:
    return _environment().compile(expression)


@cache
def _environment() -> Any:
    cel = import_module("cel_expr_python.cel")

    records = cel.Type.List(cel.Type.Map(cel.Type.STRING, cel.Type.DYN))
    # Typed as anything, a sum can be compared with a whole number as well as with a decimal one.
    summing = cel.Overload("list_sum", cel.Type.DYN, [cel.Type.LIST], is_member=True, impl=_sum)
    return cel.NewEnv(variables=dict.fromkeys(VIEWS, records), functions=[cel.FunctionDecl("sum", [summing])])


def _sum(numbers: list[float]) -> float:
    """`fsum` gives one answer in any order, and rounding makes three pods of 100m come to 0.3."""
    return round(math.fsum(numbers), 9)
