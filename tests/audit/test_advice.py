"""Each rule of advice: a mistake that it reports, beside the nearest configuration that it lets pass."""

import pytest

from dovetail.audit.advice import rules
from tests.audited import (
    HOSTNAME,
    INSTANCE_TYPE,
    PROTECTED,
    ZONE,
    deployment,
    document,
    job,
    one_of,
    pdb,
    pod_template,
    pool,
    selector,
    spread,
)

POD = "spec.template.spec"
KEY = "karpenter.sh/do-not-disrupt"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
ON_DEMAND = {"nodeSelector": {CAPACITY_TYPE: "on-demand"}}
ANY_TAINT = [{"operator": "Exists"}]
TEAM = {"key": "team", "effect": "NoSchedule"}
CILIUM = {"key": "node.cilium.io/agent-not-ready", "effect": "NoExecute"}
GPU_TAINT = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
WEB = deployment()


def with_metadata(given, **metadata):
    return given | {"metadata": given["metadata"] | metadata}


def with_spec(given, **spec):
    return given | {"spec": given["spec"] | spec}


def consolidating(after="1m", policy="WhenEmptyOrUnderutilized", **more):
    return pool(disruption={"consolidateAfter": after, "consolidationPolicy": policy}, **more)


def spot(*families, **more):
    given = pool(**more)
    given["spec"]["template"]["spec"]["requirements"] = [
        one_of(CAPACITY_TYPE, "spot", "on-demand"),
        one_of("karpenter.k8s.aws/instance-family", *families) if families else one_of(INSTANCE_TYPE, "m5.large"),
    ]
    return given


def lasting(seconds, **pod):
    return with_spec(job(**pod), activeDeadlineSeconds=seconds)


def cron(schedule, name="sweep", **spec):
    return document(
        "batch/v1", "CronJob", name, spec={"schedule": schedule, "jobTemplate": {"spec": job()["spec"]}} | spec
    )


def daemon(name, **pod):
    return deployment(name, kind="DaemonSet", **pod)


def bare(**annotations):
    template = pod_template("once", restartPolicy="Never")
    return document("v1", "Pod", "once", metadata={"name": "once", "annotations": annotations}, spec=template["spec"])


def on_gpu(name="train", **pod):
    containers = [{"name": "app", "image": "app", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    return deployment(name, containers=containers, **pod)


def gpu_pool(name="gpu", **more):
    return pool(name, types=["g5.xlarge"], **more)


def priority(name, value, **more):
    return document("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **more)


def karpenter(**settings):
    variables = [{"name": name, "value": value} for name, value in settings.items()]
    containers = [{"name": "controller", "image": "public.ecr.aws/karpenter/controller:1.13.0", "env": variables}]
    return deployment("karpenter", containers=containers, nodeSelector={"eks.amazonaws.com/nodegroup": "system"})


def rather_apart(replicas, app="web", **pod):
    term = {"weight": 1, "podAffinityTerm": {"topologyKey": HOSTNAME, "labelSelector": selector(app)}}
    affinity = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}
    return deployment(replicas=replicas, affinity=affinity, **pod)


def case(rule, field, same, wrong, right):
    """`same` is the part of the cluster that does not change when `wrong` is mended to `right`."""
    return pytest.param(rule, field, same, wrong, right, id=f"{rule}-{field}")


def annotation(key, path="spec.template.metadata.annotations"):
    return f"{path}.{key}"


FREEZE = [{"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}, {"nodes": "1"}]
WIDE_SPOT = spot("m6i", "c6i", "r6i", disruption={"consolidateAfter": "1m"})
PROTECTED_JOB = lasting(43200, annotations=PROTECTED)
NO_RETRIES = with_spec(job(), backoffLimit=0)
LARGE = {"types": ["m5.24xlarge"]}

CASES = [
    case("pdb-selects-pods", "spec.selector", [pool(), WEB], pdb("webb", maxUnavailable=1), pdb(maxUnavailable=1)),
    case(
        "pdb-selects-pods",
        "metadata.namespace",
        [pool(), with_metadata(pdb(maxUnavailable=1), namespace="prod")],
        WEB,
        with_metadata(WEB, namespace="prod"),
    ),
    case(
        "pdb-selects-pods",
        "spec.selector",
        [pool(), with_metadata(WEB, labels={"app": "shop"})],
        pdb("shop", maxUnavailable=1),
        with_metadata(pdb("elsewhere", maxUnavailable=1), namespace="not-in-the-input"),
    ),
    case(
        "spread-selects-pods",
        f"{POD}.topologySpreadConstraints[0].labelSelector",
        [pool()],
        deployment(**spread(ZONE, labelSelector=None)),
        deployment(**spread(ZONE)),
    ),
    case(
        "spread-selects-pods",
        f"{POD}.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].podAffinityTerm.labelSelector",
        [pool()],
        rather_apart(1, "webb"),
        rather_apart(1, "database"),
    ),
    *(
        case("annotation-is-read", annotation(key), [pool()], job(annotations={key: value}), job(annotations=PROTECTED))
        for key, value in [
            (KEY, "True"),
            ("karpenter.sh/do-not-evict", "true"),
            ("karpenter.io/do-not-disrupt", "true"),
            ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
        ]
    ),
    case(
        "annotation-is-read",
        annotation(KEY, "metadata.annotations"),
        [pool()],
        with_metadata(job(), annotations=PROTECTED),
        with_metadata(job(annotations=PROTECTED), annotations=PROTECTED),
    ),
    case("annotation-is-read", annotation(KEY, "metadata.labels"), [], with_metadata(pool(), labels=PROTECTED), pool()),
    case(
        "annotation-is-read",
        annotation(KEY),
        [pool(), job(annotations={KEY: "1h"}), "--karpenter"],
        "v1.11",
        "v1.12",
    ),
    case(
        "protection-lasts",
        f"{POD}.terminationGracePeriod",
        [PROTECTED_JOB],
        pool(node={"expireAfter": "4h", "terminationGracePeriod": "30m"}),
        pool(node={"expireAfter": "4h", "terminationGracePeriod": "13h"}),
    ),
    case(
        "protection-lasts",
        f"{POD}.expireAfter",
        [deployment(annotations=PROTECTED)],
        pool(node={"expireAfter": "24h", "terminationGracePeriod": "1h"}),
        pool(node={"terminationGracePeriod": "1h"}),
    ),
    case("protection-lasts", annotation(KEY), [pool()], lasting(7200, annotations={KEY: "1h"}), PROTECTED_JOB),
    case("protection-lasts", f"{POD}.nodeSelector", [spot()], PROTECTED_JOB, job(annotations=PROTECTED, **ON_DEMAND)),
    case("protection-lasts", f"{POD}.tolerations", [pool()], job(annotations=PROTECTED, tolerations=ANY_TAINT), job()),
    case(
        "protection-lasts",
        f"{POD}.priorityClassName",
        [pool(), PROTECTED_JOB, deployment(priorityClassName="high")],
        priority("high", 100),
        priority("high", 100, preemptionPolicy="Never"),
    ),
    case(
        "shutdown-has-time",
        f"{POD}.terminationGracePeriodSeconds",
        [deployment(terminationGracePeriodSeconds=900)],
        pool(node={"terminationGracePeriod": "5m"}),
        pool(node={"terminationGracePeriod": "1h"}),
    ),
    case(
        "shutdown-has-time",
        f"{POD}.terminationGracePeriodSeconds",
        [spot()],
        deployment(terminationGracePeriodSeconds=121),
        deployment(terminationGracePeriodSeconds=120),
    ),
    case(
        "freeze-holds",
        f"{POD}.expireAfter",
        [],
        pool(budgets=FREEZE, node={"expireAfter": "24h"}),
        pool(budgets=FREEZE, node={"expireAfter": "Never"}),
    ),
    case(
        "interruptions-are-handled",
        f"{POD}.containers[0].env",
        [spot()],
        karpenter(CLUSTER_NAME="prod"),
        karpenter(CLUSTER_NAME="prod", INTERRUPTION_QUEUE="prod"),
    ),
    case("work-is-protected", "metadata.annotations", [consolidating()], bare(), bare(**PROTECTED)),
    case(
        "work-is-protected", "spec.template.metadata.annotations", [lasting(7200)], consolidating(), consolidating("2h")
    ),
    case("work-is-protected", f"{POD}.expireAfter", [pool(node={"expireAfter": "4h"})], lasting(43200), PROTECTED_JOB),
    case("work-is-protected", f"{POD}.expireAfter", [WEB], pool(node={"expireAfter": "3h"}), pool()),
    case(
        "pods-have-requests",
        f"{POD}.containers[0].resources",
        [pool()],
        deployment(replicas=30, containers=[{"name": "app", "image": "app"}]),
        deployment(replicas=30),
    ),
    case(
        "nodes-initialize",
        f"{POD}.nodeClassRef",
        [gpu_pool(), on_gpu(), daemon("kube-proxy")],
        daemon("logs"),
        daemon("nvidia-device-plugin"),
    ),
    case(
        "nodes-initialize",
        f"{POD}.startupTaints[0]",
        [pool(node={"startupTaints": [CILIUM]})],
        daemon("kube-proxy", tolerations=ANY_TAINT),
        daemon("logs"),
    ),
    case("work-is-protected", f"{POD}.nodeSelector", [NO_RETRIES], spot(), pool()),
    case(
        "consolidation-starts",
        "spec.disruption.consolidateAfter",
        [cron("*/10 * * * *")],
        consolidating("10m"),
        consolidating("9m"),
    ),
    case(
        "consolidation-starts",
        "spec.disruption.consolidateAfter",
        [consolidating("45m"), cron("0 * * * *")],
        cron("30 * * * *", "other"),
        cron("30 * * * *", "other", suspend=True),
    ),
    case(
        "consolidation-starts",
        "spec.disruption.consolidateAfter",
        [consolidating("1h", "WhenEmpty")],
        cron("@every 5m"),
        cron("* 9-17 * * *"),
    ),
    case("consolidation-starts", "spec.disruption.consolidateAfter", [], consolidating("720h"), consolidating("24h")),
    case(
        "consolidation-starts",
        annotation(KEY),
        [consolidating(node={"terminationGracePeriod": "1h"})],
        daemon("logs", annotations=PROTECTED),
        daemon("logs"),
    ),
    case(
        "nodes-initialize",
        f"{POD}.tolerations",
        [pool(node={"taints": [TEAM], "startupTaints": [CILIUM]}), daemon("logs")],
        daemon("cilium", tolerations=[CILIUM | {"operator": "Exists"}]),
        daemon("cilium", tolerations=ANY_TAINT),
    ),
    case(
        "nodes-initialize",
        f"{POD}.tolerations",
        [daemon("setup")],
        pool(node={"startupTaints": [TEAM]}),
        pool(node={"startupTaints": [CILIUM]}),
    ),
    case(
        "nodes-initialize",
        f"{POD}.tolerations",
        [gpu_pool(node={"taints": [TEAM]}), on_gpu(tolerations=[TEAM])],
        daemon("nvidia-device-plugin", tolerations=[GPU_TAINT]),
        daemon("nvidia-device-plugin", tolerations=[TEAM]),
    ),
    case(
        "spot-consolidates",
        f"{POD}.requirements",
        [],
        spot("m6i", disruption={"consolidateAfter": "1m"}),
        spot("m6i", disruption={"consolidateAfter": "Never"}),
    ),
    case(
        "spot-consolidates",
        f"{POD}.requirements",
        [WIDE_SPOT],
        karpenter(FEATURE_GATES="SpotToSpotConsolidation=false"),
        karpenter(FEATURE_GATES="SpotToSpotConsolidation=true"),
    ),
    case(
        "preferences-hold-no-nodes",
        f"{POD}.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution",
        [consolidating()],
        rather_apart(8, cpu="100m"),
        rather_apart(8, cpu="1"),
    ),
    case("accelerators-are-used", f"{POD}.taints", [pool(), WEB], gpu_pool(), gpu_pool(node={"taints": [GPU_TAINT]})),
    case("accelerators-are-used", f"{POD}.taints", [pool(), WEB], gpu_pool("a", weight=1), gpu_pool("a")),
    case(
        "accelerators-are-used",
        f"{POD}.taints",
        [gpu_pool(), deployment(replicas=4, cpu=1)],
        pool(weight=9, limits={"cpu": 4}),
        pool(weight=9),
    ),
    case(
        "accelerators-are-used",
        f"{POD}.taints",
        [pool(weight=9), WEB, on_gpu()],
        gpu_pool(disruption={"consolidationPolicy": "WhenEmpty", "consolidateAfter": "1m"}),
        gpu_pool(disruption={"consolidateAfter": "1m"}),
    ),
    case(
        "accelerators-are-used",
        f"{POD}.tolerations",
        [pool(), gpu_pool(node={"taints": [GPU_TAINT]})],
        deployment(tolerations=ANY_TAINT),
        on_gpu(tolerations=ANY_TAINT),
    ),
    case(
        "accelerators-are-used",
        f"{POD}.containers[0].resources",
        [pool(), gpu_pool()],
        deployment(nodeSelector={"karpenter.sh/nodepool": "gpu"}),
        deployment(nodeSelector={INSTANCE_TYPE: "g5.xlarge"}),
    ),
    case(
        "nodes-suit-their-pods",
        "spec.weight",
        [pool(), WEB],
        pool("big", weight=1, **LARGE),
        pool("big", weight=1, limits={"cpu": 96}, **LARGE),
    ),
]


@pytest.mark.parametrize(("rule", "field", "same", "wrong", "right"), CASES)
def test_a_mistake_is_reported_and_its_twin_is_not(unsearched, rule, field, same, wrong, right):
    assert [(level, name, at) for level, name, _, at in unsearched(*same, wrong).summary] == [("warning", rule, field)]
    assert unsearched(*same, right).findings == []


def test_every_rule_has_a_case():
    assert {each.values[0] for each in CASES} == rules().keys()


def test_a_mistyped_selector_gets_the_label_that_was_meant(audit):
    result = audit(pool(), WEB, pdb("webb", maxUnavailable=1), "--fail-on", "warning")
    assert (result.code, result.only["help"]) == (1, "did you mean `app: web`, as on the pods of Deployment/web?")


def test_a_pdb_may_be_for_the_pods_of_an_operator(unsearched):
    database = document("postgresql.cnpg.io/v1", "Cluster", "db", spec={"instances": 3})
    assert unsearched(pool(), WEB, database, pdb("db", maxUnavailable=1)).findings == []


def test_a_pdb_may_select_labels_that_only_running_pods_have(unsearched):
    assert unsearched(pool(), WEB, pdb("primary", minAvailable=1) | {"status": {"expectedPods": 1}}).findings == []


def test_the_stand_ins_of_another_cloud_are_not_taken_for_gpu_nodes(unsearched):
    azure = pool(types=(), node={"nodeClassRef": {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "a"}})
    assert unsearched(azure, WEB, on_gpu()).findings == []


def test_a_rule_can_be_turned_off(unsearched, tmp_path):
    (tmp_path / ".dovetail.yaml").write_text("severity: {accelerators-are-used: off}")
    assert unsearched(gpu_pool(), WEB).findings == []
