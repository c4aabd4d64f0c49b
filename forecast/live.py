"""Starting the model on a whole cluster, and putting what it says into a report's terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.objects.instance_types import DOLLAR, LaunchRequest
from dovetail.controllers.objects.kinds import MACHINE, Setup, View
from dovetail.controllers.objects.launching import offers
from dovetail.controllers.objects.machines import Machine
from dovetail.controllers.objects.remarks import NAME_LIST, Detail
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.provisioning.provider import shortages
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.names import GENERATED
from dovetail.narration.inaction import Locate, blockers_of
from dovetail.reports.result import Blocker
from dovetail.reports.wording import counted, listed

_NAMES_SHOWN = 3
Explain = Callable[[Detail], tuple[Blocker, ...]]


def model_of(scenario: Scenario) -> Model[Setup]:
    """With every object under its own name, and the first of each decision's alternatives in place of all."""
    model = assemble(scenario, (), keep_names=True).model.sliced()
    return evolve(model, config=evolve(model.config, samples=True, takes_first=True, tracks_readiness=True))


def readable(text: str) -> str:
    """With a name for each node and pod that the run has made."""
    text = NAME_LIST.sub(r"\1", text)
    return GENERATED.sub(lambda name: f"new-{'node' if name[1] == MACHINE else 'pod'}-{int(name[2]) + 1}", text)


def explainer(locate: Locate) -> Explain:
    return lambda detail: tuple(dict.fromkeys(blockers_of(detail, readable, locate)))


def dollars(price: int) -> float:
    return price / DOLLAR


def launched_as(view: View, pool: str, request: LaunchRequest) -> Machine | None:
    """The cheapest machine that a claim could become."""
    return next(offers(view.config, pool, request, shortages(view)), None)


def described(machines: Iterable[Machine]) -> str:
    """Such as "2 m6i.large (spot) in general"."""
    counts = Counter(f"{each.type.name} ({each.capacity_type}) in {each.pool}" for each in machines)
    return ", ".join(f"{number if number > 1 else 'a new'} {name}" for name, number in counts.items())


def named_or_counted(nodes: Sequence[str]) -> str:
    """Such as "a and b", or "7 nodes"."""
    return listed(nodes) if len(nodes) <= _NAMES_SHOWN else counted(len(nodes), "node")
