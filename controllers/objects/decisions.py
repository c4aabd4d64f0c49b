"""Decision points: the named places in Karpenter's controllers at which a plug-in can try a patch."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from attrs import frozen

from dovetail.controllers.objects.kinds import View
from dovetail.controllers.objects.registry import Declaration
from dovetail.explorer.runtime.plans import Plan, Stage
from dovetail.explorer.runtime.writes import Result


@frozen(eq=False)
class DecisionPoint(Declaration):
    name: str
    controller: str

    def decide(self, view: View, subject: object, upstream: Stage) -> Iterable[Plan]:
        """The plans of a plug-in that intercepts this point. With none, those of `upstream`, in the same instant."""
        for each in view.config.scenario.registry.all(Interceptor):
            if each.point is self:
                return each.run(view, subject, _Upstream(upstream))
        return upstream.resume(view, Result())


@frozen(eq=False)
class Interceptor(Declaration):
    name: str
    point: DecisionPoint
    run: Callable[[View, Any, Stage], Iterable[Plan]]

    def claims(self) -> Iterable[str]:
        return [f"decision point {self.name}"]


@frozen(cache_hash=True)
class _Upstream(Stage):
    """Go on as Karpenter does, unless a write of the patch has failed."""

    stage: Stage

    pause_point = "return from the patch"

    def resume(self, view: View, result: Result) -> Iterable[Plan]:
        return self.stage.resume(view, Result()) if result.ok else ()
