"""The StatefulSet controller. It keeps one pod for each ordinal, so a pod is replaced only once it has gone.

Upstream: `updateStatefulSet` in pkg/controller/statefulset. Left out: `maxUnavailable`, which is behind a feature gate.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from attrs import evolve

from dovetail.controllers.objects.kinds import PODS, QUOTAS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.remarks import Because, Obstacle, Stalls
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import Owner, Pod, PodSpec, UpdateStrategy, UpdateType, Workload
from dovetail.controllers.world.admission import admit
from dovetail.controllers.world.availability import is_available, pods_of
from dovetail.explorer.runtime.access import ANYTHING, CREATE, DELETE
from dovetail.explorer.runtime.controllers import per_object
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, do, remember
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Delete

CURRENT_REVISIONS: Kind[PodSpec] = Kind("current revision", Home.WORLD, follows=WORKLOADS)
"""The template that a partition holds pods at: the last one that was rolled out in full."""


def sync(view: View, workload: Workload) -> Iterator[Plan]:
    if workload.template.owner is Owner.STATEFUL_SET:
        yield from islice(_steps(view, workload), 1)


def _steps(view: View, workload: Workload) -> Iterator[Plan]:
    """What there is to do or wait for, most urgent first."""
    strategy = workload.strategy or UpdateStrategy()
    pods = {(pod.spec.ordinal or 0) - (workload.first_ordinal or 0): pod for pod in pods_of(view, workload)}
    if workload.name in view.config.scenario.rolling_workloads:
        yield from _advance_revision(view, workload, pods)
    for index in range(workload.replicas):
        pod = pods.get(index)
        if pod is None:
            held = index < strategy.partition and view[CURRENT_REVISIONS].get(workload.name)
            yield admit(view, Pod("", evolve(workload, template=held or workload.template).replica(index)))
        elif workload.ordered and not is_available(view, workload, pod):
            yield _wait_for(workload, pod)
    condemned = [pods[index] for index in sorted(pods, reverse=True) if index not in range(workload.replicas)]
    yield from _scale_down(view, workload, condemned)
    if strategy.type is UpdateType.ROLLING_UPDATE:
        for pod in (pods[index] for index in reversed(range(strategy.partition, workload.replicas))):
            if pod.spec.revision != workload.template.revision and not pod.deleting:
                yield do(Delete(PODS, pod.name), facts=[Because("its template has changed")])
            elif not is_available(view, workload, pod):
                yield _wait_for(workload, pod)


def _advance_revision(view: View, workload: Workload, pods: Mapping[int, Pod]) -> Iterator[Plan]:
    current, template = view[CURRENT_REVISIONS].get(workload.name), workload.template
    updated = [pod for pod in pods.values() if pod.spec.revision == template.revision and pod.ready and pod.active]
    if current is None or (current != template and len(updated) == len(pods) == workload.replicas):
        yield remember(Assign(CURRENT_REVISIONS, workload.name, template))


def _scale_down(view: View, workload: Workload, condemned: Sequence[Pod]) -> Iterator[Plan]:
    """Highest ordinal first. In order, one that is unhealthy waits for any lower one that is unhealthy too."""
    unhealthy = [pod for pod in condemned if not is_available(view, workload, pod)]
    for pod in condemned:
        if workload.ordered and (pod.deleting or pod in unhealthy[:-1]):
            yield _wait_for(workload, pod if pod.deleting else unhealthy[-1])
        elif not pod.deleting:
            yield do(Delete(PODS, pod.name))


def _wait_for(workload: Workload, pod: Pod) -> Plan:
    why = Obstacle("it is terminating" if pod.deleting else "it is not Ready", workload.name)
    return do(facts=[Stalls("waits for {}", (why,), subjects=[pod.name])])


def _start(scenario: Scenario, cluster: Tables) -> Tables:
    sets = (each for each in cluster[WORKLOADS].values() if each.template.owner is Owner.STATEFUL_SET)
    return {CURRENT_REVISIONS: {each.name: each.template for each in sets if each.name in scenario.rolling_workloads}}


STATEFUL_SETS = Part(
    controllers=(
        per_object(
            "StatefulSet",
            WORLD,
            WORKLOADS,
            sync,
            watches=[PODS, QUOTAS],
            writes={PODS: [CREATE, DELETE], CURRENT_REVISIONS: ANYTHING},
        ),
    ),
    tables=(CURRENT_REVISIONS,),
    start=_start,
    needs=Possibility(
        lambda scenario: any(each.template.owner is Owner.STATEFUL_SET for each in scenario.every_workload),
        {WORKLOADS: [CREATE]},
    ),
    enables=(),
    rank=111,
)
