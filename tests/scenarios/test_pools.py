import pytest

from dovetail.controllers.objects.labels import ARCH, CAPACITY_TYPE, ZONE, Expression, Labels, Operator, Taint
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.controllers.objects.pools import Budget, NodePool, NodeTemplate, Policy, Reason, Window
from dovetail.controllers.objects.workloads import Share


def test_a_bare_pool_has_the_api_servers_defaults_and_a_ready_class(folder, make):
    assert folder.read(make.pool("disruption: {consolidateAfter: null}")).objects == (
        NodePool("default", NodeTemplate(labels=Labels({"karpenter.k8s.aws/ec2nodeclass": "default"}))),
        NodeClass("default"),
    )


def test_every_field_of_a_pool(folder, make):
    spec = """
        weight: 5
        limits: {cpu: 1k, bogus: "-1"}
        disruption:
          consolidationPolicy: WhenEmpty
          consolidateAfter: 1m30s
          budgets: [{}, {nodes: "0", reasons: [Drifted], schedule: a b c d e, duration: 1h30m0s}, {reasons: []}]
    """
    template = """
        expireAfter: Never
        terminationGracePeriod: 10m
        taints: [{key: gpu, effect: NoSchedule}]
        startupTaints: [{key: cni, value: "true", effect: NoExecute}]
        requirements: [{key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a, b], minValues: 2}]
    """
    pool = folder.read(make.pool(spec, template)).objects[0]
    assert (pool.weight, pool.limits) == (5, {"cpu": 10**6, "bogus": -1000})
    assert (pool.policy, pool.consolidate_after) == (Policy.WHEN_EMPTY, 90)
    assert pool.budgets == (
        Budget(Share(10, percent=True)),
        Budget(Share(0), (Reason.DRIFTED,), Window("a b c d e", 5400)),
        Budget(Share(10, percent=True), ()),
    )
    assert (pool.template.expire_seconds, pool.template.grace_seconds) == (None, 600)
    assert pool.template.taints == (Taint("gpu", "NoSchedule"),)
    assert pool.template.startup_taints == (Taint("cni", "NoExecute", "true"),)
    assert pool.template.requirements == (Expression(ZONE, Operator.IN, ("a", "b"), 2),)


def test_an_empty_list_of_budgets_stays_empty(folder, make):
    assert folder.read(make.pool("disruption: {budgets: []}")).objects[0].budgets == ()


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ('disruption: {budgets: [{nodes: "-1"}]}', "a count or a percentage"),
        ("disruption: {budgets: [{nodes: 101%}]}", "a count or a percentage"),
        ("disruption: {budgets: [{nodes: 1}]}", 'write it in quotes: "1"'),
        ('disruption: {budgets: [{schedule: "@daily"}]}', "duration is missing"),
        ('disruption: {budgets: [{schedule: "@daily", duration: 30s}]}', "whole hours and minutes"),
        ("disruption: {budgets: [{schedule: daily, duration: 1h}]}", "five fields"),
        ("disruption: {budgets: [{reasons: [Expired]}]}", "Empty, Drifted or Underutilized"),
        ("disruption: {budgets: [" + "{}, " * 51 + "]}", "at most 50"),
        ("disruption: {consolidateAfter: 30d}", "write `720h`"),
        ("disruption: {consolidationPolicy: WhenUnderutilized}", "write WhenEmptyOrUnderutilized"),
        ("disruption: {expireAfter: 1h}", "move it to spec.template.spec"),
        ("limits: {memory: 16GB}", "did you mean `16Gi`? | memory: 16GB"),
        ("limit: {cpu: 1}", "did you mean `limits`? | limit:"),
        ("weight: 0", "at least 1"),
        ("weight: 101", "at most 100"),
    ],
    ids=lambda text: text[:50],
)
def test_a_spec_that_the_api_server_refuses(folder, make, spec, said):
    assert said in folder.refusal("", make.pool(spec))


@pytest.mark.parametrize(
    ("requirement", "said"),
    [
        ("{key: a, operator: In}", "must not be empty"),
        ("{key: a, operator: in, values: [b]}", "did you mean `In`?"),
        ("{key: a, operator: In, values: [b], minValues: 2}", "at most the number of values"),
        ("{key: a, operator: In, values: [4]}", "in quotes"),
        ("{key: a, operator: Gt, values: [big]}", "exactly one whole number"),
        ("{key: a, operator: Gte, values: ['-1']}", "not `-1`"),
        ("{key: kubernetes.io/hostname, operator: Exists}", "may not set"),
        ("{key: karpenter.sh/nodepool, operator: Exists}", "may not set"),
        ("{key: karpenter.sh/capacity-type, operator: In, values: [ondemand]}", "did you mean `on-demand`?"),
    ],
)
def test_a_requirement_that_karpenter_refuses(folder, make, requirement, said):
    assert said in folder.refusal("", make.pool(template=f"requirements: [{requirement}]"))


def test_a_static_pool_takes_no_weight_and_no_limit_but_nodes(folder, make):
    problems = folder.problems("", make.pool("{replicas: 1, weight: 1, limits: {nodes: 2, cpu: 1}}"))
    assert [each.message.split()[1] for each in problems] == ["spec.weight", "spec.limits.cpu"]


def test_a_v1beta1_pool(folder, make):
    spec = """
        spec:
          disruption: {consolidationPolicy: WhenUnderutilized, expireAfter: 1h}
          template: {spec: {nodeClassRef: {name: old}, requirements: [], kubelet: {maxPods: 9}}}
    """
    read = folder.read(make.of("karpenter.sh/v1beta1", "NodePool", "p", spec))
    pool = read.objects[0]
    assert (pool.policy, pool.consolidate_after) == (Policy.WHEN_EMPTY_OR_UNDERUTILIZED, 0)
    assert (pool.template.expire_seconds, pool.template.node_class) == (3600, "old")
    assert [each.field for each in read.unmodelled] == ["spec.template.spec.kubelet.maxPods"]


@pytest.mark.parametrize(
    ("setting", "policy", "wait"),
    [
        ("", Policy.WHEN_EMPTY, None),
        ("ttlSecondsAfterEmpty: 30", Policy.WHEN_EMPTY, 30),
        ("consolidation: {enabled: true}", Policy.WHEN_EMPTY_OR_UNDERUTILIZED, 0),
    ],
)
def test_a_provisioner(folder, make, setting, policy, wait):
    spec = f"spec: {{limits: {{resources: {{cpu: 20}}}}, labels: {{{ARCH}: arm64}}, {setting}}}"
    pool = folder.read(make.of("karpenter.sh/v1alpha5", "Provisioner", "p", spec)).objects[0]
    assert (pool.policy, pool.consolidate_after, pool.limits) == (policy, wait, {"cpu": 20_000})
    assert pool.template.expire_seconds is None
    assert Expression(CAPACITY_TYPE, Operator.IN, ("on-demand",)) in pool.template.requirements
    assert ARCH not in [each.key for each in pool.template.requirements]


def test_a_node_class_is_ready_unless_its_status_says_otherwise(folder, make):
    status = 'status: {conditions: [{type: Ready, status: "False"}]}'
    read = folder.read(make.pool(), make.of("karpenter.k8s.aws/v1", "EC2NodeClass", "default", status))
    assert read.objects[1:] == (NodeClass("default", ready=False),)
