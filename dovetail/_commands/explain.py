from __future__ import annotations

import click

from dovetail.checking.exits import Exit


@click.command("explain")
@click.argument("name")
def command(name: str) -> Exit:
    """Describe one bundled scenario, property or behavior."""
    from dovetail._manual import explain

    return explain(name)
