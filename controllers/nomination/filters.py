"""Where kube-scheduler would let a pod run.

This shares no decisions with Karpenter's simulation, because many real bugs are the two disagreeing.

Upstream: the filter plugins of Kubernetes 1.34 in pkg/scheduler/framework/plugins, in their default order. Left out:
storage capacity, DRA, and scoring, so any feasible node may be chosen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import frozen

from dovetail.controllers.objects.labels import Labels, selects
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.resources import PODS, spell, total
from dovetail.controllers.objects.volumes import AccessMode, VolumeBinding, VolumeScope, over_limit
from dovetail.controllers.objects.workloads import Pod, PodSpec, Spread

Domain = tuple[str, str]
"""A topology key and one of its values."""


@frozen
class FilterFailure:
    reason: str
    final: bool = False
    """Removing pods from the node cannot help. Upstream: UnschedulableAndUnresolvable."""


class SchedulingCycle:
    """One attempt to schedule one pod, with the counts that hold for every node. Upstream: PreFilter.

    `pods` are all that the scheduler sees. Without `resources`, only the number of pods is held against a node's room,
    as in Volcano's predicates.
    """

    def __init__(self, pod: Pod, nodes: Sequence[Node], pods: Sequence[Pod], *, resources: bool = True) -> None:
        self._spec = pod.spec
        self._pinned = pod.pinned
        self._resources = resources
        self._residents: dict[str, list[Pod]] = {}
        self._nominees: dict[str, list[Pod]] = {}
        for other in pods:
            if other.finished or other.name == pod.name:
                continue
            if other.node is not None:
                self._residents.setdefault(other.node, []).append(other)
            elif other.nominated is not None and other.spec.priority >= pod.spec.priority:
                self._nominees.setdefault(other.nominated, []).append(other)

        self._spreads = [spread for spread in pod.spec.spreads if spread.hard]
        self._affinity = [term for term in pod.spec.affinity if term.weight is None]
        self._anti_affinity = [term for term in pod.spec.anti_affinity if term.weight is None]

        self._spread_counts: list[Counter[str]] = [Counter() for _ in self._spreads]
        self._attracting: Counter[Domain] = Counter()
        self._repelling: Counter[Domain] = Counter()
        for node in nodes:
            if not (self._spreads or node.name in self._residents):
                continue
            labels, residents = node.labels, self.residents(node)
            self._attracting.update(self._attracted_to(labels, residents))
            self._repelling.update(self._repelled_from(labels, residents))
            for spread, counts in zip(self._spreads, self._spread_counts, strict=True):
                if self._is_in_spread(spread, node, labels):
                    # Here, though nowhere else, an empty selector matches nothing and terminating pods do not count.
                    staying = [other for other in residents if spread.selector and not other.deleting]
                    counts[labels[spread.topology_key]] += self._matching(spread, staying)

    def residents(self, node: Node) -> Sequence[Pod]:
        """The pods that hold room on a node, terminating ones included."""
        return self._residents.get(node.name, ())

    def refusal(self, node: Node, without: Sequence[Pod] = ()) -> FilterFailure | None:
        """Judge a node as if the residents in `without` were gone.

        The node must pass both with its nominees and without them, since they may never come.

        Upstream: RunFilterPluginsWithNominatedPods.
        """
        nominees = self._nominees.get(node.name)
        return (self._filter(node, nominees, without) if nominees else None) or self._filter(node, (), without)

    def _filter(self, node: Node, added: Sequence[Pod], removed: Sequence[Pod]) -> FilterFailure | None:
        labels = node.labels
        if self._pinned not in (None, node.name):
            return FilterFailure("the pod is for another node", final=True)
        if taints := self._spec.barring_taints(node.taints):
            return FilterFailure(f"untolerated taint {taints[0].key}", final=True)
        if not self._spec.suits(labels):
            return FilterFailure("its labels do not match the pod's node selector or affinity", final=True)
        gone = {other.name for other in removed}
        present = [other.spec for other in (*self.residents(node), *added) if other.name not in gone]
        return (
            self._ports(present)
            or self._room(node, present)
            or self._volumes(node, present, gone)
            or self._spread(node, labels, added, removed)
            or self._inter_pod(labels, added, removed)
        )

    def _ports(self, present: Sequence[PodSpec]) -> FilterFailure | None:
        """Upstream: NodePorts."""
        for port in self._spec.host_ports:
            if any(port.collides(taken) for other in present for taken in other.host_ports):
                return FilterFailure(f"host port {port.port} is taken")
        return None

    def _room(self, node: Node, present: Sequence[PodSpec]) -> FilterFailure | None:
        """A resource that the pod does not ask for may be overcommitted. Upstream: NodeResourcesFit."""
        allocatable = node.machine.type.actual_allocatable
        free = allocatable - total(other.requests for other in present)
        asked = {name: amount for name, amount in self._spec.requests.items() if self._resources or name == PODS}
        short = sorted(name for name, amount in asked.items() if amount > max(free.get(name, 0), 0))
        if not short:
            return None
        final = any(asked[name] > allocatable.get(name, 0) for name in short if name != PODS)
        name = short[0]
        if name == PODS:
            return FilterFailure("it has no room for another pod", final)
        return FilterFailure(
            f"not enough {name}: {spell(asked[name])} wanted, {spell(max(free.get(name, 0), 0))} free", final
        )

    def _volumes(self, node: Node, present: Sequence[PodSpec], gone: set[str]) -> FilterFailure | None:
        """Upstream: VolumeRestrictions, NodeVolumeLimits, VolumeBinding and VolumeZone."""
        volumes = self._spec.volumes
        if not volumes:
            return None
        if blocker := next(filter(None, (each.blocker for each in volumes)), None):
            return FilterFailure(blocker, final=True)
        bound = (other.spec for pods in self._residents.values() for other in pods if other.name not in gone)
        in_use = {each.claim for spec in bound for each in spec.volumes if each.scope is not VolumeScope.POD}
        for each in volumes:
            if each.access is AccessMode.ONE_POD and each.claim in in_use:
                return FilterFailure(f"another pod uses the ReadWriteOncePod claim {each.claim}")
        if full := over_limit(node.machine.type, volumes, (each for other in present for each in other.volumes)):
            return FilterFailure(full)
        for each in volumes:
            if not each.reaches(node.labels):
                verb = "is not available" if each.binding is VolumeBinding.BOUND else "cannot be created"
                return FilterFailure(f"the volume of {each.claim} {verb} there", final=True)
        return None

    def _spread(self, node: Node, labels: Labels, added: Sequence[Pod], removed: Sequence[Pod]) -> FilterFailure | None:
        """Only domains that have a node exist. Upstream: PodTopologySpread."""
        for spread, counts in zip(self._spreads, self._spread_counts, strict=True):
            key = spread.topology_key
            if key not in labels:
                return FilterFailure(f"it lacks the label {key}, which the pod spreads over", final=True)
            if (added or removed) and self._is_in_spread(spread, node, labels):
                counts = counts.copy()
                counts[labels[key]] += self._matching(spread, added) - self._matching(spread, removed)
            fewest = min(counts.values()) if len(counts) >= (spread.min_domains or 1) else 0
            skew = counts[labels[key]] + selects(spread.selector, self._spec.labels) - fewest
            if skew > spread.max_skew:
                return FilterFailure(f"the skew over {key} would be {skew}, and maxSkew is {spread.max_skew}")
        return None

    def _is_in_spread(self, spread: Spread, node: Node, labels: Labels) -> bool:
        """A node that lacks the key of any hard constraint counts for none of them."""
        return (
            all(each.topology_key in labels for each in self._spreads)
            and (not spread.honors_node_affinity or self._spec.suits(labels))
            and not (spread.honors_node_taints and self._spec.barring_taints(node.taints))
        )

    def _matching(self, spread: Spread, pods: Sequence[Pod]) -> int:
        namespace = self._spec.namespace
        return sum(pod.spec.namespace == namespace and selects(spread.selector, pod.spec.labels) for pod in pods)

    def _inter_pod(self, labels: Labels, added: Sequence[Pod], removed: Sequence[Pod]) -> FilterFailure | None:
        """Upstream: InterPodAffinity."""
        attracting, repelling = self._attracting, self._repelling
        # PreFilter switches the plugin off before nominees are added, so their anti-affinity alone bars nothing.
        if not (self._affinity or self._anti_affinity or repelling):
            return None
        if added or removed:
            attracting = attracting + Counter(self._attracted_to(labels, added))
            attracting -= Counter(self._attracted_to(labels, removed))
            repelling = repelling + Counter(self._repelled_from(labels, added))
            repelling -= Counter(self._repelled_from(labels, removed))

        # The first of a set of pods that are drawn to each other may go anywhere that has the labels.
        is_first = not attracting and all(term.selects(self._spec) for term in self._affinity)
        for term in self._affinity:
            key = term.topology_key
            if key not in labels or not (is_first or attracting[key, labels[key]]):
                return FilterFailure(f"no pod that it has affinity for shares this {key}", final=True)
        if keys := [key for key, value in repelling if labels.get(key) == value]:
            return FilterFailure(f"anti-affinity with a pod that shares this {min(keys)}")
        return None

    def _attracted_to(self, labels: Labels, pods: Sequence[Pod]) -> Iterator[Domain]:
        """The domains that these pods of one node open. A pod counts only if it matches every affinity term."""
        for other in pods if self._affinity else ():
            if all(term.selects(other.spec) for term in self._affinity):
                keys = (term.topology_key for term in self._affinity)
                yield from ((key, labels[key]) for key in keys if key in labels)

    def _repelled_from(self, labels: Labels, pods: Sequence[Pod]) -> Iterator[Domain]:
        """The domains that these pods of one node close, by their anti-affinity or by the pod's."""
        for other in pods:
            ours = [term for term in self._anti_affinity if term.selects(other.spec)]
            theirs = [term for term in other.spec.anti_affinity if term.weight is None and term.selects(self._spec)]
            keys = (term.topology_key for term in ours + theirs)
            yield from ((key, labels[key]) for key in keys if key in labels)
