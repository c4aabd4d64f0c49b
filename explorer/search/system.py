"""What the search asks of a transition system, and the properties that it can decide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar

S = TypeVar("S", bound=Hashable)


class Sign(Enum):
    BROKEN = auto()
    """The property is violated here."""
    NON_PROGRESS = auto()
    """The property is violated by a fair cycle through this step."""
    EXERCISED = auto()
    """The property's subject occurred."""


class Coverage(NamedTuple):
    """Something other than a property that a search should note having reached, such as one actor or one fault."""

    category: str
    item: Hashable


class Mark(NamedTuple):
    """What a state or a step means for one property. A `Coverage` can only be exercised."""

    property: str | Coverage
    sign: Sign


class Obligation(NamedTuple):
    """Something that must end. It violates its property if it is open at a dead end, or all round a fair cycle."""

    property: str
    subject: Hashable = None


class Step(NamedTuple, Generic[S]):
    """A transition.

    Fairness is weak, by `actor`: one that has a step in every state of a cycle must take one in it. A step with no
    actor is never owed, nor is one that leads back to its own state. A state with no owed step is a dead end.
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
    """A system with no obligations, clocks or non-progress steps may say no. The search then stores no edges."""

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

    def distinct_steps(self, state: S) -> Iterable[Step[S]]:
        """`steps`, less any that differ from another only by a symmetry of this state."""
        return self.steps(state)

    def distinct_departures(self, state: S) -> Iterable[Step[S]]:
        return self.departures(state)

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

    def covers(self, state: S) -> Iterable[S]:
        """States that can do all that this one can, such as the same one with fewer departures spent.

        If departures recur, offer none: a cycle through a covered state would be cut.
        """
        return ()

    def exceeds_constraint(self, state: S, departures: int) -> bool:
        """Whether the state is so large that the system seems to be infinite. It is left out, and so nothing holds."""
        return False

    def unreduced(self) -> System[S]:
        """The same system with no shortcuts, and with a `label` on each step. Every trace is replayed on it."""
        return self
