from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from dovetail._options import cluster_options, cluster_request
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("plan")
@click.argument("paths", nargs=-1, required=True, metavar="CURRENT...")
@click.option("--apply", multiple=True, metavar="PATH", help="The manifests to apply. Can repeat.")
@click.option("--upgrade", metavar="VERSION", help="Also move to this version of Karpenter.")
@click.option("--prune", is_flag=True, help="Delete the manifests of CURRENT that are not applied.")
@click.option("--values", multiple=True, metavar="FILE", help="Render charts with these values. Can repeat.")
@click.option("--no-search", is_flag=True, help="Give only the summary, with no search for races.")
@cluster_options
def command(
    paths: tuple[str, ...],
    apply: tuple[str, ...],
    upgrade: str | None,
    prune: bool,
    values: tuple[str, ...],
    no_search: bool,
    **options: Any,
) -> Exit:
    """Preview what a change does to a cluster, and search it for races.

    CURRENT is a dump from `kubectl get -o yaml`, or manifests from which a cluster is settled. Each path is a file, a
    folder, a kustomization or a chart.

    Exits 1 if the change breaks a property that held before it, 2 on bad input, and 3 if something could not be judged.
    """
    if not (apply or upgrade):
        raise click.UsageError("There is nothing to plan: give --apply PATH, --upgrade VERSION or both.")
    if prune and not apply:
        raise click.UsageError("--prune needs --apply PATH.")
    from dovetail.forecast.plan import ChangeRequest, plan

    change = ChangeRequest(
        applied=[*map(Path, apply)], values=[*map(Path, values)], upgrade=upgrade, prune=prune, search=not no_search
    )
    return plan(cluster_request(paths, options), change, CheckOptions(**options))
