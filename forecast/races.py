"""The small clusters on which a change is searched: one pool, two of its nodes and one workload on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from dovetail.checking.side_effects import checking_everything
from dovetail.controllers.objects.kinds import CLOCK
from dovetail.controllers.objects.machines import Machine
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import NODES, ONE, Resources, spell, total
from dovetail.controllers.objects.scenario import Manifest, Scenario
from dovetail.controllers.objects.workloads import Owner, PodDisruptionBudget, Workload
from dovetail.forecast.changes import Edit, documents_for, events_for
from dovetail.forecast.inputs import ClusterInput
from dovetail.forecast.live import readable
from dovetail.forecast.projection import ProjectedRun
from dovetail.reports.wording import counted, listed
from dovetail.scenarios.catalog.provider import AwsProvider
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.owners import absent_owners
from dovetail.scenarios.manifests.patches import patched
from dovetail.scenarios.manifests.workloads import OWNERS
from dovetail.scenarios.portable.text import written_types
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.tree import node_of

_MOST_NODES = _MOST_NEW_PODS = 2
_BOUNDS = {"pauses": 1, "staleReads": 1, "total": 1}
_ALONE = {"affinity": {"podAffinity": None, "podAntiAffinity": None}, "topologySpreadConstraints": None}
_SCALED = (kinds.DEPLOYMENT, kinds.STATEFUL_SET, kinds.REPLICA_SET)


@frozen
class SmallCluster:
    description: str
    before: Loaded
    after: Loaded


@frozen
class _Pick:
    """What a small cluster keeps of the whole."""

    pool: str
    nodes: Sequence[str]
    launched: Sequence[Machine]
    """What replaces those nodes in the whole cluster."""
    workload: Workload | None
    budgets: Sequence[str]

    @property
    def load(self) -> str:
        if self.workload is None:
            return "no pods"
        under = f", under PDB {listed(self.budgets)}" if self.budgets else ""
        return f"a pod of {self.workload.name}{' on each' * (len(self.nodes) > 1)}{under}"

    def includes(self, document: Document) -> bool:
        if document.kind is kinds.NODE_POOL:
            return document.name in (self.pool, *(each.pool for each in self.launched))
        if document.kind is kinds.DISRUPTION_BUDGET:
            return document.name in self.budgets
        if document.kind in OWNERS:
            return self.workload is not None and str(document.identity) == self.workload.name
        return document.kind.is_node_class or (document.kind.built_in and document.kind is not kinds.NODE)


@frozen
class ClusterReducer:
    """`projection` has followed the change on the whole cluster, which `scenario` describes."""

    given: ClusterInput
    edits: Sequence[Edit]
    scenario: Scenario
    projection: ProjectedRun
    upgrade: str | None

    def pools(self) -> list[str]:
        """The pools whose nodes or pods the change touches."""
        edited = self._edited_workloads
        hosts = {pod.node for pod in self.projection.pods_at_first if pod.workload in edited}
        classes = {each.identity.name for each in self.edits if each.identity.kind.is_node_class}
        named = {each.identity.name for each in self.edits if each.identity.kind is kinds.NODE_POOL}
        named |= {each.name for each in self.scenario.every_pool if self.upgrade or each.template.node_class in classes}
        nodes = {pool.name: self._nodes_of(pool.name) for pool in self.scenario.every_pool}
        return [pool for pool, own in nodes.items() if own and (pool in named or not hosts.isdisjoint(own))]

    @property
    def _edited_workloads(self) -> set[str]:
        """The workloads that change, or whose PDB does."""
        names = {str(each.identity) for each in self.edits}
        budgets = [each for each in self._budgets if f"PodDisruptionBudget/{each.name}" in names]
        workloads = self.scenario.every_workload
        return {each.name for each in workloads if each.name in names or any(b.covers(each.template) for b in budgets)}

    @property
    def _budgets(self) -> list[PodDisruptionBudget]:
        return [each for each in self.scenario.every_object if isinstance(each, PodDisruptionBudget)]

    def _workload_on(self, nodes: Sequence[str], scaled: set[str]) -> Workload | None:
        """The workload to keep: one that changes, or else one under a PDB, on the most of these nodes."""
        on = set(nodes)
        spread = Counter(
            w for w, _ in {(p.spec.workload, p.node) for p in self.projection.pods_at_first if p.node in on}
        )
        edited, budgets = self._edited_workloads, self._budgets
        options = [e for e in self.scenario.objects if isinstance(e, Workload) and e.name in scaled and spread[e.name]]
        return max(
            options,
            key=lambda each: (
                each.name in edited,
                any(budget.covers(each.template) for budget in budgets),
                spread[each.name],
                each.template.owner is Owner.REPLICA_SET,
            ),
            default=None,
        )

    def small_cluster(self, pool: str) -> SmallCluster:
        """Raises `BadInput` if the objects that are picked make no scenario."""
        documents = {**self.given.documents, **absent_owners(self.given.documents)}
        pick = self._pick(pool, {str(each) for each in documents if each.kind in _SCALED})
        first, last = self.scenario.objects, self.scenario.every_object[::-1]
        current = [self._cut_down(each, first, pick) for each in documents.values() if pick.includes(each)]
        edits = [
            Edit(e.before and self._cut_down(e.before, first, pick), e.after and self._cut_down(e.after, last, pick))
            for e in self.edits
            if pick.includes(e.document)
        ]
        # An upgrade alone sets nothing off, so both versions are given a node to replace.
        probes = self.upgrade and not any(self.projection.nodes[node].drift for node in pick.nodes)
        probe = [{"drift": f"Node/{readable(pick.nodes[0])}"}] if probes else []
        keys, overrides = self._keys(pick), evolve(self.given.overrides, instance_types=None)
        given = evolve(self.given, overrides=overrides)
        before = given.load(current, portable=True, name=f"{pool}-before", events=probe, **keys)
        given = evolve(given, overrides=evolve(overrides, karpenter=self.upgrade or overrides.karpenter))
        events = events_for(edits) + probe
        after = given.load(documents_for(current, edits), portable=True, name=f"{pool}-after", events=events, **keys)
        nodes = f"{counted(len(pick.nodes), 'node')} of {pool}{', one of which drifts' * len(probe)}"
        return SmallCluster(f"{nodes}, with {pick.load}", *checking_everything([before, after]))

    def _pick(self, pool: str, scaled: set[str]) -> _Pick:
        lives, nodes = self.projection.nodes, self._nodes_of(pool)
        # A node that the whole cluster cannot replace is told as stuck. The races are in replacing the others.
        nodes = [node for node in nodes if lives[node].removed is not None] or nodes
        workload = self._workload_on(nodes, scaled)
        hosts = {pod.node for pod in self.projection.pods_at_first if workload and pod.workload == workload.name}
        kept = ([node for node in nodes if node in hosts] or nodes)[:_MOST_NODES]
        new = [life for life in lives.values() if life.added is not None]
        new = [life for life in new if set(life.replaces) & set(kept)] or new[:1]
        budgets = sorted({each.name for each in self._budgets if workload and each.covers(workload.template)})
        return _Pick(pool, kept, [life.machine for life in new], workload, budgets)

    def _nodes_of(self, pool: str) -> list[str]:
        lives = self.projection.nodes
        return [name for name, life in lives.items() if life.machine.pool == pool and life.added is None]

    def _keys(self, pick: _Pick) -> dict[str, Any]:
        scenario, machines = self.scenario, {node: self.projection.nodes[node].machine for node in pick.nodes}
        names = {each.type.name for each in (*machines.values(), *pick.launched)}
        if any(each.min_values for pool in scenario.every_pool for each in pool.template.requirements):
            names = {each.name for each in scenario.instance_types}
        provider = scenario.provider
        types = (
            AwsProvider(described=tuple(each for each in provider.described if each.name in names))
            if isinstance(provider, AwsProvider)
            else tuple(each for each in scenario.instance_types if each.name in names)
        )
        nodes = [
            {
                "name": readable(node),
                "pool": machine.pool,
                "instanceType": machine.type.name,
                "zone": machine.zone,
                "capacityType": machine.capacity_type,
                "pods": [pick.workload.name] if pick.workload else [],
                "drifted": node in self.projection.drifted_at_first,
            }
            for node, machine in machines.items()
        ]
        clock = self.projection.view[CLOCK][""].isoformat()
        return {
            "nodes": nodes,
            "instanceTypes": written_types(types),
            "zones": [*scenario.zones],
            "bounds": _BOUNDS,
            "clock": clock,
        }

    def _cut_down(self, document: Document, objects: Sequence[Manifest], pick: _Pick) -> Document:
        """Scaled to the nodes that are kept, with as much to spare under each limit and PDB as the real one has."""
        workload, kept = pick.workload, pick.nodes
        spec: Mapping[str, Any] = {}
        for each in objects:
            if each.name != document.name or spec:
                continue
            if isinstance(each, NodePool) and document.kind is kinds.NODE_POOL:
                spec = self._pool_patch(each, kept)
            elif isinstance(each, PodDisruptionBudget) and document.kind is kinds.DISRUPTION_BUDGET and workload:
                spec = {"maxUnavailable": None, "minAvailable": max(len(kept) - _spare(each, workload.replicas), 0)}
        if document.kind in _SCALED and workload:
            wanted = next(
                each.replicas for each in objects if isinstance(each, Workload) and each.name == workload.name
            )
            scaling = min(max(wanted - workload.replicas, -1), _MOST_NEW_PODS)
            spec = {"replicas": len(kept) + scaling, "template": {"spec": _ALONE}}
        return patched(document, Field(node_of({"spec": spec}), Diagnostics())) if spec else document

    def _pool_patch(self, pool: NodePool, kept: Sequence[str]) -> dict[str, Any]:
        lives, own = self.projection.nodes, self._nodes_of(pool.name)
        others = total(lives[name].machine.type.capacity + Resources({NODES: ONE}) for name in own if name not in kept)
        spec: dict[str, Any] = {"limits": {key: spell(max(left, 0)) for key, left in pool.limits.less(others).items()}}
        versions = [each for each in self.scenario.every_pool if each.name == pool.name]
        if len({each.template.startup_taints for each in versions}) == 1:
            spec["template"] = {"spec": {"startupTaints": None}}
        if pool.replicas is not None:
            return spec | {"replicas": max(pool.replicas - others.get(NODES, 0) // ONE, 0)}
        # With one pod on each, these nodes would only be merged.
        same_policy = len({(each.policy, each.consolidate_after) for each in versions}) == 1
        return spec | {"disruption": {"consolidateAfter": "Never"}} if same_policy else spec


def _spare(budget: PodDisruptionBudget, replicas: int) -> int:
    """How many pods may be down at once."""
    if budget.max_unavailable is not None:
        return budget.max_unavailable.of(replicas)
    return max(replicas - budget.min_available.of(replicas), 0) if budget.min_available else 0
