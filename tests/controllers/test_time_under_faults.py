"""A fault that always strikes lets time pass, but lets no slow wait overtake quick work."""

import pytest

from tests.support import MEDIUM, node, pool, run, scenario, story, verdicts, workload

TYPES = [MEDIUM, {**MEDIUM, "name": "other"}]


def two_drifted_pools(*, check=({"drift-completes": {"pool": "second"}},), faults=None, **keys):
    """Each pool has one instance type and one drifted node. The first pool's launches fail."""
    documents, nodes = [], []
    for name, kind in (("first", "medium"), ("second", "other")):
        only = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": [kind]}
        on_demand = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]}
        documents.append(pool(name, template={"requirements": [only, on_demand]}))
        documents.append(workload(name, nodeSelector={"karpenter.sh/nodepool": name}))
        nodes.append(node(f"{name}-old", f"Deployment/{name}", pool=name, instanceType=kind, drifted=True))
    faults = {"noCapacity": {"times": "always", "pool": "first"}} if faults is None else faults
    bounds = {"pauses": 0, "staleReads": 0, "faults": faults}
    return scenario(*documents, nodes=nodes, instanceTypes=TYPES, bounds=bounds, check=list(check), **keys)


def test_the_disruption_loop_has_a_turn_while_a_shortage_is_remembered():
    assert verdicts(two_drifted_pools(behaviors={"rememberSoldOut": True})) == {"drift-completes": "holds"}


def test_a_pool_with_no_capacity_starves_the_other_and_no_timeout_overtakes_the_finalizer():
    (found,) = run(two_drifted_pools(behaviors={"rememberSoldOut": False})).properties
    assert (found.verdict, found.object) == ("violated", "Node/second-old")
    assert not [line for line in story(found) if "timeout" in line or "timed out" in line]


def test_with_capacity_neither_pool_starves():
    assert verdicts(two_drifted_pools(faults={})) == {"drift-completes": "holds"}


@pytest.mark.parametrize("remembers", [False, True])
def test_a_node_boots_while_another_pools_launches_keep_failing(remembers):
    documents = [pool("first"), pool("second"), workload("stuck", nodeSelector={"karpenter.sh/nodepool": "first"})]
    documents.append(workload("fine", nodeSelector={"karpenter.sh/nodepool": "second"}))
    bounds = {"pauses": 0, "staleReads": 0, "faults": {"noCapacity": {"times": "always", "pool": "first"}}}
    check = [{"one-instance-per-claim": {"pool": "second"}}]
    found = run(scenario(*documents, bounds=bounds, check=check, behaviors={"rememberSoldOut": remembers}))
    assert [each.verdict for each in found.properties] == ["holds"]
