from __future__ import annotations

import click

from dovetail.checking.exits import Exit


@click.command("list")
def command() -> Exit:
    """List the bundled scenarios, properties and behaviors."""
    from dovetail._manual import list_all

    return list_all()
