import json

import pytest
from attrs import evolve

from dovetail.controllers.objects.labels import (
    HOSTNAME,
    NO_EXECUTE,
    PREFER_NO_SCHEDULE,
    ZONE,
    Labels,
    Taint,
    Toleration,
)
from dovetail.controllers.objects.workloads import AffinityTerm, HostPort, Pod, Preference, Spread
from tests import support
from tests.controllers.nomination.filtering import feasible_nodes, refusal
from tests.controllers.scheduling.builders import (
    DEDICATED,
    LARGE,
    amounts,
    instance_type,
    node,
    spec,
    spread,
    term,
    where,
)
from tests.support import read_manifests

A1, A2, B1, BARE = node("a1", "a"), node("a2", "a"), node("b1", "b"), node("bare", None)
NODES = (A1, A2, B1)


def feasible(template, *others, nodes=NODES, **options):
    named = [evolve(other, name=f"other-{number}") for number, other in enumerate(others)]
    pod = Pod("pod", template)
    return " ".join(feasible_nodes(pod, nodes, [pod, *named], **options))


def on(name, template=None, **fields):
    return Pod("", template or spec(), node=name, **fields)


def nominee(name, template):
    return Pod("", template, nominated=name)


def test_only_untolerated_hard_taints_bar_a_node():
    nodes = [
        node("hard", taints=[DEDICATED]),
        node("evicting", taints=[Taint("x", NO_EXECUTE)]),
        node("soft", taints=[Taint("x", PREFER_NO_SCHEDULE)]),
    ]
    assert feasible(spec(), nodes=nodes) == "soft"
    assert feasible(spec(tolerations=(Toleration("dedicated"),)), nodes=nodes) == "hard soft"


def test_the_selector_and_any_one_required_term_must_match():
    terms = (where(HOSTNAME, "In", "a1"), where(ZONE, "In", "b"))
    assert feasible(spec(required_nodes=terms)) == "a1 b1"
    assert feasible(spec(required_nodes=terms, node_selector=where(ZONE, "In", "a"))) == "a1"


@pytest.mark.parametrize(
    ("written", "expected"),
    [({}, ""), ({"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["z"]}]}, "a1 a2 b1")],
)
def test_an_empty_term_matches_no_node_and_one_of_fields_alone_matches_any(tmp_path, written, expected):
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [written]}}
    path = tmp_path / "pod.json"
    path.write_text(json.dumps(support.pod("web", cpu=1, affinity={"nodeAffinity": required})))
    (workload,) = read_manifests([path]).objects
    assert feasible(workload.template) == expected


def test_preferences_bar_nothing():
    wishful = spec(
        preferred_nodes=(Preference(1, where(ZONE, "In", "z")),),
        spreads=spread(hard=False),
        affinity=term(ZONE, "db", weight=1),
        anti_affinity=term(ZONE, weight=1),
    )
    assert feasible(wishful, on("a1", wishful)) == "a1 a2 b1"


def test_a_terminating_pod_holds_its_room_and_a_finished_one_does_not():
    assert feasible(spec(), on("a1", spec(cpu=4), deleting=True), on("a2", spec(cpu=4), finished=True)) == "a2 b1"


def test_room_is_what_the_kubelet_reports():
    tight = node("n", kind=evolve(LARGE, actual_allocatable=amounts(cpu=3.5, pods=9)))
    assert refusal(Pod("pod", spec(cpu=4)), tight, [tight], []) == "not enough cpu: 4 wanted, 3500m free"


def test_an_overcommitted_resource_bars_only_pods_that_ask_for_it():
    assert feasible(spec(cpu=0), on("a1", spec(cpu=5))) == "a1 a2 b1"


def test_without_resources_the_number_of_pods_still_counts():
    nodes = [A1, node("single", kind=instance_type("single", 4, pods=1))]
    assert feasible(spec(cpu=9), on("single"), nodes=nodes, resources=False) == "a1"


def test_ports_collide_on_one_protocol_and_an_overlapping_address():
    others = [
        on("a1", spec(host_ports=(HostPort(80),))),
        on("a2", spec(host_ports=(HostPort(80, "UDP"),))),
        on("b1", spec(host_ports=(HostPort(80, address="10.0.0.2"),))),
    ]
    assert feasible(spec(host_ports=(HostPort(80, address="10.0.0.1"),)), *others) == "a2 b1"


def test_a_spread_knows_only_the_zones_that_have_a_node():
    assert feasible(spec(spreads=spread()), on("a1")) == "b1"
    assert feasible(spec(spreads=spread()), on("a1"), nodes=[A1, BARE]) == "a1"
    assert feasible(spec(spreads=spread(min_domains=2)), on("a1"), nodes=[A1, BARE]) == ""


@pytest.mark.parametrize("other", [on("a1", deleting=True), on("a1", spec(namespace="other")), on("gone")])
def test_a_spread_overlooks_pods_that_terminate_or_live_elsewhere(other):
    assert feasible(spec(spreads=spread()), other) == "a1 a2 b1"


def test_a_spread_with_an_empty_selector_counts_no_bound_pod():
    assert feasible(spec(spreads=(Spread(ZONE, 1, True, ()),)), on("a1"), on("a1")) == "a1 a2 b1"


def test_a_spreads_policies_decide_which_nodes_make_a_domain():
    nodes = [A1, node("b1", "b", taints=[DEDICATED])]
    assert feasible(spec(spreads=spread()), on("a1"), nodes=nodes) == ""
    assert feasible(spec(spreads=spread(honors_node_taints=True)), on("a1"), nodes=nodes) == "a1"
    in_a = {"node_selector": where(ZONE, "In", "a")}
    assert feasible(spec(spreads=spread(), **in_a), on("a1")) == "a1 a2"
    assert feasible(spec(spreads=spread(honors_node_affinity=False), **in_a), on("a1")) == ""


def test_a_node_that_lacks_one_spreads_key_is_no_domain_for_the_others():
    assert feasible(spec(spreads=spread(HOSTNAME) + spread()), on("a1"), nodes=[A1, BARE]) == "a1"


def test_affinity_needs_one_pod_that_matches_every_term():
    both = spec(affinity=(*term(ZONE, "db"), AffinityTerm(ZONE, where("tier", "In", "gold"), None)))
    assert feasible(both, on("a1", spec("db")), on("a1", spec(labels=Labels(tier="gold")))) == ""
    assert feasible(both, on("a1", spec(labels=Labels(app="db", tier="gold")))) == "a1 a2"


def test_the_first_pod_drawn_to_its_own_kind_goes_to_any_node_with_the_key():
    assert feasible(spec(affinity=term(ZONE)), nodes=[*NODES, BARE]) == "a1 a2 b1"
    assert feasible(spec(affinity=term(ZONE)), on("b1")) == "b1"


def test_anti_affinity_binds_both_ways_and_counts_terminating_pods():
    assert feasible(spec(anti_affinity=term(ZONE)), on("a1", deleting=True), nodes=[*NODES, BARE]) == "b1 bare"
    assert feasible(spec(), on("a1", spec("db", anti_affinity=term(HOSTNAME)))) == "a2 b1"


@pytest.mark.parametrize(("priority", "left"), [(1, "a2 b1"), (0, "a2 b1"), (-1, "a1 a2 b1")])
def test_a_nominee_holds_room_unless_its_priority_is_lower(priority, left):
    assert feasible(spec(), nominee("a1", spec(cpu=4, priority=priority))) == left


def test_a_nominee_is_not_in_its_own_way():
    pod = Pod("pod", spec(cpu=4), nominated="a1")
    assert refusal(pod, A1, NODES, [pod]) is None


def test_a_nominee_repels_on_its_own_node_only_and_attracts_nowhere():
    assert feasible(spec(anti_affinity=term(ZONE)), nominee("a1", spec())) == "a2 b1"
    assert feasible(spec(spreads=spread()), nominee("a1", spec())) == "a2 b1"
    assert feasible(spec(affinity=term(ZONE, "db")), nominee("a1", spec("db"))) == ""


def test_the_anti_affinity_of_a_nominee_counts_only_if_another_inter_pod_rule_is_in_play():
    aloof = spec(anti_affinity=term(HOSTNAME))
    assert feasible(spec(), nominee("a1", aloof)) == "a1 a2 b1"
    assert feasible(spec(), nominee("a1", aloof), on("b1", aloof)) == "a2"
    assert feasible(spec(anti_affinity=term(HOSTNAME, "db")), nominee("a1", aloof)) == "a2 b1"
