"""Karpenter's own memory, as the tables and facts that properties read."""

from __future__ import annotations

from typing import Any

from dovetail.confirm.objects import Context, instance_of
from dovetail.confirm.protocol import Json
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES, KnownClaim, StateNode
from dovetail.controllers.disruption.commands import (
    COMMANDS,
    LOOP,
    QUEUE,
    Admitted,
    Command,
    CommandEnded,
    Member,
    Proposal,
    StartEnded,
)
from dovetail.controllers.objects.kinds import CLAIMS, MACHINE, Setup
from dovetail.controllers.objects.pools import Reason
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.driven import DrivenState
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Change

_INFORMER = ("cluster state", "")


class RealMemory:
    """`latest` is the host's last account of cluster state and the disruption queue."""

    def __init__(self, context: Context, state: DrivenState[Setup]) -> None:
        self.latest: Json = {"nodes": {}, "claims": {}, "commands": {}, "ended": {}}
        self._context = context
        self._state = state
        self._versions: dict[str, Any] = {}
        self._pools: dict[str, str] = {}
        self._deletes_failed: set[str] = set()
        self._deleting: set[str] = set()

    def note_version(self, real: Json, change: Change) -> None:
        """Cluster state is told by the versions of the objects that it holds."""
        self._versions[real["metadata"]["resourceVersion"]] = change.after
        if change.kind is CLAIMS:
            self._pools[real["metadata"]["name"]] = change.after.pool

    def note_delete(self, actor: Actor, *, failed: bool) -> None:
        """Whether a command's deletes all succeeded cannot be read from the queue."""
        if actor[0] == QUEUE:
            (self._deletes_failed if failed else self._deleting).add(actor[1])

    def begin_pass(self, actor: Actor) -> None:
        if actor[0] == QUEUE:
            self._deletes_failed.discard(actor[1])
            self._deleting.discard(actor[1])

    def read(self, memory: Json) -> None:
        self.latest, state = memory, self._state
        commands = {each.name: each for each in map(self._command, memory["commands"].items())}
        known = dict(state.truth[COMMANDS].items()) if memory["commands"] or memory["ended"] else {}
        for real, succeeded in memory["ended"].items():
            key = self._name(real)
            deleted_all = key in self._deleting - self._deletes_failed
            state.announce((QUEUE, key), CommandEnded(known.pop(key), deleted_all, succeeded))
            state.put((QUEUE, key), COMMANDS, key, None)
        # A command is first seen once it has started. It is admitted before its own marks are read.
        started = [each for key, each in commands.items() if key not in known]
        for each in started:
            state.announce((LOOP, ""), Admitted(Proposal(each.reason, each.members, each.members)))
        self._replace(STATE_NODES, {each.name: each for each in map(self._state_node, memory["nodes"].items())})
        self._replace(KNOWN_CLAIMS, dict(map(self._known_claim, memory["claims"].items())))
        self._replace(COMMANDS, commands)
        if started:
            self.end_start()

    def end_start(self) -> None:
        self._state.announce((LOOP, ""), StartEnded())

    def _replace(self, kind: Kind[Any], rows: dict[str, Any]) -> None:
        for name in sorted({*self._state.truth[kind], *rows}):
            self._state.put(_INFORMER, kind, name, rows.get(name))

    def _name(self, real: str) -> str:
        return self._context.names.model(MACHINE, real)

    def _state_node(self, entry: tuple[str, Json]) -> StateNode:
        provider, node = entry
        return StateNode(
            instance_of(self._context, provider),
            claim=self._versions.get(node["claimVersion"]),
            node=self._versions.get(node["nodeVersion"]),
            marked=node["marked"],
        )

    def _known_claim(self, entry: tuple[str, str]) -> tuple[str, KnownClaim]:
        real, provider = entry
        return self._name(real), KnownClaim(self._pools[real], instance_of(self._context, provider) or None)

    def _command(self, entry: tuple[str, Json]) -> Command:
        real, command = entry
        members = (Member(self._name(c["node"]), self._name(c["claim"]), c["pool"]) for c in command["candidates"])
        waiting = frozenset(map(self._name, command["waiting"]))
        return Command(self._name(real), Reason(command["reason"]), frozenset(members), waiting)
