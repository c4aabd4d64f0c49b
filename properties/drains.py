"""Properties of draining: which pods are evicted, in what order, and that termination finishes."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.controllers.catalog import possible
from dovetail.controllers.cluster.deadlines import time_left
from dovetail.controllers.cluster.pods import OUTLIVED, TIMED_DO_NOT_DISRUPT
from dovetail.controllers.objects.kinds import (
    CLAIMS,
    INSTANCES,
    KARPENTER,
    NODES,
    PDBS,
    PODS,
    WORKLOADS,
    View,
    claim_of,
)
from dovetail.controllers.objects.labels import DISRUPTED, untolerated
from dovetail.controllers.objects.machines import Phase
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.possibilities import DISRUPTION, NODE_REMOVAL, SOME_PDB, UNLISTED_SPECS
from dovetail.controllers.objects.remarks import counted, listed
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES, Owner, Pod, PodDisruptionBudget
from dovetail.controllers.termination.evictions import EVICTION_QUEUE
from dovetail.controllers.termination.nodes import TERMINATION
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Liveness, Property, workload_pods
from dovetail.properties.disruption import OfDisruption, deleted_by_queue


class EmptyMeansEmpty(OfDisruption):
    """A node that is deleted as empty runs no workload pod at that moment.

    The last check for emptiness comes before the taint. A pod that binds in between, or whose binding Karpenter has not
    yet seen, is drained with the node.
    """

    name = "empty-means-empty"
    pool_field = "spec.disruption.consolidateAfter"
    kinds = (CLAIMS,)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        deleted = deleted_by_queue(truth, actor, change)
        if deleted and deleted.command.reason is Reason.EMPTY and self.covers_pool(deleted.claim.pool):
            node = deleted.claim.provider_id
            pods = listed(pod.name for pod in workload_pods(truth, node) if self.covers_pod(pod.spec))
            yield (
                self.breach(f"Node/{node}", f"Node {node} is deleted as empty while it runs {pods}")
                if pods
                else self.exercised
            )


class ProtectedPodsStay(Property):
    """Voluntary disruption deletes no node that runs a `do-not-disrupt` pod, unless the pool's grace period allows it.

    With a `terminationGracePeriod`, drift may take such a node. Otherwise the annotation is checked only when a command
    is admitted, so a pod that arrives or gains it later is not noticed.
    """

    name = "protected-pods-stay"
    kinds = (CLAIMS,)

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        templates = (each.template for each in scenario.every_workload)
        protects = any(each.do_not_disrupt or each.protected_seconds for each in templates)
        return possible(scenario, DISRUPTION) and (protects or possible(scenario, UNLISTED_SPECS))

    def _protected(self, truth: View) -> Iterator[Pod]:
        timed = TIMED_DO_NOT_DISRUPT(truth)
        for pod in truth[PODS].values():
            young = timed and pod.spec.protected_seconds is not None and pod.name not in truth[OUTLIVED]
            if pod.node and pod.active and self.covers_pod(pod.spec) and (pod.spec.do_not_disrupt or young):
                yield pod

    def inspect(self, truth: View) -> Iterator[Breach | Mark]:
        if any(self._protected(truth)):
            yield self.exercised

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        deleted = deleted_by_queue(truth, actor, change)
        if deleted is None or not self.covers_pool(deleted.claim.pool):
            return
        command, claim = deleted
        if command.reason is not Reason.DRIFTED or claim.template.grace_seconds is None:
            for pod in self._protected(truth):
                if pod.node == claim.provider_id:
                    message = f"Node {pod.node} is deleted while it runs {pod.name}, which has do-not-disrupt"
                    yield self.breach(pod.spec.workload, message)


def _evicted(actor: Actor, change: Change) -> Pod | None:
    before, after = change.before, change.after
    ended = before and before.active and (after is None or after.deleting)
    return before if actor[0] in (EVICTION_QUEUE.name, TERMINATION.name) and ended else None


class MinAvailable(Property):
    """Karpenter's evictions and deletes never take a workload's Ready pods below its PDB, or below `atLeast`.

    An eviction honours PDBs, but the delete at the end of a `terminationGracePeriod` does not, and a pod that tolerates
    the disruption taint simply dies with its node. `atLeast` is a count, or a percentage of the replicas; it shows what
    a workload with no PDB can lose.
    """

    name = "min-available"
    options = frozenset({"atLeast"})
    kinds = (PODS, INSTANCES)

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, NODE_REMOVAL) and possible(scenario, SOME_PDB)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        if change.kind is PODS:
            lost = [pod] if (pod := _evicted(actor, change)) else []
        else:
            stopped = change.before and change.after and change.before.phase is not change.after.phase is Phase.STOPPING
            lost = workload_pods(truth, change.name) if stopped else []
        for pod in lost:
            node = truth[NODES].get(pod.node or "")
            if pod.ready and self.covers_pod(pod.spec) and self.covers_pool(node.machine.pool if node else None):
                yield from self._judge(truth, pod)

    def availability(self, truth: View, lost: Pod) -> Iterator[tuple[PodDisruptionBudget | None, int, int]]:
        """Each PDB that covers a pod, or None for `atLeast`, with the Ready pods that it has and that it asks for."""
        running = {name for name, instance in truth[INSTANCES].items() if instance.phase is not Phase.STOPPING}
        for budget, peers, floor in self._floors(truth, lost):
            yield budget, sum(pod.ready and pod.active and pod.node in running for pod in peers), floor

    def _judge(self, truth: View, lost: Pod) -> Iterator[Judgement]:
        for budget, ready, floor in self.availability(truth, lost):
            source = f"PDB {budget.name}" if budget else "atLeast"
            field, owner = (budget.bound_field, f"PodDisruptionBudget/{budget.name}") if budget else ("", "")
            message = f"{lost.spec.workload} is down to {counted(ready, 'Ready pod')}; {source} asks for {floor}"
            yield (
                self.breach(lost.spec.workload, message, field=field, owner=owner) if ready < floor else self.exercised
            )

    def _floors(self, truth: View, lost: Pod) -> Iterator[tuple[PodDisruptionBudget | None, list[Pod], int]]:
        pods = truth[PODS].values()
        if self.check.at_least is not None:
            if not lost.spec.is_daemon or self.check.workload:
                peers = [pod for pod in pods if pod.spec.workload == lost.spec.workload]
                yield None, peers, self.check.at_least.of(_scale(truth, peers))
            return
        for budget in truth[PDBS].values():
            if budget.covers(lost.spec):
                peers = [pod for pod in pods if budget.covers(pod.spec)]
                scale = _scale(truth, peers)
                if budget.min_available is not None:
                    yield budget, peers, budget.min_available.of(scale)
                elif budget.max_unavailable is not None:
                    yield budget, peers, scale - budget.max_unavailable.of(scale)


def _scale(truth: View, pods: list[Pod]) -> int:
    """How many of these pods their owners want."""
    workloads = truth[WORKLOADS]
    scaled = {
        pod.spec.workload for pod in pods if pod.spec.workload in workloads and pod.spec.owner is not Owner.DAEMON_SET
    }
    return sum(workloads[name].replicas for name in scaled) + sum(pod.spec.workload not in scaled for pod in pods)


class DrainOrder(Property):
    """No pod is evicted while one of an earlier tier is still waiting on its node.

    The tiers are ordinary pods, DaemonSet pods, critical pods and critical DaemonSet pods. Critical means the priority
    class `system-cluster-critical` or `system-node-critical`. A pod that a `terminationGracePeriod` forces out may go
    at any time, and a pod whose binding Karpenter has not seen does not count.
    """

    name = "drain-order"
    kinds = (PODS,)

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, NODE_REMOVAL)

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        pod = _evicted(actor, change)
        claim = claim_of(truth, pod.node) if pod and pod.node else None
        if pod is None or not self.covers_pod(pod.spec) or not self.covers_pool(claim.pool if claim else None):
            return
        left = time_left(truth, claim) if claim else None
        if left is not None and pod.spec.grace_seconds >= left:
            return
        seen = truth.seen_by(KARPENTER)[PODS]
        earlier = [
            name
            for name, other in truth[PODS].items()
            if other.node == pod.node and name in seen and seen[name].node == pod.node and not other.finished
            if not other.overdue and untolerated([DISRUPTED], other.spec.tolerations) and _tier(other) < _tier(pod)
        ]
        message = f"Pod {pod.name} is evicted while {listed(earlier)} is still on {pod.node}"
        yield self.breach(pod.spec.workload, message) if earlier else self.exercised


def _tier(pod: Pod) -> int:
    return 2 * (pod.spec.priority_class in CRITICAL_PRIORITIES) + pod.spec.is_daemon


class TerminationCompletes(Liveness):
    """Every deleting node goes away.

    With no `terminationGracePeriod`, a PDB that allows no eviction or a `do-not-disrupt` pod keeps its node draining
    for ever. The node uses up its pool's disruption budget all that time.
    """

    name = "termination-completes"

    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, NODE_REMOVAL)

    def open(self, truth: View) -> Iterator[str]:
        claims = (name for name, claim in truth[CLAIMS].items() if claim.deleting and self.covers_pool(claim.pool))
        nodes = (name for name, node in truth[NODES].items() if node.deleting and self.covers_pool(node.machine.pool))
        return iter(dict.fromkeys((*claims, *nodes)))

    def blame(self, truth: View, subject: str) -> Breach:
        pods = listed(pod.name for pod in workload_pods(truth, subject))
        return self.breach(
            f"Node/{subject}", f"Node {subject} is deleting for ever" + (f": it still runs {pods}" if pods else "")
        )
