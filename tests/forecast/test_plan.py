"""What `plan` says of a change."""

from copy import deepcopy

import pytest

from benchmarks.dumps import ZONES, busy_cluster, disruption_budget, machine, node_pool, workload
from dovetail.forecast import scopes
from dovetail.reports.json_reader import read_report

HALF = {"budgets": [{"nodes": "50%"}], "consolidateAfter": "Never"}
RELABELLED = node_pool(labels={"generation": "2"}, disruption=HALF)


def cluster(nodes=4, pool=None):
    names = [f"node-{number}" for number in range(nodes)]
    machines = (each for name in names for each in machine(name))
    return [pool or node_pool(disruption=HALF), *machines, *workload("web", names, cpu="3")]


def as_manifest(dumped):
    own = {key: value for key, value in dumped["metadata"].items() if key in ("name", "namespace")}
    return deepcopy({key: value for key, value in dumped.items() if key != "status"} | {"metadata": own})


def ready(found):
    return [(each["before"], each["lowest"], each["after"]) for each in found["workloads"]]


def test_a_new_label_replaces_every_node_in_waves_of_the_budget(plan):
    found = plan(cluster(), [RELABELLED])
    old, new = found["nodes"][:4], found["nodes"][4:]
    assert [(each["drift"], each["removed"]) for each in old] == [
        ("its pool's template has changed", n) for n in (1, 1, 2, 2)
    ]
    assert [(each["replaces"], each["instanceType"]) for each in new] == [
        ([each["name"]], "m6i.xlarge") for each in old
    ]
    assert (found["waves"], found["costAfter"], ready(found)) == (2, found["costBefore"], [(4, 2, 4)])


def test_a_pdb_raises_the_lowest_ready_count(plan):
    assert ready(plan([*cluster(), disruption_budget("web", maxUnavailable=1)], [RELABELLED])) == [(4, 3, 4)]


def test_a_node_that_can_never_go_fails_the_plan(plan):
    stuck = plan([*cluster(1), disruption_budget("web", minAvailable=1)], [RELABELLED], code=1)["stuck"]
    assert [(each["property"], each["object"], each["new"]) for each in stuck] == [
        ("drift-completes", "Node/node-0", True)
    ]
    assert stuck[0]["blockers"][0]["object"] == "PodDisruptionBudget/web"


def test_only_pods_that_the_change_leaves_pending_fail_it(plan):
    limited = node_pool(disruption=HALF, limits={"cpu": "8"})
    objects = [*cluster(2, limited), *workload("late", [None], cpu="3")]
    assert [each["new"] for each in plan(objects, [node_pool(disruption=HALF, limits={"cpu": "9"})])["stuck"]] == [
        False
    ]
    scaled = as_manifest(workload("web", [None] * 3, cpu="3")[0])
    assert {each["object"]: each["new"] for each in plan(objects, [scaled], code=1)["stuck"]} == {
        "Deployment/late": False,
        "Deployment/web": True,
    }


def test_a_new_requirement_changes_the_cost(plan):
    spot = node_pool(capacity_type="spot", disruption=HALF)
    found = plan(cluster(2), [spot])
    assert [each["capacityType"] for each in found["nodes"] if each["removed"] is None] == ["spot", "spot"]
    assert found["costAfter"] < found["costBefore"] == found["costUnchanged"]


def test_turning_consolidation_on_shows_its_saving(plan):
    objects = [node_pool(disruption=HALF), *machine("a"), *machine("b"), *workload("web", ["a", "b"], cpu="1500m")]
    found = plan(objects, [node_pool(disruption={"consolidateAfter": "0s"})])
    assert found["costAfter"] == found["costBefore"] / 2


def test_a_closed_schedule_only_delays_the_change(plan):
    nightly = HALF | {"budgets": [{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}]}
    found = plan(cluster(1, node_pool(disruption=nightly)), [node_pool(labels={"a": "b"}, disruption=nightly)])
    assert (found["waves"], found["stuck"]) == (1, [])
    assert any("schedule" in each for each in found["assumptions"])


def test_what_the_api_server_and_an_autoscaler_fill_in_is_no_change(plan):
    objects = cluster(2)
    deployment = next(each for each in objects if each["kind"] == "Deployment")
    applied = as_manifest(deployment)
    del applied["spec"]["replicas"]
    deployment["spec"]["template"]["spec"] |= {"dnsPolicy": "ClusterFirst", "securityContext": {}}
    assert plan(objects, [applied])["changes"] == []


def test_a_new_image_is_rolled_out(plan):
    objects = cluster()
    applied = as_manifest(next(each for each in objects if each["kind"] == "Deployment"))
    applied["spec"]["template"]["spec"]["containers"][0]["image"] = "web:2"
    found = plan(objects, [applied])
    assert (found["changes"][0]["fields"], ready(found)) == (["spec.template.spec.containers"], [(4, 3, 4)])


def test_a_changed_node_class_drifts_its_nodes(plan):
    def node_class(alias):
        head = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}}
        return head | {"spec": {"role": "node", "amiSelectorTerms": [{"alias": alias}]}}

    found = plan([*cluster(1), node_class("al2023@v20260101")], [node_class("al2023@v20260201")])
    assert [each["drift"] for each in found["nodes"]] == ["its node class selects another image", None]


def test_manifests_are_settled_first_and_pruned_on_request(plan):
    current = [as_manifest(node_pool()), as_manifest(workload("web", [None], cpu="3")[0])]
    assert plan(current, current[:1])["changes"] == []
    found = plan(current, current[:1], "--prune")
    assert (found["costBefore"] > 0, found["costAfter"], ready(found)) == (True, 0, [(1, 0, 0)])


def test_an_upgrade_lists_the_behaviors_that_differ_and_is_searched(plan):
    found = plan(cluster(1), None, "--karpenter", "v1.9", "--upgrade", "v1.10", search=True)
    assert "minDrainTime" in [each["name"] for each in found["differences"]]
    assert found["searches"][0]["cluster"] == "1 node of default, one of which drifts, with a pod of Deployment/web"


def test_a_race_that_the_change_brings_fails_the_plan_and_replays(dovetail, written, tmp_path):
    """v1.9 does not count the nodes that it plans, so two new pods overrun a limit that has room for one."""
    pool = node_pool(disruption=HALF, limits={"nodes": "2"})
    pool["spec"]["template"]["spec"]["requirements"][1]["values"] = ["m6i.xlarge"]
    objects = cluster(1, pool)
    applied = written([as_manifest(workload("web", [None] * 3, cpu="3")[0])], "new.json")
    options = ("--karpenter", "v1.9", "--workers", 1, "-o", f"json={tmp_path / 'plan.json'}")
    result = dovetail("plan", written(objects), "--apply", applied, *options)
    assert result.code == 1, result.out
    assert read_report((tmp_path / "plan.json").read_bytes()).plan.breaks == ("nodes-within-limit",)
    assert "still fails" in dovetail("replay", tmp_path / "plan.json").out


def test_a_search_that_is_cut_short_is_no_pass(plan):
    assert plan(cluster(1), [RELABELLED], "--max-states", 5, search=True, code=3)["searches"][0]["undecided"]


def test_listing_fewer_objects_changes_no_outcome(plan, monkeypatch):
    objects, applied = list(busy_cluster(3)), [node_pool(labels={"generation": "2"})]
    scoped = plan(objects, applied)
    monkeypatch.setattr(scopes.Scopes, "_around", lambda _, view, *__: view)
    monkeypatch.setattr(scopes.Scopes, "under_budgets_of", lambda _, view, __: view)
    assert plan(objects, applied) == scoped


@pytest.mark.parametrize(
    ("form", "shown"), [("markdown", "| 2 | node-3"), ("html", "Nodes over time"), ("junit", "answer")]
)
def test_each_format_has_the_plan(dovetail, written, form, shown):
    result = dovetail(
        "plan", written(cluster()), "--apply", written([RELABELLED], "new.json"), "--no-search", "-o", form
    )
    assert (result.code, shown in result.out) == (0, True)


def with_a_zonal_volume():
    """A StatefulSet whose pod has a volume in the second zone."""
    owner, pod = workload("db", ["a"], cpu="3", kind="StatefulSet")
    request = {
        "storageClassName": "gp3",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    owner["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": request}]
    pod["spec"]["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": "data-db-0"}})
    zone = {"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [ZONES[1]]}]}
    volume = {"csi": {"driver": "ebs.csi.aws.com"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}}}
    storage = [
        {"kind": "PersistentVolume", "metadata": {"name": "pv"}, "spec": volume | {"storageClassName": "gp3"}},
        {"kind": "PersistentVolumeClaim", "metadata": {"name": "data-db-0"}, "spec": request | {"volumeName": "pv"}},
        {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "gp3"},
            "provisioner": "ebs.csi.aws.com",
            "volumeBindingMode": "WaitForFirstConsumer",
        },
    ]
    pool = node_pool(disruption=HALF)
    return [pool, *machine("a", zone=ZONES[1]), *machine("b"), owner, pod, *({"apiVersion": "v1"} | e for e in storage)]


def test_a_pod_follows_its_volume_and_is_stuck_if_the_pool_leaves_that_zone(plan):
    found = plan(with_a_zonal_volume(), [RELABELLED], search=True)
    assert ([each["replaces"] for each in found["nodes"] if each["added"]], ready(found)) == ([["a"]], [(1, 0, 1)])
    elsewhere = node_pool(disruption=HALF)
    zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [ZONES[0]]}
    elsewhere["spec"]["template"]["spec"]["requirements"].append(zone)
    assert [each["object"] for each in plan(with_a_zonal_volume(), [elsewhere], code=1)["stuck"]] == ["Node/a"]


def test_a_change_that_cannot_be_followed_is_no_pass(plan):
    def urgent(value):
        return {
            "apiVersion": "scheduling.k8s.io/v1",
            "kind": "PriorityClass",
            "metadata": {"name": "urgent"},
            "value": value,
        }

    plan([*cluster(1), urgent(1)], [urgent(1)])
    plan([*cluster(1), urgent(1)], [urgent(2)], code=3)


def test_nodes_move_to_a_new_pool_when_theirs_is_pruned(plan):
    web = as_manifest(workload("web", [None], cpu="3")[0])
    found = plan([as_manifest(node_pool()), web], [as_manifest(node_pool("other")), web], "--prune", search=True)
    assert [(each["pool"], each["removed"] is None) for each in found["nodes"]] == [("default", False), ("other", True)]
    assert (ready(found), len(found["searches"])) == ([(1, 0, 1)], 1)


def test_a_static_pool_is_replaced_node_by_node(plan):
    before, after = (node_pool(replicas=2, labels=labels) for labels in ({}, {"generation": "2"}))
    found = plan([before, *machine("a"), *machine("b")], [after])
    assert (found["waves"], [each["replaces"] for each in found["nodes"][2:]]) == (2, [["a"], ["b"]])
