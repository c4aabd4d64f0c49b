from __future__ import annotations

from typing import Any

import click

from dovetail._options import options_but_version, reorderings_option, total_time_option
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("compare")
@click.argument("paths", nargs=-1, metavar="SCENARIO...")
@click.option(
    "--by",
    type=click.Choice(["variant", "version", "behavior"]),
    help="What the columns differ in. Default: behavior if --behavior is given, else version if --karpenter repeats, "
    "else variant.",
)
@click.option("--variant", "variants", multiple=True, metavar="NAME", help="Take only this variant. Can repeat.")
@click.option("--karpenter", "versions", multiple=True, metavar="VERSION", help="Model this version. Can repeat.")
@reorderings_option
@total_time_option
@options_but_version
def command(
    paths: tuple[str, ...], by: str | None, variants: tuple[str, ...], versions: tuple[str, ...], **options: Any
) -> Exit:
    """Set verdicts side by side, by variant, version or behavior.

    Each SCENARIO is a file, a folder, or the name of a bundled scenario. To try a --behavior on all the bundled
    scenarios, name none.

    Exits 1 only if the --behavior breaks a property, and 3 if a verdict is inconclusive.
    """
    by = by or ("behavior" if options["behaviors"] else "version" if len(versions) > 1 else "variant")
    if by == "behavior" and not options["behaviors"]:
        raise click.UsageError("--by behavior needs a change to try, such as --behavior countPlannedNodes=true.")
    if by != "behavior" and not paths:
        raise click.UsageError("Missing argument 'SCENARIO...'.")

    from dovetail.checking.compare import compare
    from dovetail.reports.comparison import Axis

    return compare(paths, Axis(by), variants, versions, CheckOptions(karpenter=None, **options))
