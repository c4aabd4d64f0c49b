"""Workloads at their real sizes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from dovetail.audit.findings import FieldPath, Location
from dovetail.controllers.objects.workloads import AffinityTerm, Owner, PodSpec, Workload
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.autoscalers import Autoscaler
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.owners import needs_no_node, owners_of
from dovetail.scenarios.manifests.reader import Manifests
from dovetail.scenarios.reading.fields import Field, is_placeholder
from dovetail.volcano.manifests import JOBS

_JOB_PATHS: dict[kinds.ManifestKind, FieldPath] = {
    kinds.JOB: ("spec",),
    kinds.CRON_JOB: ("spec", "jobTemplate", "spec"),
}


@frozen(eq=False, kw_only=True)
class App:
    workload: Workload
    document: Document
    template_path: FieldPath
    least: int
    most: int
    """The smallest and largest replica counts, which differ only under an autoscaler."""
    size_location: Location
    """The field that sets `most`."""
    long_running: bool
    """Its pods never finish by themselves, unlike those of a Job."""

    @property
    def name(self) -> str:
        return self.workload.name

    @property
    def pod(self) -> PodSpec:
        return self.workload.template

    def locate(self, *path: str | int) -> Location:
        """The location of a field of its pod template."""
        return Location.of(self.document, *self.template_path, *path)

    def annotation(self, key: str) -> str:
        return self.template()["metadata"]["annotations"][key].spelling

    def template(self) -> Field:
        return _field(self.document, self.template_path)


def apps_of(manifests: Manifests, autoscalers: Mapping[str, Autoscaler]) -> Iterator[App]:
    tasks: Counter[object] = Counter()
    for workload in manifests.objects:
        document = manifests.origin(workload)
        if not isinstance(workload, Workload) or document is None or not _is_audited(document):
            continue
        owner: FieldPath = _JOB_PATHS.get(document.kind, ("spec",))
        if document.kind in JOBS.kinds:
            owner = ("spec", "tasks", tasks[document.identity])
            tasks[document.identity] += 1
        bare = workload.template.owner is Owner.POD
        size_key = "parallelism" if document.kind in _JOB_PATHS else "replicas"
        # A size that a placeholder hides is as unknown as that of a workload which is scaled from 0.
        size = 0 if is_placeholder(_spelling(document, *owner, size_key)) else workload.replicas
        app = App(
            workload=workload,
            document=document,
            template_path=() if bare else (*owner, "template"),
            least=size,
            most=size,
            size_location=Location.of(document, *owner, *([] if bare else [size_key])),
            long_running=_runs_on(document) if bare else workload.template.owner is not Owner.JOB,
        )
        if scaler := autoscalers.get(workload.name):
            most = scaler.most or max(size, scaler.least)
            least = most if is_placeholder(_spelling(scaler.document, "spec", "minReplicas")) else scaler.least
            app = evolve(
                app, least=least, most=most, size_location=Location.of(scaler.document, "spec", scaler.most_key)
            )
        yield app


def _spelling(document: Document, *path: str | int) -> str:
    return _field(document, path).spelling


def _field(document: Document, path: FieldPath) -> Field:
    field = document.reopen()
    for step in path:
        field = field.items()[step] if isinstance(step, int) else field[step]
    return field


def _is_audited(document: Document) -> bool:
    """A daemon's pod is no workload of its own, even if its DaemonSet is absent."""
    return not needs_no_node(document) and all(each.kind is not kinds.DAEMON_SET for each in owners_of(document))


def _runs_on(pod: Document) -> bool:
    return pod.root.spelling("spec", "restartPolicy") in ("", "Always")


def own_affinity(app: App, apps: Sequence[App]) -> list[AffinityTerm]:
    """The terms that only its own replicas can meet."""
    return [term for term in app.pod.affinity if [each for each in apps if term.selects(each.pod)] == [app]]
