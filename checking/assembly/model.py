"""Assembling a model from the parts that a scenario needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from attrs import evolve, frozen

from dovetail.checking.assembly.horizon import most_machines
from dovetail.checking.assembly.start import Start
from dovetail.controllers.catalog import slice_of
from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, MACHINE, NODES, PODS, REPLICA, Setup, cluster_kinds
from dovetail.controllers.objects.machines import NodeClaim
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.possibilities import (
    DISRUPTION,
    LATER_DISRUPTION,
    MORE_MACHINES,
    NODE_NAMES,
    POD_READINESS,
    STATIC_POOLS,
    UNLISTED_SPECS,
    ZONE_CHOICE,
    named_nodes,
)
from dovetail.controllers.objects.scenario import Scenario
from dovetail.explorer.runtime.controllers import Process
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.model import Model
from dovetail.properties.base import Property

# A pod that is not bound yet has a place of its own in the order among machines.
_MACHINE_OF: Mapping[Kind[Any], Callable[[Any], str]] = {
    **dict.fromkeys((CLAIMS, NODES, INSTANCES, STATE_NODES), attrgetter("name")),
    PODS: lambda pod: pod.node or pod.name,
}


@frozen(eq=False)
class Assembled:
    model: Model[Setup]
    labels: Mapping[str, str]
    """The scenario's names for its starting nodes."""


def assemble(
    scenario: Scenario, properties: Sequence[Property], *, slicing: bool = True, keep_names: bool = False
) -> Assembled:
    """Without `slicing`, the model has every part that exists and tracks every detail.

    With `keep_names`, no starting node or dumped pod takes a generated name, so none is interchangeable with another.
    """
    sliced = slice_of(scenario)

    def keeps(possibility: Possibility) -> bool:
        return not slicing or sliced.allows(possibility)

    parts = sliced.active if slicing else sliced.existing
    processes = dict.fromkeys(part.process for part in parts)
    # Replay puts back what was left out. Another process would change the layout of states, so it cannot add one.
    replayed = [part for part in sliced.existing if part.process in processes]
    named = {node.name for node in scenario.nodes} if keeps(NODE_NAMES) else named_nodes(scenario)
    start = Start(scenario, None if keep_names else named)
    tables = [*cluster_kinds(scenario.registry), *(kind for part in replayed for kind in part.tables)]
    tables += [ghost for each in properties for ghost in each.ghost_state]
    rows: dict[Kind[Any], Mapping[str, Any]] = {kind: start.rows[kind] for kind in tables}
    for part in parts:
        rows.update(part.start(scenario, rows))
    model = Model(
        config=Setup(
            scenario=scenario,
            disrupts=sliced.allows(DISRUPTION),
            tracks_readiness=keeps(POD_READINESS) or any(each.reads_readiness for each in properties),
            tracks_zones=keeps(ZONE_CHOICE) or any(each.reads_zones for each in properties),
            counts_every_pool=sliced.is_enabled(STATIC_POOLS),
            open_pools=frozenset() if keeps(UNLISTED_SPECS) else _open_pools(scenario),
            tracks_nominations=keeps(LATER_DISRUPTION),
        ),
        rows=rows,
        processes=tuple(_with_watches(process, parts, replayed) for process in processes),
        controllers=tuple(each for part in replayed for each in part.controllers),
        sliced_out=frozenset(each for part in replayed if part not in parts for each in part.controllers),
        monitors=(*properties, *(each for part in parts for each in part.monitors)),
        families=(MACHINE, REPLICA),
        bounds=scenario.bounds,
        live={CLAIMS: NodeClaim.without_dead_fields},
        transforms={} if sliced.allows(UNLISTED_SPECS) else _transforms(scenario, replayed),
        machine_of=_MACHINE_OF,
        horizon={MACHINE: most_machines(scenario, grows=sliced.allows(MORE_MACHINES))},
    )
    return Assembled(model, start.labels)


def _transforms(scenario: Scenario, parts: Sequence[Part]) -> dict[tuple[str, Kind[Any]], Callable[[Any], Any]]:
    return {(part.process.name, kind): each for part in parts for kind, each in part.transforms(scenario).items()}


def _open_pools(scenario: Scenario) -> frozenset[str]:
    guarded = {pool.name for pool in scenario.every_pool if pool.limits or pool.replicas is not None}
    return frozenset(() if scenario.removes_objects else {pool.name for pool in scenario.every_pool} - guarded)


def _with_watches(process: Process, parts: Sequence[Part], replayed: Sequence[Part]) -> Process:
    informers = tuple(each for part in parts if part.process is process for each in part.informers)
    controllers = (each for part in replayed for each in part.controllers if each.process == process.name)
    watched = [*(kind for each in controllers for kind in each.watches), *(each.kind for each in informers)]
    watches = tuple(kind for kind in dict.fromkeys(watched) if kind.home is Home.API)
    return evolve(process, watches=watches, informers=informers)
