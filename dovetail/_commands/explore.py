from __future__ import annotations

from typing import Any

import click

from dovetail._exits import Exit
from dovetail._options import CheckOptions, check_options


@click.command("explore")
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Check this variant of the scenario.")
@check_options
def command(scenario: str, variant: str | None, **options: Any) -> Exit:
    """Check one scenario and show each counterexample.

    SCENARIO is a file, or the name of a bundled scenario.
    """
    from dovetail._verdicts import explore

    return explore(scenario, variant, CheckOptions(**options))
