"""`consolidateAfter` running out is no write upstream, so no patch conflicts with it and no watch misses it."""

from dovetail.checking.assembly.model import assemble
from dovetail.explorer.runtime.monitors import Attempt, Departed
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.writes import Status
from tests.controllers.clusters import RUNNING
from tests.support import pool, scenario, workload


def after(*course):
    """`course` has the actor of each step that follows a pod event, with its departures."""
    waits = pool(disruption={"consolidateAfter": "2s", "budgets": [{"nodes": "0"}]})
    bounds = {"pauses": 1, "staleReads": 1}
    loaded = scenario(waits, workload(), nodes=RUNNING, events=[{"restart": "karpenter"}], bounds=bounds)
    system = Runtime(assemble(loaded.scenario, []).model).unreduced()
    (state,) = system.initial()
    for actor, *departures in (["scenario"], ["first sync"], ["pod events"], *course):
        offered = system.departures(state) if departures else system.steps(state)
        step = next(each for each in offered if names_of(each) == [actor, *departures])
        state = step.target
    return system, step


def last_write(*course):
    _, step = after(*course)
    return [each.result.status for each in step.label.entries if isinstance(each, Attempt)][-1]


def departures_of(step):
    return [each for each in step.label.entries if isinstance(each, Departed)]


def names_of(step):
    return [step.label.actor[0], *(each.bound for each in departures_of(step))]


def test_a_paused_patch_outlasts_the_wait():
    assert last_write(["claim conditions", "pauses"], ["consolidateAfter"], ["claim conditions"]) is Status.OK


def test_a_stale_copy_still_conflicts_after_the_wait():
    course = ["claim conditions", "staleReads"], ["consolidateAfter"], ["claim conditions"]
    assert last_write(*course) is Status.CONFLICT


def test_no_watch_can_miss_the_end_of_the_wait():
    system, step = after(["claim conditions"])
    assert "consolidateAfter" in {each.label.actor[0] for each in system.steps(step.target)}
    timed = (each for each in system.departures(step.target) if each.label.actor[0] == "consolidateAfter")
    assert all(departure.memory for each in timed for departure in departures_of(each))
