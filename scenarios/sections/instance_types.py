"""`instanceTypes`, `capacityReservations` and `zones`: what the cloud offers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path

from dovetail.controllers.objects.instance_types import DOLLAR, InstanceType
from dovetail.controllers.objects.labels import (
    ARCH,
    CAPACITY_TYPE,
    HOSTNAME,
    INSTANCE_TYPE,
    NODE_POOL,
    OS,
    RESERVED,
    ZONE,
    Expression,
    Labels,
    Operator,
)
from dovetail.controllers.objects.node_classes import RESERVATION_KINDS, NodeClass, Reservation
from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources, spell
from dovetail.controllers.objects.scenario import Manifest
from dovetail.controllers.objects.volumes import VolumeClaim
from dovetail.controllers.objects.workloads import Workload
from dovetail.scenarios.catalog.descriptions import read_description, read_facts
from dovetail.scenarios.catalog.provider import AwsProvider, InstanceTypes, built_in_provider
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.manifests.selectors import conditions_of, current_name, read_labels
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.files import read_trees
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.reading.units import SpellingError
from dovetail.scenarios.sections.names import Names

DEFAULT_ZONES = ("a", "b", "c")

_FIELDS = words("name cpu memory price spotPrice labels resources allocatable actualAllocatable")
_DEFAULT_LABELS = {ARCH: "amd64", OS: "linux"}
_NOT_BY_TYPE = (ZONE, CAPACITY_TYPE, HOSTNAME, NODE_POOL, INSTANCE_TYPE)
_DEFAULT_PODS = 110 * ONE
_EITHER_FORMAT = (
    "write a list of instance types, by itself or under `instanceTypes`, "
    "or save the output of `aws ec2 describe-instance-types`"
)
_PRICE = re.compile(r"([0-9]{1,9}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE]-?[0-9])?")


def read_instance_types(field: Field, file: Path | None) -> InstanceTypes:
    """Those in `file` if there is one, else the scenario's, else the built-in catalog."""
    if file is not None:
        return read_instance_types_file(file, field.report)
    return _read_list(field) if field.given else built_in_provider()


def read_instance_types_file(file: Path, report: Diagnostics) -> InstanceTypes:
    """A file in our own format, or the output of `aws ec2 describe-instance-types`. Problems go to `report`."""
    with report.collecting():
        trees = read_trees(file)
        if not trees:
            raise BadInput(Problem("there are no instance types in this file", str(file)))
        top = Field(trees[0].root, report)
        if top.is_map and top["InstanceTypes"].given:
            return _read_descriptions([Field(tree.root, report)["InstanceTypes"].required() for tree in trees])
        # A scenario can lend its instance types, and its manifests follow it.
        if others := [tree.root for tree in trees[1:] if tree.root.get("apiVersion") is None]:
            raise BadInput(Problem("the instance types must be one list", str(file), others[0].line))
        if top.is_map:
            return _read_list(top["instanceTypes"].required(_EITHER_FORMAT))
        return _read_list(Field(top.node, report, key="instanceTypes"))
    return ()


def _read_descriptions(pages: list[Field]) -> AwsProvider:
    items = {read_identifier(item["InstanceType"].required()): item for page in pages for item in page.items()}
    described = tuple(facts for name, item in items.items() if name and (facts := read_description(item, name)))
    if not described and pages[0].sound:
        pages[0].reject("must hold at least one type that runs Linux on x86_64 or arm64")
    return AwsProvider(described=described)


def _read_list(field: Field) -> InstanceTypes:
    if field.is_map and field["ec2"].filled:
        return AwsProvider(described=tuple(map(read_facts, field.only(("ec2",))["ec2"].items())))
    if field.given and not field.filled:
        field.reject("must hold at least one type")
    types: dict[str, InstanceType] = {}
    for item in field.items():
        read = _read_type(item.only(_FIELDS))
        if read.name in types:
            item["name"].reject(f"repeats {quoted(read.name)}", "give each type its own name")
        elif read.name:
            types[read.name] = read
    return tuple(types.values())


def _read_type(item: Field) -> InstanceType:
    name = read_identifier(item["name"].required())
    size = {key: item[key].required().quantity() or 0 for key in (CPU, MEMORY)}
    for key in size:
        if item["resources"][key].given:
            item["resources"][key].reject("repeats a field of the type", f"set `{key}` beside `name`")
    capacity = Resources({PODS: _DEFAULT_PODS, **item["resources"].resources(), **size})
    allocatable = Resources({**capacity, **_read_amounts(item["allocatable"], capacity)})
    labels = {current_name(key): value for key, value in read_labels(item["labels"]).items()}
    allowed = ((INSTANCE_TYPE, name), (CAPACITY_TYPE, RESERVED))
    for label in item["labels"].entries():
        if current_name(label.name) in _NOT_BY_TYPE and (label.name, label.spelling) not in allowed:
            label.reject("is set when a node launches", "remove it")
    price = item["price"].required().parsed(_millionths, 0)
    return InstanceType(
        name=name,
        labels=Labels({**_DEFAULT_LABELS, **labels, INSTANCE_TYPE: name}),
        capacity=capacity,
        allocatable=allocatable,
        actual_allocatable=Resources({**allocatable, **_read_amounts(item["actualAllocatable"], capacity)}),
        price=price,
        spot_price=item["spotPrice"].parsed(_millionths, price),
    )


def _read_amounts(field: Field, capacity: Resources) -> Resources:
    amounts = field.only({*capacity, EPHEMERAL_STORAGE}, "a resource of this type").resources()
    for name, amount in amounts.items():
        if amount > capacity.get(name, amount) > 0:
            field[name].must_be(f"at most the capacity, {spell(capacity[name])}")
    return amounts


def _millionths(text: str) -> int:
    if not _PRICE.fullmatch(text):
        raise SpellingError("a price per hour, such as 0.192")
    return round(Decimal(text) * DOLLAR)


def read_identifier(field: Field) -> str:
    """The name of a type, a zone or a node. Each becomes the value of a label."""
    name = field.word()
    if field.given and not re.fullmatch(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,251}[A-Za-z0-9])?", name):
        field.must_be("a name made of letters and digits, with `-`, `_` or `.` between them")
    return name


def read_reservations(field: Field, names: Names) -> tuple[Reservation, ...]:
    """`capacityReservations`: what a node class's selector terms find."""
    items = (item.only(("id", "instanceType", "zone", "count", "type")) for item in field.items())
    return tuple(
        Reservation(
            id=read_identifier(item["id"].required()),
            instance_type=names.instance_type(item["instanceType"].required()),
            zone=names.zone(item["zone"]),
            kind=item["type"].choice(RESERVATION_KINDS, RESERVATION_KINDS[0]),
            size=item["count"].integer(None),
        )
        for item in items
    )


def read_zones(field: Field, objects: tuple[Manifest, ...], occupied: Iterable[str] = ()) -> tuple[str, ...]:
    """By default, those that the objects ask for and those that a dump's nodes are in."""
    if not field.given:
        asked = (each for each in _node_conditions(objects) if each.key == ZONE and each.operator is Operator.IN)
        return tuple(sorted({zone for each in asked for zone in each.values}.union(occupied))) or DEFAULT_ZONES
    if not field.filled:
        field.reject("must hold at least one zone")
    zones: dict[str, None] = {}
    for item in field.items():
        if (zone := read_identifier(item)) in zones:
            item.reject(f"repeats {quoted(zone)}")
        zones[zone] = None
    return tuple(zones)


def _node_conditions(objects: tuple[Manifest, ...]) -> Iterator[Expression]:
    for each in objects:
        if isinstance(each, NodePool):
            yield from conditions_of(each.template)
        elif isinstance(each, NodeClass):
            yield Expression(ZONE, Operator.IN, each.settings.named_zones)
        elif isinstance(each, Workload):
            yield from each.template.node_expressions
        elif isinstance(each, VolumeClaim):
            yield from chain(*each.volume.topology)
