"""`consolidateAfter` running out is no write upstream, so no patch conflicts with it and no watch misses it."""

from dovetail.controllers.disruption.conditions import POD_EVENTS
from dovetail.explorer.runtime.monitors import Attempt
from dovetail.explorer.runtime.writes import Status
from dovetail.narration.moment import departures_of
from tests.controllers.clusters import RUNNING, last_steps, only
from tests.support import pool, scenario, workload


def after(*course):
    """`course` has the actor of each step that follows a pod event, with its departures."""
    waits = pool(disruption={"consolidateAfter": "2s", "budgets": [{"nodes": "0"}]})
    bounds = {"pauses": 1, "staleReads": 1}
    loaded = scenario(waits, workload(), nodes=RUNNING, events=[{"restart": "karpenter"}], bounds=bounds)
    system, (step, *_) = last_steps(loaded, "scenario", "first sync", "pod events", *course)
    return system, step


def last_write(*course):
    _, step = after(*course)
    return [each.result.status for each in step.label.entries if isinstance(each, Attempt)][-1]


def test_a_paused_patch_outlasts_the_wait():
    assert last_write("claim conditions, pauses", "consolidateAfter", "claim conditions") is Status.OK


def test_a_stale_copy_still_conflicts_after_the_wait():
    course = "claim conditions, staleReads", "consolidateAfter", "claim conditions"
    assert last_write(*course) is Status.CONFLICT


def test_no_watch_can_miss_the_end_of_the_wait():
    system, step = after("claim conditions")
    assert "consolidateAfter" in {each.label.actor[0] for each in system.steps(step.target)}
    timed = (each for each in system.departures(step.target) if each.label.actor[0] == "consolidateAfter")
    assert all(departure.memory for each in timed for departure in departures_of(each.label))


def test_a_pod_event_whose_reply_is_lost_is_not_recorded_again():
    waits = pool(disruption={"consolidateAfter": "30s"})
    bounds = only(lostReply={"times": "always", "verb": "patch", "kind": "NodeClaim"})
    loaded = scenario(waits, workload(), nodes=RUNNING, events=[{"restart": "karpenter"}], bounds=bounds)
    system, (step,) = last_steps(loaded, "scenario", "pod events")
    assert not system.truth(step.target)[POD_EVENTS]
