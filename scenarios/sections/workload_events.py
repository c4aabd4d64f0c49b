"""The events that act on a workload's pods: `finish`, `fail` and `ungate`."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from dovetail.controllers.objects.kinds import PODS, View
from dovetail.controllers.objects.scenario import CustomAction, Event, Finish
from dovetail.controllers.objects.workloads import Owner, Workload
from dovetail.controllers.world.jobs import EndJobPods
from dovetail.explorer.runtime.plans import Effect
from dovetail.explorer.runtime.writes import patch
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.sections.events import EventReader, EventVerb


@frozen
class LiftGates(CustomAction):
    """Pods that are created later have their gates again."""

    writes = {PODS: ("ungated",)}  # noqa: RUF012
    workload: str

    def effects(self, view: View) -> Iterator[Effect]:
        pods = view.where(PODS, "workload", self.workload).values()
        return (patch(PODS, pod.name, ungated=True) for pod in pods if pod.gated)


def _workload(reader: EventReader, field: Field) -> Workload | None:
    objects = reader.existing(field)
    workload = next((each for each in objects if isinstance(each, Workload)), None)
    if objects and workload is None:
        field.must_be("a workload")
    return workload


def _read_finish(reader: EventReader, field: Field) -> Event | None:
    workload = _workload(reader, field)
    if workload is None:
        return None
    if workload.template.owner is Owner.POD:
        return Event(Finish(workload.name), f"lets {workload.name} finish")
    if workload.job is None:
        field.must_be("a bare pod or a Job, such as `Pod/db`", "to stop other pods, `scale` their owner")
    return Event(EndJobPods(workload.name, succeeded=True), f"lets the running pods of {workload.name} succeed")


def _read_fail(reader: EventReader, field: Field) -> Event | None:
    workload = _workload(reader, field)
    if workload is None:
        return None
    if workload.job is None:
        field.must_be("a Job", "to end a bare pod, use `finish`")
    return Event(EndJobPods(workload.name, succeeded=False), f"makes the running pods of {workload.name} fail")


def _read_ungate(reader: EventReader, field: Field) -> Event | None:
    workload = _workload(reader, field)
    if workload is None:
        return None
    if not workload.template.gated:
        field.reject(f"changes nothing, as {workload.name} has no schedulingGates")
    return Event(LiftGates(workload.name), f"lifts the scheduling gates of {workload.name}")


FINISH = EventVerb("finish", "Pod/name, or each running pod of Job/name, succeeds.", _read_finish)
FAIL = EventVerb("fail", "Each running pod of Job/name exits with code 1.", _read_fail)
UNGATE = EventVerb("ungate", "Lift the scheduling gates from the pods that Kind/name has now.", _read_ungate)
