from __future__ import annotations

from typing import Any

import click

from dovetail._options import check_options, reorderings_option, total_time_option
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("fix")
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Fix this variant of the scenario.")
@click.option(
    "--property",
    "properties",
    multiple=True,
    metavar="NAME",
    help="Remove only this property's violation. Can repeat. Default: every violation at once.",
)
@reorderings_option
@total_time_option
@check_options
def command(scenario: str, variant: str | None, properties: tuple[str, ...], **options: Any) -> Exit:
    """Find the behaviors that remove a violation.

    It lists every smallest set of them, and the other properties that each set breaks.

    SCENARIO is a file, or the name of a bundled scenario. A behavior that is set with --behavior stays as it is set.

    Exits 1 if there is no such set, and 3 if a search is inconclusive.
    """
    from dovetail.checking.fix.command import fix

    return fix(scenario, variant, properties, CheckOptions(**options))
