"""A counterexample as a program follows it: who acted on what. Nothing here is wording.

A starting node has the name that the scenario gave it. Other machines and replicas are `POOL#n` and `Kind/name#n`,
numbered as they appear, so the model's own names for them can change without spoiling a saved report.
"""

from __future__ import annotations

from attrs import frozen


@frozen(kw_only=True)
class Effect:
    """A request to the API server or the cloud that changed something, or failed."""

    verb: str
    kind: str
    name: str
    status: str = "ok"
    target: str | None = None
    """A binding's node, a new claim's pool, or a new instance's `type/zone/capacityType`."""


@frozen(kw_only=True)
class Spent:
    """A departure, under the name of its bound. The other fields say which change a stale read missed."""

    bound: str
    process: str | None = None
    kind: str | None = None
    name: str | None = None
    memory: bool = False


@frozen(kw_only=True)
class Move:
    """One step of the model."""

    controller: str
    key: str = ""
    """The object that it ran for."""
    effects: tuple[Effect, ...] = ()
    """In no particular order."""
    departures: tuple[Spent, ...] = ()
    repeats: bool = False
    """It is part of the cycle."""
    step: int = 0
    """The index of the first of the trace's steps that tells of it, or else of the nearest one."""
