"""The command line. Each command is declared by the module of its name in `dovetail._commands`."""

from __future__ import annotations

import atexit
import gc
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

import click

from dovetail import _commands
from dovetail._version import VERSION


class _StrictGroup(click.Group):
    """Refuses what click would take in silence: a second value for an option that has one, and an empty argument."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is None or ctx.resilient_parsing:
            return name, command, rest
        inner = click.Context(command, parent=ctx, info_name=name)
        values, _, occurrences = command.make_parser(inner).parse_args(list(rest))
        for parameter, times in Counter(occurrences).items():
            hint, value = parameter.get_error_hint(inner), values.get(parameter.name or "")
            if times > 1 and isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag):
                raise click.UsageError(f"{hint} can be given only once.", inner)
            # As a path, it would stand for the working folder.
            if "" in (value if isinstance(value, list | tuple) else [value]):
                raise click.UsageError(f"{hint} is empty. Is a shell variable unset?", inner)
        return name, command, rest


@click.group(
    cls=_StrictGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="To see a counterexample: dovetail explore node-limit-batch",
)
@click.version_option(VERSION, message="dovetail %(version)s")
def cli() -> None:
    """Find the races in Karpenter before a cluster does.

    dovetail runs a model of Karpenter's controllers over your manifests, and tries every ordering, stale read and
    fault within stated bounds. `confirm` then tries a counterexample on the real controllers. It touches no cluster.
    """


for _module in iter_modules(_commands.__path__):
    cli.add_command(import_module(f"{_commands.__name__}.{_module.name}").command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # Python's last collection would take a search apart object by object, for seconds, with the report already out.
    atexit.register(gc.freeze)
    try:
        code = cli.main(arguments, prog_name="dovetail", standalone_mode=False)
    except (Exception, KeyboardInterrupt) as error:
        from dovetail._failures import report_failure

        code = report_failure(error)
    sys.exit(int(code))
