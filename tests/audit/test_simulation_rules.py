"""Manifests that mislead Karpenter into launching nodes to no purpose."""

import pytest
import yaml

from tests import audited
from tests.audited import HOSTNAME, ZONE, deployment, document, pdb, pod_template, pool, spread

GUARD = pdb(maxUnavailable=1)
SOFT = spread(HOSTNAME, "ScheduleAnyway")


def node_class(script, **spec):
    return audited.node_class(userData=script, **spec)


def queue(cpu):
    return document("scheduling.volcano.sh/v1beta1", "Queue", "team", spec={"capability": {"cpu": cpu}})


def gang(size, least):
    tasks = [{"name": "worker", "replicas": size, "template": pod_template("train", cpu=3)}]
    spec = {"minAvailable": least, "queue": "team", "tasks": tasks}
    return document("batch.volcano.sh/v1alpha1", "Job", "train", spec=spec)


def test_a_soft_spread_over_hostnames(audit):
    finding = audit(pool(), deployment(replicas=3, **SOFT), GUARD).only
    assert (finding["severity"], finding["property"]) == ("warning", "no-surplus-launch")
    assert "launches 3 nodes for 3 pods" in finding["message"]
    assert finding["scenario"] == "scale-up-default-web"


@pytest.mark.parametrize(
    ("node_pool", "web"),
    [
        pytest.param(pool(), deployment(replicas=3, **spread(ZONE, "ScheduleAnyway")), id="over zones"),
        pytest.param(pool(), deployment(replicas=3, cpu="1500m", **SOFT), id="each pod fills its node"),
        pytest.param(pool(limits={"cpu": 8}), deployment(replicas=9, **SOFT), id="the limit stops the launches"),
    ],
)
def test_a_soft_spread_that_wastes_no_node(audit, node_pool, web):
    assert audit(node_pool, web, GUARD).findings == []


@pytest.mark.parametrize(
    ("source", "key"),
    [
        (
            document("v1", "ConfigMap", "cilium-config", data={"set-cilium-node-taints": "true"}),
            "node.cilium.io/agent-not-ready",
        ),
        (node_class("kubelet --register-with-taints=agent=true:NoSchedule"), "agent"),
        (node_class('[settings.kubernetes.node-taints]\n"agent" = ["true:NoSchedule"]\n'), "agent"),
    ],
)
def test_a_boot_taint_that_the_pool_does_not_declare(audit, source, key):
    result = audit(pool(), deployment(), source)
    assert result.summary == [("warning", "no-surplus-launch", "NodePool/default", "spec.template.spec.startupTaints")]
    assert result.only["scenario"] is not None
    assert audit(pool(node={"startupTaints": [{"key": key, "effect": "NoSchedule"}]}), source).findings == []


@pytest.mark.parametrize(
    "script",
    ["# --register-with-taints=agent=true:NoSchedule", "--register-with-taints=karpenter.sh/unregistered:NoExecute"],
)
def test_a_taint_that_is_commented_out_or_expected(audit, script):
    assert audit(pool(), node_class(script)).findings == []


def test_a_node_that_is_smaller_than_karpenter_expects(audit, tmp_path):
    small = {"name": "small", "cpu": 2, "memory": "8Gi", "price": 0.1, "actualAllocatable": {"cpu": "1900m"}}
    (tmp_path / "types.yaml").write_text(yaml.safe_dump([small]))
    given = pool(types=["small"]), "--instance-types", "types.yaml"
    finding = audit(*given, deployment(cpu=2)).only
    assert (finding["severity"], finding["property"]) == ("error", "pods-scheduled")
    assert finding["help"].startswith("ask for at most 1900m cpu")
    assert audit(*given, deployment(cpu="1900m")).findings == []


@pytest.mark.parametrize(
    "script",
    [
        "bootstrap.sh --kubelet-extra-args '--system-reserved=memory=1Gi,cpu=500m'",
        '[settings.kubernetes.system-reserved]\ncpu = "500m"\n[settings.kubernetes.kube-reserved]\ncpu = "1"',
        "kubelet:\n  config:\n    systemReserved:\n      cpu: 500m\n    kubeReserved:\n      cpu: 1",
    ],
)
def test_cpu_that_is_reserved_behind_karpenters_back(audit, script):
    result = audit(pool(), deployment(cpu="1800m"), node_class(script))
    assert result.summary == [("error", "pods-scheduled", "EC2NodeClass/default", "spec.userData")]
    assert "set spec.kubelet.systemReserved.cpu to 500m" in result.only["help"]
    declared = node_class(script, kubelet={"systemReserved": {"cpu": "500m"}})
    assert audit(pool(), deployment(cpu="1800m"), declared).findings == []
    assert audit(pool(), deployment(cpu="1400m"), node_class(script)).findings == []


def test_a_gang_that_the_limits_cannot_hold(audit):
    finding = audit(pool(limits={"cpu": 4}), queue(100), gang(2, least=2)).only
    assert (finding["severity"], finding["property"]) == ("error", "fits-within-limits")
    assert "Its gang needs 2 to start" in finding["message"]


def test_a_queue_that_holds_pods_back(audit):
    result = audit(pool(), queue(3), gang(2, least=1))
    assert result.summary == [("warning", "no-surplus-launch", "Queue/team", "spec.capability.cpu")]
    assert audit(pool(), queue(6), gang(2, least=1)).findings == []


def test_a_queue_that_never_admits_a_gang(audit):
    result = audit(pool(), queue(3), gang(2, least=2))
    assert result.summary == [("error", "fits-within-limits", "Queue/team", "spec.capability.cpu")]
