import pytest

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES
from tests.controllers.clusters import DRIFTED, SIZES, WEB, broken, ends, last_steps, only, told
from tests.support import MEDIUM, pool, scenario, workload

CNI = {"key": "cni", "effect": "NoSchedule"}


@pytest.mark.parametrize("version", ["v1.8", "v1.14"])
@pytest.mark.parametrize("after", ["Never", "0s", "30s", "1h"])
def test_a_healthy_scale_up_breaks_nothing_within_the_default_bounds(version, after):
    assert not broken(pool(disruption={"consolidateAfter": after}), workload(), karpenter=version, bounds={})


@pytest.mark.parametrize("bound", ["pauses", "staleReads"])
def test_unlimited_departures_still_end(bound):
    assert not broken(pool(), workload(), nodes=DRIFTED, bounds={"pauses": 0, "staleReads": 0, bound: "unlimited"})


def test_the_cheapest_type_that_fits_is_launched():
    assert ends(pool(), workload(), instanceTypes=SIZES) == {"medium"}


@pytest.mark.parametrize("fault", ["writeError", "lostReply", "noCapacity", "launchError", "neverRegisters"])
def test_one_passing_fault_is_recovered_from(fault):
    assert not broken(pool(), workload(), bounds=only(**{fault: 1}))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("noCapacity", "there is no capacity"),
        ("launchError", "did not launch within 5 minutes"),
        ("neverRegisters", "no node registered within 15 minutes"),
    ],
)
def test_a_lasting_fault_is_retried_for_ever(fault, reason):
    assert reason in told("cluster-settles", pool(), workload(), bounds=only(**{fault: "always"}))


def test_a_node_that_is_never_ready_is_never_timed_out():
    assert broken(pool(), workload(), bounds=only(neverReady="always")) == {"no-leaked-instance"}


@pytest.mark.parametrize(
    ("scope", "strikes"),
    [
        ({"instanceType": "medium"}, True),
        ({"instanceType": "large"}, False),
        ({"capacityType": "spot"}, False),
        ({"pool": "default", "zone": "a"}, True),
    ],
)
def test_a_narrowed_fault_strikes_only_what_it_names(scope, strikes):
    bounds = only(noCapacity={"times": "always", **scope})
    assert bool(broken(pool(), workload(), instanceTypes=SIZES, bounds=bounds)) == strikes


def test_a_startup_taint_is_waited_out_without_a_second_launch():
    boot = [{"pool": "default", **CNI}]
    assert ends(pool(template={"startupTaints": [CNI]}), workload(), bootTaints=boot) == {"medium"}


def test_a_boot_taint_that_the_pool_does_not_list_causes_a_second_launch():
    boot = [{"pool": "default", **CNI}]
    assert "medium medium" in ends(pool(limits={"cpu": 8}), workload(), bootTaints=boot)


def test_a_node_smaller_than_predicted_is_launched_again_up_to_the_limit():
    types = [{**MEDIUM, "actualAllocatable": {"cpu": 2}}]
    assert ends(pool(limits={"cpu": 8}), workload(), instanceTypes=types) == {"medium medium pending"}


def test_a_pool_that_arrives_late_serves_the_pods_that_waited():
    assert ends(pool(), workload(), events=[{"apply": "NodePool/default"}]) == {"medium"}


def test_a_raised_limit_lets_a_pending_pod_in():
    raised = {"patch": {"NodePool/default": {"spec": {"limits": {"cpu": 4}}}}, "when": "settled"}
    assert ends(pool(limits={"cpu": 2}), workload(), events=[raised]) == {"medium"}


def test_a_node_that_lost_its_pod_while_booting_is_removed():
    assert ends(pool(disruption={"consolidateAfter": "0s"}), workload(), events=[{"delete": WEB}]) == {""}


def test_a_claim_that_cannot_get_its_finalizer_is_never_timed_out():
    bounds = only(writeError={"times": "always", "verb": "patch", "kind": "NodeClaim"})
    found = broken(pool(), workload(), bounds=bounds, check=["state-syncs", "cluster-settles"])
    assert found == {"state-syncs"}


def test_a_node_that_cannot_be_patched_runs_into_the_registration_timeout():
    bounds = only(writeError={"times": "always", "verb": "patch", "kind": "Node"})
    assert "no node registered within 15 minutes" in told("cluster-settles", pool(), workload(), bounds=bounds)


@pytest.mark.parametrize(("effect", "end"), [("NoSchedule", "medium"), ("NoExecute", "medium medium")])
def test_a_taint_is_known_to_pass_by_its_key_and_its_effect(effect, end):
    boot = [{"pool": "default", "key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": effect}]
    assert max(ends(pool(limits={"cpu": 8}), workload(), bootTaints=boot), key=len) == end


@pytest.mark.parametrize(("wanted", "faults"), [(1, {"no-leaked-instance"}), (0, set())])
@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_initialization_waits_only_for_a_resource_that_the_claim_requests(kind, wanted, faults):
    no_plugin = {**MEDIUM, "resources": {"example.com/gpu": 1}, "actualAllocatable": {"example.com/gpu": 0}}
    asks = {"cpu": "100m", "example.com/gpu": wanted}
    user = workload("user", kind=kind, containers=[{"name": "app", "resources": {"requests": asks, "limits": asks}}])
    documents = (pool(limits={"cpu": 4}), workload(), user)
    keys = {"instanceTypes": [no_plugin], "check": ["no-leaked-instance"]}
    assert broken(*documents, **keys) == faults


def test_a_launch_is_never_recorded_if_every_patch_of_it_loses_its_reply():
    """The status patch comes after a patch of the labels, whose error ends the reconcile."""
    bounds = only(lostReply={"times": "always", "verb": "patch", "kind": "NodeClaim"})
    course = "kube-scheduler", "provisioner", "lifecycle", "lifecycle"
    system, (step,) = last_steps(scenario(pool(), workload(), bounds=bounds), *course)
    truth = system.truth(step.target)
    assert (len(truth[INSTANCES]), [each.provider_id for each in truth[CLAIMS].values()]) == (1, [None])
