"""LimitRanges, RuntimeClasses and quotas, as the API server applies them to pods."""

import pytest

from dovetail.controllers.objects.labels import Toleration
from dovetail.scenarios.loader import load_text
from tests.storage import limit_range, quota, runtime_class
from tests.support import node, pool, run, scenario, story, verdicts, workload

PLAIN = {"total": 0}


def sized(**resources):
    web = workload()
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    return web


def admitted(*documents):
    loaded = scenario(pool(), *documents)
    assert not loaded.unmodelled
    assert load_text(loaded.portable, "saved").scenario.objects == loaded.scenario.objects
    return loaded.scenario.every_workload[0].template


@pytest.mark.parametrize(
    ("resources", "item", "cpu"),
    [
        ({}, {"defaultRequest": {"cpu": 1}, "default": {"cpu": 2}}, 1000),
        ({}, {"default": {"cpu": 2}, "max": {"cpu": 3}}, 2000),
        ({}, {"max": {"cpu": 3}, "min": {"cpu": 1}}, 3000),
        ({}, {"min": {"cpu": 1}}, 1000),
        ({"limits": {"cpu": 2}}, {"defaultRequest": {"cpu": 1}}, 2000),
        ({"requests": {"cpu": "500m"}}, {"defaultRequest": {"cpu": 1}}, 500),
    ],
)
def test_a_limit_range_fills_in_what_a_container_leaves_out(resources, item, cpu):
    pod = admitted(sized(**resources), limit_range(**item))
    assert (pod.requests["cpu"], pod.refusal) == (cpu, None)


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (limit_range(default={"cpu": 1}), "gives it a limit of 1"),
        (limit_range(min={"cpu": 4}), "min of 4"),
        (limit_range("Pod", max={"cpu": 4}), "the pod has no limit on cpu"),
        (limit_range(default={"cpu": 9}, maxLimitRequestRatio={"cpu": 2}), "2 times its request"),
        (quota({"limits.memory": "1Gi"}), "must state limits.memory"),
    ],
)
def test_a_pod_that_admission_refuses_is_never_created(rule, reason):
    checks = ["pods-schedulable", {"settles-at": {"nodes": {"default": 0}, "pending": 0}}]
    schedulable, settles = run(scenario(pool(), workload(), rule, bounds=PLAIN, check=checks)).properties
    assert reason in schedulable.message
    assert str(settles.verdict) == "holds"


def test_a_runtime_class_adds_its_overhead_selector_and_tolerations():
    scheduling = {"nodeSelector": {"sandbox": "kata"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]}
    kata = runtime_class(overhead={"podFixed": {"cpu": "250m"}}, scheduling=scheduling)
    pod = admitted(workload(runtimeClassName="kata"), kata)
    assert pod.requests["cpu"] == 3250
    assert [each.key for each in pod.node_selector] == ["sandbox"]
    assert Toleration("sandbox") in pod.tolerations


@pytest.mark.parametrize(
    ("rule", "nodes"),
    [
        (quota({"requests.cpu": 5}), 1),
        (quota({"pods": 1}), 1),
        (quota({"cpu": 6}), 2),
        (quota({"pods": 1}, scopes=["BestEffort"]), 2),
    ],
)
def test_a_quota_keeps_replicas_from_being_created(rule, nodes):
    check = [{"settles-at": {"nodes": {"default": nodes}, "pending": 0}}]
    assert verdicts(scenario(pool(), workload(replicas=2), rule, bounds=PLAIN, check=check)) == {"settles-at": "holds"}


def test_a_terminating_pod_still_counts_against_the_quota():
    keys = {"nodes": [node("old", "Deployment/web")], "events": [{"expire": "Node/old"}], "bounds": PLAIN}
    loaded = scenario(pool(), workload(), quota({"pods": 1}), check=[{"settles-at": {"nodes": {"default": 2}}}], **keys)
    lines = story(run(loaded).properties[0])
    gone, made = (
        next(at for at, line in enumerate(lines) if text in line) for text in ("shutting down web", "creates pod")
    )
    assert gone < made


def test_a_scenario_still_runs_a_device_request_that_has_no_limit():
    assert admitted(sized(requests={"nvidia.com/gpu": 1})).refusal is None
