"""`why` beside real Karpenter, on generated dumps."""

import json
from random import Random

import pytest

from benchmarks.dumps import UP, ZONES, as_list, disruption_budget, machine, node_pool, workload
from dovetail.checking.assembly.model import assemble
from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.objects import TRANSLATIONS, condition_of
from dovetail.confirm.protocol import Host
from dovetail.controllers.objects.kinds import CLAIMS, NODES
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.scenarios.loader import load

CPUS = {"large": 2, "xlarge": 4, "2xlarge": 8}
TYPES = [
    {
        "name": f"m6i.{size}",
        "cpu": cpus,
        "memory": f"{4 * cpus}Gi",
        "price": round(0.05 * cpus - 0.001 * number, 3),
        "allocatable": {"cpu": f"{1000 * cpus - 90}m", "memory": f"{3 * cpus}Gi"},
    }
    for number, (size, cpus) in enumerate(CPUS.items())
]
# Two turns of the disruption loop, and its wait for validation.
PATIENCE_SECONDS = 45


def generated(seed):
    """Up to five nodes, no two with as many pods, as Karpenter breaks a tie by the order of a Go map."""
    luck = Random(seed)
    disruption = {
        "consolidationPolicy": luck.choice(["WhenEmptyOrUnderutilized"] * 4 + ["WhenEmpty"]),
        "budgets": [{"nodes": luck.choice(["0", "1", "1", "2", "100%", "100%"])}],
    }
    objects = [node_pool(disruption=disruption, limits={"cpu": luck.choice(["12", "100", "100"])})]
    # The provisioner and drift race each other, so a dump has work for only one of them.
    trouble = luck.choice(["pending", "drift", None, None])
    loads = luck.sample(luck.choice([(0, 1, 3, 5, 7), (1, 2, 4, 6, 10), (1, 2, 4, 6, 10)]), luck.randint(2, 5))
    for number, pods in enumerate(loads):
        name, size = f"node-{number}", luck.choice(list(CPUS))
        claimed = [*UP, "Drifted"] if trouble == "drift" and number == 0 else UP
        node, claim = machine(name, size, zone=luck.choice(ZONES), claimed=claimed)
        if luck.random() < 0.15:
            node["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
        cpu = f"{int(CPUS[size] * luck.choice([200, 450, 800]) / max(pods, 1))}m"
        zoned = {"topology.kubernetes.io/zone": node["metadata"]["labels"]["topology.kubernetes.io/zone"]}
        objects += [
            node,
            claim,
            *workload(f"app-{number}", [name] * pods, cpu=cpu, nodeSelector=luck.choice([{}, {}, zoned])),
        ]
        if luck.random() < 0.3:
            objects.append(disruption_budget(f"app-{number}", minAvailable=luck.choice([pods, "50%"])))
    if trouble == "pending":
        objects += workload("late", [None] * luck.randint(1, 2), cpu=luck.choice(["7500m", "9"]))
    return objects


def first_action(program, scenario):
    with Host(program) as host:
        cluster = RealCluster(host, assemble(scenario, (), keep_names=True).model, {}, seed=0)
        cluster.start()
        for translation in TRANSLATIONS:
            cluster.populate(translation)
            calls.serve(cluster)
        cluster.hold(())
        end, old = cluster.now + PATIENCE_SECONDS, set(cluster.truth[CLAIMS])
        while cluster.now < end:
            calls.serve(cluster)
            new = [claim.pool for name, claim in cluster.truth[CLAIMS].items() if name not in old]
            if tainted := sorted(name for name, node in cluster.truth[NODES].items() if DISRUPTED in node.taints):
                reason = condition_of(cluster.stored(CLAIMS, tainted[0]), "DisruptionReason")["reason"]
                return {"action": "replace" if new else "delete", "reason": reason, "nodes": tainted, "pools": new}
            if new:
                return {"action": "launch", "reason": None, "nodes": [], "pools": new}
            calls.wait(cluster, 1)
    return {"action": "none", "reason": None, "nodes": [], "pools": []}


@pytest.mark.parametrize("seed", [n if n < 4 else pytest.param(n, marks=pytest.mark.thorough) for n in range(50)])
def test_why_names_what_karpenter_does_first(dovetail, program, tmp_path, seed):
    dump, types, scenario = (tmp_path / f"{name}.json" for name in ("dump", "types", "scenario"))
    dump.write_text(as_list(generated(seed)))
    types.write_text(json.dumps(TYPES))
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "manifests": [dump.name], "instanceTypes": TYPES}
    scenario.write_text(json.dumps(head))
    result = dovetail("why", dump, "--instance-types", types, "-o", "json")
    assert result.code == 0, result.err
    first = json.loads(result.out)["why"]["first"]
    print(first.pop("summary"))
    assert first == first_action(program("v1.14"), load(scenario).scenario)
