from __future__ import annotations

from typing import Any

import click

from dovetail._options import check_options
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("simulate")
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Run this variant of the scenario.")
@click.option("--runs", type=click.IntRange(min=1), default=200, show_default=True, metavar="N", help="How many runs.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The same seed gives the same runs.")
@check_options
def command(scenario: str, variant: str | None, runs: int, seed: int, **options: Any) -> Exit:
    """Take random runs of a scenario that is too large to search.

    A counterexample is shrunk before it is shown. Random runs cannot show that a property holds, so one that they do
    not break is inconclusive.
    """
    from dovetail.checking.simulate import simulate

    return simulate(scenario, variant, runs, seed, CheckOptions(**options))
