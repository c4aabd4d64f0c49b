import pytest

from dovetail.controllers.objects.labels import ARCH, INSTANCE_TYPE, OS, ZONE

SPOT_IN_B = f"""
    requirements:
      - {{key: {ZONE}, operator: NotIn, values: [a]}}
      - {{key: karpenter.sh/capacity-type, operator: In, values: [spot]}}
      - {{key: {ARCH}, operator: In, values: [amd64]}}
      - {{key: team, operator: In, values: [blue]}}
"""


def test_an_instance_type_and_its_defaults(folder):
    plain, full = folder.load("""
        instanceTypes:
          - {name: plain, cpu: 2, memory: 1Ki, price: 0.0255}
          - name: full
            cpu: 2
            memory: 1Ki
            price: 1
            spotPrice: 0.3
            labels: {kubernetes.io/arch: arm64}
            resources: {pods: 8, nvidia.com/gpu: 1}
            allocatable: {cpu: 1900m}
            actualAllocatable: {nvidia.com/gpu: 0}
    """).scenario.instance_types
    assert plain.labels == {ARCH: "amd64", OS: "linux", INSTANCE_TYPE: "plain"}
    assert plain.capacity == plain.actual_allocatable == {"cpu": 2000, "memory": 1024_000, "pods": 110_000}
    assert (plain.price, plain.spot_price, full.spot_price) == (25_500, 25_500, 300_000)
    assert (full.labels[ARCH], full.capacity["pods"]) == ("arm64", 8000)
    assert full.allocatable == {**full.capacity, "cpu": 1900}
    assert full.actual_allocatable == {**full.allocatable, "nvidia.com/gpu": 0}


def test_a_type_that_states_no_storage_has_room_for_any_request(folder, make):
    hungry = make.pod("containers: [{name: a, resources: {requests: {ephemeral-storage: 9Ti}}}]")
    scenario = folder.load("", hungry).scenario
    assert scenario.objects[0].template.requests.fits(scenario.instance_types[0].actual_allocatable)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("", "price is missing"),
        ("prize: 1", "did you mean `price`?"),
        ("price: -1", "a price per hour"),
        ("price: 1, allocatable: {cpu: 5}", "at most the capacity, 4"),
        ("price: 1, allocatable: {cpus: 1}", "did you mean `cpu`?"),
        (f"price: 1, labels: {{{ZONE}: a}}", "set when a node launches"),
        ("price: 1}, {name: m, cpu: 1, memory: 1, price: 1", "repeats `m`"),
    ],
)
def test_an_instance_type_that_is_refused(folder, fields, said):
    assert said in folder.refusal(f"instanceTypes: [{{name: m, cpu: 4, memory: 1Gi, {fields}}}]")


def test_the_zones_are_those_that_the_manifests_ask_for(folder, make):
    pool = make.pool(template=f"requirements: [{{key: {ZONE}, operator: In, values: [west, east]}}]")
    assert folder.load("", pool, make.pod(f"nodeSelector: {{{ZONE}: up}}")).scenario.zones == ("east", "up", "west")


def test_starting_nodes(folder, make):
    keys = """
        nodes:
          - {name: n, pool: default, instanceType: medium, count: 2, pods: [deploy/web], drifted: true}
          - {name: own, instanceType: medium, ready: false}
    """
    nodes = folder.load(keys, make.pool(template=SPOT_IN_B), make.owner(spec="replicas: 2")).scenario.nodes
    assert [(each.name, each.pool, each.zone, each.capacity_type, each.pods, each.age_rank) for each in nodes] == [
        ("n-1", "default", "b", "spot", ("Deployment/web",), 0),
        ("n-2", "default", "b", "spot", ("Deployment/web",), 0),
        ("own", None, "a", "on-demand", (), 1),
    ]
    assert [(each.drifted, each.ready) for each in nodes[1:]] == [(True, True), (False, False)]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ("pool: other", "not a pool"),
        ("zone: z", "not one of the scenario's `zones`"),
        ("pool: default, zone: a", f"requires {ZONE} NotIn [a]"),
        ("pool: default, capacityType: on-demand", "capacityType is not one that the pool default allows"),
        ("drifted: true", "needs a `pool`"),
        ("count: 5, pods: [Deployment/web]", "places replica 5 of Deployment/web, which has 4"),
        ("count: 99999", "at most 10,000"),
        ("pods: [DaemonSet/cni]", "implied"),
        ("pods: [Pod/db]", "not there at the start"),
        ("pods: [deploy/web, deploy/web, deploy/web, deploy/web]", "need 5 cpu with DaemonSets; medium has 4"),
        ("}, {name: a, instanceType: medium", "repeats `a`"),
    ],
)
def test_a_starting_node_that_is_refused(folder, make, fields, said):
    keys = f"nodes: [{{name: a, instanceType: medium, {fields}}}]\nevents: [{{apply: Pod/db}}]"
    daemons = make.owner("DaemonSet", name="cni"), make.owner("DaemonSet", pod="nodeSelector: {gpu: t4}", name="gpu")
    documents = make.pool(template=SPOT_IN_B), make.owner(spec="replicas: 4"), make.pod(), *daemons
    assert said in folder.refusal(keys, *documents)


def test_only_a_drifted_node_may_be_of_a_type_that_its_pool_does_not_allow(folder, make):
    pool = make.pool(template=f"requirements: [{{key: {INSTANCE_TYPE}, operator: In, values: [large]}}]")
    keys = "nodes: [{name: a, pool: default, instanceType: medium, drifted: %s}]"
    assert "instanceType is not one that" in folder.refusal(keys % "false", pool)
    assert folder.load(keys % "true", pool).scenario.nodes[0].drifted
