from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from dovetail._options import check_options, rendering_options
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("audit")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--emit", metavar="DIR", help="Save the scenarios in this folder, for `explore`.")
@click.option(
    "--include",
    multiple=True,
    metavar="NAME",
    help="Also run this scenario (expire, interrupt), or check this property. Can repeat.",
)
@click.option(
    "--departures",
    type=click.IntRange(0, 2),
    default=1,
    metavar="N",
    help="Search every scenario with this many pauses or stale reads. 0 is quicker, and finds as much. Default: 1.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    help="Exit 1 on a finding of this severity or worse. Default: error.",
)
@click.option("--baseline", metavar="REPORT.json", help="Fail only on findings that this earlier report lacks.")
@click.option("--update-baseline", is_flag=True, help="If the audit passes, replace the baseline with its report.")
@rendering_options
@check_options
def command(
    paths: tuple[str, ...],
    emit: str | None,
    include: tuple[str, ...],
    departures: int,
    fail_on: str,
    baseline: str | None,
    update_baseline: bool,
    allow_downloads: bool,
    allow_plugins: bool,
    **options: Any,
) -> Exit:
    """Check your own manifests, with no scenario to write.

    Each PATH is a file, a folder, or - for standard input. Kustomizations and charts are rendered with your own
    kustomize or kubectl, and helm. Each overlay is a cluster of its own.

    The search does the same work on any machine. --max-time is for the whole audit, and there is none by default.
    Settings are read from .dovetail.yaml.

    Exits 0 if nothing fails, 1 if a finding does, 2 on bad input, and 3 if something could not be judged.
    """
    if update_baseline and baseline in (None, "-"):
        raise click.UsageError("--update-baseline needs a file to update: --baseline REPORT.json.")

    from dovetail.audit.command import Request, audit
    from dovetail.scenarios.rendering.stage import Permissions

    request = Request(
        paths=[*map(Path, paths)],
        emit=None if emit is None else Path(emit),
        include=include,
        departures=departures,
        fail_on=fail_on,
        baseline=None if baseline is None else Path(baseline),
        update_baseline=update_baseline,
        allowed=Permissions(downloads=allow_downloads, plugins=allow_plugins),
    )
    return audit(request, CheckOptions(**options))
