"""Labels, selectors, taints and tolerations."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from attrs import evolve

from dovetail.controllers.objects.labels import (
    ARCH,
    INSTANCE_TYPE,
    NO_EXECUTE,
    NO_SCHEDULE,
    ON_DEMAND,
    OS,
    PREFER_NO_SCHEDULE,
    REGION,
    RESERVED,
    SPOT,
    ZONE,
    Expression,
    Labels,
    Operator,
    Selector,
    Taint,
    Toleration,
)
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted

CAPACITY_TYPES = (ON_DEMAND, SPOT, RESERVED)
EFFECTS = (NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE)

POD_OPERATORS = (Operator.IN, Operator.NOT_IN, Operator.EXISTS, Operator.DOES_NOT_EXIST)
NODE_OPERATORS = (*POD_OPERATORS, Operator.GT, Operator.LT)
EXPRESSION_FIELDS = ("key", "operator", "values")

_CURRENT_NAMES = {
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "topology.ebs.csi.aws.com/zone": ZONE,
}
_SEGMENT = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_SEGMENT}")
_VALUE = re.compile(rf"({_SEGMENT})?")
_A_KEY = "a label key such as `team` or `example.com/team`"


def current_name(node_label: str) -> str:
    """Nodes carry some labels under an older name as well. The model has only the current one."""
    return _CURRENT_NAMES.get(node_label, node_label)


def with_current_names(expressions: Iterable[Expression]) -> Selector:
    return tuple(evolve(each, key=current_name(each.key)) for each in expressions)


def read_key(field: Field) -> str:
    return _checked(field, _KEY, _A_KEY)


def read_value(field: Field) -> str:
    return _checked(field, _VALUE, "a label value: at most 63 letters and digits, with `-`, `_` or `.` between them")


def _checked(field: Field, pattern: re.Pattern[str], expected: str) -> str:
    text = field.text()
    if field.given and not pattern.fullmatch(text):
        if field.is_placeholder:
            field.unmodelled(f"{quoted(text)} is a placeholder, and matches only the same text")
        else:
            field.must_be(expected)
    return text


def read_labels(field: Field, *, warn: bool = True) -> Labels:
    """Without `warn`, placeholders pass: a pod's label matters only to a selector, which then gets the warning."""
    labels = {}
    for entry in field.entries():
        if not _KEY.fullmatch(entry.name) and "${" not in entry.name:
            entry.reject(f"is not {_A_KEY}")
        labels[entry.name] = read_value(entry) if warn or not entry.is_placeholder else entry.text()
    return Labels(labels)


def read_expression(field: Field, operators: Collection[Operator]) -> Expression:
    key = read_key(field["key"].required())
    operator = field["operator"].required().choice(operators, None)
    values = tuple(map(read_value, field["values"].items()))
    if operator is None or not field["values"].sound:
        return Expression(key, Operator.EXISTS)
    if operator not in POD_OPERATORS and not (len(values) == 1 and re.fullmatch(r"[0-9]{1,18}", values[0])):
        if not any(value.is_placeholder for value in field["values"].items()):
            field["values"].reject(f"must hold exactly one whole number for the operator {operator}")
        return Expression(key, Operator.EXISTS)
    if operator is Operator.IN and not values:
        field["values"].reject("must not be empty for the operator In")
    return Expression(key, operator, values)


def read_expressions(field: Field, operators: Collection[Operator]) -> Selector:
    """A list of `matchExpressions`. Kubernetes is stricter about their values than Karpenter is about a pool's."""
    expressions = []
    for item in field.items():
        expression = read_expression(item.only(EXPRESSION_FIELDS), operators)
        if expression.operator is Operator.NOT_IN and not expression.values:
            item["values"].reject("must not be empty for the operator NotIn")
        elif expression.operator in (Operator.EXISTS, Operator.DOES_NOT_EXIST) and expression.values:
            item["values"].reject(f"must be empty for the operator {expression.operator}")
        expressions.append(expression)
    return tuple(expressions)


def equal_to(labels: Labels) -> Selector:
    return tuple(Expression(key, Operator.IN, (value,)) for key, value in sorted(labels.items()))


def conditions_of(template: NodeTemplate) -> Selector:
    """All that a pool asks of its nodes: to Karpenter, each of its labels is one more requirement."""
    return template.requirements + equal_to(template.labels)


def allows_only(template: NodeTemplate, key: str, value: str) -> bool:
    return any(
        each.key == key and each.operator is Operator.IN and set(each.values) == {value}
        for each in conditions_of(template)
    )


def read_label_selector(field: Field) -> Selector | None:
    if not field.given:
        return None
    field.only(("matchLabels", "matchExpressions"))
    return equal_to(read_labels(field["matchLabels"])) + read_expressions(field["matchExpressions"], POD_OPERATORS)


def read_taint(field: Field) -> Taint:
    effect = field["effect"].required().choice(EFFECTS, NO_SCHEDULE)
    return Taint(read_key(field["key"].required()), effect, read_value(field["value"]))


def read_toleration(field: Field) -> Toleration:
    field.only(("key", "operator", "value", "effect", "tolerationSeconds"))
    key = read_key(field["key"]) if field["key"].filled else ""
    effect = field["effect"].choice(EFFECTS, "") if field["effect"].filled else ""
    exists = field["operator"].filled and field["operator"].choice(("Equal", "Exists"), "Equal") == "Exists"
    value = read_value(field["value"])
    if field.sound and exists and value:
        field["value"].reject("must be empty for the operator Exists", "remove it, or use the operator Equal")
    elif field.sound and not exists and not key:
        field["operator"].reject("must be Exists in a toleration that has no key")
    seconds = field["tolerationSeconds"].integer(None, least=-(2**63), most=2**63 - 1)
    return Toleration(key, effect, None if exists else value, seconds and max(seconds, 0))
