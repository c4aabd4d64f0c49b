"""Runs a plug-in's functions, and refuses at its own line whatever would make a verdict wrong.

A search remembers a function's answer by what it read, and renames generated names. So each call is made three times:
twice as it is, and once with those names in reverse order. The answers must agree.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache
from inspect import isgenerator
from types import UnionType
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

from attrs import evolve, frozen

from dovetail.controllers.objects.kinds import ApiKind, View
from dovetail.explorer.runtime.access import Access
from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.names import GENERATED, Version, generated, mentions, substitute
from dovetail.explorer.runtime.plans import Fact, Plan, Sleep, Stage, Together
from dovetail.explorer.runtime.values import Fixed
from dovetail.explorer.runtime.view import Arguments, R
from dovetail.explorer.runtime.writes import Create, Patch, Result, Write
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.plugins import blame

Function = Callable[..., Any]
Answers = list[tuple[Any, int]]
"""What a function yields or returns, each with its line."""

_LAST_INDEX = 9999


def is_built_in(code: Any) -> bool:
    """dovetail's own code is held to the same rules by its tests, and need not be slowed down."""
    return bool(code.__module__.startswith("dovetail."))


def refuse(function: Function, problem: str, remedy: str | None = None, line: int | None = None) -> NoReturn:
    code = function.__code__
    raise BadInput(
        Problem(f"`{function.__qualname__}` {problem}", code.co_filename, line or code.co_firstlineno, remedy)
    )


def call(function: Function, *arguments: Any) -> Answers:
    code = function.__code__
    try:
        answer = function(*arguments)
        if isgenerator(answer):
            return [(each, answer.gi_frame.f_lineno) for each in answer]  # type: ignore[union-attr]
    except (Exception, SystemExit) as error:
        raise blame(error, code.co_filename, code.co_firstlineno) from None
    return [(each, code.co_firstlineno) for each in (answer if isinstance(answer, list | tuple) else [answer])]


def call_pure(function: Function, arguments: tuple[Any, ...], essence: Callable[[Any], Hashable]) -> Answers:
    """`essence` is the part of an answer that must agree."""

    def essences(answers: Answers) -> dict[Hashable, int]:
        found = {}
        for each, line in answers:
            try:
                found[essence(each)] = line
            except TypeError as error:
                refuse(function, f"gives a value that can change ({error})", "use a tuple or a frozenset", line)
        return found

    def insist(others: dict[Hashable, int], problem: str, remedy: str) -> None:
        if differing := expected.keys() ^ others.keys():
            refuse(function, problem, remedy, min((expected | others)[each] for each in differing))

    dice = random.getstate()
    answers = call(function, *arguments)
    expected, remedy = essences(answers), "keep state in objects or in `Manager.memory`, and yield every alternative"
    if random.getstate() != dice:
        refuse(function, "is not pure: it uses `random`", remedy)
    insist(essences(call(function, *arguments)), "is not pure: it gave two answers for the same state", remedy)
    reversed_arguments = (_Reversed(each) if hasattr(each, "seen_by") else _reverse(each) for each in arguments)
    insist(
        {_reverse(each): line for each, line in essences(call(function, *reversed_arguments)).items()},
        "depends on the order or the spelling of generated names",
        "yield a plan for each choice in place of sorting or taking the first, and send several writes `Together`",
    )
    return answers


def _reverse(value: Any) -> Any:
    """Renumber the generated names in a value from the other end. Doing it twice gives the value back."""
    names = (GENERATED.fullmatch(each) for each in mentions(value) if isinstance(each, str))
    return substitute(value, {each[0]: generated(each[1], _LAST_INDEX - int(each[2])) for each in names if each})


class _ReversedRows(Mapping[str, Any]):
    def __init__(self, rows: Mapping[str, Any]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> Any:
        return _reverse(self._rows[_reverse(name)])

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(map(_reverse, self._rows)))

    def __len__(self) -> int:
        return len(self._rows)


class _Reversed(View):
    def __init__(self, view: View) -> None:
        self.config, self._view = view.config, view

    def __getitem__(self, kind: Kind[Any]) -> Mapping[str, Any]:
        return _ReversedRows(self._view[kind])

    def where(self, kind: Kind[Any], field: str, value: Hashable) -> Mapping[str, Any]:
        return _ReversedRows(self._view.where(kind, field, _reverse(value)))

    def version(self, kind: Kind[Any], name: str) -> Version:
        return evolve(self._view.version(kind, _reverse(name)), name=name)

    def derived(self, function: Callable[[View, *Arguments], R], *arguments: *Arguments) -> R:
        return function(self, *arguments)

    def seen_by(self, process: str) -> View:
        return _Reversed(self._view.seen_by(process))


class PlanGuard(Fixed):
    """Checks the plans of one controller against what it has declared."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def __repr__(self) -> str:
        return self._access.controller

    def plans(self, function: Function, *arguments: Any) -> list[Plan]:
        answers = call_pure(function, arguments, _without_facts)
        return [self._checked(plan, function, line) for plan, line in answers if plan is not None]

    def _checked(self, plan: object, function: Function, line: int) -> Plan:
        if not isinstance(plan, Plan):
            refuse(function, f"gives a {type(plan).__name__} in place of a plan", "write `yield do(...)`", line)
        if not all(isinstance(each, Fact) for each in plan.facts):
            refuse(function, "gives `facts` that are not facts", "write `facts=[Says(...)]`", line)
        effects: list[Any] = []
        for each in plan.effects:
            if isinstance(each, Together):
                each = Together(self._checked(branch, function, line) for branch in each.branches)
            elif not isinstance(each, Sleep):
                self._check_write(each, function, line)
            effects.append(each)
        for update in plan.at_once:
            self._check_write(update, function, line)
        then = plan.then
        if then is not None and not (isinstance(then, Stage) and "__attrs_attrs__" in vars(type(then))):
            refuse(function, "goes on with something that is not a stage", "use a `@frozen` subclass of `Stage`", line)
        return evolve(plan, effects=tuple(effects), then=then and (then if is_built_in(then) else _Guarded(then, self)))

    def _check_write(self, write: object, function: Function, line: int) -> None:
        if not isinstance(write, Write):
            refuse(function, f"gives `do` a {type(write).__name__}, which is not a write", None, line)
        try:
            self._access.check_write(write.kind, write.touches)
        except DeclarationError as error:
            refuse(function, error.problem, None, line)
        if isinstance(write.kind, ApiKind):
            row: type = write.kind.row
            if isinstance(write, Create) and type(write.row) is not row:
                refuse(function, f"creates a {write.kind} from a {type(write.row).__name__}", None, line)
            for name, value in write.changes if isinstance(write, Patch) else ():
                if not isinstance(value, allowed := _classes(row, name)):
                    problem = f"sets `{name}` of a {write.kind} to a {type(value).__name__}"
                    refuse(function, problem, f"it takes a {allowed[0].__name__}", line)


@cache
def _classes(row: type, field: str) -> tuple[type, ...]:
    hint = get_type_hints(row).get(field, object)
    options = (get_origin(each) or each for each in (get_args(hint) if isinstance(hint, UnionType) else [hint]))
    return tuple(each if isinstance(each, type) and each is not Any else object for each in options)


def _without_facts(plan: Any) -> Any:
    """Facts are text for the reader, and may list names in any order."""
    if not isinstance(plan, Plan):
        return plan
    effects = (Together(map(_without_facts, e.branches)) if isinstance(e, Together) else e for e in plan.effects)
    return evolve(plan, effects=tuple(effects), facts=())


@frozen(cache_hash=True)
class _Guarded(Stage):
    stage: Stage
    guard: PlanGuard

    def resume(self, view: View, result: Result) -> Iterable[Plan]:
        return self.guard.plans(type(self.stage).resume, self.stage, view, result)
