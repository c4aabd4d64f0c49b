from __future__ import annotations

import click

from dovetail._options import plugin_option
from dovetail.checking.exits import Exit


@click.command("explain")
@click.argument("name")
@plugin_option
def command(name: str, plugins: tuple[str, ...]) -> Exit:
    """Describe one bundled scenario, property or behavior."""
    from dovetail._manual import explain

    return explain(name, plugins)
