"""A scenario's events. Each happens once, in order; one whose target has gone does nothing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from attrs import asdict, evolve, frozen

from dovetail.controllers.objects.kinds import (
    CLAIMS,
    CLOCK,
    INSTANCES,
    KARPENTER,
    NODES,
    PODS,
    ApiKind,
    View,
    cluster_kinds,
)
from dovetail.controllers.objects.labels import CORDONED
from dovetail.controllers.objects.parts import Part, Possibility
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.registry import Registry
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import (
    CustomAction,
    Event,
    Finish,
    Manifest,
    NodeEvent,
    NodeEventKind,
    NodePatch,
    PatchNodes,
    Put,
    Remove,
    RestartKarpenter,
    SetClock,
    SwitchFault,
)
from dovetail.controllers.objects.workloads import Owner, Pod, Workload
from dovetail.controllers.world.machines import set_readiness
from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.controllers import ANYTIME, WHEN_SETTLED, Actor, Trigger, per_object
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.monitors import Change, Monitor
from dovetail.explorer.runtime.plans import Effect, Persist, Plan, Restart
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete, create, patch
from dovetail.explorer.search.system import Coverage, Mark, Sign


@frozen(cache_hash=True)
class NextEvent:
    """The place of the next event in the scenario's list."""

    index: int


NAME = "scenario"
SCRIPT: Kind[NextEvent] = Kind("script", Home.WORLD)
"""One row, under the empty name, until the last event has happened."""


def as_stored(registry: Registry, manifest: Manifest) -> tuple[ApiKind[Any], Any]:
    """The table and the row that a manifest becomes."""
    if isinstance(manifest, Workload) and manifest.template.owner is Owner.POD:
        return PODS, Pod(pod_name(manifest.name), manifest.template, finished=manifest.finished)
    return next(kind for kind in registry.all(ApiKind) if kind.row is type(manifest)), manifest


def pod_name(workload: str) -> str:
    return workload.removeprefix("Pod/")


def play(view: View, upcoming: NextEvent) -> Iterator[Plan]:
    events = view.config.scenario.events
    event = events[upcoming.index]
    following = NextEvent(upcoming.index + 1) if upcoming.index + 1 < len(events) else None
    yield Plan(tuple(_effects(view, event)), at_once=(Assign(SCRIPT, "", following),), facts=(Says(event.text),))


def _effects(view: View, event: Event) -> Iterator[Effect]:
    stored = partial(as_stored, view.config.scenario.registry)
    match event.action:
        case CustomAction() as action:
            yield from action.effects(view)
        case Put(objects, creates):
            for manifest in objects:
                kind, row = stored(manifest)
                if row.name in view[kind]:
                    yield patch(kind, row.name, lock=None, **_spec_of(kind, row))
                elif creates:
                    # A new pool is not Ready until its controller has looked at its node class.
                    yield create(kind, evolve(row, ready=False) if isinstance(row, NodePool) else row)
        case Remove(objects, force):
            for kind, row in map(stored, objects):
                yield from _delete(view, kind, row.name, force=force)
        case Finish(workload):
            pod = view[PODS].get(pod_name(workload))
            if pod is not None and pod.node is not None:
                yield patch(PODS, pod.name, finished=True, ready=False)
        case NodeEvent(NodeEventKind.DELETE, node, force, of_claim):
            yield from _delete(view, CLAIMS if of_claim else NODES, node, force=force)
        case NodeEvent(what, node):
            yield from _node_event_effects(view, what, node)
        case PatchNodes(patches):
            yield from (_patch_node(view, each) for each in patches if each.node in view[NODES])
        case SetClock(time):
            yield Assign(CLOCK, "", time)
        case RestartKarpenter():
            yield Restart(KARPENTER)
        case SwitchFault(fault, on=True):
            yield Persist(fault, on=True)
        case SwitchFault(fault, on=False):
            covered = (each for each in view.config.scenario.every_fault if fault.matches(each.name, each.where))
            yield from (Persist(each, on=False) for each in covered)


def _delete(view: View, kind: Kind[Any], name: str, *, force: bool) -> Iterator[Effect]:
    """A forced delete allows no grace period, and strips the finalizers."""
    row = view[kind].get(name)
    if row is not None:
        yield Delete(kind, name, at_once=force)
        if force and row.finalizer:
            yield patch(kind, name, finalizer=False)


def _spec_of(kind: ApiKind[Any], row: Any) -> dict[str, Any]:
    if isinstance(row, Pod):
        return {"spec": row.spec}
    kept = ("name", "finalizer", "deleting", *kind.status)
    return asdict(row, recurse=False, filter=lambda field, _: field.name not in kept)


def _patch_node(view: View, change: NodePatch) -> Effect:
    """A cordon and the taint that the node controller keeps in step with it are one write."""
    fields: dict[str, Any] = {}
    if change.do_not_disrupt is not None:
        fields["do_not_disrupt"] = change.do_not_disrupt
    if change.cordoned is not None:
        taints = view[NODES][change.node].taints
        fields["taints"] = taints | {CORDONED} if change.cordoned else taints - {CORDONED}
    return patch(NODES, change.node, **fields)


def _node_event_effects(view: View, what: NodeEventKind, name: str) -> Iterator[Effect]:
    """Expiry and interruption delete the claim outright: no budget, PDB or queued command is consulted."""
    node = view[NODES].get(name)
    if what is NodeEventKind.DRIFT:
        yield patch(INSTANCES, name, drifted=True)
    if what is NodeEventKind.INTERRUPT and name in view[INSTANCES]:
        yield patch(INSTANCES, name, interrupted=True)
    if what in (NodeEventKind.EXPIRE, NodeEventKind.INTERRUPT) and name in view[CLAIMS]:
        yield Delete(CLAIMS, name)
    if what in (NodeEventKind.READY, NodeEventKind.NOT_READY) and node is not None and name in view[INSTANCES]:
        yield set_readiness(node, ready=what is NodeEventKind.READY)


def happened(index: int) -> Coverage:
    return Coverage("event", index)


class Playback(Monitor):
    """A search that never reaches an event says nothing about what follows it, so it must note which it reached."""

    kinds = (SCRIPT,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Mark]:
        yield Mark(happened(change.before.index), Sign.EXERCISED)


def _timing(view: View, upcoming: NextEvent) -> Trigger:
    return WHEN_SETTLED if view.config.scenario.events[upcoming.index].settled else ANYTIME


def player(registry: Registry) -> Part:
    """The part that plays the events. They may change an object of any kind, and any table of the world."""
    kinds = cluster_kinds(registry)
    tables = (kind for part in registry.all(Part) for kind in part.tables if kind.home is Home.WORLD)
    writes = dict.fromkeys((*kinds, *tables, SCRIPT), ANYTHING)
    return Part(
        controllers=(per_object(NAME, WORLD, SCRIPT, play, _timing, watches=kinds, writes=writes),),
        tables=(SCRIPT,),
        start=lambda scenario, _: {SCRIPT: {"": NextEvent(0)} if scenario.events else {}},
        monitors=(Playback(),),
        needs=Possibility(lambda scenario: bool(scenario.events)),
        # It writes only what the scenario lists, which each possibility looks at for itself.
        enables=(),
        rank=120,
    )
