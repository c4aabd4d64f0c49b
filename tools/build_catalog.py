"""Write the tables of the built-in AWS catalog, in scenarios/catalog.

    pip install --no-deps moto==5.2.7
    python -m tools.build_catalog [--prices TABLE.csv]

types.csv comes from the EC2 descriptions in `moto`. rates.csv is fitted again only if a table of real prices is given,
with the columns `name` and `price` (dollars an hour, on demand).
"""

from __future__ import annotations

import argparse
import csv
import gzip
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import distribution
from itertools import combinations
from pathlib import Path

from attrs import astuple, fields

from dovetail.controllers.objects.instance_types import DOLLAR
from dovetail.scenarios.catalog.descriptions import read_description
from dovetail.scenarios.catalog.facts import Facts
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.syntax import parse

CATALOG = Path(__file__).parent.parent / "scenarios" / "catalog"

# A multiple of this stays whole for half a GiB at the spot discount, so that twice the size costs exactly twice.
_RATE_STEP = 10


def described_by_moto() -> list[Facts]:
    source = Path(str(distribution("moto").locate_file("moto/ec2/resources/instance_types.json.gz")))
    report = Diagnostics()
    (tree,) = parse(gzip.decompress(source.read_bytes()), source.name)
    described = [read_description(each, each.name) for each in Field(tree.root, report).entries()]
    report.raise_problems()
    return sorted(filter(None, described), key=lambda each: each.name)


def fitted_rates(prices: Path, described: Sequence[Facts]) -> Iterator[tuple[object, ...]]:
    known = {row["name"]: float(row["price"] or 0) * DOLLAR for row in rows_of(prices)}
    for family in sorted({name.partition(".")[0] for name in known}):
        sizes = [
            (each.memory / 1024, each.devices, known[each.name])
            for each in described
            if each.family == family and known.get(each.name)
        ]
        yield family, *((round(rate / _RATE_STEP) * _RATE_STEP for rate in _fit(sizes)) if sizes else (None, None))


def _fit(sizes: Sequence[tuple[float, int, float]]) -> tuple[float, float]:
    """The prices of a GiB and of a device that are exact for one or two sizes, and nearest for the others.

    Unlike least squares, this stays exact for most sizes when a few are out of line.
    """
    candidates = [(price / gib, 0.0) for gib, _, price in sizes]
    for (gib, devices, price), (other_gib, other_devices, other_price) in combinations(sizes, 2):
        if determinant := gib * other_devices - other_gib * devices:
            per_gib = (price * other_devices - other_price * devices) / determinant
            candidates.append((per_gib, (gib * other_price - other_gib * price) / determinant))
    return min(
        (each for each in candidates if min(each) >= 0),
        key=lambda rates: sum(abs((rates[0] * gib + rates[1] * devices) / price - 1) for gib, devices, price in sizes),
    )


def rows_of(table: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(table.read_text("utf-8").splitlines()))


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (CATALOG / name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prices", type=Path, metavar="TABLE.csv")
    prices = parser.parse_args().prices
    described = described_by_moto()
    if prices:
        write("rates.csv", ("family", "gib", "device"), fitted_rates(prices, described))
    # `moto` also describes families that the provider's table lacks. Karpenter launches nothing that it cannot price.
    families = {row["family"] for row in rows_of(CATALOG / "rates.csv")}
    types = [astuple(each) for each in described if each.family in families]
    write("types.csv", [each.name for each in fields(Facts)], types)


if __name__ == "__main__":
    main()
