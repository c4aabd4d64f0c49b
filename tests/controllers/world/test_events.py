import pytest

from tests.controllers.clusters import EAGER, RUNNING, SIZES, WEB, broken, ends, judged, settled
from tests.support import node, pod, pool, workload


def by_pods(each):
    return "+".join(sorted(each.pods)) or "idle"


def test_deleting_a_pool_takes_its_nodes_even_under_a_stale_read():
    events = [{"delete": "NodePool/default"}]
    assert ends(pool(), workload(), nodes=RUNNING, events=events, bounds={}) == {"pending"}


def test_the_pods_of_a_deleted_pool_move_to_another():
    events = [{"delete": "NodePool/default"}]
    assert ends(pool(), pool("spare"), workload(), nodes=RUNNING, events=events, describe=lambda n: n.pool) == {"spare"}


def test_a_finished_pod_frees_its_node():
    assert ends(pool(disruption=EAGER), pod("job"), nodes=[node("a", "Pod/job")], events=[{"finish": "Pod/job"}]) == {
        ""
    }


def test_nothing_replaces_a_bare_pod():
    events = [{"expire": "Node/a"}]
    assert ends(pool(disruption=EAGER), pod("db"), nodes=[node("a", "Pod/db")], events=events) == {""}


@pytest.mark.parametrize("second", ["drift", "expire", "interrupt", "notReady", "ready", "delete"])
def test_an_event_whose_node_has_gone_does_nothing(second):
    events = [{"expire": "Node/a"}, settled(**{second: "Node/a"})]
    assert ends(pool(), workload(), nodes=RUNNING, events=events) == {"medium"}


@pytest.mark.parametrize("event", ["delete", "interrupt"])
def test_the_pod_of_a_lost_unmanaged_node_is_launched_for(event):
    nodes = [{"name": "u", "instanceType": "large", "pods": [WEB]}]
    assert ends(pool(), workload(), nodes=nodes, instanceTypes=SIZES, events=[{event: "Node/u"}]) == {"medium"}


def test_scaling_down_drops_a_pending_pod_before_a_running_one():
    events = [{"scale": {WEB: 1}}]
    assert ends(pool(limits={"cpu": 4}), workload(replicas=2), nodes=RUNNING, events=events, describe=by_pods) == {WEB}


def test_a_daemon_is_counted_when_a_node_is_sized():
    assert ends(pool(), workload(), workload("logs", kind="DaemonSet", cpu=2), instanceTypes=SIZES) == {"large"}


def test_a_stateful_set_starts_its_pods_in_turn():
    # Had they come together, they would have shared one large node.
    assert ends(pool(), workload(kind="StatefulSet", replicas=2), instanceTypes=SIZES) == {"medium medium"}


def test_a_stateful_set_is_rolled_without_a_surplus_node():
    nodes = [node("a", "StatefulSet/web", drifted=True)]
    assert ends(pool(), workload(kind="StatefulSet"), nodes=nodes) == {"medium"}


def test_a_restart_between_reconciles_does_no_harm():
    assert not broken(pool(), workload(), events=[{"restart": "karpenter"}])


@pytest.mark.parametrize("stop", ["noCapacity", {"noCapacity": {"instanceType": "medium"}}])
def test_a_fault_strikes_from_its_start_to_its_stop(stop):
    begin = [{"startFault": {"noCapacity": {"instanceType": "medium"}}}, {"apply": "Deployment/web"}]
    assert "cluster-settles" in broken(pool(), workload(), events=begin)
    assert ends(pool(), workload(), events=[*begin, {"stopFault": stop}]) == {"medium"}


def test_stopping_another_fault_stops_nothing():
    switches = [{"startFault": "noCapacity"}, {"startFault": "launchError"}, {"stopFault": "launchError"}]
    events = [*switches, {"apply": "Deployment/web"}]
    assert "cluster-settles" in broken(pool(), workload(), events=events)


@pytest.mark.parametrize(("force", "launches"), [(False, True), (True, False)])
def test_a_forced_delete_frees_a_pods_room_at_once(force, launches):
    events = [{"delete": "Pod/old", "force": force}, {"apply": "Pod/new"}]
    found = ends(pool(), pod("old"), pod("new"), nodes=[node("a", "Pod/old")], events=events)
    assert ("medium medium" in found) == launches


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("Node/a", "NodeClaim a never has an initialized node"),
        ("NodeClaim/a", "Instance a runs on, and no NodeClaim owns it"),
    ],
)
def test_a_forced_delete_leaves_the_rest_of_the_machine_behind(target, message):
    keys = {"nodes": [node("a")]}
    assert judged("no-leaked-instance", pool(), events=[{"delete": target, "force": True}], **keys).message == message
    assert ends(pool(), events=[{"delete": target}], **keys) == {""}


def test_a_node_whose_claim_is_force_deleted_is_collected_and_its_instance_leaks():
    events = [{"delete": "NodeClaim/a", "force": True}]
    assert ends(pool(), nodes=[node("a")], events=events) == {""}
    assert broken(pool(), nodes=[node("a")], events=events) == {"no-leaked-instance"}


@pytest.mark.parametrize(
    ("cpu", "later", "stuck"), [(1, [], True), (3, [], False), (3, [{"restart": "karpenter"}], True)]
)
def test_a_claim_stays_charged_with_the_pods_of_its_force_deleted_node_until_a_restart(cpu, later, stuck):
    events = [{"delete": "Node/a", "force": True}, *later]
    assert bool(broken(pool(), workload(cpu=cpu), nodes=RUNNING, events=events, check=["pods-scheduled"])) == stuck


@pytest.mark.parametrize(("later", "kept"), [("true", "large"), ("false", "medium"), (None, "medium")])
def test_do_not_disrupt_on_a_node_holds_off_drift_until_it_is_removed(later, kept):
    def annotate(value):
        return {"patch": {"Node/a": {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": value}}}}}

    events = [annotate("true"), {"drift": "Node/a"}, settled(**annotate(later))]
    nodes = [node("a", WEB, instanceType="large")]
    assert ends(pool(), workload(), nodes=nodes, instanceTypes=SIZES, events=events) == {kept}


@pytest.mark.parametrize(("later", "nodes"), [(True, "medium medium"), (False, "medium")])
def test_a_cordoned_node_takes_no_pod(later, nodes):
    events = [{"patch": {"Node/a": {"spec": {"unschedulable": value}}}} for value in (True, later)]
    assert ends(pool(), workload(), nodes=[node("a")], events=[*events, {"apply": WEB}]) == {nodes}


def test_a_node_class_that_is_not_written_down_can_stop_being_ready():
    broken_class = {"EC2NodeClass/default": {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}}
    assert ends(pool(), workload(), patches=broken_class) == {"pending"}
    assert ends(pool(), workload(), events=[{"patch": broken_class}, settled(apply=WEB)]) == {"pending"}
