"""What `why` says of pending pods and of nodes."""

import pytest

from benchmarks.dumps import BORN, TAKEN, UP, ZONES, conditions, disruption_budget, machine, node_pool, workload

DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}


def places(blockers):
    return [(each["object"], each["field"]) for each in blockers]


def two_nodes(pool=None, **spec):
    """Either node has room for the other's pod."""
    return [pool or node_pool(), *machine("a"), *machine("b"), *workload("web", ["a", "b"], **spec)]


def test_a_pending_pod_gets_the_reason_of_the_nodes_and_of_each_pool(why):
    pools = [node_pool(limits={"cpu": "4"}), node_pool("spot", capacity_type="spot"), node_pool("static", replicas=0)]
    web = workload("web", ["a", None], cpu="3", nodeSelector={"karpenter.sh/capacity-type": "on-demand"})
    (answer,) = why([*pools, *machine("a"), *web])["pending"]
    assert (answer["pods"], answer["outlook"]) == (["web-1"], "stays")
    assert [each["message"] for each in answer["nodes"]] == ["a: not enough cpu: 3 wanted, 910m free"]
    assert set(places(answer["pools"])) == {
        ("NodePool/default", "spec.limits"),
        ("NodePool/spot", "spec.template.spec.requirements"),
        ("NodePool/static", "spec.replicas"),
    }


def test_a_pod_that_gets_a_node_is_told_which_even_in_an_empty_cluster(why):
    found = why([node_pool(), *workload("web", [None], cpu="3")])
    assert found["pending"][0]["summary"] == "Karpenter will launch a new m6i.xlarge (on-demand) in default"
    assert (found["first"]["action"], found["first"]["pools"]) == ("launch", ["default"])


@pytest.mark.parametrize("launched", [True, False])
def test_a_claim_that_is_launching_is_counted_on(why, launched):
    _, claim = machine("a", claimed=["Launched"])
    del claim["status"]["nodeName"]
    if not launched:
        claim["status"] = {}
        claim["spec"]["requirements"] = [
            {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["m6i.xlarge"]}
        ]
    found = why([node_pool(), claim, *workload("web", [None], cpu="3")])
    assert found["pending"][0]["summary"] == "Karpenter counts on default-a for it"
    assert (found["nodes"]["default-a"]["fate"], found["first"]["action"]) == ("launching", "none")


def test_a_refusal_that_the_model_cannot_explain_is_no_answer(why):
    found = why([node_pool(), *machine("a"), *workload("web", [None])], code=3)
    assert "although it fits on a" in found["doubts"][0]


def test_an_underutilized_node_goes_first_and_an_empty_one_before_it(why):
    first = why(two_nodes())["first"]
    assert (first["action"], first["reason"], len(first["nodes"])) == ("delete", "Underutilized", 1)
    first = why([*two_nodes(), *machine("idle")])["first"]
    assert (first["reason"], first["nodes"]) == ("Empty", ["idle"])


APART = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
        ]
    }
}


@pytest.mark.parametrize(
    ("objects", "place"),
    [
        ([*two_nodes(), disruption_budget("web", minAvailable=2)], ("PodDisruptionBudget/web", "spec.minAvailable")),
        (
            two_nodes(node_pool(disruption={"budgets": [{"nodes": "0"}]})),
            ("NodePool/default", "spec.disruption.budgets"),
        ),
        (
            two_nodes(node_pool(disruption={"consolidationPolicy": "WhenEmpty"})),
            ("NodePool/default", "spec.disruption.consolidationPolicy"),
        ),
        (two_nodes(cpu="1950m", affinity=APART), ("Deployment/web", "spec.template.spec.affinity.podAntiAffinity")),
    ],
)
def test_a_node_that_stays_names_the_field_and_what_lifting_it_saves(why, objects, place):
    node = why(objects)["nodes"]["a"]
    assert (node["fate"], node["saving"]) == ("kept", node["cost"])
    assert place in places(node["blockers"])


def test_lifting_an_annotation_saves_nothing_if_the_pods_have_nowhere_cheaper_to_go(why):
    node, claim = machine("a")
    node["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    answer = why([node_pool(), node, claim, *workload("web", ["a"], cpu="3")])["nodes"]["a"]
    assert (places(answer["blockers"]), answer["saving"]) == ([("Node/a", "metadata.annotations")], 0)


def test_a_schedule_is_judged_at_the_time_of_the_dump_or_another(why):
    budgets = [{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]
    objects = two_nodes(node_pool(disruption={"budgets": budgets}))
    assert why(objects)["first"]["action"] == "none"
    assert why(objects, "--at", "2026-03-01T20:00")["first"]["action"] == "delete"


def test_a_drifted_node_is_replaced_and_one_past_its_expiry_is_drained(why):
    objects = [node_pool(), *machine("a", claimed=[*UP, "Drifted"]), *workload("web", ["a"], cpu="3")]
    assert (why(objects)["first"]["action"], why(objects)["first"]["reason"]) == ("replace", "Drifted")
    assert "has expired" in why(objects, "--at", "2026-04-01T00:00")["nodes"]["a"]["summary"]


def test_a_drain_that_is_blocked_says_by_what_and_uses_up_the_budget(why):
    node, claim = machine("old", claimed=[*UP, "DisruptionReason"])
    node["spec"]["taints"] = [DISRUPTED]
    for each in (node, claim):
        each["metadata"]["deletionTimestamp"] = TAKEN
    claim["status"]["conditions"] += conditions(Drained="Unknown")
    database = [*workload("db", ["old"]), disruption_budget("db", maxUnavailable=0)]
    nodes = why([*two_nodes(), node, claim, *database])["nodes"]
    assert (nodes["old"]["fate"], places(nodes["old"]["blockers"])[0][0]) == ("leaving", "PodDisruptionBudget/db")
    assert nodes["a"]["blockers"][0]["message"] == "budget 1, 1 in use; NotReady or deleting: old"


def test_pods_may_move_to_a_node_that_karpenter_does_not_manage(why):
    other, _ = machine("other", zone=ZONES[1])
    other["metadata"] = {"name": "other", "creationTimestamp": BORN}
    nodes = why([node_pool(), other, *machine("a"), *workload("web", ["a"], cpu="3")])["nodes"]
    assert (nodes["other"]["fate"], nodes["a"]["fate"]) == ("unmanaged", "deleted")


def test_about_narrows_the_answer(why, dovetail, written):
    for subject in ("Node/a", "nodeclaim/default-a", "Pod/web-0"):
        assert list(why(two_nodes(), "--about", subject)["nodes"]) == ["a"]
    result = dovetail("why", written(two_nodes()), "--about", "Node/c")
    assert (result.code, "Node/c" in result.err) == (2, True)


def test_a_field_that_is_not_modelled_withholds_the_answer_until_it_is_accepted(why):
    objects = two_nodes(resourceClaims=[{"name": "gpu"}])
    why(objects, code=3)
    why(objects, "--accept", "resourceClaims")


def test_another_clouds_pool_gets_its_obstacles_and_no_price(why):
    pool = node_pool()
    pool["spec"]["template"]["spec"] |= {
        "nodeClassRef": {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "x"}
    }
    node = why([*two_nodes(pool), disruption_budget("web", minAvailable=2)], code=3)["nodes"]["a"]
    assert (node["fate"], node["cost"], node["saving"]) == ("kept", None, None)


@pytest.mark.parametrize("form", [(), ("-o", "markdown"), ("-o", "html")])
def test_every_form_tells_the_obstacle(dovetail, written, form):
    result = dovetail("why", written([*two_nodes(), disruption_budget("web", minAvailable=2)]), *form)
    assert (result.code, "PDB web allows no eviction" in result.out) == (0, True)


def test_a_daemon_that_does_not_fit_is_told_of_its_own_node_only(why):
    owner, daemon = workload("logs", [None], kind="DaemonSet")
    pinned = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}]}
    daemon["spec"]["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": pinned}}
    (answer,) = why([node_pool(), *machine("a"), *machine("b"), *workload("web", ["a"], cpu="3"), owner, daemon])[
        "pending"
    ]
    assert (answer["outlook"], [each["object"] for each in answer["nodes"]]) == ("stays", ["Node/a"])
