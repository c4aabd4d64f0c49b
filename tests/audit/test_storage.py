"""What an audit finds in volumes, DaemonSets and admission."""

import pytest

from tests.audited import HOSTNAME, ZONE, apart, deployment, one_of, pdb, pool, selector
from tests.storage import (
    bound_claim,
    claim,
    limit_range,
    mounts,
    quota,
    runtime_class,
    storage_class,
    with_claim_template,
)

IN_A = pool(requires=[one_of(ZONE, "a")])
DB = with_claim_template(deployment(kind="StatefulSet"))
SPEC = "spec.template.spec"


def errors(result):
    return [(name, field) for severity, name, _, field in result.summary if severity == "error"]


def container(**fields):
    return {"containers": [{"name": "app", "image": "app"} | fields]}


@pytest.mark.parametrize(
    ("documents", "field", "words"),
    [
        ((DB, storage_class("b")), "spec.volumeClaimTemplates", "allows only"),
        ((DB, storage_class("ab", mode="Immediate")), "spec.volumeClaimTemplates", "may be created in b"),
        ((DB, storage_class(), *bound_claim("b", "data-web-0")), "spec.volumeClaimTemplates", "data-web-0"),
        ((deployment(**mounts("data")), *bound_claim("b")), f"{SPEC}.volumes", "the volume of its claim"),
        ((deployment(replicas=2, **mounts("data"), **apart()), claim(), storage_class()), f"{SPEC}.volumes", "share"),
    ],
)
def test_a_volume_that_strands_a_pod_is_an_error(audit, documents, field, words):
    result = audit(IN_A, *documents)
    assert errors(result) == [("pods-schedulable", field)]
    assert words in result.findings[0]["message"]


def test_sound_storage_and_admission_pass(audit):
    rules = limit_range(default={"cpu": 1}), quota({"limits.cpu": 4}), runtime_class()
    db = with_claim_template(deployment(replicas=2, kind="StatefulSet", runtimeClassName="kata"))
    result = audit(IN_A, db, pdb(maxUnavailable=1), storage_class("ab"), *rules)
    assert (result.code, result.findings) == (0, [])


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        (container(resources={"requests": {"nvidia.com/gpu": 1}}), "requests.nvidia.com/gpu"),
        (container(resources={"requests": {"nvidia.com/gpu": 1}, "limits": {"nvidia.com/gpu": 2}}), "nvidia.com/gpu"),
        (container(resources={"limits": {"nvidia.com/gpu": "500m"}}), "limits.nvidia.com/gpu"),
        (container(resources={"limits": {"hugepages-2Mi": "2Mi"}}), "hugepages-2Mi"),
        (container(volumeMounts=[{"name": "data", "mountPath": "/data"}]), "volumeMounts[0].name"),
        (container(ports=[{"containerPort": 80, "hostPort": 81}]) | {"hostNetwork": True}, "hostPort"),
        ({"initContainers": container()["containers"]}, "containers[0].name"),
        ({"restartPolicy": "Never"}, "restartPolicy"),
        ({"activeDeadlineSeconds": 60}, "activeDeadlineSeconds"),
    ],
)
def test_what_the_api_server_refuses_in_a_workload_is_an_error(audit, spec, field):
    (refused,) = (each for each in audit(pool(), deployment(**spec)).findings if each["property"] == "api-accepts")
    assert refused["severity"] == "error"
    assert refused["field"].endswith(field)


@pytest.mark.parametrize(
    ("documents", "found"),
    [
        ((deployment(), limit_range(default={"cpu": "250m"})), "api-accepts"),
        ((deployment(replicas=3), quota({"requests.cpu": 1})), "fits-within-limits"),
        ((deployment(), limit_range(defaultRequest={"memory": "64Gi"})), "pods-schedulable"),
        ((deployment(runtimeClassName="kata"), runtime_class(overhead={"podFixed": {"cpu": 4}})), "pods-schedulable"),
    ],
)
def test_an_audit_applies_admission(audit, documents, found):
    assert [name for name, _ in errors(audit(pool(), *documents))] == [found]


@pytest.mark.parametrize(
    "documents",
    [
        (
            deployment(cpu="1500m"),
            deployment("agent", kind="DaemonSet", cpu="800m", nodeSelector={"karpenter.sh/registered": "true"}),
        ),
        (
            deployment(cpu="3"),
            deployment(
                "agent", kind="DaemonSet", cpu="1", nodeSelector={"node.kubernetes.io/instance-type": "m5.large"}
            ),
        ),
    ],
)
def test_a_daemon_that_karpenter_misjudges_before_v1_14_is_an_error(audit, documents):
    assert errors(audit(pool(), *documents, "--karpenter", "v1.13")) == [("pods-scheduled", f"{SPEC}.nodeSelector")]
    assert not errors(audit(pool(), *documents, "--karpenter", "v1.14"))


@pytest.mark.parametrize("rule", ["podAffinity", "podAntiAffinity"])
def test_a_required_rule_about_a_daemon_on_the_same_node_is_an_error(audit, rule):
    terms = {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": HOSTNAME, "labelSelector": selector("agent")}
        ]
    }
    ((name, field),) = errors(audit(pool(), deployment(affinity={rule: terms}), deployment("agent", kind="DaemonSet")))
    assert name == "pods-scheduled"
    assert rule in field
