"""Where a pass puts pods, topology aside."""

import pytest

from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    HOSTNAME,
    INSTANCE_TYPE,
    PREFER_NO_SCHEDULE,
    REGION,
    ZONE,
    Taint,
    Toleration,
)
from dovetail.controllers.objects.workloads import HostPort, Preference
from dovetail.controllers.scheduling.min_values import meets_min_values
from dovetail.controllers.scheduling.solve import solve
from tests.controllers.scheduling.builders import (
    DEDICATED,
    LARGE,
    SMALL,
    amounts,
    daemon,
    instance_type,
    pool,
    problem,
    replicas,
    spec,
    target,
    where,
)

GPU = instance_type("gpu", 8, {"gpu-name": "t4"}, gpu=1)
ARM = instance_type("arm", 2, {ARCH: "arm64"}, price=150)


def only(*args, **fields):
    (solution,) = solve(problem(*args, **fields))
    return solution


def request_for(template, **fields):
    (claim,) = only(replicas(template), **fields).claims
    return claim.request


def failure_of(template, **fields):
    return "; ".join(each.message for each in only(replicas(template), **fields).failed["web-0"])


def test_no_pods_need_nothing():
    solution = only([], [target("n")])
    assert (solution.claims, solution.placed, solution.failed) == ((), {}, {})


def test_a_claim_offers_every_type_that_fits_cheapest_first():
    request = request_for(spec(), instance_types=(LARGE, SMALL))
    assert (request.types, request.zones, request.capacity_types) == ((SMALL, LARGE), ("a", "b"), ("on-demand", "spot"))


def test_pods_join_a_claim_while_any_type_is_big_enough():
    claims = only(replicas(spec(), 5)).claims
    assert [(len(claim.pods), claim.request.types) for claim in claims] == [(1, (SMALL, LARGE)), (4, (LARGE,))]


def test_the_largest_pod_goes_first_whatever_its_priority():
    solution = only(replicas(spec("web", 2, priority=9)) + replicas(spec("db", 3)), [target("n")])
    assert solution.placed == {"db-0": "n"}


def test_the_planned_claim_with_the_fewest_pods_goes_first():
    pods = replicas(spec("db", 2.5), 2) + replicas(spec("web", 0.5), 2)
    assert [len(claim.pods) for claim in only(pods).claims] == [2, 2]


def test_an_initialized_node_comes_before_a_booting_one():
    assert only(replicas(spec()), [target("a", initialized=False), target("b")]).placed == {"web-0": "b"}


def test_a_pod_that_names_a_host_tells_identical_nodes_apart():
    pods = replicas(spec(node_selector=where(HOSTNAME, "In", "b")))
    assert only(pods, [target("a"), target("b")]).placed == {"web-0": "b"}


def test_a_settling_node_takes_only_pods_that_must_move():
    nodes, bound = [target("n", settling=True)], replicas(spec(), node="old")
    assert only(replicas(spec()), nodes).placed
    assert only(bound, nodes, displaced=frozenset({"web-0"})).placed
    assert not only(bound, nodes).placed


def test_a_node_that_is_overcommitted_in_any_resource_takes_nothing():
    assert not only(replicas(spec()), [target("n", pods=(spec("db", extra={"gpu": 1}),))]).placed


def test_the_heaviest_pool_opens_a_claim_and_among_equals_the_last_name():
    pools = [pool("a", 5), pool("b", 5), pool("z", 1)]
    assert only(replicas(spec()), pools=pools).claims[0].pool.name == "b"


def test_room_on_a_light_pools_claim_beats_a_heavy_pool():
    pods = replicas(spec("db", 2, node_selector=where("team", "In", "x"))) + replicas(spec())
    (claim,) = only(pods, pools=[pool("heavy", 9), pool("light", labels={"team": "x"})]).claims
    assert (claim.pool.name, claim.pods) == ("light", ("db-0", "web-0"))


def test_a_failure_gives_each_pools_reason():
    pools = [pool("a", 3, taints=(DEDICATED,)), pool("b", 2), pool("c", 1, requirements=where(ZONE, "In", "z"))]
    assert failure_of(spec(node_selector=where("team", "Exists")), pools=pools) == (
        "a: untolerated taint dedicated; b: it does not define the label team; "
        "c: its own requirements rule out every instance type"
    )
    assert failure_of(spec(), pools=[]) == "no NodePool can launch nodes"


def test_a_toleration_opens_a_tainted_pool_and_startup_taints_need_none():
    assert only(replicas(spec(tolerations=(Toleration("dedicated"),))), pools=[pool(taints=(DEDICATED,))]).claims
    assert only(replicas(spec()), pools=[pool(startup_taints=(DEDICATED,))]).claims


def test_a_label_of_some_instance_type_is_well_known_and_absent_from_the_rest():
    types = (SMALL, GPU)
    assert request_for(spec(node_selector=where("gpu-name", "Exists")), instance_types=types).types == (GPU,)
    assert request_for(spec(node_selector=where("gpu-name", "NotIn", "t4")), instance_types=types).types == (SMALL,)


def test_an_extended_resource_picks_the_types_that_have_it():
    assert request_for(spec(extra={"gpu": 1}), instance_types=(SMALL, GPU)).types == (GPU,)
    assert "no instance type has room" in failure_of(spec(extra={"gpu": 1}))


def test_a_request_carries_what_pool_and_pod_leave_of_each_label():
    pools = [pool(labels={"env": "prod"}, requirements=where("team", "In", "x", "y", "z") + where("rack", "Lt", "5"))]
    selector = where("team", "NotIn", "z") + where(CAPACITY_TYPE, "In", "spot") + where(REGION, "In", "east")
    request = request_for(spec(node_selector=selector), pools=pools)
    assert request.labels == {"env": ("prod",), "team": ("x", "y"), "rack": ("4",), REGION: ("east",)}
    assert request.capacity_types == ("spot",)


def test_one_pods_not_in_defines_a_label_for_a_pod_that_had_failed():
    picky = replicas(spec("db", 2, node_selector=where("team", "In", "y")))
    assert only(picky, [target("n")]).failed
    shy = replicas(spec(node_selector=where("team", "NotIn", "x")))
    assert only(picky + shy, [target("n")]).placed == {"db-0": "n", "web-0": "n"}


def test_a_preference_is_kept_by_launching_rather_than_relaxed_for_an_existing_node():
    pods = replicas(spec(preferred_nodes=(Preference(1, where(ZONE, "In", "b")),)))
    assert only(pods, [target("n", "a")]).claims[0].request.zones == ("b",)


def test_preferences_are_dropped_heaviest_first():
    wishes = tuple(Preference(weight, where(ZONE, "In", zone)) for weight, zone in [(1, "a"), (9, "z"), (5, "b")])
    assert request_for(spec(preferred_nodes=wishes)).zones == ("b",)


def test_a_required_term_that_was_dropped_for_a_preference_is_never_retried():
    terms = (where(ZONE, "In", "a"), where(ZONE, "In", "z"))
    assert request_for(spec(required_nodes=terms)).zones == ("a",)
    assert failure_of(spec(required_nodes=terms, preferred_nodes=(Preference(1, where(ZONE, "In", "b")),)))


def test_prefer_no_schedule_is_tolerated_only_if_some_pool_has_such_a_taint():
    soft = Taint("soft", PREFER_NO_SCHEDULE)
    nodes = [target("n", taints=[soft])]
    assert not only(replicas(spec()), nodes, pools=[]).placed
    assert only(replicas(spec()), nodes, pools=[pool(taints=(soft,))]).placed


@pytest.mark.parametrize(("version", "claims"), [("v1.12", 1), ("v1.13", 2)])
def test_a_pools_claims_shared_their_host_ports_until_v1_13(version, claims):
    assert len(only(replicas(spec(host_ports=(HostPort(80),)), 2), version=version).claims) == claims


def test_a_host_port_is_lost_to_a_bound_pod_or_to_a_daemonset():
    ports = {"host_ports": (HostPort(80),)}
    assert only(replicas(spec(**ports)), [target("n", pods=(spec("db", **ports),))], daemons=(daemon(**ports),)).failed


def test_only_daemonsets_that_would_run_in_the_pool_are_overhead():
    tolerant = {"tolerations": (Toleration(),)}
    pools = [pool(taints=(DEDICATED,))]
    assert request_for(spec(cpu=2, **tolerant), pools=pools, daemons=(daemon(),)).types == (SMALL, LARGE)
    assert request_for(spec(cpu=2, **tolerant), pools=pools, daemons=(daemon(**tolerant),)).types == (LARGE,)


@pytest.mark.parametrize(("version", "types"), [("v1.13", (LARGE,)), ("v1.14", (SMALL, LARGE))])
def test_a_daemonset_for_some_types_was_charged_to_all_until_v1_14(version, types):
    daemons = (daemon(node_selector=where(ARCH, "In", "arm64")),)
    assert request_for(spec(cpu=2), instance_types=(ARM, SMALL, LARGE), daemons=daemons, version=version).types == types


def test_a_daemonsets_term_that_one_type_fails_is_lost_to_later_types():
    daemons = (daemon(required_nodes=(where(ARCH, "In", "amd64"), where(ARCH, "In", "arm64"))),)
    assert request_for(spec(cpu=2), instance_types=(SMALL, ARM, LARGE), daemons=daemons).types == (LARGE,)
    assert request_for(spec(cpu=2), instance_types=(ARM, SMALL, LARGE), daemons=daemons).types == (SMALL, LARGE)


@pytest.mark.parametrize("bound", [(), (daemon(),)])
def test_an_existing_node_keeps_room_for_a_daemonset_once(bound):
    assert len(only(replicas(spec(), 4), [target("n", pods=bound)], daemons=(daemon(),)).placed) == 3


def test_limits_remove_the_types_that_exceed_them():
    assert request_for(spec(), remaining={"default": amounts(cpu=3)}).types == (SMALL,)
    assert failure_of(spec(), remaining={"default": amounts(cpu=1)}) == "default: all instance types exceed its limits"


def test_a_claim_is_charged_its_largest_type_with_no_refund():
    pods = replicas(spec(host_ports=(HostPort(80),)), 2)
    solution = only(pods, remaining={"default": amounts(cpu=5)})
    assert (len(solution.claims), len(solution.failed)) == (1, 1)


def test_a_limit_on_a_resource_that_a_type_lacks_closes_the_pool_only_when_overdrawn():
    assert request_for(spec(), instance_types=(SMALL, GPU), remaining={"default": amounts(gpu=0)}).types == (SMALL,)
    assert failure_of(spec(), instance_types=(SMALL, GPU), remaining={"default": amounts(gpu=-1)})


@pytest.mark.parametrize(
    ("version", "count_planned", "left", "claims"),
    [
        ("v1.10", False, 1, 3),
        ("v1.10", False, 0, 3),
        ("v1.10", False, -1, 0),
        ("v1.11", False, 1, 3),
        ("v1.11", False, 0, 0),
        ("v1.10", True, 2, 2),
        ("v1.10", True, 0, 0),
    ],
)
def test_a_limit_on_nodes_bounds_a_batch_only_if_planned_nodes_count(version, count_planned, left, claims):
    solution = only(
        replicas(spec(cpu=3), 3),
        remaining={"default": amounts(nodes=left)},
        version=version,
        switches={"countPlannedNodes": count_planned},
    )
    assert (len(solution.claims), len(solution.failed)) == (claims, 3 - claims)


def test_min_values_keeps_a_pod_off_a_claim_that_it_would_leave_too_few_types():
    pools = [pool(requirements=where(INSTANCE_TYPE, "Exists", min_values=2))]
    assert [len(claim.pods) for claim in only(replicas(spec(), 4), pools=pools).claims] == [2, 2]
    assert "minValues asks for 2" in failure_of(spec(cpu=3), pools=pools)


def test_min_values_counts_zones_that_the_pod_rules_out():
    pools = [pool(requirements=where(ZONE, "Exists", min_values=2))]
    assert request_for(spec(node_selector=where(ZONE, "In", "a")), pools=pools).zones == ("a",)


def test_min_values_can_be_asked_of_any_list_of_types():
    varied = pool(requirements=where(ARCH, "Exists", min_values=2) + where(ZONE, "Exists", min_values=2))
    assert meets_min_values(varied, [SMALL, ARM])
    assert not meets_min_values(varied, [SMALL, LARGE])


def test_a_claim_keeps_its_600_cheapest_types_and_fails_if_that_breaks_min_values():
    types = (ARM, *(instance_type(f"t{n}", 2, price=10 + n % 100) for n in range(1300)))
    kept = request_for(spec(), instance_types=types).types
    assert len(kept) == 600
    assert max(each.spot_price for each in kept) <= min(each.spot_price for each in set(types) - set(kept))
    pools = [pool(requirements=where(ARCH, "Exists", min_values=2))]
    assert "600 cheapest" in failure_of(spec(), instance_types=types, pools=pools)


@pytest.mark.parametrize(("version", "types"), [("v1.13", (SMALL, LARGE)), ("v1.14", (LARGE,))])
def test_a_daemonset_that_waits_for_initialization_is_overhead_only_from_v1_14(version, types):
    daemons = (daemon(node_selector=where("karpenter.sh/initialized", "In", "true")),)
    assert request_for(spec(cpu=2), daemons=daemons, version=version).types == types
