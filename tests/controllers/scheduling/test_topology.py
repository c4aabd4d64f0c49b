"""Spread, affinity and anti-affinity in Karpenter's simulation."""

from dovetail.controllers.objects.labels import CAPACITY_TYPE, HOSTNAME, ZONE
from dovetail.controllers.objects.workloads import Spread
from dovetail.controllers.scheduling.solve import solve
from tests.controllers.scheduling.builders import (
    DEDICATED,
    amounts,
    pool,
    problem,
    replicas,
    spec,
    spread,
    target,
    term,
    where,
)


def plans(*args, **fields):
    """Each solution in a line: the nodes that get pods, each claim's zones with its pod count, and a ! per failure."""
    lines = set()
    for solution in solve(problem(*args, **fields)):
        claims = sorted(f"{''.join(claim.request.zones)}:{len(claim.pods)}" for claim in solution.claims)
        lines.add(" ".join([*sorted(solution.placed.values()), *claims, *"!" * len(solution.failed)]))
    return lines


def full(name, zone, *pods):
    return target(name, zone, pods=(*pods, spec("filler", 4 - len(pods))))


def test_a_spread_pins_each_claim_to_any_of_the_emptiest_zones():
    assert plans(replicas(spec(spreads=spread()), 3)) == {"a:2 b:1", "a:1 b:2"}


def test_a_spread_counts_bound_pods_of_its_own_namespace():
    web = spec(spreads=spread())
    assert plans(replicas(web), [full("n", "a", web)]) == {"b:1"}
    assert plans(replicas(web), [full("n", "a", spec(namespace="other"))]) == {"a:1", "b:1"}


def test_a_wider_skew_lets_a_claim_take_more():
    assert plans(replicas(spec(spreads=spread(max_skew=2)), 3)) == {"a:2 b:1", "a:1 b:2"}
    assert plans(replicas(spec(spreads=spread(max_skew=3)), 3)) == {"a:3", "b:3"}


def test_skew_is_measured_over_the_zones_that_the_pod_allows():
    assert plans(replicas(spec(spreads=spread(), node_selector=where(ZONE, "In", "a")), 3)) == {"a:3"}


def test_too_few_domains_hold_the_minimum_at_zero():
    assert plans(replicas(spec(spreads=spread(min_domains=3)), 3)) == {"a:1 b:1 !"}


def test_the_empty_zone_of_an_exhausted_pool_blocks_a_hard_spread_but_not_a_soft_one():
    pools = [pool(zone, requirements=where(ZONE, "In", zone)) for zone in "ab"]
    limits = {"pools": pools, "remaining": {"b": amounts(cpu=0)}}
    assert plans(replicas(spec(spreads=spread()), 2), **limits) == {"a:1 !"}
    assert plans(replicas(spec(spreads=spread(hard=False)), 2), **limits) == {"a:2"}


def test_a_tainted_pools_zone_counts_unless_the_spread_honors_taints():
    pools = [pool("a", requirements=where(ZONE, "In", "a")), pool("b", taints=(DEDICATED,))]
    assert plans(replicas(spec(spreads=spread()), 2), pools=pools) == {"a:1 !"}
    assert plans(replicas(spec(spreads=spread(honors_node_taints=True)), 2), pools=pools) == {"a:2"}


def test_pods_on_nodes_that_the_pod_would_not_select_count_only_if_the_spread_ignores_affinity():
    on_spot = {"node_selector": where(CAPACITY_TYPE, "In", "spot")}
    nodes = [full("n", "a", spec())]
    assert plans(replicas(spec(spreads=spread(), **on_spot)), nodes) == {"a:1", "b:1"}
    assert plans(replicas(spec(spreads=spread(honors_node_affinity=False), **on_spot)), nodes) == {"b:1"}


def test_a_launched_claim_adds_no_domain_until_its_node_is_seen():
    pods = replicas(spec(spreads=spread()))
    assert plans(pods, [target("n", "c")]) == {"n"}
    assert plans(pods, [target("n", "c", has_node=False, initialized=False)]) == {"a:1", "b:1"}


def test_a_hostname_spread_always_assumes_an_empty_host():
    assert plans(replicas(spec(spreads=spread(HOSTNAME, max_skew=2)), 5), [target("n")]) == {"n n ab:1 ab:2"}


def test_a_spread_with_no_selector_counts_every_bound_pod():
    pods = replicas(spec(spreads=(Spread(ZONE, 1, True, None),)))
    assert plans(pods, [full("n", "a")]) == {"b:1"}


def test_spreads_that_differ_only_in_min_domains_follow_whichever_came_first():
    lax, strict = spec(spreads=spread()), spec("db", labels=spec().labels, spreads=spread(min_domains=3))
    assert plans(replicas(lax, 2) + replicas(strict)) == {"a:2 b:1", "a:1 b:2", "a:1 b:1 !"}


def test_the_group_of_a_relaxed_pod_misses_the_pods_already_placed():
    terms = (where(ZONE, "In", "z"), where(ZONE, "Exists"))
    first = replicas(spec("db", 3, labels=spec().labels, node_selector=where(ZONE, "In", "a")))
    assert plans(first + replicas(spec(cpu=2, spreads=spread(), required_nodes=terms[1:]))) == {"a:1 b:1"}
    assert plans(first + replicas(spec(cpu=2, spreads=spread(), required_nodes=terms))) == {"a:1 a:1", "a:1 b:1"}


def test_hostname_anti_affinity_gives_each_pod_a_host():
    web = spec(anti_affinity=term(HOSTNAME))
    assert plans(replicas(web, 3), [target("taken", pods=(web,)), target("free")]) == {"free ab:1 ab:1"}


def test_zonal_anti_affinity_plans_one_unpinned_claim_a_pass():
    assert plans(replicas(spec(anti_affinity=term(ZONE)), 2)) == {"ab:1 !"}


def test_another_pods_required_anti_affinity_applies_in_reverse():
    assert plans(replicas(spec()), [target("n", "a", pods=(spec("db", anti_affinity=term(ZONE)),))]) == {"b:1"}
    assert plans(replicas(spec()), [target("n", "a", pods=(spec("db", anti_affinity=term(ZONE, weight=1)),))]) == {"n"}
    assert plans(replicas(spec()) + replicas(spec("db", 2, anti_affinity=term(HOSTNAME)))) == {"ab:1 ab:1"}


def test_preferred_anti_affinity_launches_while_it_can():
    pods = replicas(spec(anti_affinity=term(HOSTNAME, weight=1)), 2)
    assert plans(pods, [target("n")]) == {"n ab:1"}
    assert plans(pods, [target("n")], pools=[]) == {"n n"}


def test_affinity_follows_a_bound_pod_and_fails_without_one():
    pods = replicas(spec(affinity=term(ZONE, "db")))
    assert plans(pods, [full("n", "b", spec("db"))]) == {"b:1"}
    assert plans(pods) == {"!"}


def test_a_pod_is_requeued_until_the_pod_that_it_follows_is_placed():
    assert plans(replicas(spec(cpu=2, affinity=term(HOSTNAME, "db"))) + replicas(spec("db"))) == {"ab:2"}


def test_a_pod_drawn_to_its_own_kind_starts_in_one_zone_or_is_left_between_two():
    assert plans(replicas(spec(affinity=term(ZONE)))) == {"a:1", "b:1", "ab:1"}


def test_two_rules_on_one_key_can_disagree_although_a_zone_suits_both():
    pods = replicas(spec(spreads=spread(), anti_affinity=term(ZONE, "db")))
    assert plans(pods, [full("n", "a", spec("db"))]) == {"b:1", "!"}
