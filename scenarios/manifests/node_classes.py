"""Node classes, and the references to them in pools."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from dovetail.controllers.objects.labels import OS
from dovetail.controllers.objects.pools import NodeClass, NodePool
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.selectors import conditions_of
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics

_KUBELET_ROOM = ("maxPods", "podsPerCore", "systemReserved", "kubeReserved", "evictionHard")
_ROOM_IN_A_SCRIPT = re.compile(
    r"^[^#\n]*(max-?pods|pods-?per-?core|(kube|system)-?reserved|eviction-?hard)", re.IGNORECASE | re.MULTILINE
)


def read_node_class(document: Document, top: Field) -> NodeClass:
    spec = top["spec"]
    note_kubelet(spec["kubelet"])
    note_kubelet(spec)  # Azure's class has `maxPods` here.
    if _ROOM_IN_A_SCRIPT.search(spec["userData"].spelling):
        spec["userData"].unmodelled("the script changes how much room a node has, and is not modelled in full")
    if spec["capacityReservationSelectorTerms"].filled:
        spec["capacityReservationSelectorTerms"].unmodelled("capacity reservations are not modelled")
    conditions = top["status"]["conditions"].items()
    statuses = [each["status"].word() for each in conditions if each["type"].word() == "Ready"]
    return NodeClass(document.name, ready=all(status == "True" for status in statuses))


def note_kubelet(kubelet: Field) -> None:
    for key in _KUBELET_ROOM:
        if kubelet[key].given:
            kubelet[key].unmodelled("kubelet settings are not applied: a node has the room that its type states")


def node_classes_in(documents: Iterable[Document]) -> list[Document]:
    return [each for each in documents if each.kind.is_node_class]


def class_reference(pool: Document, report: Diagnostics) -> Field:
    """The map in which a pool names its node class."""
    spec = pool.open(report)["spec"]
    return spec["providerRef"] if pool.kind is kinds.PROVISIONER else spec["template"]["spec"]["nodeClassRef"]


def is_undefined(reference: Field, classes: Collection[Document]) -> bool:
    """Node classes may be left out of the input altogether. Once some are given, a pool must name one of them."""
    return reference["name"].given and bool(classes) and _class_named(reference, classes) is None


def note_class_reference(pool: NodePool, reference: Field, classes: Sequence[Document]) -> None:
    if is_undefined(reference, classes):
        reference["name"].unmodelled("no node class in the input has this name and kind; it is taken to be Ready")
    document = _class_named(reference, classes)
    if document and _runs_windows(document) and all(each.key != OS for each in conditions_of(pool.template)):
        reference["name"].unmodelled(f"the node class runs Windows, and a pool that does not require {OS} runs Linux")


def _class_named(reference: Field, classes: Iterable[Document]) -> Document | None:
    name, kind = reference["name"].spelling, reference["kind"].spelling
    return next((each for each in classes if each.name == name and kind in ("", each.kind.name)), None)


def _runs_windows(node_class: Document) -> bool:
    spec = node_class.open(Diagnostics(partial=True))["spec"]
    images = (spec["amiFamily"], *(each["alias"] for each in spec["amiSelectorTerms"].items()))
    return any(each.spelling.lower().startswith("windows") for each in images)
