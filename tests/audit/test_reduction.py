"""The reduced audit finds what a search of the real cluster finds.

The real cluster is written here from the manifests alone, with none of the audit's code: it has every replica, the
DaemonSet, the percentages and the limits, and its nodes are those that the model itself launches. The workload selects
its pool, so the nodes that a cluster has outside Karpenter, and this one lacks, would play no part.
"""

import random

import pytest
import yaml

from dovetail.audit.advice import rules
from dovetail.checking.check import check
from dovetail.explorer.search.caps import Caps
from dovetail.scenarios.loader import load
from tests.audited import HOSTNAME, PINNED, PROTECTED, ZONE, apart, deployment, one_of, pdb, pool, spread

ZONES = ["a", "b"]
TYPES = [
    {"name": "small", "cpu": 2, "memory": "8Gi", "price": 0.1},
    {"name": "large", "cpu": 4, "memory": "16Gi", "price": 0.2},
]
KEEPS_A_REPLICA = {"min-available": {"id": "keeps-a-replica", "atLeast": 1}}
MOST_STATES = 6000
DYNAMIC, STATIC = range(170), range(1000, 1030)
QUICK = (
    0,
    1,
    2,
    4,
    6,
    7,
    12,
    13,
    17,
    19,
    22,
    23,
    25,
    26,
    28,
    31,
    41,
    43,
    50,
    52,
    60,
    121,
    1002,
    1003,
    1007,
    1013,
    1027,
)
"""Small ones, with every kind of finding and with none. In 2, replacements raise a budget of 50%. In 12, 60 and 121, a
limit leaves too few nodes for a spread. In 52, the scheduler does not wait for a second zone."""


def configuration(seed):
    pick = random.Random(seed).choice
    replicas = pick([2, 3, 3, 4, 5])
    traits = pick(
        [
            *[{}] * 4,
            {"annotations": PROTECTED},
            {"tolerations": [{"operator": "Exists"}]},
            {"terminationGracePeriodSeconds": 900},
        ]
    )
    rules = pick([{}, {}, {}, apart(HOSTNAME), spread(ZONE)])
    guards = [{"maxUnavailable": each} for each in (0, 1, 2, "10%", "100%")]
    guards += [{"minAvailable": each} for each in (1, replicas, "50%", "80%")]
    guard = pick([None, None, None, *guards])
    return [
        pool(
            types=pick([["small"], ["large"], ["small", "large"]]),
            requires=[one_of(ZONE, *ZONES)],
            budgets=pick([None, None, *([{"nodes": each}] for each in ("0", "1", "2", "50%", "100%"))]),
            node=pick([{}, {"terminationGracePeriod": "10m"}]),
            disruption={"consolidateAfter": pick(["Never", "Never", "1m"])},
            limits=pick([{}, {}, {"cpu": 4}, {"cpu": 8}]),
        ),
        deployment(replicas=replicas, cpu=pick(["450m", "900m", "1800m"]), **PINNED, **traits, **rules),
        *([pdb(**guard)] if guard else []),
        *pick([[], [], [deployment("agent", kind="DaemonSet", cpu="150m")]]),
    ]


def static_configuration(seed):
    """The same workloads, on a static pool."""
    pick = random.Random(seed).choice
    node_pool, *rest = configuration(seed)
    nodes = pick([1, 2, 2])
    limits = pick([{}, {}, {"nodes": nodes}, {"nodes": nodes + 1}])
    node_pool["spec"] |= {"replicas": nodes, "limits": limits}
    node_pool["spec"]["disruption"]["consolidateAfter"] = "Never"
    return [node_pool, *rest]


class TooLargeError(Exception):
    pass


def search(folder, documents, checks, nodes=()):
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "zones": ZONES, "instanceTypes": TYPES}
    head |= {"bounds": {"total": 0}, "check": checks, "nodes": list(nodes)}
    (folder / "real.yaml").write_text(yaml.safe_dump_all([head, *documents]))
    run = check(load(folder / "real.yaml"), caps=Caps(states=MOST_STATES)).run
    if not run.complete:
        raise TooLargeError
    return run


def violated(run):
    return {each.name for each in run.properties if each.verdict == "violated"}


def tightness(outcome):
    """Of the clusters in which most pods run, the one that has most to lose with a node comes first."""
    counts = sorted(-node.pods.count("Deployment/web") for node in outcome.nodes)
    return len(outcome.pending), counts, len(outcome.nodes)


def found_at_full_size(folder, documents):
    spec = documents[0]["spec"]
    growth = search(folder, documents, ["pods-scheduled", "cluster-settles"])
    settled = min(growth.outcomes, key=tightness)
    if settled.pending:
        return {"fits-within-limits"}
    nodes = [
        {"name": f"n{at}", "pool": "default", "instanceType": node.instance_type, "zone": node.zone}
        | {"pods": [each for each in node.pods if each == "Deployment/web"]}
        for at, node in enumerate(settled.nodes)
    ]
    checks = ["termination-completes", "pods-scheduled", "cluster-settles", "min-available", KEEPS_A_REPLICA]
    drifted = [node | {"drifted": True} for node in nodes]
    found = violated(growth) | violated(search(folder, documents, ["drift-completes", *checks], drifted))
    allows_large = "large" in spec["template"]["spec"]["requirements"][-1]["values"]
    if spec["disruption"]["consolidateAfter"] != "Never" and allows_large and not spec["limits"]:
        found |= violated(search(folder, documents, checks, [node | {"instanceType": "large"} for node in nodes]))
    # One cause is one finding.
    if spec["disruption"].get("budgets") == [{"nodes": "0"}]:
        return {"budget-opens"} | found - {"drift-completes"}
    return found - ({"keeps-a-replica"} if "min-available" in found else set())


def found_by_audit(audit, folder, documents):
    (folder / "types.yaml").write_text(yaml.safe_dump(TYPES))
    found = {each["property"] for each in audit(*documents, "--instance-types", "types.yaml").findings}
    # The real cluster has no update of the workload, and no property there stands for a rule of advice.
    found -= {"rollout-completes", *rules()}
    if "fits-within-limits" in found:
        return {"fits-within-limits"}
    # Behind a closed budget, the audit also names what would hold the rollout once it opens.
    return found - ({"drift-completes"} if "budget-opens" in found else set())


def agree(audit, folder, seed):
    documents = (static_configuration if seed in STATIC else configuration)(seed)
    expected = found_at_full_size(folder, documents)
    assert found_by_audit(audit, folder, documents) == expected


@pytest.mark.parametrize("seed", QUICK)
def test_the_reduced_audit_agrees_with_a_search_at_full_size(audit, tmp_path, seed):
    agree(audit, tmp_path, seed)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", [each for each in (*DYNAMIC, *STATIC) if each not in QUICK])
def test_it_agrees_on_all_that_are_small_enough(audit, tmp_path, seed):
    try:
        agree(audit, tmp_path, seed)
    except TooLargeError:
        pytest.skip(f"a search at full size has over {MOST_STATES:,} states")
