"""The cluster that the manifests describe, at its real size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from attrs import evolve

from dovetail.audit.apps import App, apps_of
from dovetail.audit.findings import Location
from dovetail.audit.installation import read_installation
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.other_clouds import stand_in_types, without_sizes
from dovetail.audit.packing import within
from dovetail.audit.spreading import own_spreads
from dovetail.audit.user_data import hidden_cpu
from dovetail.controllers.objects.instance_types import InstanceType, Offerings
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ZONE, Operator, selects, untolerated
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.registry import built_in
from dovetail.controllers.objects.resources import CPU, Resources
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.workloads import PodDisruptionBudget, Spread
from dovetail.controllers.scheduling.min_values import meets_min_values
from dovetail.reports.findings import Undecided
from dovetail.reports.result import Ignored
from dovetail.scenarios.catalog.provider import AwsProvider, InstanceTypes, built_in_provider
from dovetail.scenarios.catalog.storage import asks_for_storage, with_room_for_storage
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.autoscalers import SCALED_OBJECT, read_autoscaler
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.node_classes import is_for_another_cloud, node_classes_in, still_unmodelled
from dovetail.scenarios.manifests.overlays import overlaid, read_overlay
from dovetail.scenarios.manifests.owners import needs_no_node
from dovetail.scenarios.manifests.reader import Manifests
from dovetail.scenarios.manifests.readers import reader_of
from dovetail.scenarios.manifests.selectors import conditions_of
from dovetail.scenarios.portable.privacy import Censor
from dovetail.scenarios.reading.fields import is_placeholder
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.volcano.objects import PodGroup

M = TypeVar("M", bound=Manifest)

_HIDDEN_GRACE_SECONDS = 24 * 3600
"""Stands for a `terminationGracePeriod` behind a placeholder. All that matters is that there is one."""
_MOST_ZONES = 6
"""No region has more, so a pool that names no zone is never faulted for having too few."""
_USUAL_ZONES = 3
_AUDITED_KINDS = (kinds.AUTOSCALER, SCALED_OBJECT, kinds.NODE_OVERLAY, kinds.NODE, kinds.NODE_CLAIM)
"""A scenario leaves these out. An audit applies the first three, and makes up its own nodes."""


class Inventory:
    """One cluster's pools and workloads. `workloads` holds the DaemonSets (`daemons`) and all others (`apps`)."""

    def __init__(
        self, manifests: Manifests, types: InstanceTypes | None, report: Diagnostics, *, version_given: bool
    ) -> None:
        self.manifests = manifests
        self._report = report
        of_karpenter = Diagnostics(partial=True)
        self.installation = read_installation(manifests.documents.values(), of_karpenter, version_given=version_given)
        self.unread_settings = of_karpenter.unmodelled
        """These bear on every pool, wherever Karpenter itself runs."""
        self.node_classes = node_classes_in(manifests.documents.values())
        self._built_in = types is None
        scalers = filter(None, (read_autoscaler(each, report) for each in manifests.documents.values()))
        overlays = [read_overlay(each, report) for each in self.documents(kinds.NODE_OVERLAY)]
        self._overlays = overlays if self.installation.applies_overlays else []
        everything = list(apps_of(manifests, {each.workload: each for each in scalers}))
        self.apps = [each for each in everything if not each.pod.is_daemon]
        self.daemons = [each for each in everything if each.pod.is_daemon]
        self.workloads = (*self.apps, *self.daemons)
        self.disruption_budgets = self.objects(PodDisruptionBudget)
        self.groups = {each.name: each for each in self.objects(PodGroup)}
        self._classes = {each.name: each for each in self.objects(NodeClass)}
        named = self._named_zones()
        every_zone_is_named = all(each.settings.zones for each in self._classes.values())
        spare = 0 if every_zone_is_named and named else _MOST_ZONES - len(named)
        self.unnamed_zones = {f"zone-{number}" for number in range(1, spare + 1)} - named
        self.zones = (*sorted(named), *sorted(self.unnamed_zones))
        self._source = self._serving(built_in_provider() if types is None else types)
        self.pools = [self._offerings(each) for each in self.objects(NodePool)]
        keys = self._source.type_keys if isinstance(self._source, AwsProvider) else _keys_of(self._source)
        self.type_keys = keys.union(*(each.type_keys for each in self.pools if each.on_aws))
        """The labels that an instance type can have, under any node class."""
        self.unknown_pools = {pool: unknown for pool in self.pools if (unknown := self._why_unknown(pool))}
        self.known_pools = [pool for pool in self.pools if pool not in self.unknown_pools]
        self.unsized_pools = [pool for pool in self.known_pools if self._lacks_catalog(pool.document)]
        """Those whose instance types are stand-ins."""
        self._pools_for: dict[App, list[PoolOfferings]] = {}
        self.launch_order = cache(self._find_launch_order)

    def objects(self, kind: type[M]) -> list[M]:
        return [each for each in self.manifests.objects if isinstance(each, kind)]

    def custom_objects(self) -> Iterator[Any]:
        """The manifests that only a plug-in reads."""
        for identity in dict.fromkeys(each.identity for each in self.manifests.origins.values()):
            if not (identity.kind.is_node_class or reader_of(built_in(), identity.kind)):
                yield Censor().manifest(self.manifests.documents[identity].root, identity.kind).as_data()

    def documents(self, kind: kinds.ManifestKind) -> list[Document]:
        return [each for each in self.manifests.documents.values() if each.kind == kind]

    def locate(self, manifest: Manifest, *path: str | int) -> Location:
        document = self.manifests.origin(manifest)
        assert document is not None
        return Location.of(document, *path)

    def node_class(self, pool: NodePool) -> Document | None:
        return next((each for each in self.node_classes if each.name == pool.template.node_class), None)

    def pools_for(self, app: App) -> list[PoolOfferings]:
        """The pools that can hold one of its pods, whatever their limits."""
        if app not in self._pools_for:
            self._pools_for[app] = [pool for pool in self.known_pools if pool.offers(app.pod)]
        return self._pools_for[app]

    def _find_launch_order(self, app: App) -> list[PoolOfferings]:
        """The pools that can launch a node for one of its pods, in the order in which Karpenter tries them.

        It gives up a pod's preferred nodes before it lets the pod past a taint of PreferNoSchedule.
        """
        pod = app.pod
        wish = max(pod.preferred_nodes, key=lambda each: each.weight, default=None)
        wishful = evolve(pod, node_selector=pod.node_selector + wish.selector) if wish else pod

        def rank(each: PoolOfferings) -> tuple[bool, bool, int, str]:
            is_welcome = not untolerated(each.pool.template.taints, pod.tolerations)
            return is_welcome, bool(each.offers(wishful)), each.pool.weight, each.pool.name

        usable = (each for each in self.pools_for(app) if each.is_dynamic and within(each.limits, each.offers(pod)))
        return sorted(usable, key=rank, reverse=True)

    def first_pool(self, app: App) -> PoolOfferings | None:
        return next(iter(self.launch_order(app)), None)

    def sharing(self, app: App, spread: Spread) -> list[App]:
        """The workloads that run where this one does and keep to the same spread, so that they are counted as one."""
        place = app.pod.namespace, app.pod.node_selector, app.pod.required_nodes, self.pools_for(app)
        return [
            each
            for each in self.apps
            if spread in each.pod.spreads
            and spread in own_spreads(each.pod)
            and (each is app or each.long_running)
            and (each.pod.namespace, each.pod.node_selector, each.pod.required_nodes, self.pools_for(each)) == place
        ]

    def likely_count(self, values: set[str]) -> int:
        """How many values of a label there are, where zones that no manifest names count for a usual region's."""
        return min(len(values), _USUAL_ZONES) if values & self.unnamed_zones else len(values)

    def may_use_unknown_pool(self, app: App) -> bool:
        return any(not pool.barring_taints(app.pod) for pool in self.unknown_pools)

    def has_known_sizes(self, app: App) -> bool:
        """Whether every pool that could take the workload has real instance types."""
        return not self.may_use_unknown_pool(app) and set(self.unsized_pools).isdisjoint(self.pools_for(app))

    @property
    def every_type(self) -> tuple[InstanceType, ...]:
        """All instance types, even those that no pool allows."""
        return self._source.default_types if isinstance(self._source, AwsProvider) else self._source

    @property
    def skipped(self) -> Counter[str]:
        return self.manifests.skipped - Counter({SCALED_OBJECT.name: len(self.documents(SCALED_OBJECT))})

    @property
    def unmodelled(self) -> tuple[Ignored, ...]:
        """What the readers left out, less what an audit does apply, and less the objects that need no node."""
        documents = self.manifests.documents.values()
        moot = {str(each.identity) for each in documents if each.kind in _AUDITED_KINDS or needs_no_node(each)}
        unread = (each for each in self.manifests.unmodelled if each.object not in moot)
        types = [kind for pool in self.pools for kind in pool.types]
        return *still_unmodelled(unread, types, on_aws=isinstance(self._source, AwsProvider)), *self._report.unmodelled

    def _serving(self, source: InstanceTypes) -> InstanceTypes:
        objects = self.manifests.objects
        if isinstance(source, AwsProvider):
            reserves = self.installation.gates.get("ReservedCapacity", True)
            return evolve(source.serving(objects, self.zones), reservations=() if reserves else None)
        return with_room_for_storage(source) if asks_for_storage(objects) else source

    def _named_zones(self) -> set[str]:
        templates = (pool.template for pool in self.objects(NodePool))
        conditions = [each for template in templates for each in conditions_of(template)]
        conditions += [each for app in self.apps for each in app.pod.node_expressions]
        asked = (each.values for each in conditions if each.key == ZONE and each.operator is Operator.IN)
        return set().union(*asked, *(each.settings.named_zones for each in self._classes.values()))

    def _offerings(self, pool: NodePool) -> PoolOfferings:
        document = self.manifests.origin(pool)
        assert document is not None
        pool = _as_it_runs(pool, document)
        if self.installation.relaxes_min_values or self._lacks_catalog(document):
            relaxed = tuple(evolve(each, min_values=None) for each in pool.template.requirements)
            pool = evolve(pool, template=evolve(pool.template, requirements=relaxed))
        if self._lacks_catalog(document):
            stand_ins = stand_in_types(pool, [each.pod for each in self.apps])
            keys = frozenset(key for each in stand_ins for key in each.labels)
            return PoolOfferings(without_sizes(pool), document, stand_ins, keys, self.zones, ())
        source, daemons = self._source, [each.pod for each in self.daemons]
        if isinstance(source, AwsProvider):
            offered = source.offerings(pool.template, self._classes.get(pool.template.node_class))
        else:
            offered = Offerings(source, self.zones)
        keys = _keys_of(offered.types)
        types = tuple(self._types_of(pool, offered.types, keys))
        return PoolOfferings(
            pool, document, types, keys, offered.zones, daemons, on_aws=isinstance(source, AwsProvider)
        )

    def _lacks_catalog(self, pool: Document) -> bool:
        return self._built_in and is_for_another_cloud(pool)

    def _types_of(
        self, pool: NodePool, offered: Iterable[InstanceType], keys: frozenset[str]
    ) -> Iterator[InstanceType]:
        conditions = conditions_of(pool.template)
        on_types = tuple(each for each in conditions if each.key in keys)
        on_reserved = on_types + tuple(each for each in conditions if each.key == CAPACITY_TYPE)
        hidden = hidden_cpu(self.node_class(pool))
        for kind in offered:
            if selects(on_reserved if kind.is_reserved else on_types, kind.labels):
                if hidden:
                    true = min(kind.actual_allocatable[CPU], max(kind.allocatable[CPU] - hidden, 0))
                    kind = evolve(kind, actual_allocatable=Resources({**kind.actual_allocatable, CPU: true}))
                yield overlaid(kind, pool, self._overlays)

    def _why_unknown(self, offerings: PoolOfferings) -> Undecided | None:
        if not offerings.is_dynamic and not self.installation.gates.get("StaticCapacity", True):
            message = f"{offerings.name} is static, and Karpenter's Deployment leaves the gate StaticCapacity off"
            return offerings.locate("replicas").undecided(message, "turn it on, or the pool launches nothing")
        if offerings.shapes() and meets_min_values(offerings.pool, offerings.types):
            return None
        location = offerings.locate("template", "spec", "requirements")
        remedy = "describe its types in a file, and pass --instance-types FILE"
        if offerings.shapes():
            message = f"the known instance types that {offerings.name} allows are too few for its minValues"
            return location.undecided(message, f"lower minValues; or {remedy}")
        if offerings.types:
            message = f"{offerings.name} allows no zone, or no capacity type, that its node class offers"
            return location.undecided(message, "check its requirements, or leave this pool out of the input")
        message = f"no known instance type meets the requirements of {offerings.name}"
        return location.undecided(message, f"check them for a slip or a placeholder; or {remedy}")


def _as_it_runs(pool: NodePool, document: Document) -> NodePool:
    """The pool with stand-ins for the settings that placeholders hide, which must not be read as unset."""
    spec = document.reopen()["spec"]
    timing = (each[key] for each in spec["disruption"]["budgets"].items() for key in ("schedule", "duration"))
    if any(is_placeholder(each.spelling) for each in timing):
        pool = evolve(pool, budgets=NodePool(pool.name).budgets)
    hidden = is_placeholder(spec["template"]["spec"]["terminationGracePeriod"].spelling)
    if pool.template.grace_seconds is None and hidden:
        pool = evolve(pool, template=evolve(pool.template, grace_seconds=_HIDDEN_GRACE_SECONDS))
    return pool


def _keys_of(types: Iterable[InstanceType]) -> frozenset[str]:
    """The labels that a type decides. A pool chooses the zone and the capacity type, even where a type has only one."""
    return frozenset(chain.from_iterable(each.labels for each in types)) - {ZONE, CAPACITY_TYPE}
