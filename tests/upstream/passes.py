"""Judging a case by passes of the provisioner, as upstream's provisioning and scheduling suites do.

They run no kube-scheduler: each planned claim becomes a registered Node at once, and each pod is bound where Karpenter
planned it. A whole run would hide the plan, as a scheduler may bind a pod anywhere that it fits.
"""

from collections import Counter
from itertools import islice

from attrs import evolve

from dovetail.checking.assembly.model import assemble
from dovetail.controllers.objects.instance_types import DOLLAR
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, PODS, POOLS, WORKLOADS
from dovetail.controllers.objects.launching import offers
from dovetail.controllers.objects.machines import Condition, Node, NodeClaim
from dovetail.controllers.objects.workloads import Pod, Unplaced
from dovetail.controllers.provisioning.simulation import can_simulate, pose
from dovetail.controllers.scheduling.solve import solutions
from dovetail.explorer.runtime.system import Runtime
from tests.upstream.cases import label, scenario

# Upstream's assertions hold whatever its arbitrary choices are. This many outcomes of each pass are followed.
_OUTCOMES = 3


def load(case):
    """A scenario for each pass. It holds that pass's new pods, and the pools as they then are."""
    return [scenario({**case, **each}) for each in case.get("passes", [{}])]


def disagreements(case):
    clusters = [{CLAIMS: {}, NODES: {}, PODS: {}, WORKLOADS: {}}]
    for number, (step, loaded) in enumerate(zip(case.get("passes", [case]), load(case), strict=True), 1):
        model = assemble(loaded.scenario, []).model
        outcomes = [each for cluster in clusters for each in _provision(model, cluster, step, number)]
        assert outcomes
        for cluster, requests in outcomes:
            for key, wanted in step["then"].items():
                if (found := _observe(cluster, requests, key, wanted)) != wanted:
                    yield f"pass {number}: {key} is {found}, and upstream has {wanted}"
        clusters = [cluster for cluster, _ in outcomes]


def _provision(model, cluster, step, number):
    rows = _prepared(model.rows, cluster, step, number)
    runtime = Runtime(evolve(model, rows=rows))
    view = runtime.truth(next(runtime.initial())).seen_by(KARPENTER)
    problem = pose(view, frozenset(), consolidating=False)
    if not (can_simulate(view) and problem.pods):
        yield {kind: rows[kind] for kind in cluster}, []
        return
    for solution in islice(solutions(problem), _OUTCOMES):
        after, homes = {kind: dict(rows[kind]) for kind in cluster}, dict(solution.placed)
        for claim in solution.claims:
            name, template = f"node-{len(after[NODES])}", claim.pool.template
            machine = next(offers(model.config, claim.pool.name, claim.request, frozenset()))
            conditions = frozenset({Condition.LAUNCHED, Condition.REGISTERED})
            after[CLAIMS][name] = NodeClaim(
                name, claim.pool.name, template, provider_id=name, machine=machine, conditions=conditions
            )
            after[NODES][name] = Node(name, machine, frozenset(template.taints), registered=True)
            homes |= dict.fromkeys(claim.pods, name)
        for name, home in homes.items():
            if step.get("bind", True) and after[PODS][name].node is None:
                after[PODS][name] = evolve(after[PODS][name], node=home, unplaced=None)
        yield after, [claim.request for claim in solution.claims]


def _prepared(start, cluster, step, number):
    """The cluster so far, with this pass's changes and new pods."""
    rows = {**start, **{kind: {**cluster[kind], **start[kind]} for kind in (CLAIMS, NODES, WORKLOADS)}}
    nodes, doomed = rows[NODES], step.get("deletePodsIn", ())
    pods = {
        name: pod for name, pod in cluster[PODS].items() if not (pod.node and nodes[pod.node].machine.zone in doomed)
    }
    for index, pod in enumerate(start[PODS].values()):
        name = f"pod-{number}-{index}"
        pods[name] = evolve(pod, name=name, unplaced=Unplaced.UNSCHEDULABLE)
    if step.get("startDaemons"):
        daemons = [each.template for each in rows[WORKLOADS].values() if each.template.is_daemon]
        pods |= {
            f"{each.workload}-{node}": Pod(f"{each.workload}-{node}", each, node) for each in daemons for node in nodes
        }
    if "deleting" in step:
        kind = {"pools": POOLS, "claims": CLAIMS}[step["deleting"]]
        rows[kind] = {name: evolve(row, deleting=True, finalizer=True) for name, row in rows[kind].items()}
    return {**rows, PODS: pods}


def _observe(cluster, requests, key, wanted):
    """What the cluster shows, in the shape of `wanted`."""
    nodes = cluster[NODES]

    def homes(owner=None):
        bound = (pod for pod in cluster[PODS].values() if pod.node)
        return [nodes[pod.node] for pod in bound if owner in (None, pod.spec.labels["owner"])]

    def values(among, short):
        return " ".join(sorted({node.labels.get(label(short), "none") for node in among}))

    def skew(short):
        return sorted(Counter(node.labels[label(short)] for node in homes()).values())

    match key:
        case "nodes":
            return len(nodes)
        case "bound":
            return {owner: len(homes(owner)) for owner in wanted}
        case "hosts":
            return {owners: len({node.name for each in owners.split() for node in homes(each)}) for owners in wanted}
        case "where":
            return {owner: {short: values(homes(owner), short) for short in wanted[owner]} for owner in wanted}
        case "everyNode":
            return {short: values(nodes.values(), short) for short in wanted}
        case "taints":
            return sorted({taint.key for node in nodes.values() for taint in node.taints})
        case "price":
            return max(node.machine.price for node in nodes.values()) / DOLLAR
        case "skew":
            return {short: skew(short) for short in wanted}
        case "skewAtMost":
            return {short: max(most, *skew(short)) for short, most in wanted.items()}
        case "offered":
            return {short: _offered(requests, short) for short in wanted}
    raise KeyError(key)


def _offered(requests, short):
    """The values that this pass's claims leave the provider to choose from."""
    (found,) = {
        frozenset(
            {"zone": each.zones, "capacity": each.capacity_types}.get(short)
            or (kind.labels[label(short)] for kind in each.types)
        )
        for each in requests
    } or {frozenset()}
    return " ".join(sorted(found))
