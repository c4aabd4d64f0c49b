"""`events`. They happen in order, so the objects that each one writes are worked out here, once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from attrs import evolve, frozen

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.registry import Declaration
from dovetail.controllers.objects.scenario import (
    Event,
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
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.manifests.patches import patched
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.manifests.reader import read_objects
from dovetail.scenarios.manifests.strategies import note_unmodelled_rollout
from dovetail.scenarios.manifests.workloads import template_data
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted, suggest
from dovetail.scenarios.reading.units import parse_time
from dovetail.scenarios.sections.bounds import read_switched_fault
from dovetail.scenarios.sections.cluster import find, refuse_too_new, scaled
from dovetail.scenarios.sections.names import Names

_NODE_EVENT_TEXTS = {
    NodeEventKind.DRIFT: "drifts {}",
    NodeEventKind.EXPIRE: "expires {}",
    NodeEventKind.INTERRUPT: "interrupts {}",
    NodeEventKind.NOT_READY: "makes {} NotReady",
    NodeEventKind.READY: "makes {} Ready",
}
_MUTABLE_IN_A_POD = ("tolerations", "activeDeadlineSeconds")
_MUTABLE_WHILE_GATED = ("schedulingGates", "nodeSelector", "affinity")


@frozen
class Timeline:
    at_start: tuple[Manifest, ...]
    events: tuple[Event, ...]

    @property
    def every_object(self) -> tuple[Manifest, ...]:
        puts = (event.action for event in self.events if isinstance(event.action, Put))
        return self.at_start + tuple(each for put in puts for each in put.objects)


@frozen(eq=False)
class EventVerb(Declaration):
    """A key of an entry under `events`. `meaning` and `takes`, the shape of its value, go into the schema."""

    name: str
    meaning: str
    read: Callable[[EventReader, Field], Event | None]
    takes: Literal["word", "patches", "counts", "fault", "process"] = "word"


def read_events(field: Field, names: Names, behaviors: Behaviors) -> Timeline:
    reader = EventReader(names, behaviors)
    events = tuple(event for item in field.items() if (event := reader.read(item)))
    objects = names.cluster.objects
    return Timeline(tuple(each for key in objects if key not in reader.latecomers for each in objects[key]), events)


class EventReader:
    """Each method for an event gives None once it has reported a problem."""

    def __init__(self, names: Names, behaviors: Behaviors) -> None:
        self._behaviors = behaviors
        self._names = names
        self._cluster = names.cluster
        self._documents = dict(names.cluster.documents)
        """As the events so far have left them."""
        self._exists: dict[Identity, bool] = {}
        """For each object that an event has named."""
        self._templates: dict[Identity, list[object]] = {}
        """The distinct pod templates that each workload has had, in order."""
        self.latecomers: set[Identity] = set()

    def read(self, item: Field) -> Event | None:
        known = item.report.registry.named(EventVerb)
        item.only((*known, "when", "force"), "an event")
        settled = item["when"].choice(("anytime", "settled"), None) == "settled"
        verbs = [entry for entry in item.entries() if entry.name in known]
        if len(verbs) != 1:
            if verbs or item.sound:
                item.reject(f"must be one event, not {len(verbs)}", "start each event with its own `-`")
            return None
        if item["force"].given and verbs[0].name != "delete":
            item["force"].reject("goes only with `delete`")
        event = known[verbs[0].name].read(self, verbs[0]) if verbs[0].required().given else None
        return event and Event(event.action, event.text, settled)

    # Objects

    def apply(self, field: Field) -> Event | None:
        identity = self._target(field, field.word())
        if identity is None:
            return None
        if self._exists.get(identity):
            field.reject(
                f"names {identity}, which an earlier event takes to exist", "move this event up, or use `patch`"
            )
            return None
        if identity not in self._exists:
            self.latecomers.add(identity)
        self._exists[identity] = True
        self._documents[identity] = self._cluster.documents[identity]
        return Event(Put(self._cluster.objects[identity], create=True), f"applies {identity}")

    def delete(self, field: Field) -> Event | None:
        assert field.parent is not None
        force = field.parent["force"].flag()
        verb = "force-deletes" if force else "deletes"
        if kind := _node_kind(field.word()):
            of_claim = kind is kinds.NODE_CLAIM
            node = self._node(field, field.word(), needs_pool=of_claim)
            return (
                Event(NodeEvent(NodeEventKind.DELETE, node, force, of_claim), f"{verb} {kind.name}/{node}")
                if node
                else None
            )
        identity = self._target(field, field.word())
        if identity is None:
            return None
        self._exists[identity] = False
        return Event(Remove(self._objects(identity, field), force), f"{verb} {identity}")

    def patch(self, field: Field) -> Event | None:
        if field.is_map and any(_node_kind(entry.name) is kinds.NODE for entry in field.entries()):
            return self._patch_nodes(field)
        changes = self._change(field, self._patched)
        return self._put(field, changes, "patches " + " and ".join(str(identity) for identity, _ in changes))

    def scale(self, field: Field) -> Event | None:
        changes = self._change(field, scaled)
        targets = (f"{identity} to {entry.integer(0)}" for identity, entry in changes)
        return self._put(field, changes, "scales " + " and ".join(targets))

    def _change(self, field: Field, edit: Callable[[Document, Field], Document]) -> list[tuple[Identity, Field]]:
        if not field.is_map or not field.filled:
            field.reject("must map `Kind/name` to the change", f"write `{field.name}: {{Kind/name: ...}}`")
        changes = []
        for entry in field.entries():
            if identity := self._target(entry, entry.name):
                # Only a pod stays for a while after its deletion.
                if not self._exists.setdefault(identity, True) and identity.kind is not kinds.POD:
                    entry.reject("changes nothing, as an earlier event deletes it", "`apply` it again first")
                self._documents[identity] = edit(self._documents[identity], entry)
                changes.append((identity, entry))
        return changes

    def _patched(self, document: Document, patch: Field) -> Document:
        if document.kind is kinds.POD and patch.is_map:
            gated = document.open(patch.report)["spec"]["schedulingGates"].filled
            for entry in patch["spec"].entries():
                if entry.name not in _MUTABLE_IN_A_POD + _MUTABLE_WHILE_GATED * gated:
                    entry.reject("cannot change once a pod exists", "patch its metadata, or use a Deployment")
        changed = patched(document, patch)
        if template_data(document) != template_data(changed):
            note_unmodelled_rollout(changed, changed.open(patch.report)["spec"], self._documents)
        return changed

    def _put(self, field: Field, changes: list[tuple[Identity, Field]], text: str) -> Event | None:
        objects: list[Manifest] = []
        for identity, entry in changes:
            new = self._objects(identity, entry)
            refuse_too_new(self._documents[identity], new, self._behaviors, field.report)
            if new and _is_static(new) != _is_static(self._cluster.objects[identity]):
                entry.reject(
                    "turns a dynamic pool into a static one, or the reverse, which the API server refuses",
                    "give the pool spec.replicas from the start or not at all",
                )
            if [each.name for each in new] != [each.name for each in self._cluster.objects[identity]]:
                entry.reject("changes which tasks or PodGroups there are", "use `delete` and `apply` instead")
            objects += new
        return Event(Put(tuple(objects), create=False), text) if objects else None

    def existing(self, field: Field) -> tuple[Manifest, ...]:
        """The objects that a field names, which are taken to exist by now. Empty once a problem has been reported."""
        identity = self._target(field, field.word())
        if identity is None:
            return ()
        self._exists.setdefault(identity, True)
        return self._objects(identity, field)

    def _target(self, field: Field, reference: str) -> Identity | None:
        if _node_kind(reference):
            field.reject("cannot act on a node", f"a Node's events are delete, patch, {', '.join(_NODE_EVENT_TEXTS)}")
            return None
        identity = find(field, reference, self._documents)
        if identity and not kinds.is_relevant(identity.kind):
            field.reject(f"names {identity}, whose kind is not modelled", "if a plug-in declares it, add --plugin FILE")
            return None
        if identity and not self._cluster.objects[identity]:
            field.reject(f"names {identity}, which cannot change during a run", "compare with a variant instead")
            return None
        return identity

    def _objects(self, identity: Identity, field: Field) -> tuple[Manifest, ...]:
        objects = read_objects(self._documents[identity], self._cluster.admission, field.report)
        seen = self._templates.setdefault(identity, [template_data(self._cluster.documents[identity])])
        if (template := template_data(self._documents[identity])) not in seen:
            seen.append(template)
        revision = seen.index(template)
        return tuple(
            evolve(each, template=evolve(each.template, revision=revision)) if isinstance(each, Workload) else each
            for each in objects
        )

    # Nodes

    def node_event(self, field: Field) -> Event | None:
        what = NodeEventKind(field.name)
        node = self._node(field, field.word(), needs_pool=what in (NodeEventKind.DRIFT, NodeEventKind.EXPIRE))
        return Event(NodeEvent(what, node), _NODE_EVENT_TEXTS[what].format(f"Node/{node}")) if node else None

    def _patch_nodes(self, field: Field) -> Event | None:
        patches = []
        for entry in field.entries():
            if _node_kind(entry.name) is not kinds.NODE:
                entry.reject("cannot share an event with a patch to a Node", "give it an event of its own")
            elif node := self._node(entry, entry.name, needs_pool=False):
                patches.append(_read_node_patch(entry, node))
        text = "patches " + " and ".join(f"Node/{each.node}" for each in patches)
        return Event(PatchNodes(tuple(patches)), text) if patches else None

    def _node(self, field: Field, reference: str, *, needs_pool: bool) -> str | None:
        name = reference.rpartition("/")[2]
        if not _node_kind(reference) or name not in self._names.nodes:
            remedy = suggest(f"Node/{name}", [f"Node/{each}" for each in self._names.nodes])
            field.reject(f"names {quoted(reference)}, which is not a starting node", remedy or "list it under `nodes`")
        elif needs_pool and not self._names.nodes[name]:
            field.reject(f"names {quoted(reference)}, but that node has no NodeClaim", "give the node a `pool`")
        return name if field.sound else None

    # The rest

    def switch_fault(self, field: Field) -> Event:
        fault, on = read_switched_fault(field, self._names), field.name == "startFault"
        scope = ", ".join(f"{key} {value}" for key, value in fault.where.items())
        return Event(
            SwitchFault(fault, on), f"{'starts' if on else 'stops'} the fault {fault.name}{scope and f' for {scope}'}"
        )

    def clock(self, field: Field) -> Event | None:
        time = field.parsed(parse_time, None)
        return Event(SetClock(time), f"moves the clock to {time:%A %Y-%m-%d %H:%M} UTC") if time else None

    def restart(self, field: Field) -> Event:
        field.choice(("karpenter",), None)
        return Event(RestartKarpenter(), "restarts Karpenter")


def _read_node_patch(field: Field, node: str) -> NodePatch:
    what = "a field of a Node that can be patched here"
    field.required().only(("metadata", "spec"), what)
    annotation = field["metadata"].only(("annotations",), what)["annotations"][DO_NOT_DISRUPT]
    unschedulable = field["spec"].only(("unschedulable",), what)["unschedulable"]
    # A null takes the value away, so what counts is whether the key was written.
    return NodePatch(
        node,
        do_not_disrupt=annotation.text() == "true" if annotation.node else None,
        cordoned=unschedulable.flag() if unschedulable.node else None,
    )


def _is_static(objects: tuple[Manifest, ...]) -> bool:
    return any(isinstance(each, NodePool) and each.replicas is not None for each in objects)


def _node_kind(reference: str) -> kinds.ManifestKind | None:
    spelling = reference.rpartition("/")[0]
    return next((kind for kind in (kinds.NODE, kinds.NODE_CLAIM) if kind.answers_to(spelling)), None)


APPLY = EventVerb("apply", "Create Kind/name, which is then left out of the starting state.", EventReader.apply)
DELETE = EventVerb("delete", "Delete Kind/name.", EventReader.delete)
PATCH = EventVerb("patch", "Kind/name to a patch.", EventReader.patch, "patches")
SCALE = EventVerb("scale", "Kind/name to a count.", EventReader.scale, "counts")
DRIFT, EXPIRE, INTERRUPT, NOT_READY, READY = (
    EventVerb(each.value, "Node/name", EventReader.node_event) for each in _NODE_EVENT_TEXTS
)
START_FAULT = EventVerb("startFault", "From now on, this fault strikes every time.", EventReader.switch_fault, "fault")
STOP_FAULT = EventVerb("stopFault", "This fault strikes no more.", EventReader.switch_fault, "fault")
CLOCK = EventVerb("clock", "Move the time, such as to 2024-01-01T18:00.", EventReader.clock)
RESTART = EventVerb("restart", "Restart Karpenter.", EventReader.restart, "process")
