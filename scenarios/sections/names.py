"""Everything that one part of a scenario can mention by name."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.sections.cluster import Cluster, find, matching


@frozen
class Names:
    """Each method gives None for a field that is unset, or that is wrong and has been reported."""

    cluster: Cluster
    instance_types: tuple[str, ...]
    zones: tuple[str, ...]
    nodes: Mapping[str, bool]
    """The starting nodes, and whether each is in a pool."""

    def of(self, kind: type) -> list[str]:
        return [each.name for each in self.cluster.every_object if type(each) is kind]

    def pool(self, field: Field) -> str | None:
        return field.choice(self.of(NodePool), None, "a pool of this scenario") if field.given else None

    def instance_type(self, field: Field) -> str | None:
        # With no types at all, that has been reported already.
        return field.choice(self.instance_types, None, "an instance type") if self.instance_types else None

    def zone(self, field: Field) -> str | None:
        return field.choice(self.zones, None, "one of the scenario's `zones`") if self.zones else None

    def workload(self, field: Field) -> Workload | None:
        """By `Kind/name`. A Volcano Job of several tasks has one workload for each, `Job/<job>-<task>`."""
        if not field.given:
            return None
        reference = field.word()
        if not matching(reference, self.cluster.documents):
            for each in self.cluster.every_object:
                if isinstance(each, Workload) and each.name == reference:
                    return each
        identity = find(field, reference, self.cluster.documents)
        if identity is None:
            return None
        workloads = [each for each in self.cluster.objects[identity] if isinstance(each, Workload)]
        if len(workloads) == 1:
            return workloads[0]
        if workloads:
            tasks = ", ".join(each.name for each in workloads)
            field.reject(f"names {quoted(reference)}, which has several tasks", f"choose from: {tasks}")
        else:
            field.reject(f"names {quoted(reference)}, which is not a workload")
        return None
