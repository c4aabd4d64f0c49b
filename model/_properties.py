"""Declaring a property as a function that says whether all is well."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from attrs import frozen

from dovetail.controllers.objects.kinds import View
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Breach, Change
from dovetail.explorer.search.system import Mark
from dovetail.model._declaring import require_kinds
from dovetail.model._guards import Function, call_pure, refuse
from dovetail.properties.base import Liveness, Property


@frozen
class ObservedChange:
    """A change to one object. `before` is None for a create, `after` once it is gone, and `by` names the controller."""

    name: str
    before: Any
    after: Any
    by: str

    @property
    def deletes(self) -> bool:
        """Whether the object's deletion begins here."""
        return bool(self.before and not self.before.deleting and (self.after is None or self.after.deleting))


def always(name: str, *, each: Kind[Any] | None = None, on: Kind[Any] | None = None) -> Callable[[Function], type]:
    """Declare a safety property: `holds(truth)` or `holds(truth, row)` in every state, or `holds(truth, change)`."""
    if each and on:
        raise TypeError("give `each` or `on`, not both")
    return _declarer(name, _OnChange if on else _InEveryState, on or each)


def eventually(name: str, *, each: Kind[Any] | None = None) -> Callable[[Function], type]:
    """Declare a liveness property: no run leaves `holds(truth)`, or `holds(truth, row)`, false for ever."""
    return _declarer(name, _Eventually, each)


def _declarer(name: str, base: type, kind: Kind[Any] | None) -> Callable[[Function], type]:
    if not isinstance(name, str):
        raise TypeError('give the property a name, as in @always("my-property")')
    require_kinds(*filter(None, [kind]))

    def declare(function: Function) -> type:
        own = {"name": name, "kind": kind, "test": staticmethod(function), "__doc__": inspect.getdoc(function) or name}
        return type(function.__name__, (base,), own | {"kinds": (kind,) if base is _OnChange else ()})

    return declare


class _Predicate(Property):
    kind: ClassVar[Kind[Any] | None]
    test: Function

    def holds(self, truth: View, *subject: object) -> bool:
        answers = call_pure(self.test, (truth, *subject), bool)
        if len(answers) != 1 or answers[0][0] is None:
            refuse(self.test, "must return True or False")
        return bool(answers[0][0])

    def failing(self, truth: View) -> list[str]:
        if self.kind is None:
            return [] if self.holds(truth) else [""]
        return [name for name, row in truth[self.kind].items() if not self.holds(truth, row)]

    def occurs(self, truth: View) -> bool:
        return self.kind is None or bool(truth[self.kind])

    def blame(self, truth: View, subject: Any) -> Breach:
        at_fault = f"{self.kind}/{subject}" if subject else "cluster"
        return self.breach(
            at_fault, f"{at_fault if subject else 'The cluster'} breaks the rule: {self.statement}".rstrip(".")
        )


class _InEveryState(_Predicate):
    def inspect(self, truth: View) -> Iterator[Breach | Mark]:
        yield from (self.blame(truth, each) for each in self.failing(truth))
        if self.occurs(truth):
            yield self.exercised


class _OnChange(_Predicate):
    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Breach | Mark]:
        holds = self.holds(truth, ObservedChange(change.name, change.before, change.after, actor[0]))
        yield self.exercised if holds else self.blame(truth, change.name)


class _Eventually(_Predicate, Liveness):
    def open(self, truth: View) -> list[str]:
        return self.failing(truth)
