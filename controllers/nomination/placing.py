"""What a scheduler tells the properties."""

from __future__ import annotations

from attrs import frozen

from explorer.runtime.plans import Fact


@frozen
class Placed(Fact):
    """A scheduler has chosen a node for a pod, and will bind it."""

    scheduler: str
    """The name of its process."""
    pod: str
    node: str
    promised: frozenset[tuple[str, str]]
    """The pods that it has placed before and whose binding its watch does not show yet, each with its node."""
