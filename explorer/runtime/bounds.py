"""How far a run may depart from a plain one."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from dovetail.explorer.runtime.values import Fixed, FrozenMap

PAUSES = "pauses"
STALE_READS = "staleReads"
EARLY_TIMERS = "earlyTimers"

# The faults that the runtime itself injects. A model adds its own with `Risk`.
RESTART = "restart"
WRITE_ERROR = "writeError"
LOST_REPLY = "lostReply"


@frozen(cache_hash=True)
class Fault(Fixed):
    """Something that may go wrong `times` times in a run, or that goes wrong every time if `times` is None.

    `where` narrows it: it strikes only an operation that has all of those attributes.
    """

    name: str
    times: int | None
    where: FrozenMap[str, str] = FrozenMap()

    @property
    def key(self) -> tuple[object, ...]:
        return (self.name, *sorted(self.where.items()))

    def matches(self, name: str, operation: Mapping[str, str]) -> bool:
        return name == self.name and all(operation.get(key) == value for key, value in self.where.items())


@frozen
class Bounds:
    """The departures that one run may take. None is unlimited: one at a time, and not counted in `total`."""

    pauses: int | None = 1
    stale_reads: int | None = 1
    lag: int = 2
    early_timers: int = 0
    faults: tuple[Fault, ...] = ()
    total: int = 2
    reorderings: int | None = None
    """The steps that a run may take out of the order among machines. None is every order. They are no departures."""
