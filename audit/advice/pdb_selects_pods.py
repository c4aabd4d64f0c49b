from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import nearest_labels
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.objects.labels import selects
from dovetail.controllers.objects.workloads import PodDisruptionBudget, Workload
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.selectors import read_labels
from dovetail.scenarios.reading.fields import is_placeholder

_SET_AT_RUN_TIME = ("-hash", "controller-uid", "/pod-name", "/pod-index", "-completion-index")
"""The endings of labels that a controller gives to pods, with values that no template tells."""


class PdbSelectsPods(AdviceRule):
    """Each PodDisruptionBudget selects some pod.

    A PDB covers the pods of its own namespace whose labels match its selector. If there are none, the API server still
    accepts it, and Karpenter evicts the pods that it was meant for as if it were not there. The usual causes are a
    mistyped label, a label that the Deployment has and its pod template lacks, and the wrong namespace.

    A PDB is let pass if nothing points to a mistake: its namespace has no workload in the input, or has a custom
    resource whose operator may create the pods.

        selector: {matchLabels: {app: webb}}   # protects nothing
        selector: {matchLabels: {app: web}}    # as in spec.template.metadata.labels
    """

    name = "pdb-selects-pods"

    def check(self) -> Iterator[Diagnostic]:
        templates = [each.template for each in self.inventory.objects(Workload)]
        for budget in self.inventory.disruption_budgets:
            if _is_decidable(budget) and not any(map(budget.covers, templates)) and not self._selects_live_pods(budget):
                yield from self._explain(budget)

    def _explain(self, budget: PodDisruptionBudget) -> Iterator[Diagnostic]:
        local = [app for app in self.inventory.workloads if app.pod.namespace == budget.namespace]
        abroad = [
            app for app in self.inventory.workloads if budget.selector and selects(budget.selector, app.pod.labels)
        ]
        location = self.inventory.locate(budget, "spec", "selector")
        lead = f"{location.object} selects no pod, so it protects nothing"
        if any(is_placeholder(text) for app in (*local, *abroad) for text in _deciding(budget, app)):
            return
        if budget.selector is None:
            yield self.warning(location, f"{lead}: it has no selector", "add that of the workload that it is for")
        elif owner := next((app for app in local if selects(budget.selector, _labels_of(app.document))), None):
            message = f"{lead}: {owner.name} has these labels, but its pods do not"
            yield self.warning(location, message, f"copy spec.selector from {owner.name}")
        elif self._has_unseen_pods(budget.namespace):
            return
        elif unguarded := [app for app in abroad if not self._is_covered(app)]:
            app = unguarded[0]
            yield self.warning(
                self.inventory.locate(budget, "metadata", "namespace"),
                f"{lead}: it is in the namespace {budget.namespace}, and {app.name} is in {app.pod.namespace}",
                "put both in one namespace",
            )
        elif local:
            meant = nearest_labels(budget.selector, local)
            yield self.warning(location, lead, meant or "match the labels of a pod template, or remove the PDB")

    def _selects_live_pods(self, budget: PodDisruptionBudget) -> bool:
        """A dump can show labels that an operator gives to running pods, such as that of a database's primary."""
        document = self.inventory.manifests.origin(budget)
        if document and document.root.spelling("status", "expectedPods") not in ("", "0"):
            return True
        pods = (each for each in self.inventory.documents(kinds.POD) if each.namespace == budget.namespace)
        return any(selects(budget.selector, _labels_of(each)) for each in pods)

    def _is_covered(self, app: App) -> bool:
        return any(each.covers(app.pod) for each in self.inventory.disruption_budgets)

    def _has_unseen_pods(self, namespace: str) -> bool:
        unread = {each.object for each in self.inventory.manifests.unmodelled if each.field == "kind"}
        documents = self.inventory.manifests.documents
        return any(each.namespace == namespace and str(each) in unread for each in documents)


def _is_decidable(budget: PodDisruptionBudget) -> bool:
    conditions = budget.selector or ()
    texts = (budget.namespace, *(text for each in conditions for text in (each.key, *each.values)))
    return not any(map(is_placeholder, texts)) and not any(each.key.endswith(_SET_AT_RUN_TIME) for each in conditions)


def _deciding(budget: PodDisruptionBudget, app: App) -> list[str]:
    return [app.pod.namespace, *(app.pod.labels.get(each.key, "") for each in budget.selector or ())]


def _labels_of(document: Document) -> dict[str, str]:
    return dict(read_labels(document.reopen()["metadata"]["labels"], warn=False))
