"""What an audit makes of Jobs, StatefulSets, Argo Rollouts and pods that are not Ready."""

import pytest

from tests.audited import PROTECTED, ZONE, apart, deployment, document, job, one_of, pdb, pod_template, pool

BLOCKED = ("error", "drift-completes", "PodDisruptionBudget/web")
CONSOLIDATES = {"consolidateAfter": "0s"}
POD_NAME = "statefulset.kubernetes.io/pod-name"


def with_spec(manifest, **fields):
    return manifest | {"spec": manifest["spec"] | fields}


def found(audited):
    return [each[:3] for each in audited.summary]


def migration(**spec):
    return with_spec(job("migrate"), template=pod_template("web"), **spec)


def one_pod(name, **spec):
    return pdb(name=name, selector={"matchLabels": {POD_NAME: name}}, **spec)


def test_a_pdb_holds_an_argo_rollout(audit):
    rollout = deployment(replicas=2) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    assert found(audit(pool(), rollout, pdb(maxUnavailable=0))) == [BLOCKED]
    assert audit(pool(), rollout, pdb(maxUnavailable=1)).code == 0


@pytest.mark.parametrize(
    ("batch", "size", "expected"),
    [
        (migration(), {"maxUnavailable": 1}, [BLOCKED]),
        (
            migration() | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}},
            {"minAvailable": "50%"},
            [BLOCKED],
        ),
        (migration(ttlSecondsAfterFinished=60), {"maxUnavailable": 1}, [("warning", *BLOCKED[1:])]),
        (migration(), {"minAvailable": 2}, []),
        (migration(suspend=True), {"maxUnavailable": 1}, []),
    ],
)
def test_a_job_under_a_pdb_that_needs_a_scale(audit, batch, size, expected):
    audited = audit(pool(), deployment(replicas=3), batch, pdb(**size))
    assert found(audited) == expected
    assert all("Job/migrate" in each["message"] for each in audited.findings)


@pytest.mark.parametrize(
    ("budgets", "blocking"),
    [
        ([one_pod("web-2", maxUnavailable=0)], ["web-2"]),
        ([one_pod("web-0", maxUnavailable=1)], ["web-0"]),
        ([one_pod("web-7", maxUnavailable=0), pdb(maxUnavailable=1)], []),
        ([one_pod(f"web-{index}", minAvailable=0) for index in range(3)], []),
    ],
)
def test_a_pdb_over_one_pod_of_a_stateful_set(audit, budgets, blocking):
    audited = audit(pool(), deployment(replicas=3, kind="StatefulSet"), *budgets)
    errors = [each["object"] for each in audited.findings if each["severity"] == "error"]
    assert errors == [f"PodDisruptionBudget/{name}" for name in blocking]


@pytest.mark.parametrize(("policy", "expected"), [("IfHealthyBudget", [BLOCKED]), ("AlwaysAllow", [])])
def test_a_crashing_pod_uses_up_its_pdb(audit, policy, expected):
    crashing = document("v1", "Pod", "web-1", spec=pod_template("web")["spec"])
    crashing["metadata"] |= {
        "labels": {"app": "web", "pod-template-hash": "abc"},
        "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-abc"}],
    }
    crashing["status"] = {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}
    guard = pdb(maxUnavailable=1, unhealthyPodEvictionPolicy=policy)
    assert found(audit(pool(), deployment(replicas=2), crashing, guard)) == expected


@pytest.mark.parametrize("types", [("m5.large",), ("m5.large", "m5.xlarge")])
def test_consolidation_fails_a_job_that_may_not_retry(audit, types):
    audited = audit(pool(types=types, disruption=CONSOLIDATES), with_spec(job(), backoffLimit=0))
    assert audited.summary == [("warning", "jobs-survive", "Job/batch", "spec.backoffLimit")]


@pytest.mark.parametrize("batch", [job(), with_spec(job(annotations=PROTECTED), backoffLimit=0)])
def test_a_job_that_retries_or_is_protected_gets_no_finding(audit, batch):
    assert audit(pool(disruption=CONSOLIDATES), batch).findings == []


@pytest.mark.parametrize(
    ("nodes", "rules"),
    [(pool(requires=[one_of(ZONE, "a", "b")]), apart(ZONE)), (pool(types=["m5.large"], limits={"cpu": 4}), apart())],
)
def test_a_rollout_with_no_room_for_its_first_pod(audit, nodes, rules):
    def stuck(web):
        return "rollout-completes" in [each["property"] for each in audit(nodes, web, pdb(maxUnavailable=1)).findings]

    web = deployment(replicas=2, **rules)
    assert stuck(web)
    assert not stuck(with_spec(web, strategy={"rollingUpdate": {"maxUnavailable": 1}}))


def test_slow_pods_with_no_pdb_can_all_be_down(audit):
    web = deployment(replicas=2, **apart())
    one_at_a_time = pool(budgets=[{"nodes": "1"}])
    assert audit(one_at_a_time, web).findings == []
    web["spec"]["template"]["spec"]["containers"][0]["startupProbe"] = {"initialDelaySeconds": 300}
    assert "300 s" in audit(one_at_a_time, web).only["message"]


def test_a_timed_toleration_of_the_pools_own_taint(audit):
    tainted = pool(node={"taints": [{"key": "gpu", "effect": "NoExecute"}]})
    timed = [{"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600}]
    assert audit(tainted, deployment(tolerations=timed)).only["field"].endswith("tolerationSeconds")


def test_scheduling_gates_are_taken_to_be_lifted(audit):
    gated = deployment(replicas=2, schedulingGates=[{"name": "quota"}])
    assert audit(pool(), gated, pdb(maxUnavailable=1)).code == 0
    assert found(audit(pool(), gated, pdb(maxUnavailable=0))) == [BLOCKED]
