"""NodeOverlays: changes to the prices and capacity of the instance types that a pool sees.

Upstream: pkg/controllers/nodeoverlay. Left out: prices that differ by zone, and the rejection of an overlay that
conflicts with another of its weight.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

from attrs import evolve, frozen

from dovetail.controllers.objects.instance_types import DOLLAR, InstanceType
from dovetail.controllers.objects.labels import (
    CAPACITY_TYPE,
    NODE_POOL,
    ON_DEMAND,
    SPOT,
    ZONE,
    Operator,
    Selector,
    selects,
)
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import CPU, MEMORY, PODS, Resources
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.selectors import EXPRESSION_FIELDS, read_expression, with_current_names
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.units import SpellingError

_NUMBER = r"[0-9]{0,12}\.?[0-9]{1,30}"


@frozen
class Overlay:
    name: str
    weight: int
    requirements: Selector
    capacity: Resources
    price: str | None
    """A price, or with a sign a change to one: `1.5`, `-0.1`, `+10%`."""


def read_overlay(document: Document, report: Diagnostics) -> Overlay:
    spec = document.open(report)["spec"].required()
    spec.only(("requirements", "price", "priceAdjustment", "capacity", "weight"))
    if spec["price"].given and spec["priceAdjustment"].given:
        spec["priceAdjustment"].reject("cannot be combined with price", "remove one of them")
    for entry in spec["capacity"].entries():
        if entry.name in (CPU, MEMORY, PODS, EPHEMERAL_STORAGE):
            entry.reject("is not an extended resource, and an overlay can set no other", "remove it")
    items = spec["requirements"].required("write `requirements: []` to match every instance type").items(most=100)
    expressions = (read_expression(item.only(EXPRESSION_FIELDS), tuple(Operator)) for item in items)
    return Overlay(
        document.name,
        weight=spec["weight"].integer(0, least=1, most=10_000),
        requirements=with_current_names(expressions),
        capacity=spec["capacity"].resources(),
        price=spec["price"].parsed(_price, None) or spec["priceAdjustment"].parsed(_adjustment, None),
    )


def _price(text: str) -> str:
    if not re.fullmatch(_NUMBER, text):
        raise SpellingError('a price per hour, such as "0.192"')
    return text


def _adjustment(text: str) -> str:
    if not re.fullmatch(rf"[+-]{_NUMBER}%?", text):
        raise SpellingError('an amount or a percentage with a sign, such as "-0.05" or "+10%"')
    return text


def overlaid(kind: InstanceType, pool: NodePool, overlays: Sequence[Overlay]) -> InstanceType:
    """For each resource and each price, the heaviest overlay wins, and among equals the last by name."""
    if not overlays:
        return kind
    labels = {**pool.template.labels, **kind.labels, NODE_POOL: pool.name}
    capacity: dict[str, int] = {}
    prices = {ON_DEMAND: kind.price, SPOT: kind.spot_price}
    for overlay in sorted(overlays, key=lambda each: (each.weight, each.name)):
        for capacity_type in prices:
            if _matches(overlay, {**labels, CAPACITY_TYPE: capacity_type}):
                capacity |= overlay.capacity
                if overlay.price:
                    prices[capacity_type] = _adjusted(kind.price_as(capacity_type), overlay.price)
    return evolve(
        kind,
        capacity=Resources({**kind.capacity, **capacity}),
        allocatable=Resources({**kind.allocatable, **capacity}),
        actual_allocatable=Resources({**kind.actual_allocatable, **capacity}),
        price=prices[ON_DEMAND],
        spot_price=prices[SPOT],
    )


def _matches(overlay: Overlay, labels: Mapping[str, str]) -> bool:
    return selects(tuple(each for each in overlay.requirements if each.key != ZONE), labels)


def _adjusted(millionths: int, change: str) -> int:
    if change.endswith("%"):
        return max(round(millionths * (1 + Fraction(change[:-1]) / 100)), 0)
    return max(round(Fraction(change) * DOLLAR) + (millionths if change[0] in "+-" else 0), 0)
