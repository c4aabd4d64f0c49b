from tests.support import MEDIUM, pool, run, scenario, workload

SMALLER_THAN_PROMISED = {**MEDIUM, "actualAllocatable": {"cpu": 2, "memory": "16Gi"}}


def result(**pool_keys):
    loaded = scenario(pool(**pool_keys), workload(), instanceTypes=[SMALLER_THAN_PROMISED], check=["cluster-settles"])
    return run(loaded).properties[0]


def test_nodes_that_pile_up_end_the_search_as_inconclusive():
    found = result()
    assert found.verdict == "inconclusive"
    assert "nodes pile up" in found.message


def test_a_limit_on_the_pool_bounds_them():
    assert result(limits={"cpu": 8}).verdict == "holds"
