from __future__ import annotations

from typing import Any

import click

from dovetail._options import options_but_version, reorderings_option
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("confirm")
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Check this variant of the scenario.")
@click.option("--karpenter", metavar="VERSION", help="Run this release of Karpenter, such as v1.10 or v1.14.1.")
@click.option("--source", metavar="FOLDER", help="Run the Karpenter in this checkout.")
@click.option("--transcripts", metavar="FOLDER", help="Save every call and answer of each run in this folder.")
@click.option("--walks", type=click.IntRange(min=1), metavar="N", help="Compare N random runs, write for write.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="The seed of the first walk. The default is 0.")
@reorderings_option
@options_but_version
def command(
    scenario: str,
    variant: str | None,
    source: str | None,
    transcripts: str | None,
    walks: int | None,
    seed: int | None,
    **options: Any,
) -> Exit:
    """Run each counterexample on Karpenter's real controllers.

    SCENARIO is a file, the name of a bundled scenario, or a report that `-o json=PATH` wrote. The controllers run on
    virtual time, and touch no cluster. This needs Go, and the first build for a release takes a few minutes.

    Exits 0 if all are confirmed, 1 if one is not reproduced or diverges, and 3 if one is unsupported.

    With --walks, it takes random runs of the model instead, and reports any write that only the model or only Karpenter
    makes. It exits 0 if there is none, 1 if there is, and 3 if a walk was not compared to its end.
    """
    from dovetail.confirm.command import confirm
    from dovetail.confirm.walk_report import WalkRequest

    if seed is not None and walks is None:
        raise click.UsageError("--seed needs --walks.")
    request = WalkRequest(walks, seed or 0) if walks else None
    return confirm(scenario, variant, source, transcripts, request, CheckOptions(**options))
