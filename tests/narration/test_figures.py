"""Whatever a property is about is in the picture and in a chart."""

from pathlib import Path

import pytest

import dovetail
from tests.support import node, pdb, pool, run, scenario, workload

PLUGINS = Path(__file__).parents[2] / "examples" / "plugins"


def first_trace(found):
    return next(each.trace for each in found.properties if each.trace)


def of_example(name):
    return first_trace(dovetail.explore(PLUGINS / f"{name}.yaml", plugins=[PLUGINS / f"{name}.py"]))


def last_figures(trace):
    return {series.name: series.values[-1] for series in trace.charts[0].series}


def tags(trace, kind, name):
    shapes = (*trace.start, *(each for step in trace.steps for each in step.changed))
    return [each.tags for each in shapes if (each.kind, each.name) == (kind, name)]


def test_a_plug_ins_objects_are_drawn_and_its_property_is_plotted_by_what_it_reads():
    trace = of_example("licenses")
    assert last_figures(trace) == {"Seat objects with license cad: granted": 2, "seats of cad": 1}
    assert tags(trace, "License", "cad") == [("seats: 1",)]
    assert [each[-1] for each in tags(trace, "Seat", "second")] == ["granted: no", "granted: yes"]


def test_a_property_of_changes_is_plotted_by_what_it_reads_at_the_last_one():
    trace = of_example("reaper")
    assert last_figures(trace) == {"Pod objects with node idle": 1, "Node objects: deleting": 1}
    assert tags(trace, "ReapRequest", "cleanup") == [("node_name: idle",)]


@pytest.mark.parametrize("when", ["always", "settled"])
def test_an_invariant_is_plotted_by_what_it_reads(when):
    invariant = {"name": "few", "when": when, "expression": "claims.size() < 1"}
    trace = first_trace(run(scenario(pool(), workload(), invariants=[invariant], check=["few"])))
    assert last_figures(trace)["NodeClaim objects"] == 1


def test_availability_is_plotted_against_what_the_pdb_asks_for():
    documents = pool(template={"terminationGracePeriod": "1m"}), workload(), pdb(minAvailable=1)
    loaded = scenario(*documents, nodes=[node("old", "Deployment/web", drifted=True)], check=["min-available"])
    trace = first_trace(run(loaded))
    assert {each.name: (each.values[0], each.values[-1]) for each in trace.charts[0].series} == {
        "Ready pods": (1, 0),
        "asked for": (1, 1),
    }
    assert tags(trace, "PodDisruptionBudget", "web") == [("minAvailable: 1",)]


def test_catching_up_shows_what_is_learned_and_what_follows_from_it():
    step = next(each for each in first_trace(dovetail.explore("static-drift-stall")).steps if "catches" in each.summary)
    assert step.detail == "so it counts old as active in default"
    assert [(each.kind, each.fields[0].after) for each in step.writes] == [
        ("copy of NodeClaim", "yes"),
        ("static claim", "active"),
    ]


def test_a_surplus_launch_is_plotted_as_nodes_against_those_in_use():
    figures = last_figures(first_trace(dovetail.explore("lost-create-reply")))
    assert figures == {"NodeClaims": 2, "nodes that run a workload pod": 1, "pending pods": 0}
