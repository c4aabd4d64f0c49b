"""GraphML: the state graph of each run, for tools such as Gephi and yEd."""

from __future__ import annotations

from dovetail.reports.console.text import literal
from dovetail.reports.report import Report
from dovetail.reports.result import NoGraphError
from dovetail.reports.wording import run_title


def render_graphml(report: Report) -> str:
    """Raises `NoGraphError`."""
    import networkx as nx

    if not report.runs:
        raise NoGraphError("nothing was searched")
    graphs = [run.graph() for run in report.runs]
    for run, graph in zip(report.runs, graphs, strict=True):
        nx.set_node_attributes(graph, literal(run_title(run)), "run")
    whole = nx.disjoint_union_all(graphs)
    # GraphML wants each edge's id to be unique, and networkx numbers only those between one pair of nodes.
    for number, (*_, attributes) in enumerate(whole.edges(data=True)):
        attributes["id"] = f"e{number}"
    lines = nx.generate_graphml(whole, named_key_ids=True, edge_id_from_attribute="id")
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *lines, ""])
