"""The Scenario document of a file, and its variants."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted, suggest
from dovetail.scenarios.reading.syntax import Tree
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.sections.custom import ScenarioKey

_VARIANT_KEYS = words(
    """name description source karpenter behaviors featureGates manifests patches replicas instanceTypes zones
    capacityReservations bootTaints nodes clock events bounds invariants check expect accept"""
)
_TELLTALE_KEYS = words("instanceTypes check expect bounds variants events")


def is_scenario(root: YamlNode) -> bool:
    """Whether a document was meant as a scenario, however wrong its header is. Other tools have a `Scenario` too."""
    api_version, kind = root.spelling("apiVersion").lower(), root.spelling("kind").lower()
    if api_version.startswith("dovetail"):
        return True
    if kind == "scenario" and "." not in api_version:
        return True
    return sum(root.get(key) is not None for key in _TELLTALE_KEYS) >= 2 and not (api_version and kind != "scenario")


@frozen
class ScenarioFile:
    path: Path
    top: Field
    """The Scenario document as it was written."""
    manifests: list[Tree]
    """The file's other documents."""
    documents: Sequence[Document] = ()
    """More of them, which a command has read."""

    @property
    def variants(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.top["variants"].entries())

    def as_variant(self, name: str | None) -> Field:
        """The Scenario document with a variant laid over it. Raises `BadInput` if there is no such variant."""
        if name is None:
            return self.top
        if name not in self.variants:
            remedy = suggest(name, self.variants) if self.variants else "this scenario has no variants"
            self.top.report.add(Problem(f"there is no variant {quoted(name)}", *self.top["variants"].place, remedy))
            self.top.report.raise_problems()
        assert self.top.node is not None
        inherited = {entry.name: entry.node for entry in self.top.entries() if entry.node and entry.name != "expect"}
        base, variant = self.top.node.holding(inherited), self.top["variants"][name]
        merged = _overlay(base, variant.node) if variant.node and variant.is_map else base
        return Field(merged, self.top.report)


def _overlay(base: YamlNode | None, variant: YamlNode) -> YamlNode:
    """Maps merge and all else replaces. A null stays: most keys read it as unset, and `patches` as a removal."""
    if base is None or not isinstance(base.content, dict) or not isinstance(variant.content, dict):
        return variant
    changed = {key: _overlay(base.get(key), node) for key, node in variant.content.items()}
    return variant.holding(base.content | changed)


def read_scenario_file(trees: list[Tree], path: Path, report: Diagnostics) -> ScenarioFile:
    """Raises `BadInput` unless the file has a Scenario document. Reports unknown keys, in every variant too."""
    scenarios = [tree for tree in trees if is_scenario(tree.root) or _lost_its_header(tree)]
    if not scenarios:
        remedy = "start the file with a document that has `apiVersion: dovetail/v1` and `kind: Scenario`"
        raise BadInput(Problem("there is no Scenario document in this file", str(path), help=remedy))
    scenario, *extra = scenarios
    for tree in extra:
        report.add(Problem("a file holds only one Scenario", tree.root.file, tree.root.line, "use `variants`"))
    for key, line in scenario.repeats:
        remedy = "put a line of `---` between documents" if key in ("apiVersion", "kind") else "keep one of them"
        report.add(Problem(f"the key {quoted(key)} is given twice", scenario.root.file, line, remedy))
    if _lost_its_header(scenario):
        report.raise_problems()
    keys = _VARIANT_KEYS.union(report.registry.named(ScenarioKey))
    top = Field(scenario.root, report).only(keys | {"apiVersion", "kind", "variants"}, "a scenario key")
    top["apiVersion"].required().choice(("dovetail/v1",), None)
    top["kind"].required().choice(("Scenario",), None)
    for variant in top["variants"].entries():
        variant.only(keys, "a key of a variant")
    return ScenarioFile(path, top, [tree for tree in trees if all(tree is not each for each in scenarios)])


def _lost_its_header(tree: Tree) -> bool:
    """With a `---` missing, the next document's header replaces the scenario's."""
    return any(key == "kind" for key, _ in tree.repeats) and any(tree.root.get(key) for key in _TELLTALE_KEYS)
