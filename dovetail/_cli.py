"""The command line. Each command imports its work only when it runs, so that `--help` answers at once."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from dovetail._exits import Exit
from dovetail._options import CheckOptions, check_options
from dovetail._version import VERSION


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="To see a counterexample: dovetail explore node-limit-batch",
)
@click.version_option(VERSION, message="dovetail %(version)s")
def cli() -> None:
    """Find the races in Karpenter before a cluster does.

    dovetail runs a model of Karpenter's controllers over your manifests, and tries every ordering, stale read and
    fault within stated bounds. It reads no Go code and touches no cluster.
    """


@cli.command()
@click.argument("scenario")
@click.option("--variant", metavar="NAME", help="Check this variant of the scenario.")
@check_options
def explore(scenario: str, variant: str | None, **options: Any) -> Exit:
    """Check one scenario and show each counterexample.

    SCENARIO is a file, or the name of a bundled scenario.
    """
    from dovetail._commands import checking

    return checking.explore(scenario, variant, CheckOptions(**options))


@cli.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@check_options
def gate(paths: tuple[str, ...], **options: Any) -> Exit:
    """Check many scenarios and all their variants, for CI.

    Each PATH is a file or a folder. With none, the bundled scenarios are checked.

    Exits 0 if every verdict is as expected, 1 if one is not, 2 on bad input, and 3 if one is inconclusive.
    """
    from dovetail._commands import checking

    return checking.gate(paths, CheckOptions(**options))


@cli.command("list")
def list_() -> Exit:
    """List the bundled scenarios, properties and behaviors."""
    from dovetail._commands import reference

    return reference.list_all()


@cli.command()
@click.argument("name")
def explain(name: str) -> Exit:
    """Describe one bundled scenario, property or behavior."""
    from dovetail._commands import reference

    return reference.explain(name)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        code = cli.main(arguments, prog_name="dovetail", standalone_mode=False)
    except (Exception, KeyboardInterrupt) as error:
        from dovetail._failures import report_failure

        code = report_failure(error)
    sys.exit(int(code))
