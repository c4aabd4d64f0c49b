"""The causal graph of a trace, and the state graph of a search."""

import subprocess
import sys

import networkx as nx
import pytest

import dovetail
from dovetail.reports.graphml import render_graphml
from dovetail.reports.report import Report
from tests.support import pool, run, scenario, workload


def test_a_step_follows_from_the_writes_that_it_read_and_not_from_those_that_it_missed():
    trace = dovetail.explore("empty-node-race").properties[0].trace
    graph, at = trace.graph(), {step.summary: index for index, step in enumerate(trace.steps)}
    event = next(index for index, step in enumerate(trace.steps) if step.role == "event")
    assert nx.is_directed_acyclic_graph(graph)
    assert list(graph.predecessors(at["binds web to idle"])) == [event]
    assert graph.edges[at["binds web to idle"], at["taints Node idle"]]["missed"]
    assert nx.has_path(graph, at["decides to remove idle"], at["deletes NodeClaim idle"])


def test_the_state_graph_leads_from_the_start_to_each_violation_and_dead_end():
    loaded = scenario(
        pool(limits={"nodes": 1}), workload(replicas=2), bounds={"total": 0}, check=["nodes-within-limit"]
    )
    found = run(loaded)
    graph = nx.parse_graphml(render_graphml(Report(runs=(found,))), node_type=int, force_multigraph=True)
    assert (len(graph), graph.number_of_edges()) == (len(found.graph()), found.graph().number_of_edges())
    assert nx.descendants(graph, 0) == set(graph) - {0}
    assert {each["nodeClaims"] for each in graph.nodes.values() if each.get("violates")} == {2}
    assert {each["nodes"] for each in graph.nodes.values() if each["deadEnd"]} == {
        len(each.nodes) for each in found.outcomes
    }


def test_random_runs_have_no_state_graph():
    with pytest.raises(ValueError, match="small search"):
        run(scenario(pool(), workload()), seeds=[0]).graph()


def test_networkx_is_not_imported_for_a_run_that_holds():
    code = "import dovetail; dovetail.explore('node-limit-batch', variant='reserved')"
    code += "; import sys; print('networkx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
