"""No shortcut may change a verdict, the cost of its counterexample, or the clusters in which runs end."""

import os
import re
import subprocess
import sys
from random import Random

import pytest
from attrs import fields_dict

from dovetail.checking.assembly.model import assemble
from dovetail.checking.check import check
from dovetail.explorer.runtime.model import Shortcuts
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.search.caps import Caps
from dovetail.properties.catalog import properties_for
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tests.support import MEDIUM, node, pdb, pool, scenario, workload

EVERY_RUN = [(name, variant) for name in bundled() for variant in (None, *variants_of(name))]
# Slicing is switched off by itself: the whole model with no other shortcut takes far longer.
ALL_BUT_SLICING_OFF = Shortcuts(**{name: name == "slicing" for name in fields_dict(Shortcuts)})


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


def generated(seed):
    """A small scenario: nodes to launch, to replace or to remove, with one kind of departure."""
    pick = Random(seed).choice
    running, drifted, pending = pick([(0, 0, 1), (0, 0, 2), (0, 0, 2), (0, 0, 3), (1, 0, 1), (1, 1, 0), (2, 1, 0)])
    fault = pick(["restart", "noCapacity", "neverRegisters", "lostReply", "writeError"])
    departure = pick(
        [{"pauses": 1}, {"staleReads": 1, "lag": pick([1, 2])}, {"earlyTimers": 1}, {"faults": {fault: 1}}]
    )
    consolidates = running + pending < 3 and pick([False, False, True])
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    rules = pick(
        [
            *[{}] * 3,
            {"tolerations": [{"key": "karpenter.sh/disrupted", "operator": "Exists"}]},
            {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]},
            {"topologySpreadConstraints": [spread | {"labelSelector": {"matchLabels": {"app": "web"}}}]},
        ]
    )
    return scenario(
        pool(
            limits=pick([{}, {}, {"nodes": "1"}, {"cpu": 8}]),
            disruption={"consolidateAfter": pick(["0s", "30s"]) if consolidates else "Never"},
        ),
        workload(replicas=running + pending, cpu=pick([1, 3]), **rules),
        *pick([[], [], [pdb(maxUnavailable=0)], [pdb(maxUnavailable=1)]]),
        karpenter=pick(["v1.9", "v1.14"]),
        behaviors={"claimCreation": pick(["parallel", "parallel", "reserved"])},
        nodes=[node(f"n{index}", "Deployment/web", drifted=index < drifted) for index in range(running)],
        bounds={"total": 1, "pauses": 0, "staleReads": 0, **departure},
    )


def _agrees(seed):
    """Whether both searches were small enough to finish. Each seed switches off the cheap shortcuts, and one more."""
    loaded, caps = generated(seed), Caps(states=1500)
    off = [
        "dead_fields",
        "like_branches",
        "lazy_staleness",
        [*fields_dict(Shortcuts)][seed % len(fields_dict(Shortcuts))],
    ]
    reduced = check(loaded, caps=caps).run
    if not reduced.complete:
        return False
    full = check(loaded, caps=Caps(states=2 * caps.states), shortcuts=Shortcuts(**dict.fromkeys(off, False))).run
    assert not full.complete or essence(full) == essence(reduced), (seed, off)
    return full.complete


def test_a_sample_of_generated_scenarios_agrees_with_shortcuts_off():
    assert sum(map(_agrees, range(10))) >= 7


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(20_000, 21_100, 50))
def test_a_thousand_generated_scenarios_agree_with_shortcuts_off(first):
    compared = sum(map(_agrees, range(first, first + 50)))
    print(f"compared {compared}")
    assert compared >= 35


def test_clearing_dead_fields_leaves_fewer_states():
    def states(loaded, **off):
        return check(loaded, shortcuts=Shortcuts(**off)).run.stats.states

    nodes = [node(name, "Deployment/web", drifted=True) for name in "ab"]
    named = scenario(pool(), workload(replicas=2, cpu=3), nodes=nodes, bounds={"total": 0}, check=["drift-completes"])
    assert states(named) < states(named, dead_fields=False)


def test_a_stale_read_that_nothing_could_tell_from_a_fresh_one_takes_no_states():
    bounds = {"total": 1, "pauses": 0}
    loaded = scenario(pool(), workload(), nodes=[node("a", "Deployment/web", drifted=True)], bounds=bounds)
    lazy, eager = (check(loaded, shortcuts=Shortcuts(lazy_staleness=each)).run for each in (True, False))
    assert essence(lazy) == essence(eager)
    assert lazy.stats.states < 0.85 * eager.stats.states


def test_like_creates_reach_the_same_states_by_fewer_departing_steps():
    loaded = scenario(pool(), workload(replicas=4, cpu=3), bounds={"total": 2}, check=["pods-scheduled"])
    runtime = Runtime(assemble(loaded.scenario, properties_for(loaded.scenario, ()), slicing=True).model)
    unreduced = runtime.unreduced()
    (state,) = runtime.initial()
    while (step := next(runtime.steps(state))).actor[0] != "provisioner":
        state = step.target
    few, every = ([*each.departures(state)] for each in (runtime, unreduced))

    def reached(steps):
        return {(runtime.shape(each.target), each.departures) for each in steps}

    assert reached(few) == reached(every)
    assert len(few) < 1.5 * len(reached(few)) < len(every)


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
    assert "the gate allows 1 (budget 1 for a pool of 1)" in repeats.detail
    assert repeats.detail.endswith("it has timed out, but a refusal at the gate skips that check")


def test_the_report_does_not_depend_on_the_hash_seed():
    def report(seed):
        names = ["node-limit-spillover", "empty-node-race", "pipelined-partial-delete", "launch-loop", "zone-spread"]
        command = [sys.executable, "-m", "dovetail", "gate", "--workers=1", "-o", "json", *map(bundled().get, names)]
        text = subprocess.check_output(command, text=True, env={**os.environ, "PYTHONHASHSEED": seed})
        return re.sub(r'"seconds": [0-9.e-]+', "", text)

    first = report("1")
    assert '"violated"' in first
    assert report("2") == first


def test_an_earlier_scenario_whose_types_differ_only_in_a_label_does_not_answer_for_a_later_one():
    def launches(disk):
        types = [{**MEDIUM, "labels": {"example.com/disk": disk}}]
        choosy = workload(nodeSelector={"example.com/disk": "fast"})
        loaded = scenario(pool(), choosy, instanceTypes=types, bounds={"total": 0}, check=["pods-scheduled"])
        return "lifecycle" in " ".join(check(loaded).run.actors)

    assert (launches("fast"), launches("slow"), launches("fast")) == (True, False, True)
