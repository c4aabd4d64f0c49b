"""What Karpenter expects of a DaemonSet on a new node: its newest pod, or its template until it has seen one.

A template lacks what admission adds, and the newest pod may have been made from an older template.

Upstream: `getDaemonSetPods` in provisioning/provisioner.go, and state/informer/daemonset.go. That looks once a minute,
where this looks within seconds.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from dovetail.controllers.objects.kinds import KARPENTER, PODS, WORKLOADS, View
from dovetail.controllers.objects.parts import Part, Possibility, Tables
from dovetail.controllers.objects.possibilities import POD_SPEC_WRITES
from dovetail.controllers.objects.remarks import Says
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import PodSpec, Workload
from dovetail.explorer.runtime.controllers import per_object, timer
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.plans import Plan, Tier, remember
from dovetail.explorer.runtime.writes import Assign

DAEMON_PODS: Kind[PodSpec] = Kind("known daemon pod", Home.MEMORY, process=KARPENTER)
"""By DaemonSet. It is kept when the pod has gone."""


def expected_daemons(view: View) -> tuple[PodSpec, ...]:
    return tuple(_expected(view, each) for each in view[WORKLOADS].values() if each.template.is_daemon)


def _expected(view: View, daemon_set: Workload) -> PodSpec:
    template = daemon_set.template
    if seen := view[DAEMON_PODS].get(daemon_set.name):
        return evolve(seen, required_nodes=template.required_nodes)
    return evolve(template, requests=template.declared_requests) if template.declared_requests else template


def _newest(daemon_set: Workload, specs: list[PodSpec]) -> PodSpec | None:
    return daemon_set.template if daemon_set.template in specs else next(iter(specs), None)


def note_newest_pod(view: View, workload: Workload) -> Iterator[Plan]:
    if workload.template.is_daemon:
        newest = _newest(workload, [pod.spec for pod in view.where(PODS, "workload", workload.name).values()])
        if newest and newest != _expected(view, workload) and newest != view[DAEMON_PODS].get(workload.name):
            says = Says(f"takes the size of {workload.name} from its newest pod")
            yield remember(Assign(DAEMON_PODS, workload.name, newest), facts=[says])


def _start(scenario: Scenario, cluster: Tables) -> Tables:
    return {DAEMON_PODS: {pod.spec.workload: pod.spec for pod in cluster[PODS].values() if pod.spec.is_daemon}}


def _may_differ(scenario: Scenario) -> bool:
    daemons = {each.template for each in scenario.every_workload if each.template.is_daemon}
    return any(each.declared_requests for each in daemons) or len(daemons) > len({each.workload for each in daemons})


DAEMON_POD_CACHE = Part(
    controllers=(
        per_object("daemon pod cache", KARPENTER, WORKLOADS, note_newest_pod, timer(Tier.SECONDS), watches=[PODS]),
    ),
    tables=(DAEMON_PODS,),
    start=_start,
    needs=Possibility(_may_differ, POD_SPEC_WRITES),
    enables=(),
    rank=270,
)
