"""A node class, fit to publish. Any change to its spec can drift nodes, so the spec keeps its shape."""

from __future__ import annotations

from collections.abc import Callable

from dovetail.scenarios.reading.fields import words
from dovetail.scenarios.reading.tree import YamlNode

_CLEAR_IN_THE_SPEC = words(
    """$patch amiFamily alias maxPods podsPerCore systemReserved kubeReserved evictionHard deviceName rootVolume
    volumeSize size instanceStorePolicy networkInterfaces cpuOptions metadataOptions"""
)
_RESERVATION_ID = ("capacityReservationSelectorTerms", "id")
_READ_IN_THE_STATUS = {
    "conditions": words("type status"),
    "subnets": words("zone zoneID"),
    "capacityReservations": words("id instanceType availabilityZone reservationType interruptible state"),
    "amis": words("id"),
}
_FREE_MAPS = ("tags", "labels", "metadata", "selector")

Hide = Callable[[YamlNode], YamlNode]


def censored_body(root: YamlNode, hide: Hide) -> dict[str, YamlNode]:
    """The `spec` and the `status` of a node class, or of a patch to one."""
    body = {}
    if spec := root.get("spec"):
        body["spec"] = _hidden(spec, ("spec",), hide)
    if status := root.get("status"):
        lists = {key: _read_in(key, items, hide) for key in _READ_IN_THE_STATUS if (items := status.get(key))}
        body["status"] = status if status.is_null else status.holding(lists)
    return body


def _hidden(node: YamlNode, path: tuple[str, ...], hide: Hide) -> YamlNode:
    if path[-1] in _CLEAR_IN_THE_SPEC or path[1:] == _RESERVATION_ID:
        return node
    if isinstance(node.content, list):
        return node.holding([_hidden(item, path, hide) for item in node.content])
    if isinstance(node.content, str):
        return node if node.is_null or not node.content else hide(node)
    entries = {}
    for key, value in node.content.items():
        # The keys of tags and labels are the user's own, and may be spelled like any field.
        own = path[-1].lower().endswith(_FREE_MAPS) and key != "$patch"
        name = hide(YamlNode(key, node.file, node.line)).spelling() if own else key
        entries[name] = _hidden(value, (*path, name), hide)
    return node.holding(entries)


def _read_in(key: str, items: YamlNode, hide: Hide) -> YamlNode:
    if not isinstance(items.content, list):
        return items
    kept = []
    for item in items.content:
        fields = {name: value for name in sorted(_READ_IN_THE_STATUS[key]) if (value := item.get(name))}
        kept.append(item.holding({name: hide(value) if key == "amis" else value for name, value in fields.items()}))
    return items.holding(kept)
