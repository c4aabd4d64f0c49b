"""Generates the scenarios for each pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from dovetail.audit import drains, simulation_rules, workloads
from dovetail.audit.apps import App
from dovetail.audit.budgets import reasons_of
from dovetail.audit.exposure import Exposure
from dovetail.audit.findings import (
    DRIFT_COMPLETES,
    KEEPS_A_REPLICA,
    MIN_AVAILABLE,
    RESOURCE_LIMIT,
    SCHEDULED,
    SURPLUS,
    TERMINATION_COMPLETES,
    Diagnostic,
)
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.packing import within
from dovetail.audit.plans import Plans
from dovetail.audit.reduced_cluster import ReducedCluster, ReducedNode, node_name, reference
from dovetail.audit.reduction import Reducer, Shape
from dovetail.controllers.disruption.budgets import UNLIMITED
from dovetail.controllers.objects.labels import Labels, Toleration
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.objects.resources import NODES, ONE, PODS, Resources
from dovetail.controllers.objects.workloads import Owner, PodSpec, Workload
from dovetail.scenarios.manifests.writer import Data

SCENARIOS = ("fit", "scale-up", "at-limit", "drift", "consolidate", "expire", "interrupt")

_NODE_LIMIT = "nodes-within-limit"
_SETTLING = (SCHEDULED, "cluster-settles")
_OWN_NAMESPACE = "dovetail"
_STAND_IN = f"Deployment/{_OWN_NAMESPACE}/stand-in"


@frozen
class Included:
    """What `--include` names."""

    scenarios: frozenset[str] = frozenset()
    properties: tuple[str, ...] = ()
    """The named properties that a search can check."""
    single_replicas: bool = False


class PoolPlanner:
    def __init__(
        self,
        inventory: Inventory,
        exposure: Exposure,
        offerings: PoolOfferings,
        apps: Sequence[App],
        included: Included,
        plans: Plans,
    ) -> None:
        self._inventory, self._exposure, self._offerings = inventory, exposure, offerings
        self._included, self._plans = included, plans
        self._apps = [app for app in apps if offerings in inventory.pools_for(app)]
        self._boot_taints = simulation_rules.undeclared_taints(inventory, offerings)
        self.diagnostics: list[Diagnostic] = [*self._boot_taints.values()]
        """What was found without a search."""
        self.changes: list[str] = []

    def plan(self) -> None:
        if self._offerings.pool.replicas == 0:
            return
        overestimates = {
            app: diagnostic
            for app in self._apps
            if (diagnostic := simulation_rules.overestimated_room(self._inventory, app, self._offerings))
        }
        self.diagnostics += overestimates.values()
        sound = [app for app in self._apps if app not in overestimates]
        stand_ins = self._stand_ins()
        soft_rules = not self._inventory.installation.ignores_preferences
        for app in self._apps or stand_ins:
            self._scale_up(app, overestimates.get(app), soft_rules=soft_rules)
        for app in (sound or stand_ins)[:1]:
            self._at_limit(app)
        for app in [app for app in sound if app.long_running] or stand_ins:
            self._disruptions(app)
        for app in sound:
            self._job_is_moved(app)
        if self._offerings in self._inventory.unsized_pools:
            self.changes.append("instance types: a stand-in that holds any one pod")
        elif len(self._offerings.types) > 2:
            self.changes.append(f"instance types: at most 2 of {len(self._offerings.types):,} in a scenario")
        if self._inventory.daemons:
            self.changes.append("DaemonSets: taken off each node's room, unless one blocks a drain")

    def _stand_ins(self) -> list[App]:
        """A workload for a pool that has none, as when a folder holds only pools."""
        offerings = self._offerings
        pod = PodSpec(
            workload=_STAND_IN,
            owner=Owner.REPLICA_SET,
            namespace=_OWN_NAMESPACE,
            labels=Labels({"app": "stand-in"}),
            requests=Resources({PODS: ONE}),
            tolerations=tuple(Toleration(each.key, each.effect) for each in offerings.pool.template.taints),
        )
        app = App(
            workload=Workload(_STAND_IN, pod, 0),
            document=offerings.document,
            template_path=(),
            least=0,
            most=0,
            size_location=offerings.locate(),
            long_running=True,
        )
        return [app] if offerings.offers(pod) else []

    def _reducer(self, app: App) -> Reducer:
        return Reducer(self._inventory, self._exposure, self._offerings, app)

    def _add(
        self,
        kind: str,
        story: str,
        small: ReducedCluster,
        checks: Sequence[str],
        suspects: Sequence[Diagnostic] = (),
        events: Sequence[Data] = (),
        explained: frozenset[str] = frozenset(),
    ) -> None:
        checks = (*checks, *self._included.properties)
        self._plans.add(kind, story, self._offerings, small, checks, suspects, events=events, explained=explained)

    def _scale_up(self, app: App, overestimate: Diagnostic | None, *, soft_rules: bool) -> None:
        small = self._reducer(app).growing()
        story = f"{app.name} grows from nothing in {self._offerings.name}."
        if overestimate:
            # Karpenter launches the same type again and again, so nothing else can be learnt.
            small = evolve(small, workload=evolve(small.workload, replicas=1))
            self._add("scale-up", story, small, [SCHEDULED], [overestimate], explained=frozenset(_SETTLING))
            return
        dynamic = self._offerings.is_dynamic
        thorough = SURPLUS in self._included.properties
        spread = (
            dynamic
            and soft_rules
            and simulation_rules.soft_spread(self._exposure, self._offerings, app, thorough=thorough)
        )
        self._add("scale-up", story, small, [*_SETTLING, *[SURPLUS] * bool(spread)], [spread] if spread else [])
        if self._boot_taints and dynamic and app is (self._apps or [app])[0]:
            # Room for two nodes, or each launch would call for one more.
            limit = Resources({NODES: 2 * ONE})
            small = evolve(small, workload=evolve(small.workload, replicas=1), pool=evolve(small.pool, limits=limit))
            small = evolve(small, boot_taints=tuple(self._boot_taints))
            self._add("scale-up", f"{story} Its nodes boot tainted.", small, [SURPLUS], [*self._boot_taints.values()])

    def _at_limit(self, app: App) -> None:
        offerings, pool = self._offerings, self._offerings.pool
        resources = Resources({name: limit for name, limit in pool.limits.items() if name != NODES})
        offers = within(resources, [offer for each in self._apps or [app] for offer in offerings.offers(each.pod)])
        if pool.replicas is not None or not offers:
            return
        least = {name: min(offer.cost(name) for offer in offers) for name in resources}
        nodes = pool.limits.get(NODES, -1) // ONE
        # Planned nodes are charged to every other limit, so one of those can keep the count down.
        guarded = any(least[name] and limit // least[name] <= nodes for name, limit in resources.items())
        reducer = self._reducer(app)

        def story(limited: str) -> str:
            return f"{offerings.name} is one node short of its limit on {limited}, and two nodes' worth of pods arrive."

        if (small := reducer.at_limit(pool.limits if guarded else resources)).pool.limits.keys() - {NODES}:
            checks = [RESOURCE_LIMIT, *[_NODE_LIMIT] * guarded]
            self._add("at-limit", story(", ".join(resources)), small, checks)
        if NODES in pool.limits and not guarded:
            overrun = Diagnostic(
                _NODE_LIMIT,
                offerings.locate("limits", NODES),
                f"{offerings.name} can grow past its limit of {counted(nodes, 'node')} when pods arrive together: "
                "Karpenter does not count the nodes that it is about to launch",
                f"if the cap must hold, allow only types of one size, and set limits.cpu to {nodes} times that size: "
                "a limit on cpu does count them",
            )
            small = reducer.at_limit(Resources({NODES: pool.limits[NODES]}))
            self._add("at-limit", story(NODES), small, [_NODE_LIMIT], [overrun])

    def _disruptions(self, app: App) -> None:
        offerings, reducer = self._offerings, self._reducer(app)
        reasons, wanted = reasons_of(offerings.pool), self._included.scenarios
        if app.least and reducer.layout.can_be_stranded:
            self.diagnostics.append(drains.stranded(offerings, app))
        where = f"The nodes of {offerings.name} that run {app.name}"

        def add(
            kind: str, story: str, small: ReducedCluster, together: str | None, events: Sequence[Data] = ()
        ) -> None:
            checks = [*[DRIFT_COMPLETES] * (kind == "drift"), TERMINATION_COMPLETES, *_SETTLING]
            checks += [KEEPS_A_REPLICA] if self._must_stay_up(app, reducer) else []
            checks += [MIN_AVAILABLE] if not reducer.unguarded else []
            explained = frozenset([DRIFT_COMPLETES] * (not reducer.allowed(Reason.DRIFTED)))
            self._add(kind, story, small, checks, [*self._suspects(app, reducer, together)], events, explained)

        def budget(reason: Reason) -> tuple[Shape, str | None]:
            """If the budget keeps some nodes back and all are lost anyway, that is a race and no fault of a field."""
            shape = reducer.shape(reducer.allowed(reason))
            return shape, reducer.budget_in_words(reason) if shape.goes_at_once else None

        shape, together = budget(Reason.DRIFTED)
        self.changes += [f"{_STAND_IN} is made up"] if app.name == _STAND_IN else reducer.changes(shape)
        add("drift", f"{where} are all drifted.", reducer.running(shape, drifted=True), together)
        shape, together = budget(Reason.UNDERUTILIZED)
        if Reason.UNDERUTILIZED in reasons and (small := reducer.half_empty(shape)):
            add("consolidate", f"{where} are half empty.", small, together)
        races = "empty-means-empty" in self._included.properties
        if (
            Reason.EMPTY in reasons
            and (races or Reason.UNDERUTILIZED not in reasons)
            and app.pod.owner is not Owner.POD
        ):
            self._empty_node(app, reducer)
        if "expire" in wanted and offerings.pool.template.expire_seconds is not None:
            shape = reducer.shape(UNLIMITED)
            events = [{"expire": f"Node/{node_name(each)}"} for each in range(shape.nodes)]
            together = f"the nodes of {offerings.name} can expire together, whatever its budgets"
            add("expire", f"{where} expire together.", reducer.running(shape), together, events)
        if "interrupt" in wanted:
            story, events = f"{where} lose one to an interruption.", [{"interrupt": f"Node/{node_name(0)}"}]
            add("interrupt", story, reducer.running(reducer.shape(1)), "one node can be interrupted", events)

    def _job_is_moved(self, app: App) -> None:
        """Only by consolidation: drift and expiry are rare beside the life of a Job."""
        suspect = workloads.fails_when_moved(self._inventory, self._offerings, app)
        if suspect is None or Reason.UNDERUTILIZED not in reasons_of(self._offerings.pool):
            return
        reducer = self._reducer(app)
        small = reducer.half_empty(Shape(1, 1, 1))
        if small and len(small.types) == 1:
            small = reducer.half_empty(Shape(2, 1, 1))
        if small:
            story = f"The nodes of {self._offerings.name} that run {app.name} are half empty."
            self._add("consolidate", story, small, [suspect.property], [suspect])

    def _empty_node(self, app: App, reducer: Reducer) -> None:
        small = reducer.running(Shape(1, 1, 1))
        small = evolve(small, workload=evolve(small.workload, replicas=0), nodes=(ReducedNode(small.types[0].name, 0),))
        story = f"{self._offerings.name} has an empty node, and a pod of {app.name} arrives."
        events = [{"scale": {reference(small.workload): 1}}]
        stuck = [each for each in self._suspects(app, reducer, None) if each.property == TERMINATION_COMPLETES]
        self._add("consolidate", story, small, [TERMINATION_COMPLETES, *_SETTLING], stuck, events)

    def _must_stay_up(self, app: App, reducer: Reducer) -> bool:
        """One replica is a choice to bear downtime, and pods of negative priority exist to be thrown out."""
        fewest = 1 if self._included.single_replicas else 2
        return reducer.unguarded and app.least >= fewest and app.pod.priority >= 0 and app.pod.owner is not Owner.POD

    def _suspects(self, app: App, reducer: Reducer, together: str | None) -> Iterator[Diagnostic]:
        blockers = drains.blockers_of(self._inventory, self._exposure, app)
        of_daemons = [each for found in reducer.daemon_blockers.values() for each in found]
        yield from drains.frozen_pool(self._offerings)
        yield from drains.stuck(self._offerings, [*blockers, *of_daemons])
        yield from drains.overridden(self._offerings, app, reducer.guards, blockers)
        for daemon, found in reducer.daemon_blockers.items():
            yield from drains.overridden(self._offerings, daemon, self._exposure.guards(daemon), found)
        if together and self._must_stay_up(app, reducer):
            yield drains.unguarded(self._inventory, self._offerings, app, reducer.guards, reducer.layout, together)
        elif reducer.starts_slowly and reducer.layout.nodes > 1 and self._must_stay_up(app, reducer):
            yield workloads.slow_to_start(app)
