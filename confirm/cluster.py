"""Real Karpenter in a cluster that we play, and that cluster as rows of the model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve

from dovetail.confirm import cloud
from dovetail.confirm.comparing import is_visible
from dovetail.confirm.counterparts import BY_REAL, COUNTERPARTS, NEVER_RUN, PROVIDERS_OWN
from dovetail.confirm.memory import RealMemory
from dovetail.confirm.names import RealNames
from dovetail.confirm.objects import BY_API_KIND, BY_KIND, TRANSLATIONS, Translation, provider_id, timestamp
from dovetail.confirm.protocol import Gate, Host, Json, Reconcile
from dovetail.confirm.watches import Watches
from dovetail.controllers.disruption.commands import LOOP
from dovetail.controllers.objects.behaviors import FeatureGate
from dovetail.controllers.objects.kinds import (
    CLAIMS,
    CLOCK,
    INSTANCES,
    KARPENTER,
    MACHINE,
    PODS,
    REPLICA,
    Setup,
    View,
    claim_of,
)
from dovetail.controllers.objects.registry import built_in
from dovetail.controllers.provisioning.provider import SOLD_OUT, shortages
from dovetail.explorer.runtime.bounds import Fault
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.driven import DrivenState
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Change, Restarted

EVERY_COUNTERPART = tuple(Reconcile(each.real) for each in COUNTERPARTS)
_NOBODY = ("", "")
# Static pools would fill up before their starting nodes are there.
_HELD_AT_FIRST = tuple(each for each in EVERY_COUNTERPART if each.controller.startswith(("static.", "provisioner")))


def _surroundings(model: Model[Setup]) -> Model[Setup]:
    """The model without Karpenter."""
    return evolve(
        model,
        sliced_out=frozenset(),
        processes=tuple(evolve(each, informers=()) if each.name == KARPENTER else each for each in model.processes),
        controllers=tuple(c for c in model.controllers if c.process != KARPENTER or c.name in PROVIDERS_OWN),
    )


def _merge_patch(before: Json, after: Json) -> Json:
    patch: Json = dict.fromkeys(before.keys() - after.keys())
    for key, value in after.items():
        if before.get(key) != value:
            nested = isinstance(value, dict) and isinstance(before.get(key), dict)
            patch[key] = _merge_patch(before[key], value) if nested else value
    return patch


class RealCluster:
    """The host's store is the truth about objects. `state` has it as rows, with the cloud and Karpenter's memory.

    The monitors of `model` follow every change to it. `changes` collects those that are visible, `woken` the actors
    whose reconciles begin, and `logs` what Karpenter says.
    """

    def __init__(self, host: Host, model: Model[Setup], starting_nodes: Mapping[str, str], seed: int) -> None:
        self.state = DrivenState(_surroundings(model))
        self.names = RealNames(seed)
        self.memory = RealMemory(self, self.state)
        self.watches = Watches()
        self.now = model.config.scenario.clock.timestamp()
        self.gates: list[Gate] = []
        self.running: set[Reconcile] = set()
        self.held: frozenset[Reconcile] = frozenset()
        self.always: list[Fault] = []
        """The faults that strike every time."""
        self.changes: list[Change] = []
        self.woken: set[Actor] = set()
        self.logs: list[Json] = []
        self._host = host
        self._objects: dict[tuple[str, str], Json] = {}
        self._companions: dict[tuple[str, str], Json] = {}
        self._holds: Json = {}
        self._offered: object = None
        for name, label in starting_nodes.items():
            self.names.bind(MACHINE, name, label)
        for name in self.truth[INSTANCES].keys() - starting_nodes.keys():
            self.names.bind(MACHINE, name, name)
        self.machines = {provider_id(self, name): each.machine for name, each in self.truth[INSTANCES].items()}

    @property
    def truth(self) -> View:
        return self.state.truth

    def stored(self, kind: Kind[Any], name: str) -> Json | None:
        translation = BY_KIND[kind]
        return self._objects.get((translation.api_kind, self.names.real(translation.family, name)))

    def actor_of(self, reconcile: Reconcile) -> Actor:
        """The model's name for a reconcile."""
        counterpart = BY_REAL.get(reconcile.controller)
        if counterpart is None:
            return reconcile.controller, reconcile.key
        if counterpart.family is None:
            pod = self.truth[PODS].get(self.names.model(REPLICA, reconcile.key))
            claim = pod and pod.node and claim_of(self.truth, pod.node)
            return counterpart.model, claim.name if claim else ""
        return counterpart.model, self.names.model(counterpart.family, reconcile.key)

    def is_held(self, reconcile: Reconcile) -> bool:
        return reconcile in self.held or Reconcile(reconcile.controller) in self.held

    def start(self) -> None:
        """Start Karpenter on an empty cluster. `populate` then fills it."""
        for name in sorted({each.template.namespace for each in self.truth.config.scenario.every_workload}):
            self._host.send(write={"verb": "create", "apiVersion": "v1", "kind": "Namespace", "key": name, "body": {}})
        self.hold(_HELD_AT_FIRST)
        self.restart()

    def populate(self, translation: Translation) -> None:
        """Write the starting rows of one kind."""
        if translation.kind is CLAIMS:
            self.hold(EVERY_COUNTERPART)
        for name, row in list(self.truth[translation.kind].items()):
            self._mirror(_NOBODY, translation, Change(translation.kind, name, None, row))

    def restart(self) -> None:
        behaviors = self.truth.config.scenario.behaviors
        gates = ",".join(f"{gate.name}={behaviors[gate]}" for gate in built_in().all(FeatureGate))
        self.watches = Watches()
        self.state.announce(_NOBODY, Restarted(KARPENTER))
        for name in [each.key for each in shortages(self.truth)]:
            self.state.put(_NOBODY, SOLD_OUT, name, None)
        self._keep_catalog()
        self.send(start={"time": timestamp(self.now), "flags": [f"--feature-gates={gates}"]})

    def hold(self, reconciles: Iterable[Reconcile], reads: Iterable[str] = ()) -> None:
        """From now on only these wait at their start, and only in these functions do their reads."""
        self.held = frozenset((*reconciles, *NEVER_RUN))
        holds = {"reconciles": [each._asdict() for each in sorted(self.held)], "reads": sorted(reads)}
        if holds != self._holds:
            self._holds = holds
            self.send(hold=holds)

    def play(self, actor: Actor, change: Change) -> None:
        """Make a change as someone other than Karpenter."""
        translation = BY_KIND.get(change.kind)
        if not (translation and self._mirror(actor, translation, change)):
            self.commit(actor, change)

    def commit(self, actor: Actor, change: Change) -> None:
        """Take in a change, whoever made it."""
        self.state.put(actor, change.kind, change.name, change.after)
        if is_visible(change):
            self.changes.append(change)

    def show(self) -> None:
        """Let Karpenter see all that it is not to miss."""
        self._keep_catalog()
        self._deliver()
        self._keep_statuses()
        self._deliver()

    def _deliver(self) -> None:
        for kind, count in self.watches.take_due():
            self.send(deliver={"kind": BY_KIND[kind].api_kind, "count": count})

    def _keep_statuses(self) -> None:
        for translation in TRANSLATIONS:
            if translation.status is None:
                continue
            for name, row in self.truth[translation.kind].items():
                stored = self.stored(translation.kind, name)
                status = translation.status(self.watches.as_seen(self.truth), row)
                if stored and not status.items() <= stored["status"].items():
                    self._write(_NOBODY, translation, name, stored["apiVersion"], "patch", body={"status": status})

    def send(self, actor: Actor = _NOBODY, expected: Any = None, **command: Any) -> None:
        """Send a command, and take in what comes of it. `expected` is the row that our own write should leave."""
        was_disrupting = Reconcile(LOOP) in self.running
        reply = self._host.send(**command)
        self.now = max(self.now, reply["time"])
        self.gates = [Gate(**each) for each in reply.get("gates", ())]
        self.running = {Reconcile(**each) for each in reply.get("running", ())}
        self.logs += reply.get("logs", ())
        for each in (each for each in reply.get("changes", ()) if each["kind"] in BY_API_KIND):
            writer = Reconcile(**each["by"])
            self._take_in(self.actor_of(writer) if writer.controller else actor, each, expected)
        if "memory" in reply:
            self.memory.read(reply["memory"])
        if was_disrupting and Reconcile(LOOP) not in self.running:
            self.memory.end_start()

    def _take_in(self, actor: Actor, made: Json, expected: Any) -> None:
        translation, real = BY_API_KIND[made["kind"]], made["object"]
        name = self.names.model(translation.family, made["key"])
        before = self.truth[translation.kind].get(name)
        change = Change(translation.kind, name, before, real and translation.read(self, real, expected or before))
        if real is None:
            del self._objects[made["kind"], made["key"]]
        else:
            self._objects[made["kind"], made["key"]] = real
            self.memory.note_version(real, change)
        self.watches.note(change)
        self.commit(actor, change)

    def _mirror(self, actor: Actor, translation: Translation, change: Change) -> bool:
        """Make a change in the host's store. False if it makes no difference there."""
        before, after = ((row and translation.write(self, row)) or {} for row in (change.before, change.after))
        if not (before or after):
            return False
        name, version, sent = change.name, (after or before)["apiVersion"], len(self._host.transcript)
        if not before:
            self.names.bind(translation.family, name, translation.key(self, change.after))
        for real in translation.companions(self, change.after) if after else ():
            self._keep_companion(real)
        if not before:
            key = self.names.real(translation.family, name)
            identity = {"namespace": key.rpartition("/")[0]} | (
                {"uid": self.names.uid()} if change.kind is PODS else {}
            )
            body = after | {"metadata": after.get("metadata", {}) | identity}
            self._write(actor, translation, name, version, "create", change.after, body=body)
        elif not after:
            self._write(actor, translation, name, version, "delete", grace=0)
            if self.stored(change.kind, name):
                self._write(actor, translation, name, version, "patch", body={"metadata": {"finalizers": None}})
        elif change.after.deleting and not change.before.deleting:
            self._write(actor, translation, name, version, "delete", change.after)
        elif patch := _merge_patch(before, after):
            self._write(actor, translation, name, version, "patch", change.after, body=patch)
        return any("changes" in each["reply"] for each in self._host.transcript[sent:])

    def _keep_companion(self, real: Json) -> None:
        kind, metadata = real["kind"], real["metadata"]
        key = f"{metadata.get('namespace', '')}/{metadata['name']}".lstrip("/")
        known, self._companions[kind, key] = self._companions.get((kind, key)), real
        if known != real:
            verb = "patch" if known else "create"
            self._host.send(
                write={"verb": verb, "apiVersion": real["apiVersion"], "kind": kind, "key": key, "body": real}
            )
            self._host.send(deliver={"kind": kind, "count": 1})

    def _write(
        self, actor: Actor, translation: Translation, name: str, version: str, verb: str, row: Any = None, **rest: Any
    ) -> None:
        key = self.names.real(translation.family, name)
        self.send(
            actor, row, write={"verb": verb, "apiVersion": version, "kind": translation.api_kind, "key": key} | rest
        )

    def _keep_catalog(self) -> None:
        if (sold_out := shortages(self.truth)) != self._offered:
            self._offered = sold_out
            self.send(offer=list(cloud.catalog(self.truth)))

    def keep_clock(self) -> None:
        """Properties that read the clock go by the real one."""
        clock = self.truth[CLOCK][""]
        self.state.put(_NOBODY, CLOCK, "", clock.fromtimestamp(self.now, clock.tzinfo))
