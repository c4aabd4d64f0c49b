"""How the reduced cluster of one scenario differs from the real one, for whoever reads its trace."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.inventory import Inventory
from dovetail.audit.plans import AuditPlan
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.remarks import NONE, counted
from dovetail.controllers.objects.resources import amounts
from dovetail.controllers.objects.workloads import PodDisruptionBudget


def differences(plan: AuditPlan, inventory: Inventory) -> Iterator[str]:
    small, pool = plan.cluster, plan.pool
    workload = small.workload
    app = next((each for each in inventory.apps if each.name == workload.name), None)
    if app is None:
        yield f"{workload.name} is made up, as no workload runs in {pool.name}"
    elif app.least != workload.replicas:
        yield f"{workload.name}: {counted(workload.replicas, 'replica')} here, in place of {app.least}"
    real_budgets = {each.name: each for each in inventory.disruption_budgets}
    for each in small.guards:
        if (here := _bound(each)) != (real := _bound(real_budgets.get(each.name, each))):
            yield f"PodDisruptionBudget/{each.name}: {here} here, in place of {real}"
    real_settings = _settings(pool.pool)
    for field, here in _settings(small.pool).items():
        if here != real_settings[field]:
            yield f"{pool.name}: {field} {here} here, in place of {real_settings[field]}"
    if len(small.types) < len(pool.types):
        yield f"instance types: {len(small.types)} here, in place of {len(pool.types):,}"
    others = {"other workload": len(inventory.apps) - bool(app), "other NodePool": len(inventory.pools) - 1}
    if left_out := [counted(number, noun) for noun, number in others.items() if number]:
        yield f"left out: {' and '.join(left_out)}"


def _bound(budget: PodDisruptionBudget) -> str:
    if budget.min_available is None:
        return f"maxUnavailable {budget.max_unavailable or NONE}"
    return f"minAvailable {budget.min_available}"


def _settings(pool: NodePool) -> dict[str, str]:
    budgets = "; ".join(map(str, pool.budgets)) or NONE
    return {"replicas": str(pool.replicas), "limits": amounts(pool.limits), "budgets": budgets}
