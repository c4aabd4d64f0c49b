"""How a kind of manifest declares its reader, and what the reader is given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from attrs import frozen

from dovetail.controllers.objects.registry import Declaration, Registry
from dovetail.controllers.objects.workloads import Owner, PodSpec
from dovetail.explorer.runtime.kinds import Resource
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.documents import Document, qualified
from dovetail.scenarios.manifests.kinds import ManifestKind
from dovetail.scenarios.manifests.pods import read_pod
from dovetail.scenarios.reading.fields import Field


@frozen
class OpenManifest:
    """One document that is being read. `manifest["spec"]` is a `Field`."""

    document: Document
    top: Field
    admission: Admission

    def __getitem__(self, key: str) -> Field:
        return self.top[key]

    @property
    def name(self) -> str:
        """As the model has it: `name`, or `namespace/name` outside the default namespace."""
        return self.document.name

    def qualified(self, name: str) -> str:
        """The model's name for an object in the same namespace."""
        return qualified(self.document.namespace, name)

    def defined(self, *kinds: str) -> set[str]:
        """The names of the input's objects of these kinds, each spelled as for kubectl."""
        return {
            name for kind, names in self.admission.names.items() if any(map(kind.answers_to, kinds)) for name in names
        }

    def priority(self, class_name: Field) -> int:
        return self.admission.priority_class(class_name).value

    def job_pod(self, template: Field, workload: str, labels: Mapping[str, str], scheduler: str) -> PodSpec:
        """Read a pod template of a batch job. It inherits `schedulerName` and `priorityClassName` from `spec`."""
        return read_pod(
            template,
            self.admission,
            workload=workload,
            owner=Owner.JOB,
            namespace=self.document.namespace,
            added_labels=labels,
            job=self["spec"],
            scheduler=scheduler,
        )


@frozen(eq=False)
class Reader(Declaration):
    """Turns each document of some kinds into objects of the model."""

    kinds: tuple[ManifestKind, ...]
    read: Callable[[OpenManifest], Iterable[Resource]]

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.kinds[0].name

    def members(self) -> Iterable[Declaration]:
        return (self, *self.kinds)


def reader_of(registry: Registry, kind: ManifestKind) -> Reader | None:
    return next((each for each in registry.all(Reader) if kind in each.kinds), None)
