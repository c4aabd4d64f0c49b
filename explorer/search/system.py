"""What the search asks of a transition system, and the properties that it can decide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar

S = TypeVar("S", bound=Hashable)


class Sign(Enum):
    BROKEN = auto()
    """A safety property is violated here."""
    NON_PROGRESS = auto()
    """A liveness property is violated by any fair cycle through this step."""
    EXERCISED = auto()
    """The property's subject occurred, so it does not hold vacuously."""


class Coverage(NamedTuple):
    """Something other than a property that a search should note having reached, such as one actor or one fault."""

    category: str
    item: Hashable


class Mark(NamedTuple):
    """What a state or a step means for one property. A `Coverage` can only be exercised."""

    property: str | Coverage
    sign: Sign


class Obligation(NamedTuple):
    """A liveness requirement. It is violated if it is open at a deadlock, or in every state of a fair cycle."""

    property: str
    subject: Hashable = None


class Step(NamedTuple, Generic[S]):
    """A transition.

    Fairness is weak, by `actor`: one that has a step in every state of a cycle must take one in it. Fairness does
    not apply to a step with no actor, nor to a stuttering step, which leads back to its own state.

    A state with only such steps is a deadlock. That includes a system that has finished its work, so a deadlock is a
    violation only if an obligation is open in it.
    """

    target: S
    actor: Hashable = None
    marks: frozenset[Mark] = frozenset()
    departures: int = 0
    serves: Collection[Hashable] = ()
    """Other actors that have had their turn by this step, and clocks that it resets."""
    label: Any = None
    """The system's own account of the step. The search only hands it back, in traces."""


class System(ABC, Generic[S]):
    """A transition system. Only `initial` and `steps` are required; every method must be pure."""

    departures_recur = False
    """Whether a departure can lie on a cycle, as when it spends nothing that the state counts."""

    cycles_matter = True
    """A system with only safety properties and no clocks can set this to False. No edges are then stored."""

    has_order = False
    """Whether `out_of_order` ever names an actor."""

    @property
    def departs(self) -> bool:
        """Whether any state could have a departure."""
        return type(self).departures is not System.departures

    @abstractmethod
    def initial(self) -> Iterable[S]: ...

    @abstractmethod
    def steps(self, state: S) -> Iterable[Step[S]]:
        """The steps of plain runs."""

    def departures(self, state: S) -> Iterable[Step[S]]:
        """The other steps. Each costs at least one departure."""
        return ()

    def may_depart(self, state: S) -> bool:
        """False only if the state has no departure. It should be far quicker than listing them."""
        return True

    def distinct_steps(self, state: S, without: Collection[Hashable] = ()) -> Iterable[Step[S]]:
        """`steps`, with only one of each set of symmetric actors, and none of those in `without`."""
        return (step for step in self.steps(state) if step.actor not in without) if without else self.steps(state)

    def distinct_departures(self, state: S, without: Collection[Hashable] = ()) -> Iterable[Step[S]]:
        return (step for step in self.departures(state) if step.actor not in without)

    def out_of_order(self, state: S) -> Collection[Hashable]:
        """The actors whose step would be a reordering. If any actor is enabled, one that is must be left out."""
        return ()

    def marks(self, state: S) -> Collection[Mark]:
        """The invariants that this state breaks or exercises."""
        return ()

    def obligations(self, state: S) -> Collection[Obligation]:
        return ()

    def clocks(self, state: S) -> Collection[Hashable]:
        """The timers that are running. A step stops one by having it as its actor, or by serving it.

        A cycle in which one runs throughout is time standing still, and so no counterexample.
        """
        return ()

    def representative(self, state: S) -> S:
        """A state that differs from this one only by a symmetry. The more often it is the same one, the better."""
        return state

    def shape(self, state: S) -> Hashable:
        """A value that is equal for all states that differ only by a symmetry, and seldom for others."""
        return self.representative(state)

    def subsuming(self, state: S) -> Iterable[S]:
        """States that have every run of this one, such as the same state with fewer departures spent.

        If departures recur, offer none: a cycle through a subsumed state would be cut.
        """
        return ()

    def exceeds_constraint(self, state: S, departures: int) -> bool:
        """The state constraint: whether to leave this state out of the search. If any is, no property can hold."""
        return False

    def unreduced(self) -> System[S]:
        """The same system with no shortcuts, and with a `label` on each step. Every trace is replayed on it."""
        return self
