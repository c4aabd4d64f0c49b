"""Small random transition systems. `safe` is an invariant; `live` and `calm` are about progress."""

from __future__ import annotations

from random import Random

from attrs import evolve, frozen

from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System

PROPERTIES = ("safe", "live", "calm")


def _some(random: Random, chance: float, *items):
    return tuple(item for item in items if random.random() < chance)


@frozen
class Place:
    steps: tuple[Step, ...]
    marks: tuple[Mark, ...]
    obligations: tuple[Obligation, ...]
    clocks: tuple[str, ...]


def random_places(random: Random, *, most: int = 7, departures: bool = False, clocks: bool = False):
    size = random.randint(2, most)

    def step(cost: int) -> Step:
        marks = (*_some(random, 0.04, Mark("safe", Sign.BROKEN)), *_some(random, 0.15, Mark("calm", Sign.NON_PROGRESS)))
        actor = random.choice(("a", "a", "b", "b", "timer", None))
        return Step(random.randrange(size), actor, frozenset(marks), cost, _some(random, 0.08, "a", "timer"))

    def place() -> Place:
        costs = [0] * random.choice((0, 1, 1, 1, 2, 2, 3))
        if departures:
            costs += random.choices((1, 1, 1, 2, 3), k=random.randint(0, 2))
        return Place(
            tuple(map(step, costs)),
            _some(random, 0.06, Mark("safe", Sign.BROKEN)),
            _some(random, 0.4, Obligation("live", 1), Obligation("live", 2)),
            _some(random, 0.6 * clocks, "timer", "lease"),
        )

    return tuple(place() for _ in range(size))


@frozen
class Walk(System):
    """One walker on a graph. A state is its place and the departures left, or None if they are unlimited."""

    places: tuple[Place, ...]
    allowance: int | None = 0
    covering: bool = False
    starts: int = 1

    @property
    def departures_recur(self):
        return self.allowance is None

    def initial(self):
        return [(place, self.allowance) for place in range(self.starts)]

    def steps(self, state):
        place, left = state
        return [step._replace(target=(step.target, left)) for step in self.places[place].steps if not step.departures]

    def departures(self, state):
        place, left = state
        return [
            step._replace(target=(step.target, None if left is None else left - step.departures))
            for step in self.places[place].steps
            if step.departures and (left is None or step.departures <= left)
        ]

    def marks(self, state):
        return self.places[state[0]].marks

    def obligations(self, state):
        return self.places[state[0]].obligations

    def clocks(self, state):
        return self.places[state[0]].clocks

    def subsuming(self, state):
        place, left = state
        return [(place, more) for more in range(left + 1, self.allowance + 1)] if self.covering else []


@frozen
class Crowd(System):
    """Identical processes, each with its own actors, clocks and obligations, around one shared flag.

    `programs` has a graph for each value of the flag, and a step of the actor `b` flips it.
    """

    programs: tuple[tuple[Place, ...], tuple[Place, ...]]
    processes: int
    reduction: str = "none"
    """`exact`; `partial`, which merges only some mirror images; or `blurred`, whose shapes also mislead."""

    departures_recur = True

    def initial(self):
        return [(0, (0,) * self.processes)]

    def steps(self, state):
        return [step for step in self._moves(state) if not step.departures]

    def departures(self, state):
        return [step for step in self._moves(state) if step.departures]

    def _moves(self, state):
        flag, places = state
        for process, place in self._places(state):
            for step in place.steps:
                moved = (*places[:process], step.target, *places[process + 1 :])
                yield step._replace(
                    target=(flag ^ (step.actor == "b"), moved),
                    actor=step.actor and (step.actor, process),
                    serves=tuple((actor, process) for actor in step.serves),
                )

    def _places(self, state):
        flag, places = state
        program = self.programs[flag]
        return [(process, program[place % len(program)]) for process, place in enumerate(places)]

    def marks(self, state):
        return [mark for _, place in self._places(state) for mark in place.marks]

    def obligations(self, state):
        return [Obligation("live", process) for process, place in self._places(state) if place.obligations]

    def clocks(self, state):
        return [(clock, process) for process, place in self._places(state) for clock in place.clocks]

    def representative(self, state):
        flag, places = state
        if self.reduction == "none":
            return state
        return flag, tuple(sorted(places, key=(lambda place: place % 2) if self.reduction == "partial" else None))

    def shape(self, state):
        flag, places = state
        if self.reduction == "none":
            return state
        return sum(places) if self.reduction == "blurred" else (flag, tuple(sorted(places)))

    def unreduced(self):
        return evolve(self, reduction="none")


def random_crowd(random: Random) -> Crowd:
    # The naive checker's work doubles with each actor and clock, so three processes get the simplest programs.
    processes = random.choice((2, 2, 2, 3))
    most, departures, clocks = (
        (4, random.random() < 0.5, random.random() < 0.3) if processes == 2 else (2, False, False)
    )
    first, second = (random_places(random, most=most, departures=departures, clocks=clocks) for _ in range(2))
    return Crowd((first, second), processes)
