import pytest

from dovetail.controllers.objects.labels import (
    ARCH,
    NOT_READY,
    Expression,
    Operator,
    Taint,
    Toleration,
    selects,
    untolerated,
)
from dovetail.controllers.objects.workloads import AffinityTerm, HostPort, Owner, Preference, Share, Spread
from dovetail.volcano.objects import PodGroup, Queue

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def is_(key, value):
    return Expression(key, Operator.IN, (value,))


@pytest.fixture
def pod(folder, make):
    return lambda spec="", metadata="", *more: folder.read(make.pod(spec, metadata), *more).objects[0].template


def container(name, cpu, more=""):
    return f"{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}, {more}}}"


SIDECAR = container("proxy", 2, "restartPolicy: Always")


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        (f"containers: [{container('a', 1)}, {container('b', '500m')}]", 1500),
        ("containers: [{name: a, resources: {limits: {cpu: 2}}}]", 2000),
        ("containers: [{name: a, resources: {limits: {cpu: 2}, requests: {cpu: 0}}}]", 0),
        (f"initContainers: [{container('a', 3)}, {container('b', 2)}]", 3000),
        (f"initContainers: [{SIDECAR}]", 3000),
        (f"initContainers: [{SIDECAR}, {container('a', 4)}]", 6000),
        (f"initContainers: [{container('a', 4)}, {SIDECAR}]", 4000),
        ("overhead: {cpu: 250m}", 1250),
        ("resources: {requests: {cpu: 3}}", 3000),
        ("resources: {limits: {cpu: 3}}", 1000),
    ],
)
def test_what_a_pod_requests(pod, spec, cpu):
    assert pod(spec).requests == {"pods": 1000} | ({"cpu": cpu} if cpu else {})


def test_host_ports(pod):
    ports = "containers: [{name: a, ports: [{containerPort: 80}, {hostPort: 53, protocol: UDP, hostIP: 0.0.0.0}]}]"
    assert pod(ports).host_ports == (HostPort(53, "UDP"),)
    assert pod(f"{{hostNetwork: true, {ports}}}").host_ports == (HostPort(80), HostPort(53, "UDP"))


def test_node_affinity(pod):
    spec = pod(f"""
        nodeSelector: {{beta.kubernetes.io/arch: arm64}}
        affinity:
          nodeAffinity:
            {REQUIRED}: {{nodeSelectorTerms: [{{}}, {{matchExpressions: [{{key: cpu, operator: Gt, values: ["4"]}}]}}]}}
            {PREFERRED}: [{{weight: 7, preference: {{matchExpressions: [{{key: a, operator: In, values: [b]}}]}}}}]
    """)
    assert spec.node_selector == (is_(ARCH, "arm64"),)
    assert spec.required_nodes == ((Expression("cpu", Operator.GT, ("4",)),),)
    assert spec.preferred_nodes == (Preference(7, (is_("a", "b"),)),)


def test_an_empty_term_matches_no_node(pod):
    (term,) = pod(f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{{}}]}}}}}}").required_nodes
    assert not selects(term, {"kubernetes.io/hostname": "a"})


@pytest.mark.parametrize(
    ("scope", "namespaces"),
    [
        ("", ("shop",)),
        ("namespaces: [b, a]", ("a", "b")),
        ("namespaceSelector: {}", None),
        ("namespaces: [a], namespaceSelector: {matchLabels: {tier: gold}}", ("a", "bank")),
        ("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}", ("shop",)),
    ],
)
def test_the_namespaces_of_a_pod_affinity_term(pod, make, scope, namespaces):
    bank = make.of("v1", "Namespace", "", metadata={"name": "bank", "labels": {"tier": "gold"}})
    spec = pod(f"affinity: {{podAntiAffinity: {{{REQUIRED}: [{{topologyKey: k, {scope}}}]}}}}", "namespace: shop", bank)
    assert spec.workload == "Pod/shop/db"
    assert spec.anti_affinity == (AffinityTerm("k", None, namespaces),)


def test_label_keys_join_the_selector(pod):
    term = "{topologyKey: k, labelSelector: {}, matchLabelKeys: [a, absent], mismatchLabelKeys: [b]}"
    spec = pod(
        f"affinity: {{podAffinity: {{{PREFERRED}: [{{weight: 3, podAffinityTerm: {term}}}]}}}}", "labels: {a: p, b: q}"
    )
    selector = (is_("a", "p"), Expression("b", Operator.NOT_IN, ("q",)))
    assert spec.affinity == (AffinityTerm("k", selector, ("default",), 3),)


def spread(fields):
    return f"topologySpreadConstraints: [{{topologyKey: k, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, {fields}}}]"


def test_topology_spread(pod):
    spec = pod(spread("minDomains: 3, nodeTaintsPolicy: Honor, nodeAffinityPolicy: Ignore"))
    assert spec.spreads == (Spread("k", 2, True, None, 3, honors_node_affinity=False, honors_node_taints=True),)


def test_spread_by_revision_does_not_count_the_pods_of_an_older_template(folder, make):
    web = make.owner(pod=spread("labelSelector: {}, matchLabelKeys: [pod-template-hash]"))
    events = "events: [{patch: {deploy/web: {spec: {template: {spec: {hostname: new}}}}}}, {scale: {deploy/web: 3}}]"
    old, new, scaled = (each.template for each in folder.load(events, web).scenario.every_object)
    assert [selects(new.spreads[0].selector, each.labels) for each in (old, new, scaled)] == [False, True, True]


def test_priority_comes_from_the_class(pod, make):
    usual = make.of("scheduling.k8s.io/v1", "PriorityClass", "usual", value=-1, globalDefault=True)
    meek = make.of("scheduling.k8s.io/v1", "PriorityClass", "meek", value=9, preemptionPolicy="Never")
    specs = [pod(f"priorityClassName: {name}", "", usual, meek) for name in ("", "meek", "system-node-critical")]
    assert [(each.priority, each.preempts) for each in specs] == [(-1, True), (9, False), (2_000_001_000, True)]


def test_annotations_that_karpenter_reads(pod):
    assert pod("", 'annotations: {karpenter.sh/do-not-disrupt: "true"}').do_not_disrupt
    timed = pod("", 'annotations: {karpenter.sh/do-not-disrupt: 30m, controller.kubernetes.io/pod-deletion-cost: "-5"}')
    assert (timed.do_not_disrupt, timed.protected_seconds, timed.deletion_cost) == (False, 1800, -5)


def test_tolerations(pod):
    spec = pod("tolerations: [{operator: Exists}, {key: a}, {key: a, value: b, effect: NoExecute}]")
    assert spec.tolerations == (Toleration(), Toleration("a", "", ""), Toleration("a", "NoExecute", "b"))


def test_a_daemon_set_tolerates_a_cordon_but_not_a_node_that_is_starting(folder, make):
    daemon = folder.read(make.owner("DaemonSet")).objects[0].template
    cordon = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
    assert untolerated([cordon, NOT_READY], daemon.tolerations) == [NOT_READY]


def test_each_kind_of_owner(folder, make):
    job = {"template": make.template(), "parallelism": 5, "completions": 3}
    read = folder.read(
        make.owner("ReplicaSet", "replicas: 0"),
        make.owner("StatefulSet", "replicas: 3"),
        make.owner("StatefulSet", "podManagementPolicy: Parallel", name="eager"),
        make.of("batch/v1", "Job", "once", spec=job),
        make.of("batch/v1", "Job", "paused", spec=job | {"suspend": True}),
        make.of("batch/v1", "CronJob", "daily", spec={"schedule": "@daily", "jobTemplate": {"spec": job}}),
    )
    assert [(each.name, each.template.owner, each.replicas, each.ordered) for each in read.objects] == [
        ("ReplicaSet/web", Owner.REPLICA_SET, 0, False),
        ("StatefulSet/web", Owner.STATEFUL_SET, 3, True),
        ("StatefulSet/eager", Owner.STATEFUL_SET, 1, False),
        ("Job/once", Owner.JOB, 3, False),
        ("Job/paused", Owner.JOB, 0, False),
        ("CronJob/daily", Owner.JOB, 3, False),
    ]


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (spread("maxSkew: 0"), "at least 1, not `0` | None | maxSkew: 0"),
        (spread("minDomains: 2, whenUnsatisfiable: ScheduleAnyway"), "only with DoNotSchedule"),
        (spread("topologyKey: ''"), "a label key"),
        (spread("labelSelector: {matchExpressions: [{key: a, operator: Gt}]}"), "In, NotIn, Exists or DoesNotExist"),
        (spread("labelSelector: {app: web}"), "app is not a known field"),
        ("priorityClass: high", "did you mean `priorityClassName`?"),
        ("priorityClassName: high", "PriorityClass `high`, which is not defined"),
        ("priority: 5", "use priorityClassName"),
        ("tolerations: [{key: a, operator: Exists, value: b}]", "must be empty"),
        ("nodeSelector: {spot: true}", 'in quotes: "true"'),
        ("containers: []", "at least one container"),
        ("containers: [{name: a, resources: {requests: {cpus: 1}}}]", "did you mean `cpu`?"),
        ("containers: [{name: a, resources: {requests: {cpu: 2}, limits: {cpu: 1}}}]", "at most its limit, 1"),
        ("containers: [{name: a, resources: {requests: {cpu: '${CPU}'}}}]", "fill in the placeholder"),
    ],
)
def test_a_pod_that_is_refused(folder, make, spec, said):
    assert said in folder.refusal("", make.pod(spec))


@pytest.mark.parametrize(
    ("spec", "said"),
    [("selector: {matchLabels: {app: other}}", "does not match"), ("replicas: 1000000", "at most 150,000")],
)
def test_an_owner_that_is_refused(folder, make, spec, said):
    assert said in folder.refusal("", make.owner(spec=spec))


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ("volumes: [{name: a, emptyDir: {}}, {name: b, persistentVolumeClaim: {}}]", "[1].persistentVolumeClaim"),
        ("resourceClaims: [{name: gpu}]", "resourceClaims"),
        ("schedulerName: yunikorn", "schedulerName"),
        ("nodeName: a", "nodeName"),
        (f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{{matchFields: [1]}}]}}}}}}", "matchFields"),
    ],
)
def test_what_is_not_modelled_is_named(folder, make, spec, field):
    (warning,) = folder.load("", make.pod(spec)).unmodelled
    assert warning.object == "Pod/db"
    assert warning.field.endswith(field)


def test_disruption_budgets(folder, make):
    new, old = folder.read(
        make.of("policy/v1", "PodDisruptionBudget", "new", "spec: {minAvailable: 80%, selector: {}}"),
        make.of("policy/v1beta1", "PodDisruptionBudget", "old", "spec: {maxUnavailable: 0, selector: {}}"),
    ).objects
    assert (new.min_available, new.selector) == (Share(80, percent=True), ())
    assert (old.max_unavailable, old.selector) == (Share(0), None)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("minAvailable: 1, maxUnavailable: 1", "cannot be combined"),
        ("minAvailable: '1'", "remove the quotes"),
        ("minAvailable: 101%", "up to 100%"),
        ("maxUnavailable: -1", "at least 0"),
    ],
)
def test_a_disruption_budget_that_is_refused(folder, make, spec, said):
    assert said in folder.refusal("", make.of("policy/v1", "PodDisruptionBudget", "b", f"spec: {{{spec}}}"))


def test_volcano_makes_a_group_for_a_workload_that_names_none(folder, make):
    metadata = 'annotations: {scheduling.volcano.sh/group-min-member: "2"}'
    web, group, queue = folder.read(make.owner(pod="schedulerName: volcano", metadata=metadata)).objects
    assert group == PodGroup(web.template.group, min_member=2, min_resources={"cpu": 2000, "pods": 2000})
    assert queue == Queue("default")


def test_a_volcano_pod_cannot_name_a_group_that_is_not_there(folder, make):
    stray = make.pod("schedulerName: volcano", "annotations: {scheduling.k8s.io/group-name: gang}")
    assert "PodGroup `gang`, which is not defined" in folder.refusal("", stray)


def test_a_volcano_job_is_one_group_and_a_workload_for_each_task(folder, make):
    lead = make.template(f"{{priorityClassName: system-node-critical, containers: [{container('a', 4)}]}}")
    tasks = [{"name": "worker", "replicas": 3, "template": make.template()}, {"replicas": 1, "template": lead}]
    job = make.of("batch.volcano.sh/v1alpha1", "Job", "train", spec={"minAvailable": 2, "tasks": tasks})
    loaded = folder.load("nodes: [{name: a, instanceType: medium, pods: [Job/train-worker]}]", job)
    group, *workloads, _ = loaded.scenario.objects
    assert group == PodGroup("train", min_member=2, min_resources={"cpu": 5000, "pods": 2000})
    assert [(each.name, each.replicas, each.template.group) for each in workloads] == [
        ("Job/train-worker", 3, "train"),
        ("Job/train-default1", 1, "train"),
    ]
    assert "several tasks" in folder.refusal("check: [{pods-scheduled: {workload: vcjob/train}}]", job)
