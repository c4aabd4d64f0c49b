from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import nearest_labels
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, Location
from dovetail.controllers.objects.labels import Selector, selects
from dovetail.scenarios.manifests.placement import PREFERRED, REQUIRED
from dovetail.scenarios.reading.fields import is_placeholder


class SpreadSelectsPods(AdviceRule):
    """Each rule that is to keep a workload's replicas apart selects them.

    A topology spread constraint or an anti-affinity term counts only the pods that its labelSelector matches. If it has
    none, or one that matches nothing, Karpenter packs the replicas onto one node.

    Anti-affinity may be meant for pods that are not in the input. It is faulted only if it has no selector, or one
    that is a slip away from the workload's own labels.

        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}   # counts no pod
        - {maxSkew: 1, ..., labelSelector: {matchLabels: {app: web}}}
    """

    name = "spread-selects-pods"

    def check(self) -> Iterator[Diagnostic]:
        for app in self.apps:
            for index, spread in enumerate(app.pod.spreads):
                local = (each for each in (app, *self.inventory.apps) if each.pod.namespace == app.pod.namespace)
                if not any(selects(spread.selector, each.workload.replica(0).labels) for each in local):
                    location = app.locate("spec", "topologySpreadConstraints", index, "labelSelector")
                    yield from self._idle(app, "spread", spread.selector, location)
            yield from self._idle_anti_affinity(app)

    def _idle_anti_affinity(self, app: App) -> Iterator[Diagnostic]:
        required = sum(each.weight is None for each in app.pod.anti_affinity)
        for index, term in enumerate(app.pod.anti_affinity):
            if any(term.selects(each.pod) for each in (app, *self.inventory.workloads)):
                continue
            if term.selector is None or nearest_labels(term.selector, [app]):
                path = (REQUIRED, index) if term.weight is None else (PREFERRED, index - required, "podAffinityTerm")
                location = app.locate("spec", "affinity", "podAntiAffinity", *path, "labelSelector")
                yield from self._idle(app, "anti-affinity", term.selector, location)

    def _idle(self, app: App, rule: str, selector: Selector | None, location: Location) -> Iterator[Diagnostic]:
        texts = (text for each in selector or () for text in (*each.values, app.pod.labels.get(each.key, "")))
        if not any(map(is_placeholder, texts)):
            why = "it has no labelSelector" if selector is None else "its labelSelector matches no pod"
            remedy = nearest_labels(selector or (), [app]) or "select the labels of its own pod template"
            yield self.warning(location, f"the {rule} of {app.name} keeps no pods apart: {why}", remedy)
