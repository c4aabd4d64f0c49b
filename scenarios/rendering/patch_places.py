"""Finds where each value of kustomize's output was written: in the base, or in the last patch that sets it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from attrs import frozen

from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import exists, read_trees
from dovetail.scenarios.reading.syntax import parse
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.rendering.places import move
from dovetail.scenarios.rendering.stage import joined

_MERGE_KEYS = ("name", "key", "topologyKey")


@frozen
class _Patch:
    kind: str
    name: str
    """Either is empty if the patch is not limited by it."""
    values: YamlNode

    def may_apply_to(self, root: YamlNode) -> bool:
        """An overlay can have put a prefix or a suffix on the name since."""
        return self.kind in ("", root.spelling("kind")) and self.name in root.spelling("metadata", "name")


class PatchPlaces:
    def __init__(self) -> None:
        self._patches: list[_Patch] = []
        self._objects_in = cache(_objects_in)

    def add(self, kustomization: Field, folder: Path) -> None:
        """Note the patches of one kustomization, after those of its bases."""
        for key in ("patchesStrategicMerge", "patches", "patchesJson6902"):
            for entry in kustomization[key].items():
                # Kustomize will say what is wrong with one.
                with suppress(BadInput):
                    self._patches += _patches_of(entry, folder)
        for entry in kustomization["replicas"].items():
            if count := entry["count"].node:
                self._patches.append(_Patch("", entry["name"].spelling, count.under(("spec", "replicas"))))

    def locate(self, root: YamlNode, source: Path | None, kustomization: Path) -> None:
        """Give each node of a rendered object its place. `source` is the file that kustomize says it came from."""
        kind, name = root.spelling("kind"), root.spelling("metadata", "name")
        namespace = root.spelling("metadata", "namespace")

        def likeness(base: YamlNode) -> tuple[bool, int, bool]:
            own = base.spelling("metadata", "name")
            return own in name, len(own), base.spelling("metadata", "namespace") == namespace

        bases = (each for each in (self._objects_in(source) if source else ()) if each.spelling("kind") == kind)
        base = max(bases, key=likeness, default=YamlNode({}, str(source or kustomization), 1))
        _locate(root, [base, *(each.values for each in self._patches if each.may_apply_to(root))], base)


def _objects_in(file: Path) -> list[YamlNode]:
    with suppress(BadInput):
        roots = [tree.root for tree in read_trees(file)]
        return [*roots, *(item for root in roots for item in root.items("items"))]
    return []


def _patches_of(entry: Field, folder: Path) -> Iterator[_Patch]:
    written = entry if not entry.is_map else entry["path"] if entry["path"].given else entry["patch"]
    if "\n" not in written.spelling and written.name != "patch":
        file = joined(folder, written.spelling)
        roots = [tree.root for tree in read_trees(file)] if exists(file) else []
    else:
        name, line = written.place
        roots = [tree.root for tree in parse(written.spelling.encode(), name)]
        first = line + ("\n" in written.spelling)
        for root in roots:
            move(root, lambda inner: (name, first + inner - 1))
    target = entry["target"].node if entry.is_map else None
    for root in roots:
        kind = (target or root).spelling("kind")
        name = target.spelling("name") if target else root.spelling("metadata", "name")
        for values in _values_set_by(root):
            yield _Patch(kind, "" if set(name) & set("*|[(^$") else name, values)


def _values_set_by(patch: YamlNode) -> Iterator[YamlNode]:
    """A JSON patch is read as one merge patch for each operation, with list indices for keys."""
    if not isinstance(patch.content, list):
        yield patch
        return
    for operation in patch.content:
        steps = operation.spelling("path").split("/")[1:]
        if value := operation.get("value"):
            yield value.under([step.replace("~1", "/").replace("~0", "~") for step in steps])


def _locate(node: YamlNode, sources: Sequence[YamlNode], parent: YamlNode) -> None:
    """`sources` are what the base and the patches have at this path, in the order of their application."""
    same = [each for each in sources if isinstance(node.content, str) and each.content == node.content]
    source = same[-1] if same else sources[0] if sources else parent
    node.file, node.line = source.file, source.line
    if isinstance(node.content, dict):
        for key, child in node.content.items():
            _locate(child, [found for each in sources if (found := each.get(key))], node)
    elif isinstance(node.content, list):
        for index, child in enumerate(node.content):
            _locate(child, [found for each in sources if (found := _counterpart(child, index, each))], node)


def _counterpart(item: YamlNode, index: int, source: YamlNode) -> YamlNode | None:
    if not isinstance(source.content, list):
        return source.get(str(index)) or source.get("-")
    if key := next((each for each in _MERGE_KEYS if item.spelling(each)), None):
        return next((each for each in source.content if each.spelling(key) == item.spelling(key)), None)
    return source.content[index] if index < len(source.content) else None
