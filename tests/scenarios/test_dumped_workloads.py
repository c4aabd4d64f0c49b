"""What the workload controllers need to know of a dump's pods."""

from dovetail.scenarios.loader import load_text
from tests.support import pdb, pod, pool, scenario, workload

NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "a", "uid": "a", "labels": {"node.kubernetes.io/instance-type": "medium"}},
    "status": {"allocatable": {"cpu": 4, "memory": "16Gi", "pods": 10}},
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
