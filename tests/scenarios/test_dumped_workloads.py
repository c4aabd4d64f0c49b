"""What the workload controllers need to know of a dump's pods."""

from dovetail.scenarios.loader import load_text
from tests.support import pdb, pod, pool, run, scenario, workload

NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "a", "uid": "a", "labels": {"node.kubernetes.io/instance-type": "medium"}},
    "status": {
        "allocatable": {"cpu": 4, "memory": "16Gi", "pods": 10},
        "conditions": [{"type": "Ready", "status": "True"}],
    },
}


def dumped(name, owner, app, status):
    document = pod(name, cpu=1, nodeName="a")
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    document["metadata"] |= {"uid": name, "labels": {"app": app}, "ownerReferences": [reference]}
    return document | {"status": status}


def pods_of(*documents):
    loaded = scenario(pool(), NODE, *documents)
    assert load_text(loaded.portable, "saved").scenario.pods == loaded.scenario.pods
    return {each.name: each for each in loaded.scenario.pods}


def test_a_pod_of_a_stateful_set_has_the_ordinal_in_its_name_and_its_own_health():
    database = workload("db", kind="StatefulSet", replicas=3, cpu=1)
    pulling = {"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}
    pods = pods_of(
        database, dumped("db-2", database, "db", pulling), dumped("db-0", database, "db", {"phase": "Running"})
    )
    assert {(each.spec.ordinal, each.spec.ready_seconds) for each in pods.values()} == {(0, 0), (2, None)}


def test_a_finished_pod_of_a_job_is_kept_only_if_it_holds_a_pdb():
    job = workload("migrate") | {"apiVersion": "batch/v1", "kind": "Job"}
    job |= {
        "spec": {"template": job["spec"]["template"]},
        "status": {"conditions": [{"type": "Complete", "status": "True"}]},
    }
    job["metadata"]["uid"] = "migrate"
    done = dumped("migrate-x", job, "migrate", {"phase": "Succeeded"})
    assert pods_of(job, done, pdb("migrate", maxUnavailable=1))["migrate-x"].finished
    assert pods_of(job, done, pdb("migrate", minAvailable=1)) == {}


def test_a_rollout_that_is_under_way_keeps_its_old_pod_until_the_new_one_is_ready():
    def replica_set(number):
        document = workload(f"web-{number}", kind="ReplicaSet")
        document["metadata"] |= {
            "uid": f"web-{number}",
            "annotations": {"deployment.kubernetes.io/revision": str(number)},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}],
        }
        return document

    old, new = replica_set(1), replica_set(2)
    ready, failing = ({"phase": "Running", "conditions": [{"type": "Ready", "status": s}]} for s in ("True", "False"))
    pods = dumped("old", old, "web", ready), dumped("new", new, "web", failing)
    found = run(
        scenario(pool(), NODE, workload(cpu=1), old, new, *pods, check=["rollout-completes"], bounds={"total": 0})
    )
    assert "stops with 0 of 1" in found.properties[0].message
    assert {len(node.pods) for each in found.outcomes for node in each.nodes} == {2}
