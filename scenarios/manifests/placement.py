"""Where a pod may run, and where it would rather: node affinity, pod affinity and topology spread."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from dovetail.controllers.objects.labels import HOSTNAME, Expression, Labels, Operator, Selector
from dovetail.controllers.objects.workloads import (
    COMPLETION_INDEX,
    POD_INDEX,
    POD_NAME,
    AffinityTerm,
    PodSpec,
    Preference,
    Spread,
)
from dovetail.scenarios.manifests.admission import Admission
from dovetail.scenarios.manifests.selectors import (
    NODE_OPERATORS,
    current_name,
    equal_to,
    read_expressions,
    read_key,
    read_label_selector,
    read_labels,
    with_current_names,
)
from dovetail.scenarios.reading.fields import Field, words

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_TERM_FIELDS = words("topologyKey labelSelector namespaces namespaceSelector matchLabelKeys mismatchLabelKeys")
_SPREAD_FIELDS = words(
    "maxSkew topologyKey whenUnsatisfiable labelSelector minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys"
)
_NO_NODE: Selector = (Expression(HOSTNAME, Operator.DOES_NOT_EXIST),)
_PER_POD_LABELS = (POD_NAME, POD_INDEX, COMPLETION_INDEX)


def with_placement(pod: PodSpec, spec: Field, admission: Admission) -> PodSpec:
    affinity = spec["affinity"].only(("nodeAffinity", "podAffinity", "podAntiAffinity"))
    nodes = affinity["nodeAffinity"].only((REQUIRED, PREFERRED))
    neighbours = _Neighbours(pod.namespace, pod.labels, admission)
    return evolve(
        pod,
        node_selector=with_current_names(equal_to(read_labels(spec["nodeSelector"]))),
        required_nodes=_read_required_nodes(nodes[REQUIRED]),
        preferred_nodes=tuple(_read_preferences(nodes[PREFERRED])),
        affinity=tuple(neighbours.read_terms(affinity["podAffinity"])),
        anti_affinity=tuple(neighbours.read_terms(affinity["podAntiAffinity"])),
        spreads=tuple(neighbours.read_spreads(spec["topologySpreadConstraints"])),
    )


def _read_node_term(term: Field) -> Selector | None:
    """None for an empty term, which matches no node."""
    term.only(("matchExpressions", "matchFields"))
    selector = with_current_names(read_expressions(term["matchExpressions"], NODE_OPERATORS))
    if term["matchFields"].filled:
        term["matchFields"].unmodelled("matchFields is taken to match every node")
        return selector
    return selector or None


def _read_required_nodes(field: Field) -> tuple[Selector, ...]:
    if not field.given:
        return ()
    terms = field.only(("nodeSelectorTerms",))["nodeSelectorTerms"].required()
    if terms.given and not terms.filled:
        terms.reject("must hold at least one term")
    selectors = (_read_node_term(term) for term in terms.items())
    return tuple(selector for selector in selectors if selector is not None) or (_NO_NODE,)


def _read_preferences(field: Field) -> Iterator[Preference]:
    for item in field.items():
        weight = _read_weight(item.only(("weight", "preference")))
        if selector := _read_node_term(item["preference"].required()):
            yield Preference(weight, selector)


def _read_weight(item: Field) -> int:
    return item["weight"].required().integer(1, least=1, most=100)


@frozen
class _Neighbours:
    """Reads the rules about other pods, whose meaning depends on this pod's namespace and labels."""

    namespace: str
    labels: Labels
    admission: Admission

    def read_terms(self, field: Field) -> Iterator[AffinityTerm]:
        field.only((REQUIRED, PREFERRED))
        for term in field[REQUIRED].items():
            yield self._read_term(term, None)
        for item in field[PREFERRED].items():
            item.only(("weight", "podAffinityTerm"))
            yield self._read_term(item["podAffinityTerm"].required(), _read_weight(item))

    def read_spreads(self, field: Field) -> Iterator[Spread]:
        seen = set()
        for item in field.items():
            spread = self._read_spread(item.only(_SPREAD_FIELDS))
            if item.sound and (item["topologyKey"].spelling, spread.hard) in seen:
                item.reject("repeats the topologyKey and whenUnsatisfiable of an earlier constraint")
            seen.add((item["topologyKey"].spelling, spread.hard))
            yield spread

    def _read_term(self, term: Field, weight: int | None) -> AffinityTerm:
        key = current_name(read_key(term.only(_TERM_FIELDS)["topologyKey"].required()))
        return AffinityTerm(key, self._read_selector(term), self._read_namespaces(term), weight)

    def _read_spread(self, item: Field) -> Spread:
        hard = (
            item["whenUnsatisfiable"].required().choice(("DoNotSchedule", "ScheduleAnyway"), None) != "ScheduleAnyway"
        )
        if item["minDomains"].given and not hard:
            item["minDomains"].reject("is allowed only with DoNotSchedule")
        return Spread(
            topology_key=current_name(read_key(item["topologyKey"].required())),
            max_skew=item["maxSkew"].required().integer(1, least=1),
            hard=hard,
            selector=self._read_selector(item),
            min_domains=item["minDomains"].integer(None, least=1),
            honors_node_affinity=item["nodeAffinityPolicy"].choice(("Honor", "Ignore"), "Honor") == "Honor",
            honors_node_taints=item["nodeTaintsPolicy"].choice(("Honor", "Ignore"), "Ignore") == "Honor",
        )

    def _read_selector(self, rule: Field) -> Selector | None:
        selector = read_label_selector(rule["labelSelector"])
        for keys, operator in ((rule["matchLabelKeys"], Operator.IN), (rule["mismatchLabelKeys"], Operator.NOT_IN)):
            for item in keys.items():
                key = read_key(item)
                if selector is None:
                    keys.reject("needs a labelSelector beside it")
                elif key in self.labels:
                    selector += (Expression(key, operator, (self.labels[key],)),)
                elif key in _PER_POD_LABELS:
                    item.unmodelled("a label that differs from pod to pod is left out of this rule")
        return selector

    def _read_namespaces(self, term: Field) -> tuple[str, ...] | None:
        named = [item.text() for item in term["namespaces"].items()]
        selector = read_label_selector(term["namespaceSelector"])
        if selector is None:
            return tuple(sorted(set(named))) or (self.namespace,)
        if not selector:
            return None
        matching = self.admission.namespaces_matching(selector)
        if not matching:
            term["namespaceSelector"].unmodelled("no Namespace in the input has these labels, so it selects none")
        return tuple(sorted({*named, *matching}))
