"""The domains and pod counts that a topology group starts from.

Upstream: scheduling/topology.go (NewTopology, buildDomainGroups, countDomains) and topologydomaingroup.go. Left out: a
spread that honors taints reads a booting Node's real taints, where this reads those that are expected to stay.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

from dovetail.controllers.objects.labels import HOSTNAME, Labels, Toleration, untolerated
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.scheduling.catalog import Catalog
from dovetail.controllers.scheduling.groups import Tally, TopologyGroup, TopologyType, inverse_groups_of
from dovetail.controllers.scheduling.problem import SchedulingProblem
from dovetail.controllers.scheduling.requirements import ANYTHING, Requirements, narrow, of_labels, of_selector
from dovetail.controllers.scheduling.shapes import PodShape, Relaxation
from dovetail.controllers.scheduling.topology import Topology
from dovetail.explorer.runtime.values import FrozenMap


class Census:
    def __init__(self, problem: SchedulingProblem, catalogs: Mapping[str, Catalog], shapes: Sequence[PodShape]) -> None:
        self._problem = problem
        self._catalogs = catalogs
        self._shapes = shapes
        self._tallies: dict[tuple[TopologyGroup, tuple[Toleration, ...]], Tally] = {}

    def topologies(self) -> Iterator[Topology]:
        """Each topology that a pass could start with. Pods come in any order, and the first makes the tally."""
        choices: dict[TopologyGroup, dict[Tally, None]] = {}
        for shape in self._shapes:
            first = shape.attempts[0]
            for group in first.groups:
                choices.setdefault(group.identity, {})[self.tally(group, first.tolerations)] = None

        # Bound pods make their inverse groups before the pods of the pass do.
        of_bound = [(inverse_groups_of(pod), pod.tolerations) for pod, _ in self._problem.repelling]
        of_pass = [(shape.repels, shape.attempts[0].tolerations) for shape in self._shapes]
        for makers in (of_bound, of_pass):
            made = set(choices)
            for groups, tolerations in makers:
                for group in groups:
                    if group not in made and any(group in shape.selected_by for shape in self._shapes):
                        choices.setdefault(group, {})[self.tally(group, tolerations)] = None

        for tallies in product(*choices.values()):
            yield Topology(zip(choices, tallies, strict=True))

    def update(self, topology: Topology, attempt: Relaxation) -> Topology:
        """Add the groups that relaxing a pod has changed. They miss the pods placed so far. Upstream: Update."""
        for group in attempt.groups:
            if group.identity not in topology:
                topology = Topology({**topology, group.identity: self.tally(group, attempt.tolerations)})
        return topology

    def tally(self, group: TopologyGroup, tolerations: tuple[Toleration, ...]) -> Tally:
        """The group's counts before any pod is placed, when a pod with these tolerations makes it."""
        if (group, tolerations) not in self._tallies:
            counts = {} if group.key == HOSTNAME else dict.fromkeys(self._domains(group, tolerations), 0)
            for domain in self._occupied(group):
                counts[domain] = counts.get(domain, 0) + 1
            self._tallies[group, tolerations] = Tally(group, FrozenMap(sorted(counts.items())))
        return self._tallies[group, tolerations]

    def _domains(self, group: TopologyGroup, tolerations: tuple[Toleration, ...]) -> Iterator[str]:
        # Only a spread has a taint policy, and upstream reads the lack of one as Honor.
        ignores_taints = group.rule is TopologyType.SPREAD and not group.honors_taints
        for pool in self._problem.pools:
            if ignores_taints or not untolerated(pool.template.taints, tolerations):
                yield from _pool_domains(pool.template, self._catalogs[pool.name], group.key)
        if group.rule is TopologyType.INVERSE:
            return
        for target in self._problem.targets:
            counts = target.has_node and group.key in target.labels
            if counts and group.includes(target.taints, _node_requirements(target.labels, target.name)):
                yield target.labels[group.key]

    def _occupied(self, group: TopologyGroup) -> Iterator[str]:
        """The domain of each bound pod that the group counts."""
        if group.rule is TopologyType.INVERSE:
            nodes = [node for pod, node in self._problem.repelling for own in inverse_groups_of(pod) if own == group]
        else:
            # With no selector a group selects no pod, yet the list call behind this count returns them all.
            counted = group.covers_namespace if group.selector is None else group.selects
            nodes = [node for pod, node in self._problem.bound if counted(pod)]
        for node in nodes:
            domain = node.name if group.key == HOSTNAME else node.machine.labels.get(group.key)
            if domain is not None and group.includes(node.taints, _node_requirements(node.machine.labels, node.name)):
                yield domain


@lru_cache(maxsize=1024)
def _node_requirements(labels: Labels, hostname: str) -> Requirements:
    return of_labels({**labels, HOSTNAME: hostname})


@lru_cache(maxsize=256)
def _pool_domains(template: NodeTemplate, catalog: Catalog, key: str) -> frozenset[str]:
    """Upstream: buildDomainGroups. Neither limits nor the pool's requirements on other keys take a domain away."""
    requirement = narrow(of_selector(template.requirements), of_labels(template.labels)).get(key, ANYTHING)
    if requirement.complement and key in catalog.keys:
        return frozenset(catalog.values(key, requirement))
    # For NotIn on a custom label, these are the very values that the pool excludes.
    return requirement.values
