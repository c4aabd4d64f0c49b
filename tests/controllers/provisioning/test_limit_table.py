"""Which proposed fix for limits.nodes closes which way of overrunning it."""

import pytest

from tests.controllers.clusters import PLAIN, WEB, broken, ends, judged, settled
from tests.support import node, pod, pool, workload

REACHES = {"limitComparison": "reaches"}
PLANNED = {"countPlannedNodes": True}
SERIAL = {"claimCreation": "serial"}
RESERVED = {"claimCreation": "reserved"}
ONE = {"nodes": "1"}
LIMIT = "nodes-within-limit"

# A version and behaviors; then whether the limit is broken in a batch, one by one, across pools, and in a disruption.
ROWS = {
    "old": ("v1.9", {}, True, True, True, True),
    "reaches": ("v1.9", REACHES, True, False, True, False),
    "planned": ("v1.9", PLANNED, True, True, True, False),
    "serial": ("v1.9", SERIAL, True, True, True, True),
    "reserved": ("v1.9", RESERVED, False, False, False, False),
    "all with serial": ("v1.9", REACHES | PLANNED | SERIAL, False, False, False, False),
    "all with reserved": ("v1.9", REACHES | PLANNED | RESERVED, False, False, False, False),
    "v1.11": ("v1.11", {}, True, False, True, False),
    "v1.14": ("v1.14", {}, True, False, True, False),
    "v1.14 planned": ("v1.14", PLANNED, False, False, False, False),
}
TWO_POOLS = (pool("a", limits=ONE, weight=10), pool("b", limits=ONE))


def keys(row):
    return {"karpenter": ROWS[row][0], "behaviors": ROWS[row][1]}


def by_pool(each):
    return each.pool


@pytest.mark.parametrize("row", ROWS)
def test_two_pods_in_one_batch(row):
    result = judged(LIMIT, pool(limits=ONE), workload(replicas=2), bounds={"total": 1}, **keys(row))
    assert (result.verdict == "violated") == ROWS[row][2]
    if row in ("old", "serial", "v1.11", "v1.14"):
        assert result.inevitable


@pytest.mark.parametrize("row", ROWS)
def test_pods_one_by_one(row):
    result = judged(LIMIT, pool(limits=ONE), workload(), events=[{"scale": {WEB: 2}}], bounds=PLAIN, **keys(row))
    late = judged(LIMIT, pool(limits=ONE), workload(), events=[settled(scale={WEB: 2})], **keys(row))
    # A pod that may come at any time can also join the first batch.
    assert (result.verdict == "violated") == (ROWS[row][2] or ROWS[row][3])
    # Counting planned nodes fails only while the first node is registered and not yet initialized.
    assert (late.verdict == "violated") == (ROWS[row][3] and row != "planned")


@pytest.mark.parametrize("row", ROWS)
def test_three_pods_for_two_pools(row):
    assert bool(broken(*TWO_POOLS, workload(replicas=3), check=[LIMIT], **keys(row))) == ROWS[row][4]


@pytest.mark.parametrize("row", ROWS)
def test_a_pod_arrives_while_the_only_node_is_removed(row):
    found = broken(
        pool(limits=ONE, disruption={"consolidateAfter": "0s"}),
        pod("web"),
        nodes=[node("old")],
        events=[{"apply": "Pod/web"}],
        bounds={"staleReads": 0},
        check=[{LIMIT: {"id": count, "count": count}} for count in ("all", "live", "kept")],
        **keys(row),
    )
    assert found == {"all", "live"} | ({"kept"} if ROWS[row][5] else set())


@pytest.mark.parametrize("row", ["all with serial", "all with reserved", "v1.14 planned"])
def test_a_whole_fix_spills_into_the_lighter_pool(row):
    assert ends(*TWO_POOLS, workload(replicas=3), describe=by_pool, **keys(row)) == {"a b pending"}


def test_reserving_alone_starves_the_lighter_pool():
    assert ends(*TWO_POOLS, workload(replicas=3), describe=by_pool, **keys("reserved")) == {"a pending pending"}


@pytest.mark.parametrize(("row", "end"), [("old", "a a b"), ("v1.11", "a b pending")])
def test_pods_that_come_apart_do_spill_over(row, end):
    events = [settled(scale={WEB: 2}), settled(scale={WEB: 3})]
    assert ends(*TWO_POOLS, workload(), events=events, describe=by_pool, **keys(row)) == {end}


def test_the_fix_with_serial_creation_fails_at_a_limit_of_two():
    assert broken(
        pool(limits={"nodes": "2"}), workload(), events=[{"scale": {WEB: 3}}], check=[LIMIT], **keys("all with serial")
    )


@pytest.mark.parametrize(("row", "end"), [("reaches", "medium"), ("planned", "pending"), ("v1.11", "pending")])
def test_a_limit_of_no_nodes(row, end):
    assert ends(pool(limits={"nodes": "0"}), workload(), **keys(row)) == {end}
