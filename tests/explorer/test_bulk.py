"""Expanding states in bulk changes nothing but the cost."""

from random import Random

import numpy as np
import pytest
from attrs import evolve, frozen

from benchmarks.two_phase.ours import Commit
from dovetail.explorer.search import bulk, engine
from dovetail.explorer.search.bulk import Bulk, Move
from dovetail.explorer.search.caps import Caps
from dovetail.explorer.search.system import Mark, Sign, Step, System
from tests.explorer.random_systems import PROPERTIES, Place, random_places

# Far apart, so that states use all 63 bits and collide in the hash table.
SPREAD = 2**56 + 1


@frozen
class Numbered(System):
    """A walker on a random graph. Each place has a mirror image, which is one more than it."""

    places: tuple[Place, ...]
    in_bulk: bool = False
    mirrored: bool = False

    departures_recur = True

    def place(self, state):
        return self.places[state // SPREAD]

    def _moves(self, state):
        steps = self.place(state).steps
        # With mirror images, a step of `b` crosses to the other side.
        return [
            step._replace(target=step.target * SPREAD + (state % SPREAD ^ (self.mirrored and step.actor == "b")))
            for step in steps
        ]

    def initial(self):
        return [0, SPREAD]

    def steps(self, state):
        return [step for step in self._moves(state) if not step.departures]

    def departures(self, state):
        return [step for step in self._moves(state) if step.departures]

    def marks(self, state):
        return self.place(state).marks

    def obligations(self, state):
        return self.place(state).obligations

    def representative(self, state):
        return state - state % SPREAD

    def bulk(self):
        return Tabulated(self) if self.in_bulk else None


class Tabulated(Bulk):
    """The same system, with a move for each place in a state's list of steps and each kind of step."""

    def __init__(self, system):
        self._system = system

    def moves(self, states):
        rows = [self._system.steps(int(state)) for state in states]
        for column in range(max(map(len, rows))):
            steps = [row[column] if column < len(row) else Step(-1) for row in rows]
            targets = np.array([step.target for step in steps])
            kinds = [(step.actor is not None, step.marks) for step in steps]
            for kind in dict.fromkeys(kinds):
                yield Move(np.array([each == kind for each in kinds]) & (targets >= 0), targets, *kind)

    def marks(self, states):
        mark = Mark("safe", Sign.BROKEN)
        return [(mark, np.array([mark in self._system.marks(int(state)) for state in states], np.bool_))]

    def representatives(self, states):
        return states - states % SPREAD


def searched(system, properties, caps):
    """What the search found, and its graph."""
    search = engine._Search(system, properties, caps, None)
    found, graph = search.run(), search._graph
    assert isinstance(graph, bulk.BulkGraph) == (system.bulk() is not None)
    edges = [set(graph.successors(number)) for number in range(graph.expanded)] if graph.keeps_edges else None
    return evolve(found, seconds=0), list(graph.states), list(graph.parents), list(graph.depths), edges


@pytest.mark.parametrize("block", [1, 3, 4096])
def test_random_systems_get_the_same_numbers_verdicts_and_traces(monkeypatch, block):
    monkeypatch.setattr(bulk, "_BLOCK", block)
    endings = set()
    for seed in range(150):
        random = Random(seed)
        system = Numbered(random_places(random, most=60, departures=seed % 3 == 0), mirrored=seed % 2 == 0)
        caps = Caps(states=random.randint(2, 12) if seed % 5 == 0 else None)
        one_by_one = searched(system, PROPERTIES, caps)
        assert searched(evolve(system, in_bulk=True), PROPERTIES, caps) == one_by_one, seed
        endings |= {each.trace.ending if each.trace else each.verdict for each in one_by_one[0].findings.values()}
    assert endings == {*engine.Ending, engine.Verdict.HOLDS, engine.Verdict.INCONCLUSIVE}


@pytest.mark.parametrize(("cap", "states"), [(None, 8832), (5000, 5000)])
def test_two_phase_commit_is_numbered_alike_over_many_blocks(cap, states):
    in_bulk, one_by_one = (searched(Commit(5, in_bulk=each), ["agreement"], Caps(states=cap)) for each in (True, False))
    assert in_bulk == one_by_one
    assert in_bulk[0].states == states
