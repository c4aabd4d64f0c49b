"""Properties of scheduling: pods are bound, and only to nodes that meet their constraints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.controllers.catalog import possible
from dovetail.controllers.nomination.placing import Placed
from dovetail.controllers.objects.fleet import FLEET_LAUNCH
from dovetail.controllers.objects.kinds import CLAIMS, NODES, PODS, POOLS, WORKLOADS, View
from dovetail.controllers.objects.labels import CORDONED, DISRUPTED, NOT_READY, selects
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.possibilities import SOME_PODS, UNLISTED_SPECS
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.volumes import VolumeBinding
from dovetail.controllers.objects.workloads import Pod, PodSpec
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach, Change, Judgement
from dovetail.explorer.search.system import Mark
from dovetail.properties.base import Liveness, Property, workload_pods
from dovetail.properties.feasibility import broken_constraint
from dovetail.properties.launchable import why_not
from dovetail.properties.serving import could_serve


class _OfPods(Property):
    @classmethod
    def applies(cls, scenario: Scenario) -> bool:
        return possible(scenario, SOME_PODS)


class PodsScheduled(_OfPods, Liveness):
    """In the end, every pod is bound to a node.

    A pod is excused if it has a scheduling gate, or if no node has room for it and no pool could serve it within its
    limits and despite the faults that always strike. A member of a gang is excused unless the whole gang could be
    served, and a pod of Volcano's unless its queue's capability has room. Lack of room does not excuse a daemon.

    To find pods that fit no pool at all, check pods-schedulable.
    """

    name = "pods-scheduled"

    def _unbound(self, truth: View) -> list[Pod]:
        return [pod for pod in workload_pods(truth, None) if self.covers_pod(pod.spec) and not pod.gated]

    def occurs(self, truth: View) -> bool:
        return bool(self._unbound(truth))

    def open(self, truth: View) -> Iterator[str]:
        return (pod.name for pod in self._unbound(truth) if could_serve(truth, pod, self.check.pool))

    def blame(self, truth: View, subject: str) -> Breach:
        pod = truth[PODS][subject]
        message = f"Pod {subject} stays pending, although {could_serve(truth, pod, self.check.pool)}"
        return self.breach(pod.spec.workload, message)


def _why_never(scenario: Scenario, pod: PodSpec, pool: NodePool, daemons: Sequence[PodSpec]) -> str | None:
    """Why the pool can hold the pod under no version of its node class."""
    versions = scenario.every_offerings(pool.template)
    reasons = [
        why_not(pod, pool, each.types, each.zones, daemons, scenario.behaviors[FLEET_LAUNCH]) for each in versions
    ]
    return reasons[-1] if all(reasons) else None


class PodsSchedulable(_OfPods):
    """Some pool or node could hold each pod at all.

    It looks at taints, selectors, affinity to nodes, the zones of volumes and size beside the DaemonSets, and gives the
    reason for each pool. It ignores limits and other pods. A workload whose pods admission refuses also violates it.
    """

    name = "pods-schedulable"

    def needs_search(self, scenario: Scenario) -> bool:
        """A pod that no pool can hold may never be created, or may have a node for only part of the run."""
        if possible(scenario, UNLISTED_SPECS):
            return True
        templates = dict.fromkeys(each.template for each in scenario.every_workload)
        if any(each.volumes or each.refusal for each in templates):
            return True
        daemons = [each for each in templates if each.is_daemon]
        pools = [each for each in scenario.every_pool if self.covers_pool(each.name)]
        return any(
            all(_why_never(scenario, pod, pool, daemons) for pool in pools)
            for pod in templates
            if not pod.is_daemon and self.covers_pod(pod)
        )

    def inspect(self, truth: View) -> Iterator[Breach | Mark]:
        for spec in (each.template for each in truth[WORKLOADS].values() if each.replicas):
            if spec.refusal and self.covers_pod(spec):
                yield self.breach(spec.workload, f"The API server refuses the pods of {spec.workload}: {spec.refusal}")
        pending = (with_current_volumes(truth, pod).spec for pod in workload_pods(truth, None) if not pod.pinned)
        for spec in dict.fromkeys(filter(self.covers_pod, pending)):
            reasons = truth.derived(self._reasons, spec)
            message = f"No pool or node can hold {spec.workload} ({'; '.join(reasons or ()) or 'there is no pool'})"
            yield self.exercised if reasons is None else self.breach(spec.workload, message)

    def _reasons(self, truth: View, pod: PodSpec) -> tuple[str, ...] | None:
        scenario = truth.config.scenario
        daemons = tuple(each.template for each in truth[WORKLOADS].values() if each.template.is_daemon)
        reasons = {}
        # Every version of every pool counts: a pod may well wait for one that an event has yet to apply.
        for pool in (*scenario.every_pool, *truth[POOLS].values()):
            if self.covers_pool(pool.name):
                reasons[pool.name] = _why_never(scenario, pod, pool, daemons)
                if reasons[pool.name] is None:
                    return None
        alone = evolve(pod, affinity=(), anti_affinity=(), spreads=())
        if any(each.binding is VolumeBinding.IMMEDIATE for each in pod.volumes):
            return None  # It is judged once its volume exists.
        resident = [each for each in truth[PODS].values() if each.spec.is_daemon]
        for node in truth[NODES].values():
            lasting = evolve(node, taints=node.taints - {NOT_READY, DISRUPTED, CORDONED})
            if self.covers_pool(node.machine.pool) and broken_constraint(alone, lasting, [lasting], resident) is None:
                return None
        return tuple(f"{pool}: {reason}" for pool, reason in reasons.items())


class PlacementValid(_OfPods):
    """Every binding meets its pod's hard constraints, and every launch its pool's requirements.

    A binding is judged on the cluster that its scheduler saw, since a taint or a zone that it could not know of is no
    fault of the placement.
    """

    name = "placement-valid"
    facts = (Placed,)
    kinds = (CLAIMS,)

    def on_fact(self, truth: View, actor: Actor, fact: Placed) -> Iterator[Judgement]:
        seen = truth.seen_by(fact.scheduler)
        pod, node = seen[PODS][fact.pod], seen[NODES][fact.node]
        if self.covers_pod(pod.spec) and self.covers_pool(node.machine.pool):
            promised = dict(fact.promised)
            others = [
                evolve(each, node=promised.get(name, each.node)) for name, each in seen[PODS].items() if each != pod
            ]
            others = [with_current_volumes(seen, each) for each in others]
            broken = broken_constraint(with_current_volumes(seen, pod).spec, node, list(seen[NODES].values()), others)
            message = f"Pod {pod.name} is placed on {node.name}: {broken}"
            yield self.breach(pod.spec.workload, message) if broken else self.exercised

    def on_change(self, truth: View, actor: Actor, change: Change) -> Iterator[Judgement]:
        claim = change.after
        if claim and claim.machine and not (change.before and change.before.machine) and self.covers_pool(claim.pool):
            unmet = [each.key for each in claim.template.requirements if not selects((each,), claim.machine.labels)]
            message = f"NodeClaim {claim.name} does not meet its pool's requirement on {', '.join(unmet)}"
            yield (
                self.breach(f"NodePool/{claim.pool}", message, field="spec.template.spec.requirements")
                if unmet
                else self.exercised
            )
