import pytest

from dovetail.controllers.termination.evictions import EVICTIONS
from tests.controllers.clusters import DRIFTED, PROTECTED, RUNNING, WEB, broken, ends, last_steps, only, settled, told
from tests.support import node, pdb, pod, pool, scenario, workload

EXPIRE = [{"expire": "Node/a"}]
GRACE = {"terminationGracePeriod": "1h"}


@pytest.mark.parametrize(
    "event", [{"expire": "Node/a"}, {"interrupt": "Node/a"}, {"delete": "Node/a"}, {"delete": "NodeClaim/a"}]
)
def test_however_a_node_is_taken_its_pod_gets_another(event):
    assert not broken(pool(), workload(), nodes=RUNNING, events=[event])
    assert ends(pool(), workload(), nodes=RUNNING, events=[event]) == {"medium"}


@pytest.mark.parametrize("blocked", [(workload(), pdb(minAvailable=1)), (workload(annotations=PROTECTED),)])
class TestAPodThatCannotBeEvicted:
    def test_holds_its_node_for_ever(self, blocked):
        assert broken(pool(), *blocked, nodes=RUNNING, events=EXPIRE) == {"termination-completes"}

    def test_is_deleted_when_the_grace_period_ends(self, blocked):
        assert not broken(pool(template=GRACE), *blocked, nodes=RUNNING, events=EXPIRE, check=["termination-completes"])

    def test_does_not_stop_an_interruption(self, blocked):
        assert not broken(pool(), *blocked, nodes=RUNNING, events=[{"interrupt": "Node/a"}])


def test_a_pod_under_two_pdbs_is_never_evicted():
    second = {**pdb(maxUnavailable=1), "metadata": {"name": "second"}}
    found = broken(pool(), workload(), pdb(maxUnavailable=1), second, nodes=RUNNING, events=EXPIRE)
    assert found == {"termination-completes"}


def test_removing_the_pdb_frees_the_drain():
    events = [*EXPIRE, settled(delete="PodDisruptionBudget/web")]
    assert not broken(pool(), workload(), pdb(minAvailable=1), nodes=RUNNING, events=events)


@pytest.mark.parametrize(
    ("node_grace", "pod_grace", "kept"),
    [("1h", 30, True), ("1m", 30, False), ("1h", 3590, False), ("1h", 7200, False)],
)
def test_a_pdb_is_kept_only_if_the_grace_period_leaves_time_for_a_boot(node_grace, pod_grace, kept):
    found = broken(
        pool(template={"terminationGracePeriod": node_grace}),
        workload(replicas=2, cpu=1, terminationGracePeriodSeconds=pod_grace),
        pdb(maxUnavailable=1),
        nodes=[node("a", WEB, WEB)],
        events=EXPIRE,
        check=["min-available"],
    )
    assert (not found) == kept


def test_each_pod_is_forced_out_by_its_own_grace_period():
    found = broken(
        pool(template=GRACE),
        workload(replicas=2, cpu=1),
        workload("slow", cpu=1, annotations=PROTECTED, terminationGracePeriodSeconds=3590),
        pdb(maxUnavailable=1),
        nodes=[node("a", WEB, WEB, "Deployment/slow")],
        events=EXPIRE,
        check=["min-available"],
    )
    assert not found


@pytest.mark.parametrize(("version", "actor"), [("v1.14", "termination"), ("latest", "eviction queue")])
def test_the_drain_pass_sends_a_forced_delete_itself_up_to_v1_14(version, actor):
    documents = (pool(template=GRACE), workload(), pdb(minAvailable=1))
    assert f"{actor}: deletes pod" in told("min-available", *documents, nodes=RUNNING, events=EXPIRE, karpenter=version)


def test_a_pod_that_tolerates_the_taint_dies_with_its_node_despite_its_pdb():
    tolerant = workload(tolerations=[{"operator": "Exists"}])
    story = told("min-available", pool(), tolerant, pdb(minAvailable=1), nodes=RUNNING, events=EXPIRE)
    assert "terminates instance a" in story
    assert "evicts" not in story


def test_a_restart_anywhere_in_a_drain_only_resumes_it():
    assert not broken(pool(), nodes=[node("a")], events=EXPIRE, bounds=only(restart=1))


def test_evictions_that_always_fail_block_the_drain():
    bounds = only(writeError={"times": "always", "verb": "evict"})
    assert "termination-completes" in broken(pool(), workload(), nodes=DRIFTED, bounds=bounds)


def test_a_pod_that_is_already_queued_is_evicted_although_it_gains_do_not_disrupt():
    protect = settled(patch={"Pod/web": {"metadata": {"annotations": PROTECTED}}})
    events = [*EXPIRE, protect, settled(delete="PodDisruptionBudget/web")]
    documents = (pool(), pod("web"), pdb(minAvailable=1))
    assert not broken(*documents, nodes=[node("a", "Pod/web")], events=events, check=["termination-completes"])


def test_a_pod_that_is_forced_out_still_holds_back_the_next_tier():
    slow = workload(cpu=1, terminationGracePeriodSeconds=7200)
    logs = workload("logs", kind="DaemonSet", cpu=1)
    assert not broken(pool(template=GRACE), slow, logs, nodes=RUNNING, events=EXPIRE, check=["drain-order"])


def queued_while_node_patches_fail(*course):
    failing = {"startFault": {"writeError": {"verb": "patch", "kind": "Node"}}}
    logs = workload("logs", kind="DaemonSet", cpu=1)
    loaded = scenario(pool(), workload(), logs, nodes=[*DRIFTED, node("b")], events=[failing])
    system, (step,) = last_steps(loaded, "disruption", "disruption queue", "lifecycle", *course, "termination")
    return len(system.truth(step.target)[EVICTIONS])


def test_a_tainted_node_is_not_drained_until_it_can_be_labelled():
    assert queued_while_node_patches_fail("scenario") == 0


def test_a_labelled_node_needs_no_more_patches_for_its_drain():
    web_moves = "eviction queue", "owner", "kube-scheduler", "minimum drain time", "kubelet's pods"
    assert queued_while_node_patches_fail("termination", "scenario", *web_moves) == 1


def test_no_watch_can_miss_that_a_pod_has_outstayed_its_grace_period():
    events = [{"notReady": "Node/a"}, {"delete": "Node/a"}]
    loaded = scenario(pool(limits={"cpu": 0}), pod("db"), nodes=[node("a", "Pod/db")], events=events, karpenter="v1.9")
    system, (step,) = last_steps(loaded, "scenario", "scenario", "termination", "eviction queue", "termination")
    assert "pod's grace period" in {each.label.actor[0] for each in system.steps(step.target)}
    assert "pod's grace period" not in {each.label.actor[0] for each in system.departures(step.target)}
