"""What a pass knows of each pool before it places any pod: its requirements, its types and their DaemonSet overhead.

Upstream: scheduling/nodeclaimtemplate.go, and NewScheduler in scheduler.go. Left out: DaemonSets with DRA claims.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from attrs import evolve, frozen

from dovetail.controllers.objects.behaviors import Behaviors, VersionDifference
from dovetail.controllers.objects.labels import INITIALIZED, NODE_POOL, REGISTERED, Taint, untolerated
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import Resources, total
from dovetail.controllers.objects.workloads import HostPort, PodSpec
from dovetail.controllers.scheduling.catalog import Catalog, TypeSet
from dovetail.controllers.scheduling.min_values import min_values_of
from dovetail.controllers.scheduling.preferences import TOLERATE_PREFERENCES, strict_requirements
from dovetail.controllers.scheduling.requirements import Requirements, conflict, narrow, of_labels, of_selector
from dovetail.explorer.runtime.values import FrozenMap

DAEMON_OVERHEAD_PER_TYPE = VersionDifference(
    "daemonOverheadPerType", "DaemonSet overhead is worked out for each instance type.", False, since="v1.14.0"
)
EXPECTS_LIFECYCLE_LABELS = VersionDifference(
    "expectsLifecycleLabels",
    "A DaemonSet that selects registered or initialized nodes counts as overhead on a new claim.",
    False,
    since="v1.14.0",
)


LIFECYCLE_LABELS = {REGISTERED: "true", INITIALIZED: "true"}
"""A node gets these later, and from v1.14 the simulation lets pods count on them."""


@frozen
class Overhead:
    """The types that would run one set of DaemonSets. Upstream: DaemonOverheadGroup."""

    types: TypeSet
    requests: Resources
    ports: tuple[HostPort, ...]


@frozen(eq=False)
class Template:
    pool: NodePool
    catalog: Catalog
    requirements: Requirements
    types: TypeSet
    min_values: dict[str, int]
    overheads: tuple[Overhead, ...] = ()

    @property
    def taints(self) -> tuple[Taint, ...]:
        """Startup taints never count."""
        return self.pool.template.taints

    def too_uniform(self, types: TypeSet) -> str | None:
        """Why `types` break `minValues`. Their values count even where the claim's requirements rule them out."""
        for key, wanted in self.min_values.items():
            found = self.catalog.variety(key, types)
            if found < wanted:
                return f"minValues asks for {wanted} values of {key}, and its instance types have {found}"
        return None


def by_weight(pools: Iterable[NodePool]) -> tuple[NodePool, ...]:
    """Upstream: pkg/utils/nodepool, OrderByWeight. Among equals the last name goes first."""
    return tuple(sorted(pools, key=lambda pool: (pool.weight, pool.name), reverse=True))


@lru_cache(maxsize=64)
def templates_of(
    pools: tuple[NodePool, ...], catalogs: FrozenMap[str, Catalog], daemons: tuple[PodSpec, ...], behaviors: Behaviors
) -> tuple[tuple[Template, ...], tuple[PodSpec, ...]]:
    """A template for each pool in order of weight, and the DaemonSets as making the templates leaves them.

    Upstream relaxes each DaemonSet's pod in place. A node affinity term that one pool or type fails is therefore lost
    to those after it, and to the existing nodes.
    """
    templates = []
    for pool in by_weight(pools):
        template = template_of(pool, catalogs[pool.name], lifecycle_labels=behaviors[EXPECTS_LIFECYCLE_LABELS])
        if template.types:
            matches = [_match_daemon(template, daemon, behaviors[DAEMON_OVERHEAD_PER_TYPE]) for daemon in daemons]
            daemons = tuple(daemon for daemon, _ in matches)
            template = evolve(template, overheads=_overheads(template.types, matches))
        templates.append(template)
    return tuple(templates), daemons


def template_of(pool: NodePool, catalog: Catalog, *, lifecycle_labels: bool = False) -> Template:
    """Upstream: NewNodeClaimTemplate. A pool that upstream would skip is left with no types."""
    labels = {**pool.template.labels, NODE_POOL: pool.name, **(LIFECYCLE_LABELS if lifecycle_labels else {})}
    requirements = narrow(of_selector(pool.template.requirements), of_labels(labels))
    template = Template(pool, catalog, requirements, catalog.on_offer(requirements), min_values_of(pool.template))
    return evolve(template, types=0) if template.too_uniform(template.types) else template


def _match_daemon(template: Template, daemon: PodSpec, per_type: bool) -> tuple[PodSpec, TypeSet]:
    """The relaxed DaemonSet, and the types on which it is expected. Upstream: isDaemonPodCompatible."""
    if TOLERATE_PREFERENCES not in daemon.tolerations:
        daemon = evolve(daemon, tolerations=(*daemon.tolerations, TOLERATE_PREFERENCES))
    if untolerated(template.taints, daemon.tolerations):
        return daemon, 0
    matched, unseen = 0, template.types
    while True:
        wanted = strict_requirements(daemon)
        suitable = template.catalog.compatible(wanted) if per_type else template.types
        if conflict(template.requirements, wanted, template.catalog.well_known):
            suitable = 0
        unsuitable = unseen & ~suitable
        if not unsuitable or len(daemon.required_nodes) <= 1:
            return daemon, matched | (unseen & suitable)
        before_first_unsuitable = (unsuitable & -unsuitable) - 1
        matched |= unseen & before_first_unsuitable
        unseen &= ~before_first_unsuitable
        daemon = evolve(daemon, required_nodes=daemon.required_nodes[1:])


def _overheads(types: TypeSet, matches: list[tuple[PodSpec, TypeSet]]) -> tuple[Overhead, ...]:
    """Upstream: buildDaemonOverheadGroups, and before v1.14 getDaemonOverhead, which makes a single group."""
    groups = [Overhead(types, Resources(), ())]
    for daemon, matched in matches:
        without = [evolve(group, types=group.types & ~matched) for group in groups]
        running = [
            Overhead(group.types & matched, total([group.requests, daemon.requests]), group.ports + daemon.host_ports)
            for group in groups
        ]
        groups = [group for group in without + running if group.types]
    return tuple(groups)
