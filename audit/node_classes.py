"""Checks that each pool has a node class that is Ready and that suits it. Without one, Karpenter launches nothing."""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.findings import NODE_CLASS_READY, POOL_LAUNCHES, Diagnostic, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.labels import CAPACITY_TYPE, ON_DEMAND, OS, SPOT, ZONE, selects
from dovetail.controllers.objects.node_classes import NodeClass
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.node_classes import class_reference, is_undefined
from dovetail.scenarios.manifests.selectors import conditions_of
from dovetail.scenarios.reading.fields import is_placeholder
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
        elif document and pool.on_aws:
            yield from _mismatches(inventory, pool, document)


def _mismatches(inventory: Inventory, pool: PoolOfferings, document: Document) -> Iterator[Diagnostic]:
    settings = next(each.settings for each in inventory.objects(NodeClass) if each.name == document.name)
    system = "windows" if settings.family.is_windows else "linux"
    offered = {
        OS: ([system], f"runs {system}", "amiSelectorTerms"),
        ZONE: ([*settings.zones], f"has subnets only in {several([*settings.zones])}", "subnetSelectorTerms"),
        CAPACITY_TYPE: (
            [] if settings.reservations else [ON_DEMAND, SPOT],
            "selects no capacity reservation",
            "capacityReservationSelectorTerms",
        ),
    }
    for key, (values, fact, field) in offered.items():
        rules = tuple(each for each in conditions_of(pool.pool.template) if each.key == key)
        unsure = not values or not settings.is_known or any(is_placeholder(v) for each in rules for v in each.values)
        if not unsure and not any(selects(rules, {key: value}) for value in values):
            yield Diagnostic(
                POOL_LAUNCHES,
                pool.locate("template", "spec", "requirements"),
                f"{pool.name} launches nothing: {document.identity} {fact}, against its requirement on {key}",
                f"change that requirement, or the {field} of the node class",
            )
