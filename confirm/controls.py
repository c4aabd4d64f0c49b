"""Finding a control: a run that is as like a counterexample's as can be, and in which the property is kept.

A host could fake a bug, or a property misread the real objects. Either would break the control too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random

from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.confirm.trial import Course
from dovetail.controllers.objects.kinds import NODES
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.scenario import Manifest, Scenario, SwitchFault
from dovetail.controllers.objects.workloads import Owner, PodDisruptionBudget, Workload
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.search.system import Mark, Sign, Step
from dovetail.properties.base import Property, workload_pods
from dovetail.properties.launches import SettlesAt

_RANDOM_RUNS = 6
_MOST_STEPS = 150


def control_for(scenario: Scenario, judged: Property, *, inevitable: bool) -> tuple[str, Course] | None:
    """What sets the control apart, and its course. One in which the property has something to judge is preferred."""
    name, fallback = judged.check.id, None
    for description, milder in _milder(scenario):
        for course, end, marks in () if inevitable and milder == scenario else _runs_to_rest(milder, judged):
            if not course.runtime.obligations(end):
                if any(mark.property == name for mark in marks):
                    return description, course
                fallback = fallback or (description, course)
    return fallback or (_as_it_settles(scenario, judged) if isinstance(judged, SettlesAt) else None)


def _runs_to_rest(scenario: Scenario, judged: Property) -> Iterator[tuple[Course, State, set[Mark]]]:
    """Some random plain runs that come to rest with no breach, each with its last state and its marks."""
    assembled = assemble(scenario, [judged])
    runtime = Runtime(assembled.model)
    for random in map(Random, range(_RANDOM_RUNS)):
        (state,) = runtime.initial()
        steps: list[Step[State]] = []
        marks = set(runtime.marks(state))
        while Mark(judged.check.id, Sign.BROKEN) not in marks and len(steps) < _MOST_STEPS:
            owed = [step for step in runtime.steps(state) if step.actor is not None and step.target != state]
            if not owed:
                yield Course(runtime, assembled.labels, judged, steps), state, marks
                break
            steps.append(random.choice(owed))
            state = steps[-1].target
            marks |= {*steps[-1].marks, *runtime.marks(state)}


def _as_it_settles(scenario: Scenario, judged: SettlesAt) -> tuple[str, Course] | None:
    """No milder scenario need end with the counts that are asked for. So ask for those that the model ends with."""
    for course, end, _ in _runs_to_rest(scenario, judged):
        truth = course.runtime.truth(end)
        pools = [node.machine.pool for node in truth[NODES].values()]
        pending = sum(judged.covers_pod(pod.spec) for pod in workload_pods(truth, None))
        nodes = FrozenMap({pool: pools.count(pool) for pool in judged.check.nodes})
        met = SettlesAt(evolve(judged.check, nodes=nodes, pending=pending))
        return "it asks for the counts at which the model settles", evolve(course, judged=met)
    return None


def _milder(scenario: Scenario) -> Iterator[tuple[str, Scenario]]:
    """The scenario, then each way to take one hardship out of it, and then ever more of them together."""
    yield "another order, with no pause, stale read or fault", scenario
    applying = [(words, ease) for words, ease in _EASINGS.items() if ease(scenario) != scenario]
    for words, ease in applying:
        yield words, ease(scenario)
    for count, (_, ease) in enumerate(applying, 1):
        scenario = ease(scenario)
        if count > 1:
            yield ", ".join(words for words, _ in applying[:count]), scenario


def _without_faults(scenario: Scenario) -> Scenario:
    faults = tuple(each for each in scenario.bounds.faults if each.times is not None)
    events = tuple(each for each in scenario.events if not isinstance(each.action, SwitchFault))
    return evolve(scenario, bounds=evolve(scenario.bounds, faults=faults), events=events)


def _with_objects(change: Callable[[Scenario, Manifest], Manifest | None]) -> Callable[[Scenario], Scenario]:
    return lambda scenario: evolve(
        scenario, objects=tuple(filter(None, (change(scenario, each) for each in scenario.objects)))
    )


def _with_pending(most: int) -> Callable[[Scenario], Scenario]:
    def change(scenario: Scenario, manifest: Manifest) -> Manifest | None:
        if not isinstance(manifest, Workload) or manifest.template.is_daemon:
            return manifest
        replicas = min(manifest.replicas, most + sum(node.pods.count(manifest.name) for node in scenario.nodes))
        return evolve(manifest, replicas=replicas) if replicas or manifest.template.owner is not Owner.POD else None

    return _with_objects(change)


_EASINGS: dict[str, Callable[[Scenario], Scenario]] = {
    "no fault that always strikes": _without_faults,
    "no last event": lambda scenario: evolve(scenario, events=scenario.events[:-1]),
    "one pending pod to a workload": _with_pending(1),
    "no boot taints": lambda scenario: evolve(scenario, boot_taints=FrozenMap()),
    "no PDBs": _with_objects(lambda _, each: None if isinstance(each, PodDisruptionBudget) else each),
    "no events": lambda scenario: evolve(scenario, events=()),
    "no limits": _with_objects(
        lambda _, each: evolve(each, limits=Resources()) if isinstance(each, NodePool) else each
    ),
    "no drift": lambda scenario: evolve(scenario, nodes=tuple(evolve(each, drifted=False) for each in scenario.nodes)),
    "no consolidation": _with_objects(
        lambda _, each: evolve(each, consolidate_after=None) if isinstance(each, NodePool) else each
    ),
    "no pending pods": _with_pending(0),
}
