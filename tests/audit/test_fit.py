"""What needs no search: placement, limits and queues. Each finding is followed by the change that its help asks for."""

import pytest

from tests import audited
from tests.audited import HOSTNAME, PROTECTED, ZONE, apart, deployment, hpa, job, one_of, pdb, pool, spread

GPU = "nvidia.com/gpu"
GPU_POOL = pool("gpu", types=["g5.xlarge"], node={"taints": [{"key": GPU, "effect": "NoSchedule"}]})
GUARD = pdb(maxUnavailable=1)
TWO_ZONES = pool(requires=[one_of(ZONE, "a", "b")])
POD = "spec.template.spec"


def required_nodes(*expressions):
    terms = {"nodeSelectorTerms": [{"matchExpressions": list(expressions)}]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}


def test_a_pod_larger_than_any_type(audit):
    result = audit(pool(), deployment(cpu=4))
    assert result.summary == [("error", "pods-schedulable", "Deployment/web", f"{POD}.containers[0].resources")]
    assert "m5.xlarge, the roomiest type, has 3920m" in result.only["message"]
    assert audit(pool(), deployment(cpu="3920m")).findings == []


def test_daemons_take_room(audit):
    result = audit(pool(), deployment(cpu="3900m"), deployment("agent", kind="DaemonSet", cpu="100m"))
    assert "has 3820m beside the DaemonSets" in result.only["message"]


def test_a_selector_that_no_pool_meets(audit):
    web = deployment(nodeSelector={"team": "a"})
    assert audit(pool(), web).summary == [("error", "pods-schedulable", "Deployment/web", f"{POD}.nodeSelector")]
    assert audit(pool(metadata={"labels": {"team": "a"}}), web).findings == []


def test_a_gpu_pod_is_sent_to_the_tainted_pool_that_has_gpus(audit):
    finding = audit(pool(), GPU_POOL, deployment(requests={GPU: 1})).only
    assert finding["field"] == f"{POD}.tolerations"
    assert f"{{key: {GPU}, operator: Exists, effect: NoSchedule}} to run on NodePool/gpu" in finding["help"]
    tolerant = deployment(requests={GPU: 1}, tolerations=[{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}])
    assert audit(pool(), GPU_POOL, tolerant).findings == []


def test_a_device_that_no_type_has(audit):
    assert f"let a pool launch a type that has {GPU}" in audit(pool(), deployment(requests={GPU: 1})).only["help"]


def test_a_boot_taint_listed_as_a_lasting_one(audit):
    taints = [{"key": "node.cilium.io/agent-not-ready", "effect": "NoExecute"}]
    assert audit(pool(node={"taints": taints}), deployment()).only["field"] == f"{POD}.taints[0]"
    assert audit(pool(node={"startupTaints": taints}), deployment()).findings == []


def test_a_label_that_karpenter_refuses_to_select_by(audit):
    web = deployment(**required_nodes({"key": HOSTNAME, "operator": "NotIn", "values": ["old"]}))
    assert audit(pool(), web).summary == [
        ("error", "pods-schedulable", "Deployment/web", f"{POD}.affinity.nodeAffinity")
    ]


def test_a_workload_for_a_managed_node_group_is_named_and_not_faulted(audit):
    result = audit(pool(), deployment(nodeSelector={"eks.amazonaws.com/nodegroup": "system"}))
    assert (result.code, result.findings) == (0, [])
    assert [each["object"] for each in result.report["audit"]["ignored"]] == ["Deployment/web"]


def test_a_workload_that_keeps_off_karpenters_nodes_gets_no_word(audit):
    result = audit(pool(), deployment(**required_nodes({"key": "karpenter.sh/nodepool", "operator": "DoesNotExist"})))
    assert (result.findings, result.report["audit"]["ignored"]) == ([], [])


def test_a_pool_that_names_no_system_does_not_run_windows(audit):
    windows = pool("windows", requires=[one_of("kubernetes.io/os", "windows")], metadata={"labels": {"team": "w"}})
    linux = pool(metadata={"labels": {"team": "l"}})
    assert audit(linux, windows, deployment(nodeSelector={"kubernetes.io/os": "windows", "team": "w"})).findings == []
    assert audit(linux, windows, deployment(nodeSelector={"kubernetes.io/os": "windows", "team": "l"})).code == 1


@pytest.mark.parametrize(
    ("node_pool", "web"),
    [
        (pool(types=["m5.large", "${TYPE}"]), deployment(cpu=8)),
        (pool(requires=[one_of(ZONE, "${ZONE}")]), deployment(nodeSelector={ZONE: "a"})),
        (pool(requires=[one_of(ZONE, "${ZONES}")]), deployment(replicas=3, **apart(ZONE))),
        (pool(budgets=[{"nodes": "0", "schedule": "${FREEZE}", "duration": "8h"}]), deployment()),
        (pool(node={"terminationGracePeriod": "${LONGEST}"}), deployment(annotations=PROTECTED)),
    ],
)
def test_a_placeholder_in_a_pool_withholds_the_verdict_and_leads_to_no_finding(audit, node_pool, web):
    result = audit(node_pool, web, GUARD)
    assert (result.code, result.findings) == (3, [])
    assert "is a placeholder" in " ".join(result.out.split())


def test_more_replicas_than_zones(audit):
    finding = audit(TWO_ZONES, deployment(replicas=3, **apart(ZONE)), GUARD).only
    assert finding["message"].startswith("only 2 of the 3 replicas of Deployment/web can be scheduled")


def test_a_pool_that_names_no_zones_is_not_faulted_for_too_few(audit):
    assert audit(pool(), deployment(replicas=4, **apart(ZONE)), GUARD).findings == []


@pytest.mark.parametrize(
    ("rule", "field"), [(spread(ZONE, minDomains=3), "minDomains"), (spread("rack"), "topologyKey")]
)
def test_a_spread_that_cannot_be_met(audit, rule, field):
    finding = audit(TWO_ZONES, deployment(replicas=4, **rule), GUARD).only
    assert finding["field"] == f"{POD}.topologySpreadConstraints[0].{field}"


def test_replicas_beyond_a_limit(audit):
    result = audit(pool(limits={"cpu": 8}), deployment(replicas=7, cpu=1), GUARD)
    assert result.summary == [("error", "fits-within-limits", "NodePool/default", "spec.limits.cpu")]
    assert result.only["help"].startswith("raise spec.limits.cpu to 12, lower spec.replicas at cluster.yaml:")
    assert result.only["help"].endswith(" to 6, or add a pool for the rest")
    assert audit(pool(limits={"cpu": 12}), deployment(replicas=7, cpu=1), GUARD).findings == []
    assert audit(pool(limits={"cpu": 8}), deployment(replicas=6, cpu=1), GUARD).findings == []
    assert audit(pool(limits={"cpu": 8}), pool("spare"), deployment(replicas=7, cpu=1), GUARD).findings == []


def test_a_limit_below_the_smallest_type(audit):
    web = deployment(replicas=2, **spread(HOSTNAME, "ScheduleAnyway"))
    assert "leaves no room for a single pod" in audit(pool(limits={"cpu": 1}), web, GUARD).only["message"]


def test_an_autoscaler_gives_the_largest_size(audit):
    finding = audit(pool(limits={"cpu": 8}), deployment(replicas=2, cpu=1), hpa(2, 7), GUARD).only
    assert "can grow to 7 replicas" in finding["message"]
    assert "lower spec.maxReplicas" in finding["help"]


def test_workloads_that_fit_only_one_at_a_time(audit):
    finding = audit(pool(limits={"cpu": 4}), deployment(cpu=3), deployment("api", cpu=3)).only
    assert "Deployment/web and Deployment/api need at least 7 cpu together" in finding["message"]


def test_a_job_that_must_take_turns_is_only_a_warning(audit):
    result = audit(pool(limits={"cpu": 4}), job(parallelism=2, cpu=3))
    assert (result.code, result.only["severity"]) == (0, "warning")


def test_a_limit_with_too_few_nodes_for_a_spread(audit):
    def with_limit(cpu, when="DoNotSchedule"):
        node_pool = pool(types=["m5.xlarge"], requires=[one_of(ZONE, "a", "b")], limits={"cpu": cpu})
        return audit(node_pool, deployment(replicas=4, **spread(ZONE, when)), GUARD)

    result = with_limit(4)
    assert result.summary == [("error", "drift-completes", "NodePool/default", "spec.limits.cpu")]
    assert result.only["help"] == "raise spec.limits.cpu to 8, or make the spread ScheduleAnyway"
    assert with_limit(8).findings == with_limit(4, "ScheduleAnyway").findings == []


def test_max_pods_of_the_node_class_counts(audit):
    node_class = audited.node_class(kubelet={"maxPods": 5})
    cluster = pool(types=["m5.large"], limits={"cpu": 2}), deployment(replicas=6, cpu="10m"), GUARD
    assert audit(*cluster).findings == []
    assert "room for at most 5" in audit(*cluster, node_class).only["message"]


@pytest.mark.parametrize(
    ("key", "types", "remedy"),
    [
        ("cpus", ["m5.large"], "rename it to cpu"),
        ("gpu", ["g5.xlarge"], f"rename it to {GPU}"),
        ("gpu", ["m5.large"], "remove it"),
    ],
)
def test_a_limit_that_nothing_counts(audit, key, types, remedy):
    result = audit(pool(types=types, limits={key: 4}))
    assert result.summary == [("warning", "limit-is-counted", "NodePool/default", f"spec.limits.{key}")]
    assert result.only["help"].startswith(remedy)


def test_a_limit_on_a_device_that_the_pool_has_is_counted(audit):
    assert audit(pool(types=["g5.xlarge"], limits={GPU: 4})).findings == []


def test_a_node_limit_is_overrun_unless_a_cpu_limit_backs_it(audit):
    result = audit(pool(limits={"nodes": 3}), deployment())
    assert result.summary == [("warning", "nodes-within-limit", "NodePool/default", "spec.limits.nodes")]
    assert audit(pool(types=["m5.large"], limits={"nodes": 3, "cpu": 6}), deployment()).findings == []


def test_soft_limits_are_exceeded(audit):
    result = audit(pool(limits={"cpu": 8}), deployment(), "--behavior", "softLimits=true")
    assert (result.code, result.only["property"]) == (1, "resources-within-limit")


def test_a_term_of_fields_alone_matches_every_node_in_the_audit_and_in_its_scenarios(audit):
    term = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["other"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    assert audit(pool(), deployment(affinity=affinity), GUARD).findings == []
