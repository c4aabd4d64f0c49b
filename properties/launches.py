"""Properties of launches: no instance is duplicated, wasted or leaked, and the cluster settles."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.cluster.state import KNOWN_CLAIMS
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, View
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.remarks import counted, listed
from dovetail.controllers.objects.scenario import Check
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement
from dovetail.explorer.runtime.writes import Assign
from dovetail.explorer.search.system import Mark, Sign
from dovetail.properties.base import Liveness, Property, workload_pods
from dovetail.properties.disruption import deleted_by_queue


class OneInstancePerClaim(Property):
    """No NodeClaim is launched twice.

    Until a claim's status is written, the only record of its launch is in Karpenter's memory. A restart in that gap
    calls the provider again. Add the fault `restart` to look for it.
    """

    name = "one-instance-per-claim"
    kinds = (INSTANCES,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        if change.before is None and self.covers_pool(change.after.machine.pool):
            claim = change.after.claim
            twice = sum(instance.claim == claim for instance in truth[INSTANCES].values()) > 1
            yield self.breach(f"NodeClaim/{claim}", f"NodeClaim {claim} is launched twice") if twice else self.exercised


class NoSurplusLaunch(Liveness):
    """No node launched during the run is removed as empty, or left at the end, without ever having run a workload pod.

    A surplus node costs money and shows that Karpenter misjudged the demand: it launched twice for one pod, or for a
    pod that a scheduler then put elsewhere. DaemonSet pods do not count as use.
    """

    name = "no-surplus-launch"
    by_default = False
    progress = False
    kinds = (INSTANCES, PODS, CLAIMS)

    def __init__(self, check: Check) -> None:
        super().__init__(check)
        self._unused = self.ghost(follows=INSTANCES)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        after = change.after
        if change.kind is INSTANCES:
            if change.before is None and self.covers_pool(after.machine.pool):
                yield Assign(self._unused, change.name, True)
        elif change.kind is PODS:
            if after and after.node and not after.spec.is_daemon and self.covers_pod(after.spec):
                yield Assign(self._unused, after.node, None)
        elif deleted := deleted_by_queue(truth, actor, change):
            node = deleted.claim.provider_id
            if deleted.command.reason is Reason.EMPTY and node in truth[self._unused]:
                yield self.breach(f"Node/{node}", f"Node {node} is removed as empty, and has never run a pod")

    def open(self, truth: View) -> Iterator[str]:
        return iter(truth[self._unused])

    def blame(self, truth: View, subject: str) -> Breach:
        return self.breach(f"Node/{subject}", f"Node {subject} was launched, and never runs a pod")


class NoLeakedInstance(Liveness):
    """In the end, every instance has a NodeClaim, and every NodeClaim an initialized node.

    Karpenter's own garbage collection removes a claim that has no instance, but never an instance that has no claim,
    and initialization has no timeout. Some providers collect such instances: see `collectInstances`.
    """

    name = "no-leaked-instance"

    def open(self, truth: View) -> Iterator[tuple[str, str]]:
        claims = [claim for claim in truth[CLAIMS].values() if self.covers_pool(claim.pool)]
        owned = {claim.provider_id for claim in claims}
        for name, instance in truth[INSTANCES].items():
            if instance.claim is not None and self.covers_pool(instance.machine.pool) and name not in owned:
                yield "Instance", name
        for claim in claims:
            node = truth[NODES].get(claim.provider_id or "")
            if node is None or not node.initialized:
                yield "NodeClaim", claim.name

    def blame(self, truth: View, subject: tuple[str, str]) -> Breach:
        kind, name = subject
        fault = "runs on, and no NodeClaim owns it" if kind == "Instance" else "never has an initialized node"
        return self.breach(f"{kind}/{name}", f"{kind} {name} {fault}")


class StateSyncs(Liveness):
    """Karpenter's sync gate always opens again.

    While cluster state knows of a NodeClaim that has not launched, all provisioning and disruption wait, in every pool.
    If such an entry outlives its claim, they wait until a restart.
    """

    name = "state-syncs"

    def _unlaunched(self, truth: View) -> list[str]:
        known = truth[KNOWN_CLAIMS]
        return [name for name, claim in known.items() if not claim.provider_id and self.covers_pool(claim.pool)]

    def open(self, truth: View) -> list[None]:
        return [None] if self._unlaunched(truth) else []

    def blame(self, truth: View, subject: None) -> Breach:
        waiting = self._unlaunched(truth)
        gone = "" if any(name in truth[CLAIMS] for name in waiting) else ", which no longer exists"
        message = f"Cluster state waits for ever for the launch of {listed(waiting)}{gone}"
        return self.breach(f"NodeClaim/{waiting[0]}", message)


class ClusterSettles(Liveness):
    """Creating and deleting NodeClaims comes to an end.

    It fails on a loop: a launch that fails and is repeated, or a node that is removed and then needed again.
    """

    name = "cluster-settles"
    kinds = (CLAIMS,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        if None in (change.before, change.after) and self.covers_pool((change.before or change.after).pool):
            yield Mark(self.check.id, Sign.NON_PROGRESS)

    def blame(self, truth: View, subject: object) -> Breach:
        pools = sorted({claim.pool for claim in truth[CLAIMS].values() if self.covers_pool(claim.pool)})
        culprit = f"NodePool/{pools[0]}" if len(pools) == 1 else "cluster"
        return self.breach(culprit, "NodeClaims are created and deleted for ever")


class SettlesAt(ClusterSettles):
    """After the last event, every run settles with the given nodes and pending pods.

    The option `nodes` maps a pool to its number of Nodes; a pool that is left out may have any number. `pending` is the
    number of pods that are left unbound.
    """

    name = "settles-at"
    options = frozenset({"nodes", "pending"})
    by_default = False

    def _differences(self, truth: View) -> Iterator[tuple[str, str]]:
        for pool, wanted in self.check.nodes.items():
            nodes = sum(node.machine.pool == pool for node in truth[NODES].values())
            if nodes != wanted:
                yield f"NodePool/{pool}", f"{counted(nodes, 'node')} in {pool}, not {wanted}"
        pending = sum(self.covers_pod(pod.spec) for pod in workload_pods(truth, None))
        if self.check.pending not in (None, pending):
            yield "cluster", f"{counted(pending, 'pending pod')}, not {self.check.pending}"

    def open(self, truth: View) -> list[str]:
        return ["counts"] if any(self._differences(truth)) else []

    def occurs(self, truth: View) -> bool:
        return True

    def blame(self, truth: View, subject: object) -> Breach:
        if subject is None:
            return super().blame(truth, subject)
        culprits, differences = zip(*self._differences(truth), strict=True)
        return self.breach(culprits[0], f"The cluster ends with {'; and '.join(differences)}")
