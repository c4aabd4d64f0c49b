from __future__ import annotations

import click

from dovetail._options import plugin_option
from dovetail.checking.exits import Exit


@click.command("list")
@plugin_option
def command(plugins: tuple[str, ...]) -> Exit:
    """List the bundled scenarios, properties and behaviors."""
    from dovetail._manual import list_all

    return list_all(plugins)
