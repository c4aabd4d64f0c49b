"""Declaring controllers, and patches to Karpenter's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from attrs import evolve, fields_dict

from dovetail.controllers.objects.decisions import DecisionPoint, Interceptor
from dovetail.controllers.objects.kinds import KARPENTER, ApiKind
from dovetail.controllers.objects.parts import Part, Tables
from dovetail.controllers.objects.possibilities import some_pod
from dovetail.controllers.objects.registry import Declaration, built_in
from dovetail.controllers.objects.schedulers import PodScheduler
from dovetail.controllers.world import script
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.activations import WATCH
from dovetail.explorer.runtime.bounds import RESTART
from dovetail.explorer.runtime.controllers import CONDITION, Controller, Informer, Process, Trigger
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.view import MONITOR, WORLD
from dovetail.model._guards import Function, PlanGuard, call, call_pure, is_built_in
from dovetail.scenarios.reading.suggestions import suggest

F = TypeVar("F", bound=Function)

_RESERVED = (KARPENTER, WORLD, MONITOR, WATCH, RESTART, script.NAME)


class Manager(Declaration):
    """A process that runs controllers, with watch caches and memory of its own.

    The fault `restart` applies to it unless `restarts` is False. With a `scheduler`, it runs only for that one's pods.
    """

    def __init__(self, name: str, *, restarts: bool = True, scheduler: PodScheduler | None = None) -> None:
        if name in _RESERVED:
            raise ValueError(f"the name {name!r} is taken")
        self.name = name
        self._process = Process(name, restarts=restarts)
        self._scheduler = scheduler
        self._controllers: list[Controller] = []
        self._informers: list[Informer] = []
        self._tables: list[Kind[Any]] = []
        self._start: Function = lambda _: {}

    def controller(
        self,
        each: Kind[Any] | None = None,
        *,
        name: str | None = None,
        watches: Iterable[Kind[Any]] = (),
        writes: Mapping[Kind[Any], Collection[str]] = FrozenMap(),
        trigger: Trigger = CONDITION,
    ) -> Callable[[F], F]:
        """Declare `reconcile(view, row)` for each row of a kind or, with no kind, `reconcile(view)`.

        It yields every plan that it might follow, and none if it has nothing to do.
        """
        watched = (*([] if each is None else [each]), *watches)
        require_kinds(*watched, *writes)
        if not isinstance(trigger, Trigger):
            raise TypeError("`trigger` must be `poll(tier)` or `timer(tier)`")
        for kind, changes in writes.items():
            known = [CREATE, DELETE, *fields_dict(kind.row)] if isinstance(kind, ApiKind) else changes
            if isinstance(changes, str):
                raise TypeError(f"`writes` must give a list for {kind}")
            if unknown := [change for change in changes if change not in known]:
                raise ValueError(
                    f"a {kind} has no field {unknown[0]!r}; {suggest(unknown[0], known) or 'see the docs'}"
                )

        def declare(function: F) -> F:
            def reconcile(view: Any, row: Any) -> Any:
                return run(view) if each is None else run(view, row)

            default = f"{self.name} {function.__name__}" if self._controllers else self.name
            controller = Controller(name or default, self.name, each, reconcile, trigger, watched, dict(writes))
            run: Function = function if is_built_in(function) else partial(PlanGuard(controller.access).plans, function)
            self._controllers.append(controller)
            return function

        return declare

    def memory(self, name: str) -> Kind[Any]:
        """Declare a table that only this process sees, and that a restart empties. `Assign` writes it."""
        self._tables.append(Kind(name, Home.MEMORY, process=self.name))
        return self._tables[-1]

    def informer(self, kind: Kind[Any]) -> Callable[[F], F]:
        """Declare `handler(view, name)`, which yields writes to memory whenever the cache shows an object changed."""
        require_kinds(kind)

        def declare(function: F) -> F:
            def guarded(*arguments: Any) -> list[Any]:
                return [write for write, _ in call_pure(function, arguments, lambda each: each) if write]

            self._informers.append(Informer(kind, function if is_built_in(function) else guarded, queued=False))
            return function

        return declare

    def at_start(self, function: F) -> F:
        """Declare `function(tables)`, which returns the tables that it has already filled when a run starts."""
        self._start = function
        return function

    def members(self) -> Iterable[Declaration]:
        if not self._controllers:
            return ()
        part = Part(
            controllers=tuple(self._controllers),
            process=self._process,
            informers=tuple(self._informers),
            tables=tuple(self._tables),
            start=self._first_rows,
            reads_details=False,
            rank=0,
        )
        if (scheduler := self._scheduler) is None:
            return (self, part)
        named = some_pod(lambda pod: not pod.is_daemon and pod.scheduler == scheduler.name)
        return (self, evolve(part, needs=named), scheduler)

    def claims(self) -> Iterable[str]:
        return [f"manager {self.name}"]

    def _first_rows(self, _: object, tables: Tables) -> Any:
        return call(self._start, tables)[0][0]


def require_kinds(*values: object) -> None:
    for each in values:
        if not isinstance(each, Kind):
            raise TypeError(f"{getattr(each, '__name__', each)!r} is not a kind, such as PODS or what `kind()` returns")


def intercept(point: str) -> Callable[[Function], Interceptor]:
    """Declare `patch(view, subject, proceed)`, which runs in Karpenter's own controller at a decision point.

    It yields plans as a controller does. One that ends with `then=proceed` goes on as Karpenter would have.
    """
    points = built_in().named(DecisionPoint)
    if point not in points:
        raise ValueError(f"there is no decision point {point!r}; choose from: {', '.join(points)}")
    controllers = (each for part in built_in().all(Part) for each in part.controllers)
    guard = PlanGuard(next(each.access for each in controllers if each.name == points[point].controller))
    return lambda function: Interceptor(point, points[point], partial(guard.plans, function))
