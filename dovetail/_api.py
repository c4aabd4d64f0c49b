"""The public Python names."""

from __future__ import annotations

import os
from collections.abc import Iterable

from dovetail.checking.check import check
from dovetail.checking.jobs import default_memory_cap
from dovetail.explorer.search.caps import Caps
from dovetail.reports.result import Run, Verdict
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import Overrides, load
from dovetail.scenarios.plugins import read_plugins

__all__ = ["BadInput", "Run", "Verdict", "explore"]


def explore(
    path: str | os.PathLike[str], *, variant: str | None = None, plugins: Iterable[str | os.PathLike[str]] = ()
) -> Run:
    """Check a scenario file, or a bundled scenario by name, as `dovetail explore` does.

    The result has the keys of a run in the JSON report as its attributes, in snake_case. A violation is a verdict and
    raises nothing. Input that cannot be used raises `BadInput`. `plugins` are files, as for `--plugin`.
    """
    overrides = Overrides(plugins=read_plugins([plugins] if isinstance(plugins, str | os.PathLike) else plugins))
    checked = check(load(os.fspath(path), variant=variant, overrides=overrides), caps=Caps(memory=default_memory_cap()))
    if checked.interrupted:
        # Ctrl-C is meant for the whole test session, and not only for this search.
        raise KeyboardInterrupt
    return checked.run
