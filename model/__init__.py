"""What a plug-in is written with. docs/plugins.md is the tutorial and the reference.

A plug-in is one Python file. It declares things by binding them to top-level names: a `Manager` with its controllers,
a `kind`, a `behavior`, a property (`always`, `eventually`) or a patch to Karpenter (`intercept`).
"""

from dovetail.controllers.objects.behaviors import behavior
from dovetail.controllers.objects.kinds import CLAIMS, NODES, PDBS, PODS, POOLS, WORKLOADS, View
from dovetail.controllers.objects.labels import Labels, Taint
from dovetail.controllers.objects.remarks import Because, Says
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.subresources import Evict
from dovetail.explorer.runtime.access import CREATE, DELETE
from dovetail.explorer.runtime.controllers import poll, timer
from dovetail.explorer.runtime.kinds import Resource
from dovetail.explorer.runtime.plans import Plan, Sleep, Stage, Tier, Together, do
from dovetail.explorer.runtime.writes import Assign, Delete, Result, create, patch
from dovetail.model._declaring import Manager, intercept
from dovetail.model._kinds import kind
from dovetail.model._properties import always, eventually

__all__ = [
    "CLAIMS",
    "CREATE",
    "DELETE",
    "NODES",
    "PDBS",
    "PODS",
    "POOLS",
    "WORKLOADS",
    "Assign",
    "Because",
    "Delete",
    "Evict",
    "Labels",
    "Manager",
    "Plan",
    "Resource",
    "Resources",
    "Result",
    "Says",
    "Sleep",
    "Stage",
    "Taint",
    "Tier",
    "Together",
    "View",
    "always",
    "behavior",
    "create",
    "do",
    "eventually",
    "intercept",
    "kind",
    "patch",
    "poll",
    "timer",
]
