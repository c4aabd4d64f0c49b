"""The built-in catalog, and estimated prices for any type of EC2.

`types.csv` is condensed from the EC2 descriptions in the `moto` package (Apache-2.0). `rates.csv` is fitted to the
on-demand prices for us-east-1 that aws/karpenter-provider-aws (Apache-2.0) published in July 2026.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import get_type_hints

from dovetail.controllers.objects.machines import InstanceType
from dovetail.scenarios.catalog.facts import Facts, category_and_generation, instance_type_of


@cache
def aws_catalog() -> tuple[InstanceType, ...]:
    """Every type, running Linux, cheapest first."""
    types = get_type_hints(Facts)
    return priced(Facts(**{key: types[key](text) for key, text in row.items()}) for row in _table("types.csv"))


def priced(described: Iterable[Facts]) -> tuple[InstanceType, ...]:
    """Cheapest first."""
    types = (instance_type_of(each, _rate(each.family) * each.memory // 1024) for each in described)
    return tuple(sorted(types, key=lambda each: (each.price, each.name)))


def _rate(family: str) -> int:
    """A family with no published price is taken for the dearest of its category, so a guess seldom decides a launch."""
    rates = _rates()
    if family in rates:
        return rates[family]
    category = category_and_generation(family)[0]
    related = [rate for other, rate in rates.items() if category_and_generation(other)[0] == category]
    return max(related or rates.values())


@cache
def _rates() -> dict[str, int]:
    """In millionths of a dollar for one GiB and one hour."""
    return {row["family"]: int(row["rate"]) for row in _table("rates.csv") if row["rate"]}


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(files("dovetail.scenarios.catalog").joinpath(name).read_text("utf-8").splitlines()))
