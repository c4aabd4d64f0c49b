import pytest

from dovetail.controllers.objects.labels import Toleration


@pytest.fixture
def patched(folder, make):
    pod = make.pod("""
        nodeSelector: {a: p, b: q}
        tolerations: [{key: old}]
        containers:
          - {name: app, resources: {requests: {cpu: 1, memory: 1}}}
          - {name: log, resources: {requests: {cpu: 100m}}}
        topologySpreadConstraints:
          - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
          - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
    """)
    return lambda spec: folder.load(f"patches: {{Pod/db: {{spec: {{{spec}}}}}}}", pod).scenario.objects[0].template


@pytest.mark.parametrize(
    ("containers", "cpu", "memory"),
    [
        ("{name: app, resources: {requests: {cpu: 2}}}", 2100, 1000),
        ("{name: new, resources: {requests: {cpu: 2}}}", 3100, 1000),
        ("{name: app, $patch: delete}", 100, None),
        ("{name: app, resources: {$patch: replace, requests: {cpu: 2}}}", 2100, None),
        ("{$patch: replace}, {name: only, resources: {requests: {cpu: 2}}}", 2000, None),
    ],
)
def test_containers_merge_by_name(patched, containers, cpu, memory):
    requests = patched(f"containers: [{containers}]").requests
    assert (requests["cpu"], requests.get("memory")) == (cpu, memory)


def test_spread_constraints_merge_by_topology_key(patched):
    spreads = patched("topologySpreadConstraints: [{topologyKey: rack, maxSkew: 5}]").spreads
    assert [(each.topology_key, each.max_skew) for each in spreads] == [("zone", 1), ("rack", 5)]


def test_tolerations_are_replaced_and_null_removes_a_key(patched):
    pod = patched("tolerations: [{key: new}], nodeSelector: {a: null}")
    assert pod.tolerations == (Toleration("new", "", ""),)
    assert [each.key for each in pod.node_selector] == ["b"]


def test_the_selector_of_a_disruption_budget_is_replaced(folder, make):
    budget = make.of("policy/v1", "PodDisruptionBudget", "b", "spec: {selector: {matchLabels: {old: a}}}")
    loaded = folder.load("patches: {pdb/b: {spec: {selector: {matchLabels: {new: a}}}}}", budget)
    assert [each.key for each in loaded.scenario.objects[0].selector] == ["new"]


def test_a_custom_kind_has_its_lists_replaced(folder, make):
    pool = make.pool(template="taints: [{key: old, effect: NoSchedule}]")
    patch = "patches: {nodepools.karpenter.sh/default: {spec: {template: {spec: {taints: []}}}}}"
    assert folder.load(patch, pool).scenario.objects[0].template.taints == ()


def test_null_removes_an_object_even_one_that_replicas_names(folder):
    loaded = folder.load("patches: {Deployment/web: null, po/db: null}\nreplicas: {Deployment/web: 3}")
    assert [each.name for each in loaded.scenario.objects] == ["default", "default"]


def test_replicas_sets_the_pods_that_run_at_once(folder, make):
    job = {"template": make.template(), "completions": 1}
    loaded = folder.load(
        "replicas: {deploy/web: 5, job.batch/a: 4, CronJob/b: 3, vcjob/c: 2}",
        make.owner(),
        make.of("batch/v1", "Job", "a", spec=job),
        make.of("batch/v1", "CronJob", "b", spec={"jobTemplate": {"spec": job}}),
        make.of("batch.volcano.sh/v1alpha1", "Job", "c", spec={"tasks": [{"template": make.template()}]}),
    )
    assert [each.replicas for each in loaded.scenario.objects if hasattr(each, "replicas")] == [5, 4, 3, 2]


def test_a_name_in_two_namespaces_needs_its_namespace(folder, make):
    twins = make.owner(), make.owner(metadata="namespace: shop")
    assert "Deployment/default/web or Deployment/shop/web" in folder.refusal("replicas: {Deployment/web: 3}", *twins)
    loaded = folder.load("replicas: {Deployment/shop/web: 3}", *twins)
    assert {each.name: each.replicas for each in loaded.scenario.objects} == {
        "Deployment/web": 1,
        "Deployment/shop/web": 3,
    }


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("patches: {Deployment/wbe: {}}", "did you mean `Deployment/web`?"),
        ("patches: {web: {}}", "did you mean `Deployment/web`?"),
        ("patches: {Deployment/web: 3}", "a map of the fields to change"),
        ("patches: {Deployment/web: {metadata: {name: other}}}", "changes metadata.name"),
        ("patches: {Deployment/web: {replicas: 3}}", "replicas is not a known field"),
        ("patches: {Pod/db: {spec: {containers: [{image: x}]}}}", "by its `name`"),
        ("patches:\n  NodePool/default:\n    spec:\n      weight: 500", "at most 100, not `500` | None | weight: 500"),
        ("replicas: {Pod/db: 2}", "has no replica count"),
        ("replicas: {Deployment/web: -1}", "at least 0"),
    ],
)
def test_an_edit_that_is_refused(folder, keys, said):
    assert said in folder.refusal(keys)
