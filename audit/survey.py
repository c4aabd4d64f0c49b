"""Runs the checks that need no search, and plans the scenarios for those that do."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import frozen

from dovetail.audit.admission import check_admission
from dovetail.audit.advice import rules
from dovetail.audit.budgets import check_budgets
from dovetail.audit.capacity import check_capacity
from dovetail.audit.catalog import every_property
from dovetail.audit.crds import check_crds
from dovetail.audit.daemons import check_daemons
from dovetail.audit.exposure import Exposure
from dovetail.audit.findings import DRIFT_COMPLETES, KEEPS_A_REPLICA, Diagnostic
from dovetail.audit.inventory import Inventory
from dovetail.audit.launches import check_launches
from dovetail.audit.neighbours import check_neighbours
from dovetail.audit.node_classes import check_node_classes
from dovetail.audit.placement import check_placement
from dovetail.audit.planner import SCENARIOS, Included, PoolPlanner
from dovetail.audit.plans import AuditPlan, Plans
from dovetail.audit.queues import check_queues
from dovetail.audit.volumes import check_volumes
from dovetail.audit.workloads import check_workloads
from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.registry import Registry, built_in
from dovetail.properties.catalog import properties_in
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import nearest, quoted
from dovetail.scenarios.sections.cluster import refuse_too_new

_NEED_OPTIONS = ("settles-at", "no-disruption")


@frozen(kw_only=True)
class Survey:
    diagnostics: tuple[Diagnostic, ...]
    plans: tuple[AuditPlan, ...]
    changes: dict[str, tuple[str, ...]]
    """What was reduced, by pool."""


def read_included(names: Iterable[str], registry: Registry) -> Included:
    """A plug-in's properties are always included. Raises `BadInput`."""
    own = sorted(properties_in(registry).keys() - properties_in(built_in()))
    named = [*dict.fromkeys(part.strip() for name in (*names, *own) for part in name.split(","))]
    known = [*SCENARIOS, *every_property(registry)]
    problems = []
    for name in named:
        if name in _NEED_OPTIONS:
            remedy = "save the scenarios with --emit DIR, and add it to `check` in one of them"
            problems.append(Problem(f"--include {name} needs options, which only a scenario can give", help=remedy))
        elif name not in known:
            meant = nearest(name, known)
            remedy = f"did you mean `{meant}`?" if meant else "name expire, interrupt, or a property of `dovetail list`"
            problems.append(Problem(f"--include names {quoted(name)}, which is no scenario or property", help=remedy))
    if problems:
        raise BadInput(problems)
    return Included(
        scenarios=frozenset(named).intersection(SCENARIOS),
        properties=tuple(name for name in named if name in properties_in(registry)),
        single_replicas=KEEPS_A_REPLICA in named,
    )


def survey(inventory: Inventory, behaviors: Behaviors, included: Included) -> Survey:
    """Raises `BadInput` if a pool needs a newer Karpenter."""
    report = Diagnostics(partial=True)
    for pool in inventory.pools:
        refuse_too_new(pool.document, (pool.pool,), behaviors, report)
    report.raise_problems()
    diagnostics = [diagnostic for pool in inventory.pools for diagnostic in check_budgets(pool)]
    unplaced = [*check_placement(inventory, behaviors), *check_daemons(inventory, behaviors)]
    diagnostics += (*check_admission(inventory), *check_volumes(inventory))
    cramped = [*check_capacity(inventory)]
    diagnostics += (*unplaced, *cramped, *check_queues(inventory), *check_node_classes(inventory))
    diagnostics += (*check_crds(inventory, behaviors.release), *check_launches(inventory))
    diagnostics += check_workloads(inventory, {name for each in cramped for name in each.affected})
    diagnostics += check_neighbours(inventory)
    diagnostics += (each for rule in rules().values() for each in rule(inventory, behaviors).check())
    # How a workload fares under disruption depends on the very rules that have to change.
    to_fix = {each.location.object for each in unplaced}
    to_fix.update(
        name for each in cramped if each.property == DRIFT_COMPLETES and each.is_error for name in each.affected
    )
    apps = [each for each in inventory.apps if to_fix.isdisjoint((each.name, str(each.document.identity)))]
    plans, exposure, changes = Plans(), Exposure(inventory), {}
    for pool in inventory.known_pools:
        planner = PoolPlanner(inventory, exposure, pool, apps, included, plans)
        planner.plan()
        diagnostics += planner.diagnostics
        changes[pool.name] = tuple(planner.changes)
    return Survey(
        diagnostics=tuple(diagnostics),
        plans=plans.merged(),
        changes={pool: made for pool, made in changes.items() if made},
    )
