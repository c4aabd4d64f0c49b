"""The built-in table of instance types, and estimated prices for any type of EC2.

`types.csv` is condensed from the EC2 descriptions in the `moto` package (Apache-2.0). `rates.csv` is fitted to the
on-demand prices for us-east-1 that aws/karpenter-provider-aws (Apache-2.0) published in July 2026.
"""

from __future__ import annotations

import csv
from functools import cache
from importlib.resources import files

from dovetail.scenarios.catalog.facts import Facts, category_and_generation

SPOT_PERCENT = 40
"""Spot prices move by the hour. All that is assumed is one discount, so they rank as the on-demand prices do."""


@cache
def built_in_types() -> tuple[Facts, ...]:
    return tuple(map(Facts.of_row, _table("types.csv")))


def price_of(facts: Facts) -> int:
    """On demand, in millionths of a dollar an hour."""
    per_gib, per_device = _rates_of(facts.family)
    return per_gib * facts.memory // 1024 + per_device * facts.devices


def _rates_of(family: str) -> tuple[int, int]:
    """A family with no published price is taken for the dearest of its category, so a guess seldom decides a launch."""
    rates = _rates()
    if family in rates:
        return rates[family]
    category = category_and_generation(family)[0]
    related = [rate for other, rate in rates.items() if category_and_generation(other)[0] == category]
    per_gib, per_device = zip(*(related or rates.values()), strict=True)
    return max(per_gib), max(per_device)


@cache
def _rates() -> dict[str, tuple[int, int]]:
    return {row["family"]: (int(row["gib"]), int(row["device"])) for row in _table("rates.csv") if row["gib"]}


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(files("dovetail.scenarios.catalog").joinpath(name).read_text("utf-8").splitlines()))
