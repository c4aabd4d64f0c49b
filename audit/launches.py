"""Checks for launches that a pool's own rules prevent, because the API server refuses the claim."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.apps import App
from dovetail.audit.findings import SCHEDULABLE, Diagnostic
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.node_classes import AWS, AWS_LABELS, is_unknown_aws_label
from dovetail.controllers.objects.remarks import counted
from dovetail.controllers.scheduling.requirements import narrow, of_selector
from dovetail.scenarios.reading.suggestions import suggest


def check_launches(inventory: Inventory) -> Iterator[Diagnostic]:
    for app in inventory.apps:
        dynamic = [each for each in inventory.pools_for(app) if each.is_dynamic]
        # The simulation cannot see a refusal coming, so it never goes on to the next pool.
        if first := max(dynamic, key=lambda each: (each.pool.weight, each.pool.name), default=None):
            yield from _too_few_values(app, first)
            yield from _unknown_labels(app, first)


def _too_few_values(app: App, pool: PoolOfferings) -> Iterator[Diagnostic]:
    pod, requirements = app.pod, pool.pool.template.requirements
    pinned = {each.topology_key for each in pod.spreads} | {each.topology_key for each in pod.affinity}
    preferred = max(pod.preferred_nodes, key=lambda each: each.weight, default=None)
    narrowed = narrow(of_selector(requirements), of_selector(pod.node_selector + (*pod.required_nodes, ())[0]))
    for index, each in enumerate(requirements):
        # Where the types decide a label, the simulation itself sees that too few are left.
        if each.min_values and each.key not in pool.type_keys:
            left = narrowed[each.key]
            wished = narrow(narrowed, of_selector(preferred.selector))[each.key] if preferred else left
            left = left if wished.is_empty else wished
            count = 1 if each.key in pinned else len(left.values) if not left.complement else each.min_values
            if 0 < count < each.min_values:
                yield Diagnostic(
                    SCHEDULABLE,
                    pool.locate("template", "spec", "requirements", index, "minValues"),
                    f"no node is ever launched for {app.name}: its rules leave each NodeClaim "
                    f"{counted(count, 'value')} of {each.key}, and the API server refuses a claim that has fewer than "
                    f"its minValues, {each.min_values}",
                    f"remove minValues from this requirement, or give {app.name} a pool without it",
                    affected=(app.name,),
                )


def _unknown_labels(app: App, pool: PoolOfferings) -> Iterator[Diagnostic]:
    keys = (each.key for term in (app.pod.node_selector, *app.pod.required_nodes) for each in term)
    for key in dict.fromkeys(keys):
        if pool.pool.template.class_group == AWS and is_unknown_aws_label(key) and key not in pool.type_keys:
            yield Diagnostic(
                SCHEDULABLE,
                app.locate("spec", "affinity", "nodeAffinity"),
                f"Karpenter never launches a node for {app.name}: {key} is not a label of the AWS provider",
                suggest(key, sorted(AWS_LABELS)) or "remove that condition",
            )
