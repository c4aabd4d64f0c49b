"""The base classes of properties: safety, and liveness."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar

from attrs import frozen

from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.registry import Declaration
from dovetail.controllers.objects.scenario import Check, Scenario
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.monitors import Breach, Monitor
from dovetail.explorer.search.system import Mark, Obligation, Sign


@frozen(eq=False)
class DeclaredProperty(Declaration):
    name: str
    judge: type[Property]

    def claims(self) -> Iterable[str]:
        return [f"property {self.name}"]


class Property(Monitor):
    """A subclass that has a `name` of its own is registered under it. Its docstring is what `explain` prints."""

    name: str
    declaration: ClassVar[DeclaredProperty]
    options: ClassVar[frozenset[str]] = frozenset()
    """Beyond `pool`, `workload` and `id`."""
    by_default: ClassVar[bool] = True
    progress: ClassVar[bool] = False
    """Whether it is reported as a liveness property."""
    pool_field: ClassVar[str] = ""
    """The dotted path of the NodePool field that a violation should send the reader to."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            cls.declaration = DeclaredProperty(cls.name, cls)

    def __init__(self, check: Check) -> None:
        self.check = check
        self.exercised = Mark(check.id, Sign.EXERCISED)
        self.ghost_state: list[Kind[Any]] = []

    @property
    def statement(self) -> str | None:
        """What it asks for: the first paragraph of its docstring."""
        return " ".join((inspect.getdoc(self) or "").partition("\n\n")[0].replace("`", "").split()) or None

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        """Whether a scenario with no `check` gets this property."""
        return True

    def needs_search(self, scenario: Scenario) -> bool:
        """False if the manifests alone show that it holds."""
        return True

    @property
    def reads_readiness(self) -> bool:
        """Whether it can tell a pod that is bound from one that is Ready."""
        return self.check.at_least is not None

    @property
    def reads_zones(self) -> bool:
        return False

    def ghost(self, follows: Kind[Any] | None = None) -> Kind[Any]:
        """Adds a table of ghost state, which only this property can see."""
        self.ghost_state.append(Kind(f"notes {len(self.ghost_state)} of {self.check.id}", Home.GHOST, follows=follows))
        return self.ghost_state[-1]

    def breach(self, subject: str, message: str, *, field: str = "", owner: str = "") -> Breach:
        return Breach(self.check.id, subject, message, field or self.pool_field, owner)

    def covers_pool(self, pool: str | None) -> bool:
        return self.check.pool in (None, pool)

    def covers_pod(self, pod: PodSpec) -> bool:
        return self.check.workload in (None, pod.workload)


class Liveness(Property):
    """A liveness property. It is violated if an obligation stays open at a dead end, or all round a fair cycle."""

    progress = True

    def open(self, truth: View) -> Iterable[Hashable]:
        """The subjects whose obligation is open."""
        return ()

    def occurs(self, truth: View) -> bool:
        """Whether the property has anything to judge in this state."""
        return any(True for _ in self.open(truth))

    def blame(self, truth: View, subject: Any) -> Breach:
        """What is wrong, given a subject that stays open. It is None for a cycle that never comes to rest."""
        raise NotImplementedError

    def obligations(self, truth: View) -> Iterable[Obligation]:
        return (Obligation(self.check.id, subject) for subject in self.open(truth))

    def inspect(self, truth: View) -> Iterable[Breach | Mark]:
        return [self.exercised] if self.occurs(truth) else []


def workload_pods(truth: View, node: str | None) -> list[Pod]:
    """The active pods on a node, less its daemons. With None, every pending pod."""
    return [pod for pod in truth.where(PODS, "node", node).values() if pod.active and not (node and pod.spec.is_daemon)]
