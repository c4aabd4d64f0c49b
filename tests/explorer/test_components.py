"""Our Tarjan against networkx's."""

import networkx as nx
import pytest

from dovetail.explorer.search.components import cyclic_components


@pytest.mark.parametrize("seed", range(60))
def test_the_cyclic_components_are_those_that_networkx_finds(seed):
    size = 1 + seed
    graph = nx.gnm_random_graph(size, size * (1 + seed % 3), seed=seed, directed=True)
    graph.add_edges_from((number, number) for number in range(seed % 5, size, 7))
    # A search asks about one level at a time, and edges may lead out of it.
    level = range(seed % 4 * size // 8, size)
    components = nx.strongly_connected_components(graph.subgraph(level))
    cyclic = sorted(sorted(each) for each in components if graph.subgraph(each).number_of_edges())
    assert cyclic_components(level, size, graph.successors, lambda: None) == cyclic
