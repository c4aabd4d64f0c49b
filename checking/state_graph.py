"""Builds the state graph of a small scenario, for people to look at. The search keeps a far smaller one of its own."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.objects.kinds import CLAIMS, NODES, Setup
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Mark, Sign
from dovetail.narration.moment import departures_of
from dovetail.narration.teller import speaker
from dovetail.properties.base import workload_pods
from dovetail.properties.catalog import properties_for
from dovetail.reports.result import NoGraphError
from dovetail.scenarios.loader import Overrides, load_text
from dovetail.scenarios.plugins import PluginSource

if TYPE_CHECKING:
    from networkx import MultiDiGraph

MOST_STATES = 2000


def state_graph(portable: str, plugins: tuple[PluginSource, ...]) -> MultiDiGraph[int]:
    """`portable` is a scenario as the text of one file. States that differ only in generated names are one."""
    import networkx as nx

    loaded = load_text(portable, "<the scenario>", Overrides(plugins=plugins))
    properties = properties_for(loaded.scenario, loaded.expect_violated)
    system = Runtime(assemble(loaded.scenario, properties).model).unreduced()
    graph: MultiDiGraph[int] = nx.MultiDiGraph()
    numbers: dict[State, int] = {}
    waiting: deque[State] = deque()

    def number_of(state: State) -> int:
        state = system.representative(state)
        if state not in numbers:
            if len(numbers) == MOST_STATES:
                raise NoGraphError(f"the state graph has more than {MOST_STATES:,} states")
            graph.add_node(numbers.setdefault(state, len(numbers)), **_attributes(system, state))
            waiting.append(state)
        return numbers[state]

    for state in system.initial():
        graph.nodes[number_of(state)]["initial"] = True
    while waiting:
        source = numbers[state := waiting.popleft()]
        for step in (*system.distinct_steps(state), *system.distinct_departures(state)):
            if (target := number_of(step.target)) == source and not _broken(step.marks):
                continue
            departures = (each.bound for each in departures_of(step.label))
            actor = speaker(step.label.actor[0])
            graph.add_edge(source, target, actor=actor, departures=" ".join(departures), violates=_broken(step.marks))
            if step.actor is not None and not step.departures and target != source:
                graph.nodes[source]["deadEnd"] = False
    return graph


def _attributes(system: Runtime[Setup], state: State) -> dict[str, object]:
    truth = system.truth(state)
    return {
        "initial": False,
        "deadEnd": True,
        "nodes": len(truth[NODES]),
        "nodeClaims": len(truth[CLAIMS]),
        "pendingPods": len(workload_pods(truth, None)),
        "violates": _broken(system.marks(state)),
        "awaits": " ".join(sorted({each.property for each in system.obligations(state)})),
    }


def _broken(marks: Iterable[Mark]) -> str:
    return " ".join(sorted({str(name) for name, sign in marks if sign is Sign.BROKEN}))
