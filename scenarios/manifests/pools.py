"""NodePools in each of their three APIs.

The refusals are those of Karpenter's CRDs. An older object is read as the v1 pool that it would be migrated to.
"""

from __future__ import annotations

import re

from attrs import evolve

from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    HOSTNAME,
    ON_DEMAND,
    OS,
    Expression,
    Labels,
    Operator,
    Selector,
    Taint,
)
from dovetail.controllers.objects.node_classes import AUTO_MODE, AWS, class_label
from dovetail.controllers.objects.pools import Budget, NodePool, NodeTemplate, Policy, Reason, Window
from dovetail.controllers.objects.workloads import Share
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.aws_classes import read_kubelet
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.node_classes import class_group, note_kubelet
from dovetail.scenarios.manifests.readers import Reader
from dovetail.scenarios.manifests.selectors import (
    CAPACITY_TYPES,
    EXPRESSION_FIELDS,
    current_name,
    read_expression,
    read_labels,
    read_taint,
)
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.limits import MOST_REPLICAS
from dovetail.scenarios.reading.units import SpellingError, parse_duration

_TEMPLATE_FIELDS = words("requirements taints startupTaints nodeClassRef")
_DISRUPTION_FIELDS = words("consolidationPolicy consolidateAfter budgets")
_PROVISIONER_FIELDS = words(
    """requirements taints startupTaints labels annotations provider providerRef kubeletConfiguration limits weight
    consolidation ttlSecondsAfterEmpty ttlSecondsUntilExpired"""
)
_PROVISIONER_DEFAULTS = {CAPACITY_TYPE: ON_DEMAND, ARCH: "amd64", OS: "linux"}
# EKS Auto Mode labels every node, and gives every claim a grace period.
_AUTO_MODE_LABELS = {f"{AUTO_MODE}/compute-type": "auto"}
_AUTO_MODE_GRACE_SECONDS = 24 * 3600
_DEFAULTS = NodePool("")

_BUDGET_SIZE = re.compile(r"(100|[0-9]{1,2})%|[0-9]{1,18}")
_WINDOW_LENGTH = re.compile(r"([0-9]+[hm]|[0-9]+h[0-9]+m)(0s)?")
_WAIT = re.compile(r"([0-9]+[smh])+")
_SHORTHAND = re.compile(r"@(annually|yearly|monthly|weekly|daily|midnight|hourly)")


def read_node_pool(document: Document, top: Field) -> NodePool:
    beta = document.version == "v1beta1"
    spec = top["spec"].required().only(("template", "disruption", "limits", "weight", "replicas"))
    disruption = spec["disruption"]
    if not beta and disruption["expireAfter"].given:
        disruption["expireAfter"].reject("is not a field of a v1 NodePool", "move it to spec.template.spec")
    disruption.only(_DISRUPTION_FIELDS | {"expireAfter"})
    template = _read_template(spec["template"].required(), beta=beta)
    if beta:
        template = evolve(template, expire_seconds=disruption["expireAfter"].parsed(_wait, template.expire_seconds))
    budgets = disruption["budgets"]
    pool = NodePool(
        document.name,
        template=template,
        limits=spec["limits"].resources(signed=True),
        weight=spec["weight"].integer(0, least=1, most=100),
        policy=_read_beta_policy(disruption) if beta else _read_policy(disruption["consolidationPolicy"]),
        consolidate_after=disruption["consolidateAfter"].parsed(_wait, 0),
        budgets=tuple(map(_read_budget, budgets.items(most=50))) if budgets.given else _DEFAULTS.budgets,
        replicas=spec["replicas"].integer(None, most=MOST_REPLICAS),
    )
    if pool.replicas is not None:
        for field in (spec["weight"], *(limit for limit in spec["limits"].entries() if limit.name != "nodes")):
            if field.given:
                field.reject("is not allowed in a static pool", "remove it, or remove spec.replicas")
    return pool


def _read_template(template: Field, *, beta: bool) -> NodeTemplate:
    metadata = template.only(("metadata", "spec"))["metadata"].only(("labels", "annotations"))
    spec = template["spec"].required()
    reference = spec["nodeClassRef"].required()
    if beta:
        spec.only(_TEMPLATE_FIELDS | {"kubelet", "resources"})
        reference.only(("apiVersion", "kind", "name"))
        note_kubelet(spec["kubelet"])
    else:
        if spec["kubelet"].node:
            spec["kubelet"].reject("is not a field of a v1 NodePool", "move it to the node class")
        spec.only(_TEMPLATE_FIELDS | {"expireAfter", "terminationGracePeriod"})
        reference.only(("group", "kind", "name"))
        reference["group"].required("for AWS it is karpenter.k8s.aws").text()
        reference["kind"].required("for AWS it is EC2NodeClass").text()
    spec["requirements"].required("write `requirements: []` to allow every instance type")
    traits = _read_node_traits(metadata, spec)
    group = class_group(reference) or AWS
    kind = reference["kind"].spelling or _DEFAULTS.template.class_kind
    name = reference["name"].required().text("default")
    auto_mode = group == AUTO_MODE
    return evolve(
        traits,
        labels=Labels({**traits.labels, **(_AUTO_MODE_LABELS if auto_mode else {}), class_label(group, kind): name}),
        node_class=name,
        class_group=group,
        class_kind=kind,
        kubelet=read_kubelet(spec["kubelet"]) if beta else None,
        grace_seconds=spec["terminationGracePeriod"].parsed(
            _finite_wait, _AUTO_MODE_GRACE_SECONDS if auto_mode else None
        ),
        expire_seconds=spec["expireAfter"].parsed(_wait, _DEFAULTS.template.expire_seconds),
    )


def _read_node_traits(metadata: Field, spec: Field) -> NodeTemplate:
    """What all three APIs spell alike."""
    for label in metadata["labels"].entries():
        _refuse_reserved(label, label.name)
    seen: set[tuple[str, str]] = set()
    return NodeTemplate(
        labels=Labels({current_name(key): value for key, value in read_labels(metadata["labels"]).items()}),
        annotations=Labels({entry.name: entry.text() for entry in metadata["annotations"].entries()}),
        requirements=tuple(map(_read_requirement, spec["requirements"].items(most=100))),
        taints=_read_taints(spec["taints"], seen),
        startup_taints=_read_taints(spec["startupTaints"], seen),
    )


def _refuse_reserved(field: Field, key: str) -> None:
    if key == HOSTNAME or (key != CAPACITY_TYPE and key.partition("/")[0].endswith("karpenter.sh")):
        field.reject(f"uses the label {key}, which a pool may not set", "remove it, or use a label of your own")


def _read_requirement(field: Field) -> Expression:
    expression = read_expression(field.only((*EXPRESSION_FIELDS, "minValues")), tuple(Operator))
    _refuse_reserved(field["key"], expression.key)
    min_values = field["minValues"].integer(None, least=1, most=50)
    if expression.operator is Operator.IN and field.sound:
        if min_values and min_values > len(expression.values):
            field["minValues"].must_be(f"at most the number of values, {len(expression.values)}")
        if expression.key == CAPACITY_TYPE and not set(CAPACITY_TYPES) & set(expression.values):
            field["values"].items()[0].choice(CAPACITY_TYPES, None)
    return evolve(expression, key=current_name(expression.key), min_values=min_values)


def _read_taints(field: Field, seen: set[tuple[str, str]]) -> tuple[Taint, ...]:
    taints = []
    for item in field.items():
        taint = read_taint(item.only(("key", "value", "effect", "timeAdded")))
        if item.sound and (taint.key, taint.effect) in seen:
            item.reject("repeats the key and effect of an earlier taint", "remove one of them")
        seen.add((taint.key, taint.effect))
        taints.append(taint)
    return tuple(taints)


def _read_policy(field: Field) -> Policy:
    if field.spelling == "WhenUnderutilized":
        field.reject("is WhenUnderutilized, which v1 renamed", f"write {Policy.WHEN_EMPTY_OR_UNDERUTILIZED}")
    return field.choice(tuple(Policy), _DEFAULTS.policy)


def _read_beta_policy(disruption: Field) -> Policy:
    wait = disruption["consolidateAfter"]
    if disruption["consolidationPolicy"].choice(("WhenEmpty", "WhenUnderutilized"), None) == "WhenEmpty":
        wait.required("v1beta1 needs it with WhenEmpty")
        return Policy.WHEN_EMPTY
    if disruption["consolidationPolicy"].sound and wait.given and wait.spelling != "Never":
        wait.reject("cannot be combined with WhenUnderutilized in v1beta1", "remove it, or migrate the pool to v1")
    return Policy.WHEN_EMPTY_OR_UNDERUTILIZED


def _read_budget(field: Field) -> Budget:
    field.only(("nodes", "reasons", "schedule", "duration"))
    field["nodes"].text()
    size = field["nodes"].parsed(_budget_size, _DEFAULTS.budgets[0].nodes)
    return Budget(size, read_reasons(field["reasons"]), read_window(field))


def read_reasons(field: Field) -> tuple[Reason, ...] | None:
    if not field.given:
        return None
    reasons = (item.choice(tuple(Reason), None) for item in field.items(most=50))
    return tuple(reason for reason in reasons if reason)


def read_window(field: Field) -> Window | None:
    """A map's `schedule` and `duration`. Like the API server, this checks only the outline of a schedule."""
    if not field["schedule"].given and not field["duration"].given:
        return None
    remedy = "`schedule` and `duration` go together"
    schedule = field["schedule"].required(remedy).parsed(_schedule, None)
    seconds = field["duration"].required(remedy).parsed(_window_length, None)
    return None if schedule is None or seconds is None else Window(schedule, seconds)


def _budget_size(text: str) -> Share:
    if not _BUDGET_SIZE.fullmatch(text):
        raise SpellingError('a count or a percentage up to 100, such as "2" or "10%"')
    return Share(int(text.removesuffix("%")), percent=text.endswith("%"))


def _schedule(text: str) -> str:
    if not _SHORTHAND.match(text) and len(re.findall(r"\s", text[1:-1])) < 4:
        raise SpellingError('a cron schedule of five fields, such as "0 9 * * mon-fri", or a word such as @daily')
    return text


def _window_length(text: str) -> int:
    seconds = parse_duration(text)
    if not _WINDOW_LENGTH.fullmatch(text):
        raise SpellingError("whole hours and minutes, such as 8h or 1h30m")
    return seconds


def _finite_wait(text: str) -> int:
    seconds = parse_duration(text)
    if not _WAIT.fullmatch(text):
        raise SpellingError("whole hours, minutes and seconds, such as 1h30m")
    return seconds


def _wait(text: str) -> int | None:
    if text == "Never":
        return None
    try:
        return _finite_wait(text)
    except SpellingError as error:
        remedy = "did you mean `Never`?" if text.lower() == "never" else error.remedy
        raise SpellingError(f"{error.expected}, or Never", remedy) from None


def read_provisioner(document: Document, top: Field) -> NodePool:
    spec = top["spec"].required().only(_PROVISIONER_FIELDS)
    note_kubelet(spec["kubeletConfiguration"])
    consolidates = spec["consolidation"].only(("enabled",))["enabled"].flag()
    empty_seconds = spec["ttlSecondsAfterEmpty"].integer(None)
    if consolidates and empty_seconds is not None:
        spec["ttlSecondsAfterEmpty"].reject("cannot be combined with consolidation.enabled", "remove one of them")
    traits = _read_node_traits(spec, spec)
    template = evolve(
        traits,
        labels=Labels({**traits.labels, "karpenter.sh/provisioner-name": document.name}),
        requirements=traits.requirements + _provisioner_defaults(traits),
        node_class=spec["providerRef"]["name"].text("default"),
        kubelet=read_kubelet(spec["kubeletConfiguration"]),
        expire_seconds=spec["ttlSecondsUntilExpired"].integer(None),
    )
    return NodePool(
        document.name,
        template=template,
        limits=spec["limits"].only(("resources",))["resources"].resources(signed=True),
        weight=spec["weight"].integer(0, least=1, most=100),
        policy=Policy.WHEN_EMPTY_OR_UNDERUTILIZED if consolidates else Policy.WHEN_EMPTY,
        consolidate_after=0 if consolidates else empty_seconds,
    )


def _provisioner_defaults(traits: NodeTemplate) -> Selector:
    stated = {*traits.labels, *(requirement.key for requirement in traits.requirements)}
    unstated = ((key, value) for key, value in _PROVISIONER_DEFAULTS.items() if key not in stated)
    return tuple(Expression(key, Operator.IN, (value,)) for key, value in unstated)


POOL_READER = Reader((kinds.NODE_POOL,), lambda each: [read_node_pool(each.document, each.top)])
PROVISIONER_READER = Reader((kinds.PROVISIONER,), lambda each: [read_provisioner(each.document, each.top)])
