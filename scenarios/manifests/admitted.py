"""What admission adds to a pod, and the pods that it refuses: LimitRanges, RuntimeClasses and quotas."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.objects.resources import spell
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.containers import (
    container_amounts,
    every_container,
    pod_amounts,
)
from dovetail.scenarios.manifests.limit_ranges import CONTAINER, POD, container_defaults, of_type
from dovetail.scenarios.manifests.quotas import QuotaRule, scopes_of, usage_of
from dovetail.scenarios.manifests.runtime_classes import RuntimeClass
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted


@frozen
class PodRefusal:
    """Why the API server refuses a pod, or the workload that has it as its template."""

    field: Field
    message: str
    remedy: str


class PodAdmission:
    """One pod on its way through the API server."""

    def __init__(self, pod: PodSpec, spec: Field, admission: Admission) -> None:
        self._pod, self._spec = pod, spec
        self._ranges = admission.limit_ranges.get(pod.namespace, [])
        self._defaults = container_defaults(self._ranges)
        self._runtime = _runtime_class(spec["runtimeClassName"], admission)
        self._amounts = pod_amounts(spec, self._defaults, self._runtime.overhead)
        quotas = admission.quotas.get(pod.namespace, [])
        self._quotas: list[QuotaRule] = [each for each in quotas if each.covers(scopes_of(pod, spec, self._amounts))]

    def admitted(self, *, exists: bool) -> PodSpec:
        """A pod that `exists` was admitted under whatever rules there were at the time."""
        pod, requests = self._pod, self._amounts.reserved
        refusal = None if exists else next(self.refusals(), None)
        return evolve(
            self._runtime.scheduling(pod),
            requests=requests,
            declared_requests=pod.requests if pod.is_daemon and pod.requests != requests else None,
            charges=FrozenMap({each.name: usage_of(self._amounts) for each in self._quotas}),
            refusal=refusal.message if refusal else None,
        )

    def refusals(self) -> Iterator[PodRefusal]:
        for container in every_container(self._spec):
            yield from self._of_container(container)
        for item in of_type(self._ranges, POD):
            for breach in item.breaches(self._amounts):
                yield PodRefusal(self._spec["containers"], f"the pod {breach}", f"change that, or {item.source}")
        for wanted in self._runtime.node_selector:
            if any(each.key == wanted.key and each != wanted for each in self._pod.node_selector):
                message = f"its RuntimeClass selects another value of {wanted.key}"
                yield PodRefusal(self._spec["nodeSelector"], message, f"remove {wanted.key} here")

    def _of_container(self, container: Field) -> Iterator[PodRefusal]:
        amounts, field = container_amounts(container, self._defaults), container["resources"]
        subject = f"the container {container['name'].spelling}"
        ranges = of_type(self._ranges, CONTAINER)
        for name, limit in self._defaults.limits.items():
            if not field["limits"][name].given and (asked := amounts.requests[name]) > limit:
                source = next(each.source for each in ranges if name in each.defaults.limits)
                message = f"{subject} requests {spell(asked)} {name}, and {source} gives it a limit of {spell(limit)}"
                yield PodRefusal(field["requests"][name], message, f"set limits.{name} to at least {spell(asked)}")
        for item in ranges:
            for breach in item.breaches(amounts):
                yield PodRefusal(field, f"{subject} {breach}", f"change that, or {item.source}")
        for quota in () if self._spec["resources"].filled else self._quotas:
            if unstated := ", ".join(quota.unstated(amounts)):
                message = f"{subject} must state {unstated}, which ResourceQuota/{quota.name} limits"
                yield PodRefusal(field, message, "state it, or give the namespace a LimitRange with a default")


def _runtime_class(field: Field, admission: Admission) -> RuntimeClass:
    name = field.text()
    if name and name not in admission.runtime_classes:
        field.unmodelled(f"the RuntimeClass {quoted(name)} is not defined here, so what it adds is not known")
    return admission.runtime_classes.get(name, RuntimeClass())
