"""Workloads and what happens to them, and the pods that the model's controllers leave after each action."""

import random
from collections import Counter
from typing import NamedTuple

from attrs import evolve, frozen

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.objects.kinds import NODES, PDBS, PODS, WORKLOADS
from dovetail.controllers.objects.scenario import Put
from dovetail.controllers.objects.subresources import disruptions_allowed
from dovetail.controllers.objects.workloads import COMPLETION_INDEX, POD_INDEX, POD_NAME
from dovetail.controllers.world import deployments, jobs, owners, stateful_sets, taint_eviction
from dovetail.explorer.runtime.driven import DrivenState
from dovetail.explorer.runtime.writes import Delete
from tests import support

COMPARED_LABELS = ("app", "version", POD_NAME, POD_INDEX, COMPLETION_INDEX)
NODE_NAMES = "ab"

READY, READY_ON_B = "make a pod Ready on a", "make a pod Ready on b"
EVICT, STOP, SILENCE = "evict a pod", "stop a terminating pod", "make a NotReady"
SUCCEED, FAIL = "let the running pod succeed", "let the running pod fail"

_PARTS = (owners.OWNERS, deployments.DEPLOYMENTS, stateful_sets.STATEFUL_SETS, jobs.BATCH_JOBS)
_CONTROLLERS = (*(each for part in _PARTS for each in part.controllers), taint_eviction.TAINT_EVICTION.controllers[0])
_ACTOR = ("test", "")


@frozen
class Lifecycle:
    """An action is one of the names above, or a patch to the spec of the first document."""

    documents: list
    actions: list


class PodState(NamedTuple):
    labels: tuple
    node: str
    phase: str
    """Pending, Ready, Terminating or Finished."""


class Observed(NamedTuple):
    pods: Counter
    failed_jobs: int
    allowed: list
    """By each PDB."""


def state_of(labels, node, *, ready, deleting, finished):
    phase = "Terminating" if deleting else "Finished" if finished else "Ready" if ready else "Pending"
    return PodState(tuple(labels.get(key, "") for key in COMPARED_LABELS), node or "", phase)


def target_of(action, pods):
    """The name of the pod that an action is for, given each pod's state by name. None if there is none."""
    phase = {READY: "Pending", READY_ON_B: "Pending", STOP: "Terminating"}.get(action, "Ready")
    return max((name for name in pods if pods[name].phase == phase), key=pods.get, default=None)


def expected(lifecycle):
    """What the model shows at the start, and after each action."""
    model = _Model(lifecycle)
    shown = [model.settle()]
    for action in lifecycle.actions:
        model.act(action)
        shown.append(model.settle())
    return shown


class _Model:
    def __init__(self, lifecycle):
        first = lifecycle.documents[0]
        self._name = f"{first['kind']}/{first['metadata']['name']}"
        events = [{"patch": {self._name: {"spec": each}}} for each in lifecycle.actions if isinstance(each, dict)]
        events += [{"notReady": f"Node/{name}"} for name in NODE_NAMES]
        nodes = [{"name": name, "instanceType": "medium"} for name in NODE_NAMES]
        scenario = support.scenario(*lifecycle.documents, nodes=nodes, events=events).scenario
        self._patched = (event.action.objects[0] for event in scenario.events if isinstance(event.action, Put))
        model = assemble(scenario, ()).model
        self._kinds = list(model.rows)
        self._state = DrivenState(evolve(model, controllers=_CONTROLLERS, sliced_out=frozenset(), monitors=()))

    def _pods(self):
        return {
            name: state_of(pod.spec.labels, pod.node, ready=pod.ready, deleting=pod.deleting, finished=pod.finished)
            for name, pod in self._state.truth[PODS].items()
        }

    def settle(self):
        while step := next(self._state.possible_steps(), None):
            for kind in self._kinds:
                for name in {*self._state.truth[kind], *step.after[kind]}:
                    self._state.put(_ACTOR, kind, name, step.after[kind].get(name))
        truth = self._state.truth
        return Observed(
            Counter(self._pods().values()),
            sum(bool(each.failure) for each in truth[jobs.JOB_STATUSES].values()),
            [disruptions_allowed(each, truth) for each in truth[PDBS].values()],
        )

    def act(self, action):
        truth = self._state.truth
        if isinstance(action, dict):
            self._state.put(_ACTOR, WORKLOADS, self._name, next(self._patched))
        elif action == SILENCE:
            self._state.put(_ACTOR, NODES, "a", evolve(truth[NODES]["a"], ready=False))
        elif action in (SUCCEED, FAIL):
            self._apply(*jobs.EndJobPods(self._name, succeeded=action == SUCCEED).effects(truth))
        elif (name := target_of(action, self._pods())) and action in (EVICT, STOP):
            self._apply(Delete(PODS, name, at_once=action == STOP))
        elif name:
            node = "b" if action == READY_ON_B else "a"
            self._state.put(_ACTOR, PODS, name, evolve(truth[PODS][name], node=node, ready=True))

    def _apply(self, *writes):
        for each in writes:
            truth = self._state.truth
            self._state.put(_ACTOR, each.kind, each.name, each.applied_to(truth[each.kind].get(each.name), truth))


def owner(kind, replicas, pod=(), **spec):
    document = support.workload(kind=kind, replicas=replicas, cpu=0, **dict(pod))
    document["spec"] |= spec
    return document


def job(**spec):
    template = support.workload("work", cpu=0, restartPolicy="Never")["spec"]["template"]
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "work"},
        "spec": {"template": template} | spec,
    }


def version(number):
    return {"template": {"metadata": {"labels": {"version": str(number)}}}}


def random_lifecycle(seed):
    """A Deployment or a StatefulSet that comes up, gets a new template, and then meets anything."""
    draw = random.Random(seed).choice
    replicas = draw([1, 2, 3, 4])
    later = [*[READY] * 6, STOP, STOP, STOP, EVICT, version(2), version(1), {"replicas": draw([1, 2, 5])}]
    if draw([True, True, False]):
        surge, unavailable = draw([(1, 0), (0, 1), ("25%", "25%"), ("50%", "50%"), (2, 1), (0, "10%"), ("100%", 0)])
        rolling = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
        document = owner("Deployment", replicas, strategy=draw([rolling] * 4 + [{"type": "Recreate"}]))
    else:
        document = owner(
            "StatefulSet",
            replicas,
            podManagementPolicy=draw(["OrderedReady", "OrderedReady", "Parallel"]),
            updateStrategy=draw([{}, {}, {"rollingUpdate": {"partition": 1}}, {"type": "OnDelete"}]),
            ordinals={"start": draw([0, 0, 3])},
        )
    return Lifecycle([document], [*[READY] * replicas, version(1), *(draw(later) for _ in range(10))])
