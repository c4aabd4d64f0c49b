"""Chooses the line of a manifest, or of the scenario, at which to look for the cause of a verdict."""

from __future__ import annotations

from dovetail.explorer.runtime.monitors import Breach
from dovetail.reports.result import Place, Trace
from dovetail.scenarios.loaded import Origins


def place_of(breach: Breach, trace: Trace, origins: Origins) -> Place | None:
    """A machine has no manifest, so its pool's stands for it, or else its entry under `nodes`."""
    kind, _, name = breach.object.partition("/")
    if breach.owner or kind not in ("Node", "NodeClaim", "Instance"):
        return origins.locate(breach.owner or breach.object, breach.field)
    drawn = (*trace.start, *(each for step in trace.steps for each in step.changed))
    pool = next((each.parent for each in drawn if (each.kind, each.name) == ("Node", name)), None)
    return origins.locate(f"NodePool/{pool}", breach.field) if pool else origins.locate(f"Node/{name}")
