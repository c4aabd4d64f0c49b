"""kube-scheduler's preemption and nominations, in whole runs."""

import pytest

from tests.controllers.nomination.volcano_manifests import CLASSES, NO_LAUNCHES, endings
from tests.support import node, pdb, pod, pool, run, scenario, story, verdicts, workload

VICTIM = pod("v", priorityClassName="low")
PREEMPTOR = pod("p", priorityClassName="high")
BOTH = ["no-surplus-launch", "pods-scheduled"]


def cluster(*documents, nodepool=None, **keys):
    keys = {"nodes": [node("n1", "Pod/v")], "bounds": {"total": 1}, "check": BOTH, **keys}
    return scenario(nodepool or pool(), *CLASSES, *documents, **keys)


@pytest.mark.parametrize("policy", ["blocking", "ignored", "victimGate", "settle"])
def test_a_preemptor_needs_no_new_node_under_any_policy(policy):
    loaded = cluster(VICTIM, PREEMPTOR, pdb("v", minAvailable=1), behaviors={"volcanoNominations": policy})
    assert endings(loaded) == {((("Pod/p",),), ())}


def test_the_nomination_and_the_victims_two_writes_are_separate():
    (result,) = run(cluster(VICTIM, PREEMPTOR, check=[{"settles-at": {"nodes": {"default": 2}}}])).properties
    writes = [line.removeprefix("kube-scheduler: ") for line in story(result)[1:4]]
    assert sorted(writes) == ["deletes pod v", "marks v as a victim of preemption", "nominates p to n1"]


@pytest.mark.parametrize("preemptor", [pod("p", priorityClassName="low"), pod("p", preemptionPolicy="Never")])
def test_a_pod_that_cannot_preempt_gets_a_new_node(preemptor):
    victim = VICTIM if "priorityClassName" in preemptor["spec"] else pod("v", priorityClassName="negative")
    negative = {**CLASSES[0], "metadata": {"name": "negative"}, "value": -1}
    assert endings(cluster(negative, victim, preemptor)) == {((("Pod/p",), ("Pod/v",)), ())}


def test_a_stale_watch_costs_no_second_victim():
    nodes = [node("n1", "Pod/v"), node("n2", "Pod/u")]
    found = endings(cluster(VICTIM, pod("u", priorityClassName="low"), PREEMPTOR, nodes=nodes))
    assert found == {((("Pod/p",), (f"Pod/{kept}",)), ()) for kept in "uv"}


def test_the_room_goes_to_the_nominee_and_not_to_the_victims_replacement():
    documents = [workload("v", priorityClassName="low"), PREEMPTOR]
    found = endings(cluster(*documents, nodepool=NO_LAUNCHES, nodes=[node("n1", "Deployment/v")]))
    assert found == {((("Pod/p",),), ("Deployment/v",))}


@pytest.mark.parametrize("verb", ["patch", "delete"])
def test_a_failed_write_is_made_again(verb):
    bounds = {"total": 1, "faults": {"writeError": {"times": 1, "verb": verb, "kind": "Pod"}}}
    assert endings(cluster(VICTIM, PREEMPTOR, bounds=bounds)) == {((("Pod/p",),), ())}


def test_an_outranked_nominee_loses_its_nomination_and_gets_a_new_node():
    loaded = cluster(VICTIM, pod("q", priorityClassName="middle"), PREEMPTOR, events=[{"apply": "Pod/p"}])
    assert verdicts(loaded)["pods-scheduled"] == "holds"
    assert ((("Pod/p",), ("Pod/q",)), ()) in endings(loaded)


def test_a_nomination_is_cleared_when_its_node_can_no_longer_help():
    loaded = cluster(VICTIM, PREEMPTOR, events=[{"notReady": "Node/n1"}], check=["pods-scheduled"])
    assert verdicts(loaded) == {"pods-scheduled": "holds"}
    assert (((), ("Pod/p",)), ()) in endings(loaded)


def test_a_nominee_binds_elsewhere_if_another_node_has_room_first():
    nodes = [node("n1", "Pod/v"), node("n2", ready=False)]
    loaded = cluster(VICTIM, PREEMPTOR, nodes=nodes, events=[{"ready": "Node/n2"}], check=["placement-valid"])
    assert endings(loaded) == {(((), ("Pod/p",)), ()), ((("Pod/p",), ("Pod/v",)), ())}
