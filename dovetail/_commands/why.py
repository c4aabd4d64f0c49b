from __future__ import annotations

from typing import Any

import click

from dovetail._options import cluster_options, cluster_request
from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions


@click.command("why")
@click.argument("paths", nargs=-1, required=True, metavar="DUMP...")
@click.option("--about", multiple=True, metavar="KIND/NAME", help="Only this node, pod, workload or pool. Can repeat.")
@cluster_options
def command(paths: tuple[str, ...], about: tuple[str, ...], **options: Any) -> Exit:
    """Say why pods are pending, and what keeps each node.

    DUMP is the output of `kubectl get -o yaml`, or - for standard input. Nothing is searched, and no cluster is
    contacted.

    Exits 0 when it has answered, 2 on bad input, and 3 if something could not be judged.
    """
    from dovetail.forecast.why import why

    return why(cluster_request(paths, options), about, CheckOptions(**options))
