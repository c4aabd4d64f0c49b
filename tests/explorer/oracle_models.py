"""Six classic models, whose sizes and verdicts are known from other checkers. Tests and benchmarks share them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations, product
from typing import NamedTuple

from attrs import frozen

from dovetail.explorer.search.system import Mark, Obligation, Sign, Step, System


def _with(items, index, value):
    return (*items[:index], value, *items[index + 1 :])


def _broken(**conditions: bool) -> list[Mark]:
    return [Mark(name, Sign.BROKEN) for name, met in conditions.items() if met]


class Manager(NamedTuple):
    phase: str = "working"
    announced: bool = False
    heard: bool = False


@frozen
class TwoPhaseCommit(System):
    """`agreement` holds. `never_all_commit` and `never_all_abort` fail, which shows that both ends can be reached."""

    managers: int
    symmetry: bool = False

    def initial(self):
        yield "undecided", (Manager(),) * self.managers

    def steps(self, state) -> Iterator[Step]:
        decision, managers = state
        undecided = decision == "undecided"
        if undecided:
            yield Step(("aborted", managers))
            if all(manager.heard for manager in managers):
                yield Step(("committed", managers))
        for index, (phase, announced, heard) in enumerate(managers):
            changes = []
            if undecided and announced:
                changes.append(Manager(phase, announced, True))
            if phase == "working":
                changes += [Manager("prepared", True, heard), Manager("aborted", announced, heard)]
            if not undecided:
                changes.append(Manager(decision, announced, heard))
            for change in changes:
                yield Step((decision, _with(managers, index, change)))

    def marks(self, state):
        phases = {manager.phase for manager in state[1]}
        return _broken(
            agreement={"committed", "aborted"} <= phases,
            never_all_commit=phases == {"committed"},
            never_all_abort=phases == {"aborted"},
        )

    def representative(self, state):
        return (state[0], tuple(sorted(state[1]))) if self.symmetry else state


class WaterJugs(System):
    """Jugs of five and three units. `never_four` fails."""

    def initial(self):
        yield 0, 0

    def steps(self, state) -> Iterator[Step]:
        large, small = state
        down, up = min(large, 3 - small), min(small, 5 - large)
        poured = [(large - down, small + down), (large + up, small - up)]
        return map(Step, [(5, small), (large, 3), (0, small), (large, 0), *poured])

    def marks(self, state):
        return _broken(never_four=state[0] == 4)


@frozen
class TokenRing(System):
    """Dijkstra's ring. It `stabilizes` if no run is unsettled again and again."""

    nodes: int
    values: int

    def initial(self):
        return product(range(self.values), repeat=self.nodes)

    def steps(self, state) -> Iterator[Step]:
        marks = frozenset() if self._settled(state) else frozenset({Mark("stabilizes", Sign.NON_PROGRESS)})
        if state[0] == state[-1]:
            yield Step(_with(state, 0, (state[0] + 1) % self.values), "ring", marks)
        for index in range(1, self.nodes):
            if state[index] != state[index - 1]:
                yield Step(_with(state, index, state[index - 1]), "ring", marks)

    def _settled(self, state) -> bool:
        front = state.count(state[0])
        return state == (state[0],) * front + ((state[0] - 1) % self.values,) * (self.nodes - front)


class Ring(NamedTuple):
    active: tuple[bool, ...]
    black: tuple[bool, ...]
    token: int
    token_black: bool

    @property
    def detected(self) -> bool:
        return self.token == 0 and not (self.token_black or self.black[0] or self.active[0])


@frozen
class TerminationDetection(System):
    """`sound`: detection means that all are idle. `detects`: all being idle leads to detection."""

    nodes: int
    fair: bool = True

    def initial(self):
        flags = list(product((False, True), repeat=self.nodes))
        return (Ring(*each, True) for each in product(flags, flags, range(self.nodes)))

    def steps(self, state: Ring) -> Iterator[Step]:
        active, black, at, token_black = state
        detector = "detector" if self.fair else None
        if at == 0 and (token_black or black[0]):
            yield Step(Ring(active, _with(black, 0, False), self.nodes - 1, False), detector)
        if at > 0 and (not active[at] or black[at] or token_black):
            yield Step(Ring(active, _with(black, at, False), at - 1, token_black or black[at]), detector)
        for node in range(self.nodes):
            if active[node]:
                yield Step(state._replace(active=_with(active, node, False)))
                for other in range(self.nodes):
                    if other != node:
                        stained = _with(black, node, black[node] or other > node)
                        yield Step(state._replace(active=_with(active, other, True), black=stained))

    def marks(self, state: Ring):
        return _broken(sound=state.detected and any(state.active))

    def obligations(self, state: Ring):
        return [] if any(state.active) or state.detected else [Obligation("detects")]


@frozen
class Allocator(System):
    """Each client is a pair of bit sets: wanted and held. Granting, and returning all that is held, are weakly fair.

    `exclusive`: no resource has two holders. `returns`: wanting nothing leads to holding nothing. `obtains`: wanting a
    resource leads to holding it. `rests`: a client wants nothing infinitely often.
    """

    clients: int = 3
    resources: int = 2
    symmetric_clients: bool = False
    symmetric_resources: bool = False

    def initial(self):
        yield ((0, 0),) * self.clients

    def steps(self, state) -> Iterator[Step]:
        taken = sum(held for _, held in state)
        for (client, (wanted, held)), some in product(enumerate(state), range(1, 1 << self.resources)):
            if not wanted and not held:
                yield Step(_with(state, client, (some, 0)))
            if some & wanted == some and not some & taken:
                yield Step(_with(state, client, (wanted ^ some, held | some)), ("grant", client))
            if some & held == some:
                yield Step(_with(state, client, (wanted, held ^ some)), ("return", client) if some == held else None)

    def marks(self, state):
        return _broken(exclusive=any(one[1] & other[1] for one, other in permutations(state, 2)))

    def obligations(self, state):
        found = []
        for client, (wanted, held) in enumerate(state):
            found += [Obligation("obtains", (client, bit)) for bit in range(self.resources) if wanted >> bit & 1]
            if wanted:
                found.append(Obligation("rests", client))
            elif held:
                found.append(Obligation("returns", client))
        return found

    def representative(self, state):
        orders = permutations(range(self.resources)) if self.symmetric_resources else [range(self.resources)]
        images = ([tuple(_permuted(bits, order) for bits in client) for client in state] for order in orders)
        return min(tuple(sorted(image) if self.symmetric_clients else image) for image in images)


def _permuted(bits: int, order) -> int:
    return sum((bits >> old & 1) << new for new, old in enumerate(order))


@frozen
class CoffeeCan(System):
    """A state is the black and the white beans. `parity`: no step changes that of white. `ends`: one bean is left."""

    most: int

    def initial(self):
        return ((black, total - black) for total in range(1, self.most + 1) for black in range(total + 1))

    def steps(self, state) -> Iterator[Step]:
        black, white = state
        actions = (
            (black >= 2, (black - 1, white)),
            (white >= 2, (black + 1, white - 2)),
            (black >= 1 and white >= 1, (black - 1, white)),
            (black + white == 1, state),
        )
        for enabled, target in actions:
            if enabled:
                yield Step(target, "hand", frozenset(_broken(parity=target[1] % 2 != white % 2)))

    def obligations(self, state):
        return [Obligation("ends")] if sum(state) > 1 else []
