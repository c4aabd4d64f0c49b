"""The base class of the rules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, Location
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.behaviors import Behaviors


class AdviceRule(ABC):
    """`dovetail explain` prints a subclass's docstring: what should hold, why, the exceptions, and an example."""

    name: ClassVar[str]

    def __init__(self, inventory: Inventory, behaviors: Behaviors) -> None:
        self.inventory = inventory
        self.behaviors = behaviors
        self.apps = [app for app in inventory.apps if inventory.pools_for(app)]
        """The workloads that can run on Karpenter's nodes, DaemonSets aside."""

    @abstractmethod
    def check(self) -> Iterator[Diagnostic]:
        """Yield a warning for each breach. Those at one location become one finding, in the words of the first."""

    def warning(self, location: Location, message: str, remedy: str, *harmed: App) -> Diagnostic:
        names = tuple(each.name for each in harmed)
        return Diagnostic(self.name, location, message, remedy, is_error=False, affected=names)
