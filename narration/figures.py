"""The figures that each built-in property is about, to be plotted along its counterexample.

The properties of a pool's limits, budgets and replicas have the charts of `charts`. Any other property that has no
entry here is plotted by what it reads: see `readings`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch
from typing import NamedTuple

from dovetail.controllers.cluster.state import unlaunched
from dovetail.controllers.disruption.commands import COMMANDS
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, WORKLOADS, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.workloads import Pod
from dovetail.properties import commands, drains, launches, placement, workloads
from dovetail.properties.base import Property, workload_pods


class Figure(NamedTuple):
    name: str
    value: float | None
    role: str = "other"
    """As for a `Series`."""


@singledispatch
def figures(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    """The figures at one moment, the main one first. `subject` is the name of the node or the workload at fault."""
    yield from ()


def _pods_of(truth: View, workload: str) -> list[Pod]:
    return [pod for pod in truth[PODS].values() if pod.spec.workload == workload and pod.active]


def _deleting(truth: View) -> Figure:
    return Figure("deleting NodeClaims", sum(claim.deleting for claim in truth[CLAIMS].values()))


def _commands(truth: View) -> Figure:
    return Figure("commands in the queue", len(truth[COMMANDS]))


def _pending(truth: View) -> Figure:
    return Figure("pending pods", len(workload_pods(truth, None)))


def _is_deleting(truth: View, node: str | None) -> bool:
    return any(row and row.deleting for row in (truth[CLAIMS].get(node or ""), truth[NODES].get(node or "")))


@figures.register(drains.EmptyMeansEmpty)
@figures.register(drains.TerminationCompletes)
def _of_a_node(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("pods on the node", len(workload_pods(truth, subject)))
    yield _deleting(truth)
    yield _pending(truth)


@figures.register(launches.NoSurplusLaunch)
def _of_a_launch(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("NodeClaims", len(truth[CLAIMS]))
    yield Figure("nodes that run a workload pod", sum(bool(workload_pods(truth, node)) for node in truth[NODES]))
    yield _pending(truth)


@figures.register(drains.ProtectedPodsStay)
@figures.register(drains.DrainOrder)
@figures.register(workloads.JobsSurvive)
def _of_a_drain(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    pods = _pods_of(truth, subject)
    yield Figure("its pods on deleting nodes", sum(_is_deleting(truth, pod.node) for pod in pods))
    yield Figure("its bound pods", sum(pod.node is not None for pod in pods))
    others = (pod for pod in truth[PODS].values() if pod.spec.workload != subject and not pod.finished)
    yield Figure("other pods on deleting nodes", sum(_is_deleting(truth, pod.node) for pod in others))


@figures.register(drains.MinAvailable)
def _of_availability(judge: drains.MinAvailable, truth: View, subject: str) -> Iterator[Figure]:
    pod = next((each for each in truth[PODS].values() if each.spec.workload == subject), None)
    measured = [(ready, floor) for _, ready, floor in judge.availability(truth, pod)] if pod else []
    ready, floor = min(measured, key=lambda each: each[0] - each[1], default=(0, None))
    yield Figure("Ready pods", ready)
    yield Figure("asked for", floor, "floor")


@figures.register(workloads.RolloutCompletes)
def _of_a_rollout(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    workload, pods = truth[WORKLOADS].get(subject), _pods_of(truth, subject)
    updated = [pod for pod in pods if workload and pod.spec.revision == workload.template.revision]
    yield Figure("updated and Ready", sum(pod.ready for pod in updated))
    yield Figure("updated, not Ready", sum(not pod.ready for pod in updated))
    yield Figure("old pods", len(pods) - len(updated))
    yield Figure("replicas", workload.replicas if workload else None, "floor")


@figures.register(placement.PodsScheduled)
@figures.register(placement.PodsSchedulable)
@figures.register(placement.PlacementValid)
def _of_scheduling(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield _pending(truth)
    yield Figure("NodeClaims", len(truth[CLAIMS]))
    yield Figure("Ready nodes", sum(node.ready for node in truth[NODES].values()))


@figures.register(commands.ReplaceBeforeDelete)
def _of_replacing(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    starting = (claim for claim in truth[CLAIMS].values() if not claim.has(Condition.INITIALIZED))
    yield Figure("NodeClaims not yet initialized", len(list(starting)))
    yield _deleting(truth)


@figures.register(commands.TaintBeforeDelete)
@figures.register(commands.NoStaleTaint)
def _of_taints(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("tainted nodes", sum(DISRUPTED in node.taints for node in truth[NODES].values()))
    yield _commands(truth)
    yield _deleting(truth)


@figures.register(commands.TruthfulOutcome)
@figures.register(commands.NoStuckCommand)
def _of_commands(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    members = [member for command in truth[COMMANDS].values() for member in command.members]
    left = (claim for member in members if (claim := truth[CLAIMS].get(member.claim)) and not claim.deleting)
    yield _commands(truth)
    yield Figure("their candidates", len(members))
    yield Figure("candidates still to delete", len(list(left)))


@figures.register(commands.DriftCompletes)
def _of_drift(judge: commands.DriftCompletes, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("drifted nodes", len(list(judge.open(truth))))
    yield _commands(truth)
    yield _deleting(truth)


@figures.register(launches.OneInstancePerClaim)
@figures.register(launches.NoLeakedInstance)
def _of_instances(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("instances", len(truth[INSTANCES]))
    yield Figure("NodeClaims", len(truth[CLAIMS]))
    yield Figure("initialized nodes", sum(node.initialized for node in truth[NODES].values()))


@figures.register(launches.StateSyncs)
def _of_the_sync_gate(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("NodeClaims not launched", sum(claim.provider_id is None for claim in truth[CLAIMS].values()))
    yield Figure("as cluster state counts", len(unlaunched(truth)), "seen")


@figures.register(launches.ClusterSettles)
def _of_settling(judge: Property, truth: View, subject: str) -> Iterator[Figure]:
    yield Figure("NodeClaims", len(truth[CLAIMS]))
    yield Figure("Nodes", len(truth[NODES]))
    yield _pending(truth)
