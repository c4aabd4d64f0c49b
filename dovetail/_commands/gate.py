from __future__ import annotations

from typing import Any

import click

from dovetail._options import check_options, reorderings_option, total_time_option
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("gate")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@reorderings_option
@total_time_option
@check_options
def command(paths: tuple[str, ...], **options: Any) -> Exit:
    """Check many scenarios and all their variants, for CI.

    Each PATH is a file or a folder. With none, the bundled scenarios are checked.

    Exits 0 if every verdict is as expected, 1 if one is not, 2 on bad input, and 3 if one is inconclusive.
    """
    from dovetail.checking.verdicts import gate

    return gate(paths, CheckOptions(**options))
