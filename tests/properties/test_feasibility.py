import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    HOSTNAME,
    INSTANCE_TYPE,
    NODE_POOL,
    PREFER_NO_SCHEDULE,
    REGION,
    WINDOWS_BUILD,
    ZONE,
    Taint,
    Toleration,
)
from dovetail.controllers.objects.workloads import HostPort, Pod, Spread
from dovetail.controllers.scheduling.solve import solve
from dovetail.properties.feasibility import broken_constraint
from dovetail.properties.launchable import machines_for, why_not
from tests import support
from tests.controllers.nomination.filtering import refusal
from tests.controllers.scheduling.builders import (
    DEDICATED,
    LARGE,
    SMALL,
    daemon,
    instance_type,
    node,
    pool,
    problem,
    replicas,
    spec,
    spread,
    term,
    where,
)

TYPES, ZONES = (SMALL, LARGE), ("a", "b")
PORT = (HostPort(80),)
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (spec(), None),
        (spec(node_selector=where(ZONE, "In", "b")), f"unmet node selector {ZONE} In [b]"),
        (
            spec(required_nodes=(where("x", "Exists"), where("y", "Gt", "1"))),
            "unmet node affinity x Exists or y Gt [1]",
        ),
        (spec(cpu=4), "not enough cpu: 4 wanted, 3 free"),
        (spec(host_ports=PORT), "host port 80 is taken by Deployment/web"),
        (spec(affinity=term(ZONE, "db")), f"no pod that it has affinity for shares its {ZONE}"),
        (spec(anti_affinity=term(ZONE)), f"anti-affinity with a pod of Deployment/web that shares its {ZONE}"),
        (spec(spreads=spread()), f"the skew over {ZONE} is 2, and maxSkew is 1"),
        (spec(spreads=spread("rack")), "the node lacks the label rack, which the pod spreads over"),
    ],
)
def test_a_broken_constraint_is_named(pod, reason):
    nodes = [node("n1", "a"), node("n2", "b")]
    assert broken_constraint(pod, nodes[0], nodes, [Pod("other", spec(host_ports=PORT), node="n1")]) == reason


KEYS, APPS = st.sampled_from([ZONE, HOSTNAME]), st.sampled_from(["web", "db"])
terms = st.just(()) | st.builds(term, KEYS, APPS, st.sampled_from([None, None, 1]))
spreads = st.sampled_from([(), (), (Spread(ZONE, 1, True, ()),)]) | st.builds(
    spread,
    KEYS,
    APPS,
    min_domains=st.sampled_from([None, 3]),
    honors_node_affinity=st.booleans(),
    honors_node_taints=st.booleans(),
)
specs = st.builds(
    spec,
    APPS,
    st.sampled_from([0, 1, 2]),
    namespace=st.sampled_from(["default", "default", "other"]),
    node_selector=st.sampled_from([(), (), where(ZONE, "NotIn", "b")]),
    host_ports=st.sampled_from([(), (), PORT]),
    affinity=st.just(()) | st.tuples(terms, terms).map(lambda pair: pair[0] + pair[1]),
    anti_affinity=terms,
    spreads=st.tuples(spreads, spreads).map(lambda pair: pair[0] + pair[1]),
)
hosts = st.builds(node, st.just(""), st.sampled_from(["a", "b", None]), taints=st.sampled_from([(), (), (DEDICATED,)]))
others = st.builds(
    Pod, st.just("other"), specs, st.sampled_from(["n0", "n1", "n2"]), deleting=st.booleans(), finished=st.booleans()
)


@seeded
@given(specs, st.lists(hosts, min_size=1, max_size=3), st.lists(others, max_size=4))
def test_a_binding_is_valid_exactly_where_kube_scheduler_would_make_it(pod, nodes, pods):
    nodes = [evolve(each, name=f"n{number}") for number, each in enumerate(nodes)]
    for each in nodes:
        assert bool(broken_constraint(pod, each, nodes, pods)) == bool(refusal(Pod("pod", pod), each, nodes, pods))


def test_machines_are_each_type_and_offering_that_pool_and_pod_allow():
    on_spot = pool(requirements=where(CAPACITY_TYPE, "In", "spot"), labels={"env": "prod"})
    machines = machines_for(spec(cpu=3), on_spot, TYPES, ZONES, ())
    assert [(each.type, each.zone, each.capacity_type) for each in machines] == [
        (LARGE, zone, "spot") for zone in ZONES
    ]
    assert machines[0].labels == {**LARGE.labels, ZONE: "a", CAPACITY_TYPE: "spot", NODE_POOL: "default", "env": "prod"}


@pytest.mark.parametrize(
    ("offered", "wanted", "values"),
    [
        (where("k", "In", "x", "y", "z"), where("k", "NotIn", "z"), {"x", "y"}),
        (where("k", "Exists"), where("k", "In", "x"), {"x"}),
        (where("k", "Gt", "2"), where("k", "Lt", "4"), {"3"}),
        ((), where("k", "In", "x"), set()),
    ],
)
def test_a_custom_label_takes_the_values_that_the_pool_offers(offered, wanted, values):
    machines = machines_for(spec(node_selector=wanted), pool(requirements=offered), TYPES, ZONES, ())
    assert {each.labels["k"] for each in machines} == values


def test_a_daemonset_takes_room_only_on_the_machines_that_it_selects():
    machines = machines_for(spec(cpu=4), pool(), TYPES, ZONES, [daemon(node_selector=where(ZONE, "In", "a"))])
    assert {each.zone for each in machines} == {"b"}


@pytest.mark.parametrize(
    ("pod", "launcher", "reason"),
    [
        (spec(), pool(taints=(Taint("soft", PREFER_NO_SCHEDULE),), startup_taints=(DEDICATED,)), None),
        (spec(), pool(taints=(DEDICATED,)), "untolerated taint dedicated"),
        (spec(), pool(labels={ARCH: "arm64"}), "its own requirements rule out every instance type"),
        (
            spec(node_selector=where(ZONE, "In", "b") + where("team", "In", "x")),
            pool(),
            "none of its nodes would match team In [x]",
        ),
        (
            spec(cpu=4),
            pool(),
            "no instance type has room beside its DaemonSets (on large, not enough cpu: 4 wanted, 3 free)",
        ),
        (
            spec(cpu=2),
            pool(requirements=where(INSTANCE_TYPE, "Exists", min_values=2)),
            f"minValues asks for 2 values of {INSTANCE_TYPE}, and the types that could hold the pod have 1",
        ),
    ],
)
def test_a_pool_that_can_launch_nothing_has_a_reason(pod, launcher, reason):
    assert why_not(pod, launcher, TYPES, ZONES, [daemon()]) == reason
    assert bool(machines_for(pod, launcher, TYPES, ZONES, [daemon()])) == (reason is None)


selectors = st.sampled_from(
    [
        (),
        where(ZONE, "In", "a"),
        where(ZONE, "NotIn", "a"),
        where(ARCH, "In", "arm64"),
        where(REGION, "In", "east"),
        where("gpu", "Exists"),
        where("gpu", "DoesNotExist"),
        where("team", "In", "1", "5"),
        where("team", "Gt", "3"),
        where("team", "NotIn", "5"),
    ]
)


@seeded
@given(selectors, selectors, st.sampled_from([1, 3, 8]), st.sampled_from([(), (Toleration(),)]), st.booleans())
def test_a_lone_pod_gets_a_claim_for_exactly_the_types_that_could_hold_it(offered, wanted, cpu, tolerations, tainted):
    types = (*TYPES, instance_type("arm", 4, {ARCH: "arm64"}), instance_type("gpu", 8, {"gpu": "t4"}))
    pod = spec(cpu=cpu, node_selector=wanted, tolerations=tolerations)
    launcher = pool(requirements=offered, taints=(DEDICATED,) * tainted)
    (solution,) = solve(problem(replicas(pod), pools=[launcher], instance_types=types, daemons=(daemon(),)))
    planned = {each for claim in solution.claims for each in claim.request.types}
    assert planned == {each.type for each in machines_for(pod, launcher, types, ZONES, [daemon()])}


@pytest.mark.parametrize(
    ("key", "operator", "values", "labelled", "feasible"),
    [
        (WINDOWS_BUILD, "NotIn", ["1"], False, True),
        (WINDOWS_BUILD, "In", ["1"], True, True),
        (WINDOWS_BUILD, "Exists", [], False, False),
        (REGION, "Exists", [], True, True),
    ],
)
def test_a_well_known_label_that_no_type_has_comes_only_from_the_provider(key, operator, values, labelled, feasible):
    pod = spec(node_selector=where(key, operator, *values))
    (solution,) = solve(problem(replicas(pod), pools=[pool()], instance_types=TYPES))
    assert (key in solution.claims[0].request.labels) == labelled
    assert bool(machines_for(pod, pool(), TYPES, ZONES, [])) == feasible


@pytest.mark.parametrize(("cpu", "verdict"), [(3, "holds"), (5, "violated")])
def test_pods_schedulable_alone_is_decided_for_a_cluster_too_large_to_search(cpu, verdict):
    manifests = support.pool(), support.workload(replicas=12, cpu=cpu)
    found = support.run(support.scenario(*manifests, check=["pods-schedulable"]))
    assert (found.properties[0].verdict, found.complete) == (verdict, True)
    assert found.stats.states <= 500


def test_a_pod_too_large_for_the_cheapest_type_of_a_static_pool_is_told_so():
    types = [support.MEDIUM, {**support.MEDIUM, "name": "small", "cpu": 2, "price": 0.1}]
    manifests = support.pool(replicas=1), support.workload()
    (found,) = support.run(support.scenario(*manifests, instanceTypes=types, check=["pods-schedulable"])).properties
    assert "a static pool launches only its cheapest type, which has no room (on small," in found.message


@pytest.mark.parametrize(
    ("term", "verdict"),
    [({"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["b"]}]}, "holds"), ({}, "violated")],
)
def test_a_term_of_fields_alone_matches_every_node_and_an_empty_one_none(term, verdict):
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    checks = ["pods-schedulable", "placement-valid"]
    accept = [{"field": "matchFields", "reason": "no node is called b"}]
    objects = support.pool(), support.workload(affinity=affinity)
    loaded = support.scenario(*objects, check=checks, bounds={"total": 0}, accept=accept)
    assert support.verdicts(loaded) == {"pods-schedulable": verdict, "placement-valid": "holds"}
