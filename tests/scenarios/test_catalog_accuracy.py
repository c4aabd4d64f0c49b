"""The built-in catalog against the table that Karpenter's AWS provider publishes."""

import csv
import random
from pathlib import Path

import pytest

from dovetail.controllers.objects.instance_types import DOLLAR
from dovetail.controllers.objects.labels import ARCH
from dovetail.controllers.objects.resources import Resources
from dovetail.scenarios.catalog.provider import built_in_provider
from dovetail.scenarios.reading.units import MIB, parse_quantity

CATALOG = built_in_provider().default_types
KARPENTER_PREFIX = "karpenter.k8s.aws/instance-"
TABLE = Path(__file__).parents[3] / "shared" / "data" / "aws-instance-types.csv"

pytestmark = pytest.mark.skipif(not TABLE.exists(), reason="the provider's table is not beside this checkout")


@pytest.fixture(scope="module")
def rows():
    return list(csv.DictReader(TABLE.read_text().splitlines()))


def allocatable(row):
    columns = (column for column in row if column.startswith("allocatable-"))
    return {column.removeprefix("allocatable-"): parse_quantity(row[column] or "0") for column in columns}


def agrees(kind, row):
    labels = [column for column in row if column not in ("name", "arch", "price") and "allocatable" not in column]
    return (
        kind.labels[ARCH] == row["arch"]
        and all(kind.labels.get(KARPENTER_PREFIX + column, "") == row[column] for column in labels)
        and all(kind.allocatable.get(name, 0) == amount for name, amount in allocatable(row).items())
    )


def share_of_rows_matched(rows):
    types = {each.name: each for each in CATALOG}
    return sum(row["name"] in types and agrees(types[row["name"]], row) for row in rows) / len(rows)


def share_of_cheapest_picks(rows, trials=400):
    """Both sides choose from all that they have, so a type that either lacks counts against the catalog."""
    prices = {row["name"]: float(row["price"]) for row in rows if float(row["price"] or 0)}
    real = [(row, allocatable(row)) for row in sorted(rows, key=lambda row: prices.get(row["name"], float("inf")))]
    draw = random.Random(1)
    right = 0
    for _ in range(trials):
        cpu = round(100 * 2 ** draw.uniform(0, 9))
        request = Resources({"cpu": cpu, "memory": round(cpu * 2 ** draw.uniform(-1, 3)) * MIB})
        arches = draw.choice([("amd64",), ("arm64",), ("amd64", "arm64")])
        categories = draw.choice([("c", "m", "r"), ("m",), ("r",), ("c", "m", "r", "t"), None])
        oldest = draw.choice([1, 3, 5, 6])

        def allowed(arch, category, generation, arches=arches, categories=categories, oldest=oldest):
            return arch in arches and category in (categories or (category,)) and int(generation) >= oldest

        truth = next(
            row for row, room in real if allowed(row["arch"], row["category"], row["generation"]) and request.fits(room)
        )
        keys = (ARCH, KARPENTER_PREFIX + "category", KARPENTER_PREFIX + "generation")
        pick = next(each for each in CATALOG if request.fits(each.allocatable) and allowed(*map(each.labels.get, keys)))
        right += prices.get(pick.name) == prices[truth["name"]]
    return right / trials


def test_nearly_every_row_matches_in_every_column_but_price(rows):
    assert share_of_rows_matched(rows) >= 0.98


def test_the_estimated_prices_pick_the_truly_cheapest_type(rows):
    assert share_of_cheapest_picks(rows) >= 0.95


def test_types_with_accelerators_are_priced_near_the_truth(rows):
    prices = {row["name"]: float(row["price"] or 0) * DOLLAR for row in rows}
    errors = [
        abs(each.price / prices[each.name] - 1)
        for each in CATALOG
        if each.is_exotic and prices.get(each.name) and "metal" not in each.name
    ]
    assert sum(each < 0.02 for each in errors) / len(errors) >= 0.9
    assert max(errors) < 0.5
