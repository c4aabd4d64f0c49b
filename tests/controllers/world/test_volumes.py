"""Volumes decide where a pod can run, how many pods a node can take, and when a node can go."""

import pytest

from dovetail.controllers.objects.volumes import EBS, attachment_limit
from dovetail.scenarios.catalog.provider import built_in_provider
from dovetail.scenarios.loader import load_text
from tests.audited import ZONE, one_of
from tests.storage import bound_claim, claim, mounts, scratch, storage_class, with_claim_template
from tests.support import MEDIUM, node, pdb, pool, run, scenario, story, verdicts, workload

PLAIN = {"zones": ["a", "b"], "bounds": {"total": 0}}
PLACED = ["pods-schedulable", "pods-scheduled", "placement-valid"]
ONE_DISK = MEDIUM | {"resources": {f"attachable-volumes-csi-{EBS}": 1}}


def pool_in(*zones):
    return pool(template={"requirements": [one_of("karpenter.sh/capacity-type", "on-demand"), one_of(ZONE, *zones)]})


def settles_at(nodes, pending=0):
    return {"settles-at": {"nodes": {"default": nodes}, "pending": pending}}


def failed(*documents, check=PLACED, **keys):
    loaded = scenario(*documents, check=check, **PLAIN | keys)
    assert not loaded.unmodelled
    return {name for name, verdict in verdicts(loaded).items() if verdict != "holds"}


@pytest.mark.parametrize(
    ("storage", "uses"),
    [
        (bound_claim("b"), mounts("data")),
        ((claim(), storage_class("b")), mounts("data")),
        ((storage_class("b"),), scratch("tmp")),
    ],
)
def test_a_node_is_launched_where_the_volume_is_or_can_be(storage, uses):
    assert not failed(pool(), workload(**uses), *storage, check=[*PLACED, settles_at(1)])
    assert "pods-schedulable" in failed(pool_in("a"), workload(**uses), *storage, check=["pods-schedulable"])


@pytest.mark.parametrize(
    ("release", "broken"), [("v1.8", {"pods-scheduled"}), ("v1.11", {"pods-scheduled"}), ("v1.12", set())]
)
def test_only_the_first_term_of_a_topology_counts_before_v1_12(release, broken):
    documents = pool_in("b"), workload(**mounts("data")), claim(), storage_class("a", "b")
    assert failed(*documents, karpenter=release, check=["pods-scheduled"]) == broken


@pytest.mark.parametrize(("mode", "broken"), [("Immediate", {"pods-schedulable"}), ("WaitForFirstConsumer", set())])
def test_an_immediate_volume_may_be_created_where_its_pod_cannot_run(mode, broken):
    documents = pool_in("a"), workload(**mounts("data")), claim(), storage_class("ab", mode=mode)
    assert failed(*documents, check=["pods-schedulable"]) == broken


def test_a_file_system_ties_its_pod_to_no_zone():
    files = claim(access="ReadWriteMany"), storage_class(provisioner="efs.csi.aws.com")
    start = {
        "nodes": [node("old", "Deployment/web", zone="b", drifted=True)],
        "check": [settles_at(1), "drift-completes"],
    }
    assert not failed(pool_in("a"), workload(**mounts("data")), *files, **start)


def test_each_replica_of_a_stateful_set_keeps_its_own_zone():
    db = with_claim_template(workload("db", kind="StatefulSet", replicas=2))
    nodes = [node("first", "StatefulSet/db", zone="a"), node("second", "StatefulSet/db", zone="b", drifted=True)]
    for expired, broken in (("first", set()), ("second", {"pods-schedulable"})):
        keys = {"nodes": nodes, "events": [{"expire": f"Node/{expired}"}], "check": ["pods-schedulable"]}
        assert failed(pool_in("a"), db, storage_class(), **keys) == broken


def test_a_pod_waits_for_a_claim_that_is_applied_later():
    events = [{"apply": "PersistentVolumeClaim/data", "when": "settled"}]
    keys = {"events": events, "check": [settles_at(2)]}
    (result,) = run(scenario(pool(), workload(**mounts("data")), *bound_claim("b"), **PLAIN | keys)).properties
    lines = story(result)
    applied, planned = (next(at for at, line in enumerate(lines) if text in line) for text in ("applies", "plans"))
    assert applied < planned


def test_karpenter_learns_of_the_attachment_limit_only_once_the_node_is_up():
    documents = pool_in("a"), workload(replicas=2, cpu=1, **scratch("tmp")), storage_class()
    assert not failed(*documents, check=[*PLACED, settles_at(1)])
    assert not failed(*documents, check=[*PLACED, settles_at(2)], instanceTypes=[ONE_DISK])


@pytest.mark.parametrize(
    ("name", "limit"), [("m4.large", 39), ("m5.large", 26), ("m7g.large", 26), ("m7i.large", 31), ("m7i.48xlarge", 87)]
)
def test_the_limit_on_ebs_volumes_follows_from_the_type(name, limit):
    kind = next(each for each in built_in_provider().default_types if each.name == name)
    assert attachment_limit(kind, EBS) == limit


def test_only_one_pod_can_use_a_read_write_once_pod_claim():
    documents = pool(), workload(replicas=2, cpu=1, **mounts("data")), *bound_claim("a", access="ReadWriteOncePod")
    assert not failed(*documents, check=["placement-valid", settles_at(1, pending=1)])


def test_a_second_node_never_gets_a_disk_so_its_pod_is_never_ready():
    documents = pool(), workload(replicas=2, **mounts("data")), pdb(maxUnavailable=1), *bound_claim("a")
    events = [{"expire": "Node/first", "when": "settled"}]
    keys = {"nodes": [node("first", "Deployment/web")], "events": events, "check": ["termination-completes"]}
    assert failed(*documents, **keys) == {"termination-completes"}


def test_an_instance_is_terminated_only_after_its_volume_is_detached():
    keys = {"nodes": [node("old", "Deployment/web")], "events": [{"expire": "Node/old"}], "check": [settles_at(2)]}
    (result,) = run(scenario(pool(), workload(**mounts("data")), *bound_claim("a"), **PLAIN | keys)).properties
    lines = story(result)
    detached, ended = (next(at for at, line in enumerate(lines) if text in line) for text in ("detaches", "terminates"))
    assert detached < ended


def test_a_saved_scenario_keeps_its_volumes_but_not_their_handles():
    db = with_claim_template(workload("db", kind="StatefulSet", **mounts("logs")))
    loaded = scenario(pool(), db, storage_class("b"), *bound_claim("b", "logs"), **PLAIN)
    assert load_text(loaded.portable, "saved").scenario.objects == loaded.scenario.objects
    assert "vol-logs" not in loaded.portable


@pytest.mark.parametrize(
    ("documents", "field"),
    [
        ((), "persistentVolumeClaim"),
        ((claim(),), "storageClassName"),
        ((claim(volumeName="gone"),), "volumeName"),
        ((claim(), storage_class(provisioner="example.com/nas")), "provisioner"),
    ],
)
def test_storage_that_the_input_does_not_describe_withholds_the_verdict(documents, field):
    (entry,) = scenario(pool(), workload(**mounts("data")), *documents).unmodelled
    assert entry.field.endswith(field)
    assert entry.withholds


def test_a_claim_that_no_pod_uses_withholds_nothing():
    assert not scenario(pool(), workload(), claim()).unmodelled
