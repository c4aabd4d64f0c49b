"""The input of the runtime: a model, and the shortcuts to search it with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic

from attrs import evolve, frozen

from dovetail.explorer.runtime.bounds import Bounds
from dovetail.explorer.runtime.controllers import Controller, Process
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.layout import C
from dovetail.explorer.runtime.monitors import Monitor
from dovetail.explorer.runtime.values import FrozenMap


@frozen(kw_only=True, eq=False)
class Model(Generic[C]):
    config: C
    rows: Mapping[Kind[Any], Mapping[str, Any]]
    """Every kind, with its rows at the start. Each informer then fills its process's memory."""
    processes: tuple[Process, ...]
    controllers: tuple[Controller, ...]
    sliced_out: frozenset[Controller] = frozenset()
    """Those of `controllers` that can never act. A search does not ask them, and replay does."""
    monitors: tuple[Monitor, ...] = ()
    families: tuple[str, ...] = ()
    """Of generated names. They are sorted in this order, so one that others refer to should come first."""
    bounds: Bounds = Bounds()
    horizon: Mapping[str, Sequence[int]] = FrozenMap()
    """The state constraint. For each family, the most names that may be in use at once with no departure, with one,
    and so on. The last figure holds from there on."""
    machine_of: Mapping[Kind[Any], Callable[[Any], str]] = FrozenMap()
    """For each kind whose rows belong to a machine, which one. The controllers of these kinds are put in order."""
    live: Mapping[Kind[Any], Callable[[Any], Any]] = FrozenMap()
    """For some kinds, a row with its dead fields cleared. The store applies it to each row that it commits.

    A field is dead if nothing will read it or write it again. Clearing it then changes no decision, and makes no write
    into one that changes nothing, which would spare its readers a conflict. `benchmarks/dead_fields.py` finds them.
    """
    transforms: Mapping[tuple[str, Kind[Any]], Callable[[Any], Any]] = FrozenMap()
    """By process and kind: a row as far as that process can tell, or None if it is as good as absent.

    No stale read begins at a change that leaves this the same. In a search, the process's cache holds the transformed
    rows. In replay it holds whole ones, and replay fails if the process then acts differently. The process must have no
    informer for a transformed watch, and take no lock on its kind. A kind in its memory is always shown whole.
    """

    def sliced(self) -> Model[C]:
        kept = tuple(each for each in self.controllers if each not in self.sliced_out)
        return evolve(self, controllers=kept, sliced_out=frozenset())


@frozen(kw_only=True)
class Shortcuts:
    """What makes a search quick. None of them may change a verdict, and tests switch each off to show it."""

    slicing: bool = True
    """Leave out the controllers, and the details, that can play no part in this model."""
    dead_fields: bool = True
    """Clear the fields that nothing will read again, so that states which differ only there are one."""
    lazy_staleness: bool = True
    """Begin a stale read only at a change that its process can see, and do not tell the unseen ones apart."""
    interning: bool = True
    memo: bool = True
    symmetry: bool = True
    commuting: bool = True
    """Take one order of the parallel branches of a plan, if they commute."""
    like_branches: bool = True
    """Move only one of the parallel branches of a plan that differ in nothing but a generated name."""
    lazy_timers: bool = True
    """Do not ask a timer whether it is armed while quicker work keeps it from becoming due."""
    subsumption: bool = True
    """Skip a state that was already searched with more departures left."""
