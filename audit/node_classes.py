"""Checks that each pool has a node class that is Ready. Karpenter launches nothing for one that has none."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.apps import is_placeholder
from dovetail.audit.findings import NODE_CLASS_READY, Diagnostic, Location
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.pools import NodeClass
from dovetail.scenarios.manifests.node_classes import class_reference, is_undefined
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import nearest


def check_node_classes(inventory: Inventory) -> Iterator[Diagnostic]:
    classes = inventory.node_classes
    names = [each.name for each in classes]
    not_ready = {each.name for each in inventory.objects(NodeClass) if not each.ready}
    for pool in inventory.pools:
        reference = class_reference(pool.document, Diagnostics(partial=True))
        name, document = reference["name"], inventory.node_class(pool.pool)
        if is_undefined(reference, classes) and not any(map(is_placeholder, (name.spelling, *names))):
            meant = nearest(name.spelling, names)
            yield Diagnostic(
                NODE_CLASS_READY,
                Location(pool.name, *name.place, name.path),
                f"{pool.name} names the {reference['kind'].spelling or 'node class'} {name.spelling}, which is not "
                "among the node classes in the input. Without it the pool is not Ready, and launches nothing",
                f"did you mean `{meant}`?"
                if meant and meant != name.spelling
                else "correct the name or the kind, or add that node class to the input",
            )
        elif document and document.name in not_ready:
            yield Diagnostic(
                NODE_CLASS_READY,
                Location.of(document, "status", "conditions"),
                f"{document.identity} is not Ready, so {pool.name} launches nothing",
                "its other conditions say what Karpenter could not find, such as an AMI, subnets or a role",
                affected=(pool.name,),
            )
