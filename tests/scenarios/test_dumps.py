"""A dump as a scenario's starting state."""

import json
from copy import deepcopy

import pytest
import yaml

from benchmarks.dumps import TAKEN, as_list, conditions, machine, node_pool, workload
from dovetail.checking.check import check
from dovetail.controllers.objects.resources import CPU
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import load, load_text
from dovetail.scenarios.manifests.documents import KUBECTL_GET

STILL = node_pool(disruption={"consolidateAfter": "Never"})


@pytest.fixture
def loaded(tmp_path):
    def write(objects, **keys):
        (tmp_path / "dump.yaml").write_text(objects if isinstance(objects, str) else as_list(objects))
        head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "manifests": ["dump.yaml"], "bounds": {"total": 0}}
        (tmp_path / "scenario.yaml").write_text(json.dumps(head | keys))
        found = load(tmp_path / "scenario.yaml")
        saved = load_text(found.portable, "saved").scenario
        assert (saved.nodes, saved.pods, saved.clock) == (
            found.scenario.nodes,
            found.scenario.pods,
            found.scenario.clock,
        )
        return found

    return write


def ends(loaded):
    run = check(loaded).run
    assert {each.verdict for each in run.properties} == {"holds"}
    return {tuple(len(node.pods) for node in each.nodes) for each in run.outcomes}


def test_an_event_can_name_a_dumped_node(loaded):
    objects = [STILL, *machine("a"), *workload("web", ["a"], cpu="3")]
    assert ends(loaded(objects, events=[{"expire": "Node/a"}])) == {(1,)}


def test_a_drain_that_is_under_way_is_finished(loaded):
    node, claim = machine("a")
    claim["metadata"]["deletionTimestamp"] = node["metadata"]["deletionTimestamp"] = TAKEN
    assert ends(loaded([STILL, node, claim])) == {()}


def test_a_launch_that_is_under_way_is_finished_and_not_repeated(loaded):
    node, claim = machine("a", claimed=["Launched", "Registered"])
    del node["metadata"]["labels"]["karpenter.sh/initialized"]
    node["status"]["conditions"] = conditions(Ready="False")
    node["spec"]["taints"] = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    assert ends(loaded([STILL, node, claim, *workload("web", [None], cpu="3")])) == {(1,)}


def test_a_node_has_the_room_that_it_reports_less_its_static_pods(loaded):
    _, static = workload("proxy", ["a"], cpu="100m")
    static["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Node", "name": "a"}]
    scenario = loaded([STILL, *machine("a"), static]).scenario
    assert (scenario.nodes[0].type.actual_allocatable[CPU], scenario.pods) == (3810, ())


def test_a_pod_is_its_template_unless_it_differs(loaded):
    deployment, plain, injected = workload("web", ["a", "a"])
    injected["spec"]["containers"] = [
        *plain["spec"]["containers"],
        {"name": "proxy", "resources": {"requests": {"cpu": 1}}},
    ]
    scenario = loaded([STILL, *machine("a"), deployment, plain, injected]).scenario
    assert scenario.pods[0].spec == scenario.every_workload[0].template
    assert scenario.pods[1].spec.requests[CPU] == 2000


def test_a_pod_of_an_old_replica_set_is_rolled_away(loaded):
    deployment, old = workload("web", ["a"])
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    sets = [
        deepcopy(deployment) | {"kind": "ReplicaSet", "metadata": {"name": f"web-{suffix}", "ownerReferences": [owner]}}
        for suffix in ("7d4b9", "newer")
    ]
    for number, each in enumerate(sets):
        each["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": str(number)}
    found = loaded([STILL, *machine("a"), deployment, old, *sets])
    assert (found.scenario.rolling_workloads, ends(found)) == ({"Deployment/web"}, {(1,)})


def test_finished_pods_and_idle_cron_jobs_need_no_node(loaded):
    deployment, done = workload("report", ["a"])
    done["status"]["phase"] = "Succeeded"
    job = {"spec": {"template": deployment["spec"]["template"]}}
    cron = deployment | {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "spec": {"schedule": "@daily", "jobTemplate": job},
    }
    assert ends(loaded([STILL, *machine("a"), cron, done])) == {(0,)}


def test_nothing_private_is_saved(loaded):
    objects = deepcopy([STILL, *machine("a"), *workload("web", ["a"])])
    for each in objects:
        each["metadata"]["annotations"] = {"private.example.com/key": "private"}
    for spec in (objects[-2]["spec"]["template"]["spec"], objects[-1]["spec"]):
        spec["containers"][0] |= {"env": [{"name": "TOKEN", "value": "private"}], "args": ["private"]}
    objects[1]["status"] |= {"addresses": [{"address": "private"}], "images": [{"names": ["private"]}]}
    objects[-1]["status"]["conditions"][0]["message"] = "private"
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "stringData": {"token": "private"}}
    assert "private" not in loaded([*objects, secret]).portable


@pytest.mark.parametrize("kind", ["NodePool", "NodeClaim", "Node", "Pod", "DaemonSet"])
def test_a_kind_that_is_missing_is_named_with_the_line_that_takes_it(loaded, kind):
    objects = [STILL, *machine("a"), *workload("web", ["a"]), *workload("logs", ["a"], kind="DaemonSet")]
    with pytest.raises(BadInput) as error:
        loaded([each for each in objects if each["kind"] != kind])
    (problem,) = error.value.problems
    assert (f"has no {kind}s" in problem.message, KUBECTL_GET in problem.help) == (True, True)


def test_a_dump_that_is_cut_off_anywhere_is_an_error(loaded):
    items = [STILL, *machine("a"), *workload("web", ["a"])]
    lines = yaml.safe_dump({"apiVersion": "v1", "items": items, "kind": "List"}).splitlines()
    for length in range(2, len(lines), 17):
        with pytest.raises(BadInput, match="cut off"):
            loaded("\n".join(lines[:length]))
