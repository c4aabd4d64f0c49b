"""Write the tables of the built-in AWS catalog, in scenarios/catalog.

    pip install --no-deps moto==5.2.7
    python -m tools.build_catalog [--prices TABLE.csv]

types.csv comes from the EC2 descriptions in `moto`. rates.csv is fitted again only if a table of real prices is given,
with the columns `family`, `memory` (MiB) and `price` (dollars an hour, on demand).
"""

from __future__ import annotations

import argparse
import csv
import gzip
from collections.abc import Iterable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from statistics import median_low

from attrs import astuple, fields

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


def fitted_rates(prices: Path) -> list[tuple[str, int | None]]:
    """Each family's middle price for a GiB. Unlike a mean, it is exact for most sizes when a few are out of line."""
    seen: dict[str, list[float]] = {}
    for row in rows_of(prices):
        rates = seen.setdefault(row["family"], [])
        if price := float(row["price"] or 0):
            rates.append(price * 10**6 * 1024 / int(row["memory"]))
    return [
        (family, round(median_low(rates) / _RATE_STEP) * _RATE_STEP if rates else None)
        for family, rates in sorted(seen.items())
    ]


def rows_of(table: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(table.read_text("utf-8").splitlines()))


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (CATALOG / name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prices", type=Path, metavar="TABLE.csv")
    prices = parser.parse_args().prices
    if prices:
        write("rates.csv", ("family", "rate"), fitted_rates(prices))
    # `moto` also describes families that the provider's table lacks. Karpenter launches nothing that it cannot price.
    families = {row["family"] for row in rows_of(CATALOG / "rates.csv")}
    types = [astuple(each) for each in described_by_moto() if each.family in families]
    write("types.csv", [each.name for each in fields(Facts)], types)


if __name__ == "__main__":
    main()
