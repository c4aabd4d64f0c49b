"""What a controller declares that it watches and writes. Views enforce the first, and the store the second."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from attrs import frozen

from dovetail.explorer.runtime.errors import DeclarationError
from dovetail.explorer.runtime.kinds import Home, Kind

CREATE = "(create)"
DELETE = "(delete)"
ANYTHING = ("(anything)",)

Writes = Mapping[Kind[Any], Collection[str]]
"""For each kind, either `ANYTHING`, or some of `CREATE`, `DELETE` and the names of fields to patch."""


def overlap(first: Writes, second: Writes) -> bool:
    """Whether some write is in both."""
    shared = ((first[kind], second[kind]) for kind in first.keys() & second.keys())
    return any(ANYTHING in (one, other) or not set(one).isdisjoint(other) for one, other in shared)


@frozen(eq=False)
class Access:
    """Every controller may also read the world's tables, and read and write the memory of its own process."""

    controller: str
    process: str
    watches: frozenset[Kind[Any]]
    writes: Writes

    def check_read(self, kind: Kind[Any]) -> None:
        if kind.home is Home.API and kind not in self.watches:
            raise DeclarationError(self.controller, f"reads {kind}, which is not in its `watches`")

    def check_write(self, kind: Kind[Any], touched: Collection[str]) -> None:
        allowed = self.writes.get(kind, ())
        if allowed == ANYTHING or (kind.home is Home.MEMORY and kind.process == self.process):
            return
        for each in touched:
            if each not in allowed:
                verbs = {CREATE: "creates a", DELETE: "deletes a", ANYTHING[0]: "overwrites a"}
                what = verbs.get(each, f"patches `{each}` of a")
                raise DeclarationError(self.controller, f"{what} {kind}, which is not in its `writes`")
