from __future__ import annotations

from typing import Any

import click

from dovetail._options import check_options, reorderings_option
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("explore")
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Check this variant of the scenario.")
@reorderings_option
@check_options
def command(scenario: str, variant: str | None, **options: Any) -> Exit:
    """Check one scenario and show each counterexample.

    SCENARIO is a file, or the name of a bundled scenario.
    """
    from dovetail.checking.verdicts import explore

    return explore(scenario, variant, CheckOptions(**options))
