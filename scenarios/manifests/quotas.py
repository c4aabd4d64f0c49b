"""ResourceQuotas: which pods each covers, and what a pod takes of it.

Upstream: pkg/quota/v1/evaluator/core/pods.go.
"""

from __future__ import annotations

from attrs import frozen

from dovetail.controllers.objects.labels import Expression, Operator, Selector, selects
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources
from dovetail.controllers.objects.workloads import PodSpec
from dovetail.scenarios.manifests.containers import Amounts
from dovetail.scenarios.manifests.selectors import POD_OPERATORS
from dovetail.scenarios.reading.fields import Field

_SCOPES = (
    *("BestEffort", "NotBestEffort", "Terminating", "NotTerminating"),
    *("PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass"),
)


@frozen
class QuotaRule:
    name: str
    hard: Resources
    scopes: Selector
    """Over the scopes of a pod, taken as labels."""

    def covers(self, scopes: dict[str, str]) -> bool:
        return selects(self.scopes, scopes)

    def unstated(self, container: Amounts) -> list[str]:
        """A quota on CPU or memory admits only containers that say how much they take."""
        stated = usage_of(container)
        return [key for key in self.hard if key.rpartition(".")[2] in (CPU, MEMORY) and key not in stated]

    @property
    def limits_storage(self) -> bool:
        return any(key.endswith(("requests.storage", "persistentvolumeclaims")) for key in self.hard)


def read_quota(name: str, top: Field) -> QuotaRule:
    spec = top["spec"].only(("hard", "scopes", "scopeSelector"))
    scopes = [Expression(each.choice(_SCOPES, ""), Operator.EXISTS) for each in spec["scopes"].items()]
    for each in spec["scopeSelector"]["matchExpressions"].items():
        operator = each["operator"].required().choice(POD_OPERATORS, Operator.EXISTS)
        values = tuple(value.text() for value in each["values"].items())
        scopes.append(Expression(each["scopeName"].required().choice(_SCOPES, ""), operator, values))
    return QuotaRule(name, spec["hard"].resources(), tuple(scopes))


def scopes_of(pod: PodSpec, spec: Field, amounts: Amounts) -> dict[str, str]:
    sized = any(each.get(name) for each in (amounts.requests, amounts.limits) for name in (CPU, MEMORY))
    scopes = {
        "NotBestEffort" if sized else "BestEffort": "",
        "Terminating" if spec["activeDeadlineSeconds"].given else "NotTerminating": "",
    }
    if pod.priority_class:
        scopes["PriorityClass"] = pod.priority_class
    if any(term.namespaces != (pod.namespace,) for term in pod.affinity + pod.anti_affinity):
        scopes["CrossNamespacePodAffinity"] = ""
    return scopes


def usage_of(amounts: Amounts) -> Resources:
    """What a pod takes of a quota, under each key by which one can limit it."""
    usage = {PODS: ONE, "count/pods": ONE}
    usage |= {name: amount for name, amount in amounts.requests.items() if "/" not in name}
    usage |= {f"requests.{name}": amount for name, amount in amounts.requests.items()}
    usage |= {f"limits.{name}": amount for name, amount in amounts.limits.items() if "/" not in name}
    return Resources(usage)
