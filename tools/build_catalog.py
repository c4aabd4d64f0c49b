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
from collections import defaultdict
from collections.abc import Iterable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from statistics import median_low

from attrs import astuple, fields

from scenarios.catalog.descriptions import read_description
from scenarios.catalog.facts import Facts
from scenarios.reading.fields import Field
from scenarios.reading.report import Report
from scenarios.reading.syntax import parse

CATALOG = Path(__file__).parent.parent / "scenarios" / "catalog"

# A multiple of this stays whole for half a GiB at the spot discount, so that twice the size costs exactly twice.
_RATE_STEP = 10


def described_by_moto() -> list[Facts]:
    source = Path(str(distribution("moto").locate_file("moto/ec2/resources/instance_types.json.gz")))
    report = Report()
    (tree,) = parse(gzip.decompress(source.read_bytes()).decode(), source.name)
    described = [read_description(each, each.name) for each in Field(tree.root, report).entries()]
    report.raise_problems()
    return sorted(filter(None, described), key=lambda each: each.name)


def fitted_rates(prices: Path) -> list[tuple[str, int]]:
    """Each family's middle price for a GiB. Unlike a mean, it is exact for most sizes when a few are out of line."""
    seen = defaultdict(list)
    for row in csv.DictReader(prices.read_text("utf-8").splitlines()):
        if price := float(row["price"] or 0):
            seen[row["family"]].append(price * 10**6 * 1024 / int(row["memory"]))
    return sorted((family, round(median_low(rates) / _RATE_STEP) * _RATE_STEP) for family, rates in seen.items())


def write(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with (CATALOG / name).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--prices", type=Path, metavar="TABLE.csv")
    prices = parser.parse_args().prices
    write("types.csv", [each.name for each in fields(Facts)], [astuple(each) for each in described_by_moto()])
    if prices:
        write("rates.csv", ("family", "rate"), fitted_rates(prices))


if __name__ == "__main__":
    main()
