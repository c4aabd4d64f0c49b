from __future__ import annotations

from typing import Any

import click

from dovetail._options import check_options
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("replay")
@click.argument("report")
@check_options
def command(report: str, **options: Any) -> Exit:
    """Run the counterexamples of a saved report again.

    REPORT was written by `-o json=PATH`, and needs no other file. With --behavior or --karpenter, this shows whether a
    change stops each counterexample. With -o, it turns the report into another format.

    Exits 0 if all still fail, 1 if one no longer fails or no longer fits, and 2 if the report cannot be read.
    """
    from dovetail.checking.replay.report import replay

    return replay(report, CheckOptions(**options))
