"""Answering Karpenter's API writes and cloud calls."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from dovetail.confirm.cloud import write_instance
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import is_visible
from dovetail.confirm.objects import BY_API_KIND, instance_of, provider_id, read_claim
from dovetail.confirm.protocol import CALL, REPLY, START, Gate, Json
from dovetail.controllers.objects.instance_types import LaunchRequest
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, MACHINE, NODE_CLASSES, PODS
from dovetail.controllers.objects.launching import launch, offers, terminate
from dovetail.controllers.objects.machines import Instance, Phase
from dovetail.controllers.objects.scenario import NO_CAPACITY
from dovetail.controllers.objects.subresources import Evict
from dovetail.controllers.provisioning.provider import note_shortage, shortages
from dovetail.explorer.runtime.bounds import LOST_REPLY, WRITE_ERROR
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.writes import Assign, RejectedError

# Karpenter compares some times for equality, so a clock that stood still would hide changes from it.
TICK_SECONDS = 0.001
_READS = ("get", "list")


@frozen
class Call:
    """A call that waits at its gate, in the model's terms. `change` is what it would do if no fault struck it."""

    gate: Gate
    verb: str
    kind: Kind[Any] | None
    name: str
    change: Change | None = None
    refusal: str | None = None
    """The host's word for how the call fails by itself."""

    @property
    def reads(self) -> bool:
        return self.verb in _READS


def preview(cluster: RealCluster, gate: Gate, like: Any = None) -> Call:
    """A new object takes its name from `like`, and a launch its machine too if the claim allows that."""
    if gate.kind == INSTANCES.name:
        return _launch(cluster, gate, like) if gate.verb == "create" else _instance_call(cluster, gate)
    translation, truth = BY_API_KIND.get(gate.kind), cluster.truth
    if translation is None:
        return Call(gate, gate.verb, None, gate.name)
    kind, name = translation.kind, cluster.names.model(translation.family, gate.name)
    if gate.refusal:
        return Call(gate, gate.verb, kind, name)
    if gate.verb == "create":
        name = like.name if like else ""
        created = evolve(translation.read(cluster, gate.object or {}, None), name=name)
        return Call(gate, gate.verb, kind, name, Change(kind, name, None, created))
    before = truth[kind].get(name)
    if gate.verb == "evict":
        try:
            Evict(PODS, name).applied_to(before, truth)
        except RejectedError:
            return Call(gate, gate.verb, kind, name, refusal="refused")
    after = gate.object and translation.read(cluster, gate.object, before)
    return Call(gate, gate.verb, kind, name, Change(kind, name, before, after))


def _instance_call(cluster: RealCluster, gate: Gate) -> Call:
    name = instance_of(cluster, gate.name)
    instance = cluster.truth[INSTANCES].get(name)
    verb = terminate(name).verb if gate.verb == "delete" else gate.verb
    if instance is None:
        return Call(gate, verb, INSTANCES, name, refusal=None if verb == "list" else "notFound")
    after = instance if verb in _READS else terminate(name).applied_to(instance, cluster.truth)
    return Call(gate, verb, INSTANCES, name, Change(INSTANCES, name, instance, after))


def _launch(cluster: RealCluster, gate: Gate, like: Instance | None) -> Call:
    claim, truth = read_claim(cluster, gate.object or {}, None), cluster.truth
    call = Call(gate, gate.verb, INSTANCES, claim.name)
    node_class = cluster.watches.as_seen(truth)[NODE_CLASSES].get(claim.template.node_class)
    if node_class is None or not node_class.ready:
        return evolve(call, refusal="nodeClassNotReady")
    machines = list(offers(truth.config, claim.pool, _request_of(cluster, gate), shortages(truth)))
    if not machines:
        return evolve(call, refusal=NO_CAPACITY)
    name = claim.name if claim.name not in truth[INSTANCES] else like.name if like else ""
    machine = like.machine if like and like.machine in machines else machines[0]
    return evolve(call, change=Change(INSTANCES, name, None, Instance(name, machine, claim.name)))


def _request_of(cluster: RealCluster, gate: Gate) -> LaunchRequest:
    request = read_claim(cluster, {**(gate.object or {}), "status": {}}, None).request
    assert request is not None
    return request


def answer(cluster: RealCluster, call: Call, fault: str | None = None) -> bool:
    """Let a call take effect, and leave it waiting for its reply. False if it fails.

    `fault` strikes it, and so does any that always strikes.
    """
    if call.kind is INSTANCES:
        given = {"fault": call.refusal} if call.refusal else _cloud_answer(cluster, call, fault)
    else:
        operation = {"verb": call.verb, "kind": call.gate.kind, "name": call.name}
        always = (each for each in (WRITE_ERROR, LOST_REPLY) if _always_strikes(cluster, each, operation))
        given = {"fault": fault or next(always, call.refusal)}
        if call.verb == "create" and given["fault"] != WRITE_ERROR:
            given["name"] = _name_machine(cluster, call.name, call.gate.name.removesuffix("-"))
    if call.kind is CLAIMS and call.verb == "delete":
        cluster.memory.note_delete(cluster.actor_of(call.gate.reconcile), failed=bool(given["fault"]))
    cluster.send(open={"gate": call.gate.id} | {key: value for key, value in given.items() if value})
    return not (given.get("fault") or call.gate.refusal)


def answer_aside(cluster: RealCluster, call: Call) -> bool:
    """Answer a call that is part of no step. One that would make Karpenter staler than the model fails, for now."""
    harms = call.change is not None and (cluster.watches.would_hide(call.change) or _outdates_a_pause(cluster, call))
    return answer(cluster, call, WRITE_ERROR if harms else None)


def _outdates_a_pause(cluster: RealCluster, call: Call) -> bool:
    """Whether a write that the model lacks would make a paused one conflict, whose retry a stale watch could hinder."""
    if call.verb != "patch" or is_visible(call.change) or not any(cluster.watches.behind.values()):
        return False
    paused = (each for each in cluster.gates if each.at == CALL and cluster.is_held(each.reconcile))
    return any(each.request == call.gate.request and each.reconcile != call.gate.reconcile for each in paused)


def _always_strikes(cluster: RealCluster, fault: str, operation: Any) -> bool:
    return any(each.matches(fault, operation) for each in cluster.always)


def _name_machine(cluster: RealCluster, name: str, stem: str) -> str:
    """With no name in the model, it goes by its real one."""
    real = cluster.names.fresh(MACHINE, stem)
    cluster.names.bind(MACHINE, name or real, real)
    return real


def _cloud_answer(cluster: RealCluster, call: Call, fault: str | None) -> Json:
    actor, change = cluster.actor_of(call.gate.reconcile), call.change
    if change is None:
        running = (each for each in cluster.truth[INSTANCES].values() if each.phase is not Phase.STOPPING)
        return {"instances": [write_instance(cluster, each) for each in running]}
    if call.verb == "create":
        instance: Instance = change.after
        risks = launch(call.name, instance.machine).risks
        risk = next((r for r in risks if r.fault == fault or _always_strikes(cluster, r.fault, r.operation)), None)
        if risk and risk.instead is None:
            noted = note_shortage(cluster.truth, _request_of(cluster, call.gate), instance.machine)
            for write in noted if risk.fault == NO_CAPACITY else ():
                if isinstance(write, Assign):
                    cluster.state.put(actor, write.kind, write.name, write.row)
            return {"fault": risk.fault}
        name = instance.name
        if name != call.name:
            name = cluster.names.model(MACHINE, _name_machine(cluster, name, instance.machine.pool or ""))
        change = Change(INSTANCES, name, None, evolve(risk.instead if risk else instance, name=name))
        cluster.machines[provider_id(cluster, name)] = instance.machine
    cluster.commit(actor, change)
    return {"instances": [write_instance(cluster, change.after)]}


def let_through(cluster: RealCluster, gate: Gate) -> None:
    """Open a gate that needs no answer."""
    if gate.at == START:
        cluster.woken.add(actor := cluster.actor_of(gate.reconcile))
        cluster.memory.begin_pass(actor)
    cluster.send(open={"gate": gate.id})


def _free_gates(cluster: RealCluster) -> Iterator[Gate]:
    """The calls of reconciles that are not held. Replies come first, so that each reconcile runs to its end."""
    free = [each for each in cluster.gates if not cluster.is_held(each.reconcile)]
    return (each for at in (REPLY, CALL) for each in free if each.at == at)


def serve_one(cluster: RealCluster) -> bool:
    """Bring the watches up to date, and open one gate of a reconcile that is not held. False if there is none."""
    cluster.show()
    gate = next(_free_gates(cluster), None)
    if gate is not None and gate.at == CALL:
        answer_aside(cluster, preview(cluster, gate))
    elif gate is not None:
        let_through(cluster, gate)
    return gate is not None


def serve(cluster: RealCluster) -> None:
    while serve_one(cluster):
        pass


def wait(cluster: RealCluster, seconds: float = TICK_SECONDS) -> None:
    """Let time pass, but only until something comes to a gate."""
    cluster.send(advance=max(seconds, TICK_SECONDS))
    cluster.keep_clock()


def wait_until(cluster: RealCluster, time: float) -> None:
    while cluster.now <= time:
        wait(cluster, time - cluster.now + TICK_SECONDS)
        serve(cluster)
