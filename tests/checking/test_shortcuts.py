"""No shortcut may change a verdict, the cost of its counterexample, or the clusters in which runs end."""

import os
import re
import subprocess
import sys

import pytest
from attrs import fields_dict
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.checking.check import check
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tests.support import node, pdb, pool, scenario, workload

EVERY_RUN = [(name, variant) for name in bundled() for variant in (None, *variants_of(name))]
# Slicing is switched off by itself: the whole model with no other shortcut takes far longer.
ALL_BUT_SLICING_OFF = Shortcuts(**{name: name == "slicing" for name in fields_dict(Shortcuts)})
EACH_OFF = [pytest.param(Shortcuts(**{name: False}), id=f"no-{name}") for name in fields_dict(Shortcuts)]


def essence(run):
    def departures(result):
        return result.trace and sum(step.departure is not None for step in result.trace.steps[: result.trace.loop])

    verdicts = [(each.name, each.verdict, each.inevitable, departures(each)) for each in run.properties]
    # A search stops as soon as all is violated, and how far it has got by then depends on its order.
    to_the_end = run.stats.departures is not None and any(each.verdict == "holds" for each in run.properties)
    return verdicts, [each.exercised for each in run.properties], run.outcomes if to_the_end else None


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("node-limit-batch", "reserved"),
        ("node-limit-spillover", "reserved"),
        ("lost-create-reply", None),
        ("launch-loop", None),
        ("launch-loop", "once"),
        ("pipelined-partial-delete", None),
        ("empty-node-race", "stale-read"),
        ("volcano-gang", None),
    ],
)
def test_small_bundled_scenarios_agree_with_every_shortcut_off(name, variant):
    loaded = load(name, variant=variant)
    expected = essence(check(loaded).run)
    assert essence(check(loaded, shortcuts=ALL_BUT_SLICING_OFF).run) == expected
    assert essence(check(loaded, shortcuts=Shortcuts(slicing=False)).run) == expected


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "variant"), EVERY_RUN)
def test_every_bundled_scenario_agrees_with_each_shortcut_off(name, variant):
    loaded = load(name, variant=variant)
    expected = essence(check(loaded).run)
    for shortcut in fields_dict(Shortcuts):
        assert essence(check(loaded, shortcuts=Shortcuts(**{shortcut: False})).run) == expected, shortcut


@st.composite
def scenarios(draw):
    running = draw(st.integers(0, 2))
    drifted = running == 1 and draw(st.booleans())
    fault = draw(st.sampled_from([None, "restart", "noCapacity", "neverRegisters", "lostReply", "writeError"]))
    replicas = max(running, 1) + draw(st.integers(0, 1 if running == 0 else 0))
    return scenario(
        pool(
            limits=draw(st.sampled_from([{}, {"nodes": "1"}, {"cpu": 4}])),
            disruption={"consolidateAfter": draw(st.sampled_from(["Never", "0s"]))},
        ),
        workload(replicas=replicas, cpu=draw(st.sampled_from([1, 3]))),
        *draw(st.sampled_from([[], [pdb(maxUnavailable=0)]])),
        karpenter=draw(st.sampled_from(["v1.9", "v1.14"])),
        nodes=[node(f"n{index}", "Deployment/web", drifted=drifted) for index in range(running)],
        bounds={"total": 1, "faults": {fault: 1} if fault else {}},
    )


@pytest.mark.parametrize("shortcuts", EACH_OFF)
@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(loaded=scenarios())
def test_generated_scenarios_agree_with_one_shortcut_off(shortcuts, loaded):
    caps = Caps(states=50_000)
    assert essence(check(loaded, caps=caps, shortcuts=shortcuts).run) == essence(check(loaded, caps=caps).run)


def test_symmetry_and_subsumption_each_leave_fewer_states():
    loaded = scenario(pool(), workload(replicas=2), bounds={"total": 1}, check=["pods-scheduled"])
    reduced = check(loaded).run.stats.states
    assert check(loaded, shortcuts=Shortcuts(symmetry=False)).run.stats.states > 2 * reduced
    assert check(loaded, shortcuts=Shortcuts(subsumption=False)).run.stats.states > reduced


@pytest.mark.parametrize("symmetry", [True, False])
def test_of_two_equally_near_dead_ends_renumbering_does_not_choose_which_is_told(symmetry):
    (found,) = check(load("pipelined-partial-delete"), shortcuts=Shortcuts(symmetry=symmetry)).run.properties
    repeats = found.trace.steps[found.trace.loop]
    assert repeats.summary == "holds the command for a, b at the termination gate"
    assert "it needs 2 slots" in repeats.detail
    assert "the gate allows 1" in repeats.detail


def test_the_report_does_not_depend_on_the_hash_seed():
    def report(seed):
        names = ["node-limit-spillover", "empty-node-race", "pipelined-partial-delete", "launch-loop", "zone-spread"]
        command = [sys.executable, "-m", "dovetail", "gate", "--workers=1", "-o", "json", *map(bundled().get, names)]
        text = subprocess.check_output(command, text=True, env={**os.environ, "PYTHONHASHSEED": seed})
        return re.sub(r'"seconds": [0-9.e-]+', "", text)

    first = report("1")
    assert '"violated"' in first
    assert report("2") == first
