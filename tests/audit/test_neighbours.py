"""Rules that tie two workloads together."""

import pytest

from tests.audited import HOSTNAME, ZONE, apart, deployment, document, one_of, pdb, pool, selector, spread
from tests.storage import storage_class, with_claim_template

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TWO_ZONES = pool(requires=[one_of(ZONE, "a", "b")])
ERROR, WARNING = [("error", "pods-schedulable")], [("warning", "pods-schedulable")]
OVER_LIMITS = [("error", "fits-within-limits")]
CACHE = deployment("cache")


def near(key, *apps, **affinity):
    terms = [{"topologyKey": key, "labelSelector": selector(app)} for app in apps or ["cache"]]
    return {"affinity": {"podAffinity": {REQUIRED: terms}} | affinity}


def in_zone(zone):
    return {"nodeSelector": {ZONE: zone}}


def on_port(port):
    return {"containers": [{"name": "app", "image": "app", "ports": [{"containerPort": port, "hostPort": port}]}]}


def of_tier(name, **pod):
    """One of several workloads whose pods are all labelled `app: tier`."""
    given = deployment("tier", **pod)
    return given | {"metadata": {"name": name}}


def found(result):
    assert result.report["audit"]["doubts"] == []
    return [(severity, name) for severity, name, _, _ in result.summary]


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([deployment(**near(ZONE)), CACHE], []),
        ([deployment(**near(ZONE), **in_zone("a")), deployment("cache", **in_zone("b"))], ERROR),
        ([deployment(**near(ZONE), **in_zone("a")), CACHE], WARNING),
        ([with_claim_template(deployment(kind="StatefulSet", **near(ZONE))), storage_class(), CACHE], WARNING),
        ([deployment(**near(HOSTNAME)), CACHE], []),
        ([deployment(cpu=3, **near(HOSTNAME)), deployment("cache", cpu=3)], ERROR),
        ([deployment(cpu=2, **near(HOSTNAME)), CACHE], WARNING),
        ([deployment(replicas=9, **near(HOSTNAME)), CACHE], ERROR),
        ([deployment(**near(HOSTNAME), **in_zone("a")), deployment("cache", **in_zone("b"))], ERROR),
        ([deployment(**near(HOSTNAME), **on_port(80)), deployment("cache", **on_port(80))], ERROR),
        ([deployment(**near(HOSTNAME)), deployment("cache", **apart())], ERROR),
        ([deployment(replicas=2, **near(HOSTNAME, **apart()["affinity"])), CACHE], ERROR),
        ([deployment(replicas=2, **near(HOSTNAME, **apart()["affinity"])), deployment("cache", 2)], []),
        ([deployment(**near(ZONE)), deployment("cache", **near(ZONE, "web"))], ERROR),
        ([deployment(**near(ZONE, "cache", "db")), CACHE, deployment("db")], ERROR),
        ([deployment(**near(ZONE)), CACHE | {"metadata": {"name": "cache", "namespace": "data"}}], ERROR),
    ],
)
def test_required_affinity(unsearched, documents, expected):
    assert found(unsearched(TWO_ZONES, *documents)) == expected


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([deployment(**apart(ZONE, "cache")), CACHE], []),
        ([deployment(**apart(ZONE, "cache")), deployment("cache", 2)], WARNING),
        ([deployment(**apart(ZONE, "cache"), **in_zone("a")), deployment("cache", 2, **in_zone("b"))], []),
        ([deployment(**apart(ZONE, "cache"), **in_zone("a")), deployment("cache", **in_zone("a"))], ERROR),
        ([deployment(**apart(ZONE, "cache")), deployment("cache", 2, **spread(ZONE, app="cache"))], ERROR),
        ([of_tier(name, **apart(ZONE, "tier")) for name in "ab"], []),
        ([of_tier(name, **apart(ZONE, "tier")) for name in "abc"], ERROR),
    ],
)
def test_required_anti_affinity_over_zones(unsearched, documents, expected):
    assert found(unsearched(TWO_ZONES, *documents)) == expected


@pytest.mark.parametrize(
    "documents",
    [
        [of_tier(name, **apart(HOSTNAME, "tier")) for name in "abc"],
        [deployment(replicas=2, kind="StatefulSet", **on_port(80)), deployment("api", **on_port(80))],
    ],
    ids=["anti-affinity", "a host port"],
)
def test_workloads_that_cannot_share_a_node_are_charged_one_each(unsearched, documents):
    result = unsearched(pool(limits={"cpu": 4}), *documents)
    assert (found(result), result.only["help"]) == (OVER_LIMITS, "raise spec.limits.cpu to 6, or let them share nodes")
    assert found(unsearched(pool(limits={"cpu": 6}), *documents)) == []


def test_a_shared_spread_counts_the_replicas_of_all(unsearched):
    three = [of_tier(name, **spread(ZONE, app="tier", minDomains=3)) for name in "abc"]
    assert set(found(unsearched(TWO_ZONES, *three))) == set(ERROR)
    assert found(unsearched(TWO_ZONES, *three[:2])) == []
    three = [of_tier(name, **spread(HOSTNAME, app="tier")) for name in "abc"]
    assert found(unsearched(pool(limits={"cpu": 4}), *three)) == [("error", "drift-completes")]


def test_one_pdb_over_two_workloads_can_let_all_of_one_go(audit):
    both = of_tier("a", replicas=2), of_tier("b", replicas=2)
    assert found(audit(pool(), *both, pdb("tier", minAvailable=2))) == [("warning", "keeps-a-replica")]
    assert found(audit(pool(), *both, pdb("tier", minAvailable=3))) == []


@pytest.mark.parametrize(("value", "severity"), [(0, "error"), (-1, "warning")])
def test_pods_that_give_way_may_be_left_without_room(unsearched, value, severity):
    filler = deployment("filler", 2, cpu=1, priorityClassName="low")
    low = document("scheduling.k8s.io/v1", "PriorityClass", "low", value=value)
    result = unsearched(pool(limits={"cpu": 4}), deployment(replicas=2, cpu=1), filler, low)
    assert found(result) == [(severity, "fits-within-limits")]


@pytest.mark.parametrize("rule", [near(ZONE), apart(ZONE, "cache")], ids=["affinity", "anti-affinity"])
def test_a_rule_about_pods_outside_karpenter_has_no_verdict(unsearched, rule):
    outside = deployment("cache", nodeSelector={"eks.amazonaws.com/nodegroup": "system"})
    assert unsearched(pool(), deployment(**rule), outside).code == 3
