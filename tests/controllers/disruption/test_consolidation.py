import pytest

from dovetail.controllers.cluster.state import STATE_NODES
from dovetail.controllers.disruption.commands import COMMANDS
from tests.controllers.clusters import (
    EAGER,
    LARGE,
    PROTECTED,
    RUNNING,
    SIZES,
    SMALL,
    WEB,
    broken,
    disrupts,
    ends,
    last_steps,
    settled,
    told,
)
from tests.support import MEDIUM, node, pdb, pod, pool, scenario, workload

PAIR = [node("n", WEB, count=2)]
ANY_CAPACITY = {"requirements": [{"key": "karpenter.sh/capacity-type", "operator": "Exists"}]}
NOT_READY_CLASS = {
    "apiVersion": "karpenter.k8s.aws/v1",
    "kind": "EC2NodeClass",
    "metadata": {"name": "default"},
    "status": {"conditions": [{"type": "Ready", "status": "False"}]},
}


@pytest.mark.parametrize(("after", "end"), [("0s", ""), ("30s", ""), ("1h", ""), ("Never", "medium")])
def test_an_emptied_node_goes_unless_the_pool_says_never(after, end):
    never = pool(disruption={"consolidateAfter": after})
    assert ends(never, workload(), nodes=RUNNING, events=[{"scale": {WEB: 0}}]) == {end}


def test_a_daemon_does_not_keep_a_node():
    assert ends(pool(disruption=EAGER), workload("logs", kind="DaemonSet", cpu=1), nodes=[node("a")]) == {""}


def test_a_daemon_with_do_not_disrupt_does():
    logs = workload("logs", kind="DaemonSet", cpu=1, annotations=PROTECTED)
    assert not disrupts(pool(disruption=EAGER), logs, nodes=[node("a")])


@pytest.mark.parametrize(("version", "empty"), [("v1.13", False), ("v1.14", True)])
def test_a_pod_that_costs_nothing_to_move_leaves_its_node_empty(version, empty):
    cheap = workload(annotations={"controller.kubernetes.io/pod-deletion-cost": "-2147483647"})
    # The limit rules out a new node, which would be removed as empty in its turn.
    assert (
        disrupts(pool(disruption=EAGER, limits={"cpu": 0}), cheap, nodes=RUNNING, karpenter=version, reason="Empty")
        == empty
    )


@pytest.mark.parametrize("version", ["v1.8", "v1.14"])
@pytest.mark.parametrize(
    ("web", "nodes", "end"),
    [
        (workload(cpu=1), RUNNING, "small"),
        (workload(cpu=3), RUNNING, "medium"),
        (workload(cpu=3, replicas=2), PAIR, "large"),
        (workload(cpu=2, replicas=2), [node("n", WEB, count=2, instanceType="small")], "small small"),
    ],
)
def test_nodes_are_replaced_only_by_something_cheaper(version, web, nodes, end):
    assert ends(pool(disruption=EAGER), web, nodes=nodes, instanceTypes=SIZES, karpenter=version) == {end}


def test_a_node_is_deleted_when_its_pods_fit_on_another():
    assert ends(pool(disruption=EAGER), workload(cpu=1, replicas=2), nodes=PAIR) == {"medium"}


def test_pods_move_to_an_unmanaged_node():
    spare = {"name": "spare", "instanceType": "large"}
    assert ends(pool(disruption=EAGER), workload(), nodes=[*RUNNING, spare], instanceTypes=SIZES) == {"large"}


def test_a_budget_of_one_rules_out_merging_two_nodes():
    one = pool(disruption={"consolidateAfter": "0s"})
    assert not disrupts(one, workload(replicas=2), nodes=PAIR, instanceTypes=SIZES)


@pytest.mark.parametrize(
    "documents",
    [
        (pool(disruption={**EAGER, "consolidationPolicy": "WhenEmpty"}), workload(cpu=1)),
        (pool(disruption=EAGER), workload(cpu=1, annotations=PROTECTED)),
        (pool(disruption=EAGER), workload(cpu=1), pdb(minAvailable=1)),
        (pool(disruption=EAGER, template={"terminationGracePeriod": "1h"}), workload(cpu=1, annotations=PROTECTED)),
    ],
)
def test_what_bars_consolidation(documents):
    assert not disrupts(*documents, nodes=RUNNING, instanceTypes=SIZES)


def test_with_no_ready_pool_only_empty_nodes_go():
    documents = (pool(disruption=EAGER), NOT_READY_CLASS)
    assert not disrupts(*documents, workload(cpu=1, replicas=2), nodes=PAIR)
    assert disrupts(*documents, nodes=[node("a")])
    assert not disrupts(pool(), NOT_READY_CLASS, nodes=[node("a", drifted=True)])


def test_an_on_demand_node_is_replaced_by_cheaper_spot():
    types = [{**MEDIUM, "spotPrice": 0.05}]
    assert disrupts(pool(disruption=EAGER, template=ANY_CAPACITY), workload(), nodes=RUNNING, instanceTypes=types)


@pytest.mark.parametrize(("gate", "cheaper", "moves"), [(False, 15, False), (True, 14, False), (True, 15, True)])
def test_spot_to_spot_needs_its_gate_and_fifteen_cheaper_types(gate, cheaper, moves):
    found = disrupts(
        pool(disruption=EAGER, template=ANY_CAPACITY),
        workload(cpu=1),
        nodes=[node("a", WEB, capacityType="spot")],
        instanceTypes=[MEDIUM, *({**SMALL, "name": f"small-{n}"} for n in range(cheaper))],
        featureGates={"SpotToSpotConsolidation": gate},
    )
    assert found == moves


def balanced_moves(prices, **keys):
    balanced = pool(disruption={**EAGER, "consolidationPolicy": "Balanced"})
    return disrupts(balanced, workload(cpu=1), nodes=RUNNING, instanceTypes=[{**SMALL, **prices}, MEDIUM], **keys)


@pytest.mark.parametrize(("price", "moves"), [(0.1, True), (0.11, False)])
def test_balanced_wants_half_the_cost_saved_to_disturb_a_whole_pool(price, moves):
    assert balanced_moves({"price": price}) == moves


@pytest.mark.parametrize(
    ("version", "moves"), [("1.14.0", True), ("v1.14.1", False), ("v1.14", False), ("latest", False)]
)
def test_only_the_first_release_of_balanced_counts_on_a_spot_price_that_the_pool_forbids(version, moves):
    assert balanced_moves({"price": 0.11, "spotPrice": 0.05}, karpenter=version) == moves


@pytest.mark.parametrize(("status", "spared"), [("True", True), ("False", False)])
def test_a_settling_node_is_spared_only_while_its_pool_is_ready(status, spared):
    """A pod leaves `b` for `a` once `db` has gone, which starts the hour that `a` must settle for."""
    ready = {"status": {"conditions": [{"type": "Ready", "status": status}]}}
    own_class = {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "slow"}}
    slow = pool("slow", template=own_class, disruption={"consolidateAfter": "1h", "budgets": [{"nodes": "0"}]})
    steps = told(
        "no-disruption",
        pool(disruption=EAGER),
        slow,
        {**NOT_READY_CLASS, "metadata": {"name": "slow"}, **ready},
        workload(),
        pod("db"),
        nodes=[node("a", "Pod/db", pool="slow"), node("b", WEB)],
        events=[settled(finish="Pod/db")],
    )
    assert "decides to remove b" in steps
    assert ("runs out for a" in steps) == spared


def test_a_healthy_merge_breaks_nothing():
    assert not broken(pool(disruption=EAGER), workload(replicas=2), nodes=PAIR, instanceTypes=[MEDIUM, LARGE])


def validations(loaded, *course):
    """Whether the command starts, in each way that the wait at the end of a course can end."""
    system, steps = last_steps(loaded, *course, "disruption")
    return {bool(system.truth(step.target)[COMMANDS]) for step in steps if step.label.resumed}


def test_a_pod_that_comes_during_the_wait_can_fail_the_validation():
    """If the old pod goes first it takes the booting node, and consolidation may not count on that."""
    own = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    alone = workload(affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [own]}})
    keys = {"nodes": [node("a", WEB, instanceType="large")], "events": [{"scale": {WEB: 2}}], "instanceTypes": SIZES}
    loaded = scenario(pool(disruption=EAGER), alone, **keys)
    course = "scenario", "owner", "kube-scheduler", "provisioner", "lifecycle"
    assert validations(loaded, "disruption", *course) == {True, False}
    assert validations(loaded, *course, "disruption", "provisioner") == {True}


@pytest.mark.parametrize(("version", "starts"), [("v1.13", True), ("v1.14.0", False)])
def test_a_node_that_empties_during_the_wait_fails_the_validation_from_v1_14(version, starts):
    keys = {"nodes": [*RUNNING, {"name": "spare", "instanceType": "medium"}], "events": [{"scale": {WEB: 0}}]}
    loaded = scenario(pool(disruption=EAGER), workload(), karpenter=version, **keys)
    assert validations(loaded, "disruption", "scenario", "owner") == {starts}


def test_a_nomination_may_lapse_once_the_provisioner_counts_on_another_node():
    """The order of the nodes is fixed, so of two that tie one can be passed over every time. Both cannot."""
    stuck = workload(), pdb(minAvailable=1)
    never = pool(disruption={"consolidateAfter": "0s", "budgets": [{"nodes": "0"}]})
    loaded = scenario(never, *stuck, nodes=[*RUNNING, node("b", count=2)], events=[{"delete": "Node/a"}])
    course = "scenario", "termination", "termination", "provisioner", "provisioner", "nomination"
    system, steps = last_steps(loaded, *course)
    for step in steps:
        assert sum(each.nominated for each in system.truth(step.target)[STATE_NODES].values()) == 1
        assert "nomination" not in {each.label.actor[0] for each in system.steps(step.target)}
