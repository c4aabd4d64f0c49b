"""A story must be told of whatever run a search finds, so random runs with every kind of departure are told here."""

import random
import re

import pytest
from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.objects.remarks import NAME_LIST
from dovetail.explorer.runtime.bounds import Bounds, Fault
from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.system import Runtime
from dovetail.narration.charts import pool_charts
from dovetail.narration.teller import Teller
from dovetail.properties.catalog import properties_for
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load

FAULTS = tuple(Fault(name, times=1) for name in ("restart", "writeError", "lostReply", "noCapacity", "launchError"))
BOUNDS = Bounds(pauses=2, stale_reads=3, early_timers=1, faults=FAULTS, total=8)
SCENARIOS = ["node-limit-disruption", "orphaned-command", "soft-limit-overshoot", "volcano-preemption"]


def random_run(runtime, start, chance):
    state, steps = start, []
    for _ in range(30):
        departures = list(runtime.departures(state)) if chance.random() < 0.25 else []
        if choices := departures or list(runtime.steps(state)):
            steps.append(chance.choice(choices))
            state = steps[-1].target
    return steps


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("seed", range(3))
def test_any_run_is_told_in_the_readers_names(name, seed):
    scenario = evolve(load(bundled()[name]).scenario, bounds=BOUNDS)
    assembled = assemble(scenario, properties_for(scenario))
    runtime = Runtime(assembled.model).unreduced()
    start = next(runtime.initial())
    teller = Teller(runtime, start, assembled.labels)
    lines = teller.tell(random_run(runtime, start, random.Random(seed)))

    assert lines
    moments = [runtime.truth(start), *(each.truth for each in lines)]
    charts = pool_charts(moments, teller.disrupted, "kept")
    assert all(len(series.values) == len(moments) for chart in charts for series in chart.series)
    for each in lines:
        told = (each.step, each.picture)
        words = {"summary": each.step.summary, "detail": each.step.detail}
        assert all(words[at.part].startswith(at.name, at.start) for at in each.step.mentions if at.part in words)
        assert not re.search(f"{GENERATED.pattern}|{NAME_LIST.pattern}", repr(told))
        assert all(belief.saw != belief.true for belief in each.step.beliefs)
    for each in lines:
        if each.step.departure:
            break
        assert {belief.source for belief in each.step.beliefs} <= {"usage"}
