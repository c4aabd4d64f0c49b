"""Tiny models of one process, for testing the runtime without Karpenter."""

from attrs import evolve, frozen

from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.bounds import Bounds
from dovetail.explorer.runtime.controllers import Process
from dovetail.explorer.runtime.kinds import Home, Kind, Resource
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.search.engine import explore

APP = "app"


@frozen(cache_hash=True)
class Box(Resource):
    value: int = 0


BOXES = Kind("Box", Home.API)
MEMORY = Kind("memory", Home.MEMORY, process=APP)
OUTSIDE = Kind("outside", Home.WORLD)
_EVERYTHING = {"watches": (BOXES,), "writes": {BOXES: ANYTHING, OUTSIDE: ANYTHING}}


def toy(*controllers, boxes=(), informers=(), monitors=(), shortcuts=None, declares_all=True, **bounds):
    """No departure is allowed unless it is named."""
    model = Model(
        config=None,
        rows={BOXES: {box.name: box for box in boxes}, MEMORY: {}, OUTSIDE: {}},
        processes=(Process(APP, (BOXES,), informers, restarts=True),),
        controllers=tuple(evolve(each, **_EVERYTHING) if declares_all else each for each in controllers),
        monitors=monitors,
        families=("box",),
        bounds=Bounds(**{"pauses": 0, "stale_reads": 0, **bounds}),
    )
    return Runtime(model, shortcuts)


def endings(runtime, look):
    """What `look` sees in each state in which a run can come to rest."""
    return {look(runtime.truth(state)) for state in explore(runtime, []).deadlocks}


def reachable(runtime):
    """Every state, with no renumbering, in the order of a breadth-first search."""
    states = list(runtime.initial())
    seen = set(states)
    for state in states:
        for step in (*runtime.steps(state), *runtime.departures(state)):
            if step.target not in seen:
                seen.add(step.target)
                states.append(step.target)
    return states
