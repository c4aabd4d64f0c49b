"""The placement properties can fail, constraints bind consolidation, and every kind of owner gets its pods placed."""

import pytest

from dovetail.controllers.nomination import kube_scheduler
from dovetail.scenarios.loader import load
from dovetail.volcano.session import Session
from tests.controllers.nomination.volcano_manifests import GANG, cluster, endings
from tests.support import node, pod, pool, run, scenario, story, verdicts, workload

PLAIN = {"total": 0, "pauses": 0, "staleReads": 0}
HOSTNAME = "kubernetes.io/hostname"
WEB = {"matchLabels": {"app": "web"}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APART = {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": WEB}]}}}
GPU_TAINT = {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}


def test_placement_valid_catches_a_scheduler_that_skips_its_filters(monkeypatch):
    loaded = scenario(pool(template=GPU_TAINT), pod("p"), nodes=[node("n1")], check=["placement-valid"])
    assert verdicts(loaded) == {"placement-valid": "holds"}
    monkeypatch.setattr(kube_scheduler.SchedulingCycle, "refusal", lambda self, node: None)
    assert run(loaded).properties[0].message == "Pod p is placed on n1: untolerated taint nvidia.com/gpu"


def test_placement_valid_catches_a_session_that_gives_the_same_room_twice(monkeypatch):
    monkeypatch.setattr(Session, "_room", lambda self, node, *_: node.machine.type.actual_allocatable)
    (result,) = run(cluster(*GANG, nodes=[node("n1"), node("n2")], check=["placement-valid"])).properties
    assert "not enough cpu: 3 wanted, 1 free" in result.message


def test_pods_schedulable_gives_a_reason_for_each_pool():
    loaded = scenario(pool(), pool("gpu", template=GPU_TAINT), pod("p", cpu=5), check=["pods-schedulable"])
    (result,) = run(loaded).properties
    assert result.verdict == "violated"
    assert "default: no instance type has room" in result.message
    assert "gpu: untolerated taint nvidia.com/gpu" in result.message


def test_zone_spread_is_a_race():
    result = run(load("zone-spread")).properties[0]
    assert (result.name, result.verdict, result.inevitable) == ("no-surplus-launch", "violated", False)


SPREAD = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
PORT = {
    "name": "app",
    "image": "app",
    "resources": {"requests": {"cpu": 1}},
    "ports": [{"containerPort": 80, "hostPort": 80}],
}


@pytest.mark.parametrize(
    ("constraint", "nodes_left"),
    [
        ({}, 1),
        (APART, 2),
        ({"containers": [PORT]}, 2),
        ({"topologySpreadConstraints": [{**SPREAD, "labelSelector": WEB}]}, 2),
    ],
    ids=["none", "anti-affinity", "host port", "spread"],
)
def test_consolidation_respects_constraints(constraint, nodes_left):
    consolidating = pool(disruption={"consolidateAfter": "0s", "budgets": [{"nodes": "1"}]})
    nodes = [node("n1", "Deployment/web", zone="a"), node("n2", "Deployment/web", zone="b")]
    checks = [{"settles-at": {"nodes": {"default": nodes_left}, "pending": 0}}, "placement-valid"]
    web = workload(replicas=2, cpu=1, **constraint)
    loaded = scenario(consolidating, web, zones=["a", "b"], nodes=nodes, bounds=PLAIN, check=checks)
    assert set(verdicts(loaded).values()) == {"holds"}


def batch_job(**spec):
    template = {"spec": pod("web", restartPolicy="Never")["spec"]}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "web"},
        "spec": {"template": template, **spec},
    }


@pytest.mark.parametrize(
    "owner",
    [
        workload(kind="StatefulSet", replicas=2),
        workload(kind="StatefulSet", replicas=2, schedulerName="volcano"),
        batch_job(parallelism=2),
        batch_job(parallelism=5, completions=2),
    ],
)
def test_an_owner_gets_its_pods_back_after_a_node_expires(owner):
    name = f"{owner['kind']}/web"
    keys = {"nodes": [node("n1", name)], "events": [{"expire": "Node/n1", "when": "settled"}], "bounds": PLAIN}
    assert endings(scenario(pool(), owner, check=["pods-scheduled"], **keys)) == {(((name,), (name,)), ())}


def either(*terms):
    selector = [{"matchExpressions": [dict(zip(("key", "operator", "values"), term, strict=False))]} for term in terms]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": selector}}}


IN_ZONE = ("topology.kubernetes.io/zone", "In", ["a"])


@pytest.mark.parametrize(
    ("term", "reason"),
    [
        ((HOSTNAME, "NotIn", ["old"]), f"restricted label {HOSTNAME}"),
        (("karpenter.sh/initialized", "Exists"), "restricted label karpenter.sh/initialized"),
        (("karpenter.sh/nodepool", "DoesNotExist"), "without the label karpenter.sh/nodepool"),
        (("karpenter.sh/capacity-type", "In", ["ondemand"]), "no known value"),
    ],
)
def test_one_invalid_term_makes_karpenter_ignore_a_pod(term, reason):
    (result,) = run(scenario(pool(), pod("p", affinity=either(term, IN_ZONE)), check=["pods-scheduled"])).properties
    assert result.verdict == "violated"
    assert any("launches nothing for p" in line and reason in line for line in story(result))


def test_only_the_first_term_is_asked_whether_it_shuns_karpenter():
    shunning = pod("p", affinity=either(IN_ZONE, ("karpenter.sh/nodepool", "DoesNotExist")))
    assert endings(scenario(pool(), shunning, check=["pods-scheduled"])) == {((("Pod/p",),), ())}
