from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import is_annotated
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, Location
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.cluster.pods import TIMED_DO_NOT_DISRUPT
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import nearest, quoted

_DROPPED, _FOREIGN = "Karpenter dropped it in v1", "only the Cluster Autoscaler reads it"
_OTHER_SPELLINGS = {
    ("karpenter.sh/do-not-evict", "true"): _DROPPED,
    ("karpenter.sh/do-not-consolidate", "true"): _DROPPED,
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"): _FOREIGN,
    ("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"): _FOREIGN,
}
_ANNOTATE = f'write {DO_NOT_DISRUPT}: "true" under'


class AnnotationIsRead(AdviceRule):
    """Whatever is written to keep Karpenter off a pod or a node is something that Karpenter reads.

    It reads one annotation, karpenter.sh/do-not-disrupt, and only on a Pod or a Node. The value must be exactly "true"
    or, on a pod and from v1.12, a duration. All of these are accepted by the API server, and protect nothing:

    - the annotation on a Deployment, Job, CronJob, NodePool or Namespace itself, and not in its template
    - a label of that name, a misspelled name, or a value such as "True" or "yes"
    - do-not-evict and do-not-consolidate, which v1 dropped
    - the Cluster Autoscaler's safe-to-evict and scale-down-disabled

    They are let pass where the pods or nodes have the real annotation as well.

        spec:
          template:
            metadata:
              annotations: {karpenter.sh/do-not-disrupt: "true"}
    """

    name = "annotation-is-read"

    def check(self) -> Iterator[Diagnostic]:
        for app in self.apps:
            yield from self._of_workload(app)
        for pool in self.inventory.pools:
            if pool.document.version == "v1" and not pool.pool.template.do_not_disrupt:
                yield from self._of_pool(pool)
        for namespace in self.inventory.documents(kinds.NAMESPACE):
            if any(app.pod.namespace == namespace.name and not is_annotated(app) for app in self.apps):
                top = namespace.reopen()
                yield from self._unread(namespace, top, None, f"{_ANNOTATE} the annotations of each pod template")

    def _of_workload(self, app: App) -> Iterator[Diagnostic]:
        template = app.template()
        if app.pod.protected_seconds and not self.behaviors[TIMED_DO_NOT_DISRUPT]:
            message = f"nothing protects {app.name}: before v1.12, Karpenter reads no duration in {DO_NOT_DISRUPT}"
            location = app.locate("metadata", "annotations", DO_NOT_DISRUPT)
            yield self.warning(location, message, 'write "true", or upgrade Karpenter')
        if is_annotated(app):
            return
        remedy = f"{_ANNOTATE} {template['metadata']['annotations'].path}"
        if app.long_running:
            remedy = f"use a PodDisruptionBudget instead. If its pods must never move, {remedy}"
        level: Field | None = template
        while level is not None:
            if level.is_map:
                yield from self._unread(app.document, level, template, remedy)
            level = level.parent

    def _of_pool(self, pool: PoolOfferings) -> Iterator[Diagnostic]:
        top = pool.document.reopen()
        template = top["spec"]["template"]
        remedy = "remove it. To stop consolidation write consolidateAfter: Never, and to hold back drift use a budget"
        for level in (template, top):
            yield from self._unread(pool.document, level, template, remedy)

    def _unread(self, document: Document, level: Field, template: Field | None, remedy: str) -> Iterator[Diagnostic]:
        for section in ("annotations", "labels"):
            for entry in level["metadata"][section].entries():
                if reason := _why_unread(entry, is_label=section == "labels", in_template=level is template):
                    location = Location(str(document.identity), *entry.place, entry.path)
                    message = f"{quoted(entry.name)} on {document.identity} protects nothing: {reason}"
                    yield self.warning(location, message, remedy)


def _why_unread(entry: Field, *, is_label: bool, in_template: bool) -> str | None:
    """None if it is no attempt at protection."""
    key, value = entry.name, entry.spelling
    if reason := _OTHER_SPELLINGS.get((key, value.lower())):
        return reason
    if value.lower() in ("", "false") or entry.is_placeholder:
        return None
    if key != DO_NOT_DISRUPT:
        name = key.rpartition("/")[2].lower()
        is_slip = key.lower().startswith(("karpenter", "do")) and nearest(name, ["do-not-disrupt"], likeness=0.8)
        return f"Karpenter reads only {DO_NOT_DISRUPT}" if is_slip and not is_label else None
    if is_label:
        return "it is a label, and Karpenter reads an annotation"
    if not in_template:
        return "Karpenter reads it on pods and nodes, and they do not inherit it from there"
    return f'its value is {quoted(value)}, and not "true"'
