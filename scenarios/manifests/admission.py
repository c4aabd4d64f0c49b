"""What the API server looks up when it admits a pod: the other objects of the cluster."""

from __future__ import annotations

from collections.abc import Collection

from attrs import frozen

from dovetail.controllers.objects.labels import Labels, Selector, selects
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import DEFAULT_NAMESPACE, Document
from dovetail.scenarios.manifests.limit_ranges import LimitRangeItem, read_limit_range
from dovetail.scenarios.manifests.quotas import QuotaRule, read_quota
from dovetail.scenarios.manifests.runtime_classes import RUNTIME_CLASS, RuntimeClass, read_runtime_class
from dovetail.scenarios.manifests.selectors import read_labels
from dovetail.scenarios.manifests.storage import Storage
from dovetail.scenarios.reading.fields import LARGEST_INT32, Field, words
from dovetail.scenarios.reading.report import Diagnostics

PREEMPTION_POLICIES = ("PreemptLowerPriority", "Never")

_PRIORITY_CLASS_FIELDS = words("apiVersion kind metadata value globalDefault description preemptionPolicy")
HIGHEST_USER_PRIORITY = 1_000_000_000


@frozen
class PriorityClass:
    name: str = ""
    value: int = 0
    preempts: bool = True


@frozen
class Admission:
    priority_classes: dict[str, PriorityClass]
    default_priority: PriorityClass
    namespaces: dict[str, Labels]
    names: dict[kinds.ManifestKind, set[str]]
    runtime_classes: dict[str, RuntimeClass]
    limit_ranges: dict[str, list[LimitRangeItem]]
    quotas: dict[str, list[QuotaRule]]
    """This and `limit_ranges` are by namespace."""
    storage: Storage

    def priority_class(self, field: Field) -> PriorityClass:
        """The class that a `priorityClassName` stands for."""
        name = field.text()
        if not name:
            return self.default_priority
        if name not in self.priority_classes:
            # A dumped pod states its own priority, and an audit's scenarios have one workload, so none is preempted.
            field.dangling("PriorityClass", self.priority_classes, "its priority is not known", withholds=False)
        return self.priority_classes.get(name, PriorityClass(name))

    def namespaces_matching(self, selector: Selector) -> list[str]:
        return [name for name, labels in self.namespaces.items() if selects(selector, labels)]


def read_admission(documents: Collection[Document], report: Diagnostics) -> Admission:
    classes = {name: PriorityClass(name, value) for name, value in CRITICAL_PRIORITIES.items()}
    defaults: list[PriorityClass] = []
    namespaces = {DEFAULT_NAMESPACE: Labels()}
    names: dict[kinds.ManifestKind, set[str]] = {}
    runtime_classes: dict[str, RuntimeClass] = {}
    limit_ranges: dict[str, list[LimitRangeItem]] = {}
    quotas: dict[str, list[QuotaRule]] = {}
    for document in documents:
        top = document.open(report)
        names.setdefault(document.kind, set()).add(document.name)
        namespaces.setdefault(document.namespace, Labels())
        if document.kind is kinds.PRIORITY_CLASS:
            classes[document.name] = _read_priority_class(document.name, top)
            if top["globalDefault"].flag():
                if defaults:
                    top["globalDefault"].reject(f"is already set on {defaults[0].name}", "keep it on one class")
                defaults.append(classes[document.name])
        elif document.kind is kinds.NAMESPACE:
            namespaces[document.name] = read_labels(top["metadata"]["labels"], warn=False)
        elif document.kind is RUNTIME_CLASS:
            runtime_classes[document.name] = read_runtime_class(top)
        elif document.kind is kinds.LIMIT_RANGE:
            limit_ranges.setdefault(document.namespace, []).extend(read_limit_range(top))
        elif document.kind is kinds.RESOURCE_QUOTA:
            quotas.setdefault(document.namespace, []).append(read_quota(document.name, top))
    return Admission(
        priority_classes=classes,
        default_priority=defaults[0] if defaults else PriorityClass(),
        namespaces={name: Labels({**own, "kubernetes.io/metadata.name": name}) for name, own in namespaces.items()},
        names=names,
        runtime_classes=runtime_classes,
        limit_ranges=limit_ranges,
        quotas=quotas,
        storage=Storage(documents, report),
    )


def _read_priority_class(name: str, top: Field) -> PriorityClass:
    top.only(_PRIORITY_CLASS_FIELDS)
    highest = CRITICAL_PRIORITIES.get(name, HIGHEST_USER_PRIORITY)
    value = top["value"].integer(0, least=-LARGEST_INT32 - 1, most=highest)
    return PriorityClass(name, value, preempts=top["preemptionPolicy"].choice(PREEMPTION_POLICIES, None) != "Never")
