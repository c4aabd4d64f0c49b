"""The command line. Each command is declared by the module of its name in `dovetail._commands`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NoReturn

import click

from dovetail._version import VERSION

_COMMANDS = ("explore", "gate", "audit", "compare", "fix", "simulate", "replay", "list", "explain")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS or not find_spec(f"dovetail._commands.{cmd_name}"):
            return None
        return getattr(import_module(f"dovetail._commands.{cmd_name}"), "command", None)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="To see a counterexample: dovetail explore node-limit-batch",
)
@click.version_option(VERSION, message="dovetail %(version)s")
def cli() -> None:
    """Find the races in Karpenter before a cluster does.

    dovetail runs a model of Karpenter's controllers over your manifests, and tries every ordering, stale read and
    fault within stated bounds. It reads no Go code and touches no cluster.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        code = cli.main(arguments, prog_name="dovetail", standalone_mode=False)
    except (Exception, KeyboardInterrupt) as error:
        from dovetail._failures import report_failure

        code = report_failure(error)
    sys.exit(int(code))
