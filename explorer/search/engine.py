"""Deciding properties: the search of every run, with quicker ones beside it that take few reorderings."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import StrEnum
from itertools import count
from typing import Generic

from attrs import frozen

from dovetail.explorer.collector import collector_off
from dovetail.explorer.search.caps import Caps, Progress, Stop, StoppedError, Watchdog
from dovetail.explorer.search.levels import LevelSearch
from dovetail.explorer.search.reorderings import BoundedSearch
from dovetail.explorer.search.replay import Counterexample, Witness, replay
from dovetail.explorer.search.system import Coverage, S, System

# Deepening starts once the search of every order has expanded this many states, so a small search pays nothing for it.
_DEEPEN_FROM = 8192
# It has every other turn for this long, which is enough for most violations, and then one turn in so many.
_EAGER_TURNS = 1024
_LATER_EVERY = 32
# If deepening has shown every property violated, simpler counterexamples are sought among this many states.
_MOST_FOR_SIMPLER = 64_000


class Conclusion(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"


@frozen
class PropertyOutcome(Generic[S]):
    """`inevitable` is None if there is no violation, or if the plain runs were not all searched."""

    verdict: Conclusion
    trace: Counterexample[S] | None = None
    inevitable: bool | None = None


@frozen(kw_only=True)
class Exploration(Generic[S]):
    findings: dict[str, PropertyOutcome[S]]
    exercised: frozenset[str | Coverage]
    deadlocks: tuple[S, ...]
    states: int
    transitions: int
    depth: int
    """The most steps that any state took to reach."""
    seconds: float
    departures: int | None
    """Every run with at most this many was searched."""
    reorderings: int | None = None
    """Deepening has searched every run with at most this many, whatever its departures."""
    stopped: Stop | None
    stopped_clock: Hashable
    """A timer that never fires in some fair cycle. What lies beyond it was not searched, so nothing holds."""
    runs: int | None = None
    """The random runs that were taken, if this was a simulation and no search."""

    def covered(self, category: str) -> set[Hashable]:
        return {each.item for each in self.exercised if isinstance(each, Coverage) and each.category == category}


def explore(
    system: System[S],
    properties: Sequence[str],
    *,
    caps: Caps | None = None,
    progress: Callable[[Progress], None] | None = None,
    reorderings: int | None = None,
) -> Exploration[S]:
    """Decide each property. A violation's trace has the fewest departures, and then the fewest steps.

    The search ends early once every property is violated. Unless that takes very long, it first finishes the plain
    runs, and any level in which a nearer cycle may lie. With no properties it visits everything. A cap, Ctrl-C or a
    state beyond the state constraint leaves inconclusive what is not yet violated.

    A cycle that needs a departure on every turn is the last resort, as it takes more of them than any other trace. A
    property that is broken by a mark is treated as a safety property: a deadlock or a cycle with as many departures and
    fewer steps may go unseen.

    With `reorderings`, only the runs that take at most so many are searched. Without, a large search takes turns with
    searches of none, one, two and so on. Their counterexamples are shown only if it ends without one of its own.
    """
    with collector_off():
        return _Explorer(system, properties, caps or Caps(), progress, reorderings).run()


class _Explorer(Generic[S]):
    def __init__(
        self,
        system: System[S],
        properties: Sequence[str],
        caps: Caps,
        progress: Callable[[Progress], None] | None,
        reorderings: int | None,
    ) -> None:
        self._system = system
        self._properties = properties
        self._bounded = reorderings is not None
        self._tick = Watchdog(caps, lambda: progress(self._progress()) if progress else None)
        arguments = (system, properties, caps.states, self._tick)
        self._search = LevelSearch(*arguments) if reorderings is None else BoundedSearch(*arguments, reorderings)
        # What deepening has found.
        self._spare: dict[str, Witness[S]] = {}
        self._deepened: int | None = None

    def _progress(self) -> Progress:
        graph = self._search.graph
        return Progress(len(graph), graph.level, tuple(self._witnesses))

    @property
    def _witnesses(self) -> dict[str, Witness[S]]:
        return self._spare | self._search.evidence.witnesses

    def run(self) -> Exploration[S]:
        try:
            with self._tick.watching():
                self._take_turns()
            stopped = Stop.GROWTH if self._search.constrained and not self._search.evidence.all_violated else None
        except StoppedError as stop:
            stopped = stop.reason
        except MemoryError:
            stopped = Stop.MEMORY
        except KeyboardInterrupt:
            stopped = Stop.INTERRUPT
        search, graph = self._search, self._search.graph
        return Exploration(
            findings={name: self._finding(name, stopped) for name in self._properties},
            exercised=frozenset(search.evidence.exercised),
            deadlocks=tuple(graph.states[number] for number in graph.deadlocks),
            states=len(graph),
            transitions=search.transitions,
            depth=max(graph.depths, default=0),
            seconds=self._tick.seconds,
            departures=search.searched,
            reorderings=self._deepened,
            stopped=stopped,
            stopped_clock=search.evidence.stopped_clock,
        )

    def _finding(self, name: str, stopped: Stop | None) -> PropertyOutcome[S]:
        search, witness = self._search, self._witnesses.get(name)
        if witness is None:
            holds = stopped is None and search.evidence.stopped_clock is None
            return PropertyOutcome(Conclusion.HOLDS if holds else Conclusion.INCONCLUSIVE)
        avoided = not self._bounded and search.searched is not None and (witness.departures > 0 or not witness.plain)
        inevitable = search.inevitable.get(name, False if avoided else None)
        return PropertyOutcome(Conclusion.VIOLATED, replay(self._system, name, witness), inevitable)

    def _take_turns(self) -> None:
        deepens = self._system.has_order and self._properties and not self._bounded
        deepening = self._deepen() if deepens else iter(())
        for turn, _ in enumerate(self._search.run()):
            if turn >= _DEEPEN_FROM and (turn < _DEEPEN_FROM + _EAGER_TURNS or turn % _LATER_EVERY == 0):
                next(deepening, None)
            if turn >= _MOST_FOR_SIMPLER and self._decided_elsewhere:
                raise StoppedError(Stop.ALL_VIOLATED)

    @property
    def _decided_elsewhere(self) -> bool:
        """Whether every property is violated, and some only by deepening."""
        if not self._spare or self._search.evidence.all_violated:
            return False
        return len(self._witnesses) == len(self._properties)

    def _deepen(self) -> Iterator[None]:
        for most in count():
            search = BoundedSearch(self._system, self._properties, None, self._tick, most)
            witnesses = search.evidence.witnesses
            for _ in search.run():
                self._keep(witnesses)
                yield
            self._keep(witnesses)
            if search.constrained or search.evidence.all_violated or search.evidence.stopped_clock is not None:
                return
            self._deepened = most

    def _keep(self, witnesses: dict[str, Witness[S]]) -> None:
        for name, witness in witnesses.items():
            if name not in self._spare or witness.cost < self._spare[name].cost:
                self._spare[name] = witness
