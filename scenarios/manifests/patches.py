"""Patches, as `kubectl patch` applies them. Every value of the result keeps the place where it was written."""

from __future__ import annotations

from attrs import evolve, frozen

from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.kinds import DISRUPTION_BUDGET
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.tree import YamlNode

# The lists that a strategic merge joins item by item, and the field that identifies an item. Every other list is
# replaced, tolerations and affinity terms among them.
_MERGE_KEYS = {
    "conditions": "type",
    "containers": "name",
    "env": "name",
    "ephemeralContainers": "name",
    "hostAliases": "ip",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "ownerReferences": "uid",
    "ports": "containerPort",
    "resourceClaims": "name",
    "schedulingGates": "name",
    "topologySpreadConstraints": "topologyKey",
    "volumeDevices": "devicePath",
    "volumeMounts": "mountPath",
    "volumes": "name",
}
_DIRECTIVE = "$patch"
_IDENTIFYING = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


def patched(document: Document, patch: Field) -> Document:
    """By strategic merge for a built-in kind, and by JSON merge for the rest."""
    if patch.node is None or not patch.is_map:
        patch.must_be("a map of the fields to change")
        return document
    whole_maps = ("selector",) if document.kind is DISRUPTION_BUDGET and document.version == "v1" else ()
    root = _Merge(document.kind.built_in, whole_maps).apply(document.root, patch)
    if root is None:
        patch.reject("deletes the whole object", "write `null` under `patches`, or use a `delete` event")
        return document
    for path in _IDENTIFYING:
        if root.spelling(*path) != document.root.spelling(*path):
            patch.reject(f"changes {'.'.join(path)}, which identifies the object")
            return document
    return evolve(document, root=root)


@frozen
class _Merge:
    strategic: bool
    whole_maps: tuple[str, ...]
    """The maps that are replaced and not merged."""

    def apply(self, old: YamlNode | None, patch: Field) -> YamlNode | None:
        """None if the patch removes the value."""
        if patch.node is None or not patch.given:
            return None
        if patch.is_map:
            entries = self._maps(None if patch.name in self.whole_maps else old, patch)
            return None if entries is None else patch.node.holding(entries)
        if self.strategic and patch.name in _MERGE_KEYS and isinstance(patch.node.content, list):
            return patch.node.holding(self._lists(old, patch, _MERGE_KEYS[patch.name]))
        return patch.node

    def _maps(self, old: YamlNode | None, patch: Field) -> dict[str, YamlNode] | None:
        directive = self._directive(patch)
        if directive == "delete":
            return None
        entries = old.entries() if old and directive != "replace" else {}
        for entry in patch.entries():
            if self.strategic and entry.name.startswith("$"):
                if entry.name != _DIRECTIVE:
                    entry.reject("is not supported", f"the only directive is `{_DIRECTIVE}`")
            elif new := self.apply(entries.get(entry.name), entry):
                entries[entry.name] = new
            else:
                entries.pop(entry.name, None)
        return entries

    def _lists(self, old: YamlNode | None, patch: Field, key: str) -> list[YamlNode]:
        items = old.items() if old else []
        changes = [item for item in patch.items() if item[key].given or self._directive(item) != "replace"]
        replaces = len(changes) < len(patch.items())
        if replaces or not items:  # With nothing to merge into, two items may share a key.
            return [new for change in changes if (new := self.apply(None, change))]
        for change in changes:
            wanted = change[key].required(f"a patch finds an item of this list by its `{key}`").word()
            at = next((at for at, item in enumerate(items) if item.spelling(key) == wanted), len(items))
            if change.sound:
                new = self.apply(items[at] if at < len(items) else None, change)
                items[at : at + 1] = [new] if new else []
        return items

    def _directive(self, patch: Field) -> str:
        return patch[_DIRECTIVE].choice(("merge", "replace", "delete"), "merge") if self.strategic else "merge"
