"""Node classes, and the references to them in pools."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.labels import CAPACITY_TYPE, INSTANCE_TYPE, RESERVED, Operator
from dovetail.controllers.objects.node_classes import AUTO_MODE, AWS, NodeClass, NodeSettings
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.reports.result import Ignored
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.aws_classes import KUBELET_ROOM, read_settings
from dovetail.scenarios.manifests.containers import without_known_disks
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.revisions import read_revision
from dovetail.scenarios.manifests.selectors import allows_only, conditions_of
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics

_KUBELET_NOT_APPLIED = "kubelet settings do not apply to instance types of your own, which state their room"
_RESERVATION_NOT_DESCRIBED = (
    "the input does not say which instance type is reserved, so any is taken to be, without limit"
)
_ROOM_IN_A_SCRIPT = re.compile(
    r"^[^#\n]*(max-?pods|pods-?per-?core|(kube|system)-?reserved|eviction-?hard)", re.IGNORECASE | re.MULTILINE
)


def read_node_class(document: Document, top: Field) -> NodeClass:
    spec, on_aws = top["spec"], document.kind.group in (AWS, AUTO_MODE)
    if on_aws:
        note_kubelet(spec["kubelet"])
    else:
        # Azure's class has `maxPods` beside `kubelet`.
        for each in (spec, spec["kubelet"]):
            note_kubelet(each, "kubelet settings are not applied: a node has the room that its type states")
    if _ROOM_IN_A_SCRIPT.search(spec["userData"].spelling):
        spec["userData"].unmodelled("the script changes how much room a node has, and is not modelled in full")
    conditions = top["status"]["conditions"].items()
    statuses = [each["status"].word() for each in conditions if each["type"].word() == "Ready"]
    return NodeClass(
        document.name,
        ready=all(status == "True" for status in statuses),
        settings=read_settings(document, top) if on_aws and spec.given else NodeSettings(),
        revision=read_revision(document),
    )


def note_kubelet(kubelet: Field, message: str = _KUBELET_NOT_APPLIED) -> None:
    for key in KUBELET_ROOM:
        if kubelet[key].given:
            kubelet[key].unmodelled(message)


def still_unmodelled(
    noted: Iterable[Ignored], types: Iterable[InstanceType], *, on_aws: bool, knows_reservations: bool = False
) -> tuple[Ignored, ...]:
    """The readers do not know the pools' instance types, which settle some of what they note."""
    settled = {_KUBELET_NOT_APPLIED: on_aws, _RESERVATION_NOT_DESCRIBED: knows_reservations}
    return without_known_disks((each for each in noted if not settled.get(each.message)), types)


def node_classes_in(documents: Iterable[Document]) -> list[Document]:
    return [each for each in documents if each.kind.is_node_class]


def class_reference(pool: Document, report: Diagnostics) -> Field:
    """The map in which a pool names its node class."""
    spec = pool.open(report)["spec"]
    return spec["providerRef"] if pool.kind is kinds.PROVISIONER else spec["template"]["spec"]["nodeClassRef"]


def class_group(reference: Field) -> str:
    """Before v1 it is part of `apiVersion`, and may be left out."""
    return reference["group"].spelling or reference["apiVersion"].spelling.partition("/")[0]


def is_for_another_cloud(pool: Document) -> bool:
    reference = class_reference(pool, Diagnostics(partial=True))
    if group := class_group(reference):
        return group not in (AWS, AUTO_MODE)
    return reference["kind"].spelling not in ("", "EC2NodeClass", "AWSNodeTemplate")


def refuse_other_clouds(documents: Iterable[Document], report: Diagnostics) -> None:
    """For a scenario that has the instance types of AWS."""
    for pool in documents:
        if pool.kind in (kinds.NODE_POOL, kinds.PROVISIONER) and is_for_another_cloud(pool):
            remedy = "describe its types under `instanceTypes`, or pass --instance-types FILE"
            class_reference(pool, report).reject("is for another cloud, and the instance types are AWS's", remedy)


def is_undefined(reference: Field, classes: Collection[Document]) -> bool:
    """Node classes may be left out of the input altogether. Once some are given, a pool must name one of them."""
    # EKS Auto Mode creates this one itself.
    if (reference["group"].spelling, reference["name"].spelling) == (AUTO_MODE, "default"):
        return False
    return reference["name"].given and bool(classes) and _class_named(reference, classes) is None


def note_class_reference(pool: NodePool, reference: Field, classes: Sequence[Document]) -> None:
    if is_undefined(reference, classes):
        reference["name"].unmodelled("no node class in the input has this name and kind; it is taken to be Ready")
    document, template = _class_named(reference, classes), pool.template
    if allows_only(template, CAPACITY_TYPE, RESERVED) and not _names_one_type(template):
        settings = read_settings(document, document.reopen()) if document else None
        if settings is None or any(each.instance_type is None for each in settings.reservations):
            reference["name"].unmodelled(_RESERVATION_NOT_DESCRIBED)


def _names_one_type(template: NodeTemplate) -> bool:
    named = (each for each in conditions_of(template) if each.key == INSTANCE_TYPE and each.operator is Operator.IN)
    return any(len(each.values) == 1 for each in named)


def _class_named(reference: Field, classes: Iterable[Document]) -> Document | None:
    name, kind = reference["name"].spelling, reference["kind"].spelling
    return next((each for each in classes if each.name == name and kind in ("", each.kind.name)), None)
