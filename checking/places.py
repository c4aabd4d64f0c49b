"""The line of a manifest, or of the scenario, at which to look for the cause of each verdict."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from dovetail.controllers.objects.pools import NodePool
from dovetail.controllers.objects.workloads import PodDisruptionBudget, Workload
from dovetail.reports.report import Place
from dovetail.reports.result import PropertyResult, Run, Verdict
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Report
from dovetail.scenarios.sections.cluster import read_cluster
from dovetail.scenarios.sections.header import read_scenario_file

_BUDGETS = ("spec", "disruption", "budgets")
_POOL_FIELDS = {
    "nodes-within-limit": ("spec", "limits", "nodes"),
    "budget-respected": _BUDGETS,
    "drain-within-budget": _BUDGETS,
    "start-slot-released": _BUDGETS,
    "no-disruption": _BUDGETS,
    "empty-means-empty": ("spec", "disruption", "consolidateAfter"),
    "placement-valid": ("spec", "template", "spec", "requirements"),
}


def places_of(runs: Sequence[Run]) -> dict[tuple[int, str], Place]:
    """It reads the files again. A verdict whose file has gone, or was a pipe, gets no place."""
    places: dict[tuple[int, str], Place] = {}
    for index, run in enumerate(runs):
        with suppress(BadInput, OSError):
            if Path(run.file).is_file():
                source = _Source(run)
                places |= {(index, result.name): source.place_of(result) for result in run.properties}
    return places


class _Source:
    def __init__(self, run: Run) -> None:
        self._file = read_scenario_file(Path(run.file), Report())
        self._top = self._file.as_variant(run.variant)
        self._start = self._file.top if run.variant is None else self._file.top["variants"][run.variant]
        self._objects: list[tuple[object, Document]] = []
        if any(result.object for result in run.properties):
            cluster = read_cluster(self._file, self._top)
            self._objects = [(each, cluster.documents[key]) for key, made in cluster.objects.items() for each in made]

    def place_of(self, result: PropertyResult) -> Place:
        if result.verdict is Verdict.VIOLATED:
            name = self._name_behind(result.name)
            invariants = (each for each in self._top["invariants"].items() if each["name"].word() == name)
            if invariant := next(invariants, None):
                return self._at(invariant["expression"])
            if found := next(self._culprits(result), None):
                return found
        expectation = self._top["expect"][result.name]
        return self._at(
            expectation if expectation.given and result.verdict is not Verdict.INCONCLUSIVE else self._start
        )

    def _name_behind(self, id_: str) -> str:
        """An entry of `check` may have given it another."""
        entries = (entry for item in self._top["check"].items() if item.is_map for entry in item.entries())
        return next((entry.name for entry in entries if entry["id"].word() == id_), id_)

    def _at(self, field: Field) -> Place:
        return Place(field.node.file, field.node.line) if field.node else Place(str(self._file.path))

    def _culprits(self, result: PropertyResult) -> Iterator[Place]:
        """Best first."""
        kind, _, name = (result.object or "").partition("/")
        if kind in ("Node", "NodeClaim", "Instance"):
            # A node is named after its entry under `nodes`, or else after its pool, and then perhaps numbered.
            stem = re.sub(r"-[0-9]+$", "", name)
            for wanted in (name, stem):
                for entry in self._top["nodes"].items():
                    if entry["name"].word() == wanted and (wanted == name or entry["count"].given):
                        yield from self._in_pool(entry["pool"].word(), result)
                        yield self._at(entry)
            yield from self._in_pool(stem, result)
        elif kind == "NodePool":
            yield from self._in_pool(name, result)
        for each, document in self._objects:
            if isinstance(each, Workload) and each.name == result.object:
                if result.property == "min-available":
                    yield from self._in_budgets(each)
                yield Place(document.file, document.line)

    def _in_pool(self, name: str, result: PropertyResult) -> Iterator[Place]:
        for pool, document in self._objects:
            if isinstance(pool, NodePool) and pool.name == name:
                path: tuple[str, ...] = _POOL_FIELDS.get(result.property, ())
                if result.property == "resources-within-limit":
                    named = re.findall(r"[\w./-]+", (result.message or "").replace(f"NodePool {name}", ""))
                    path = ("spec", "limits", *[word for word in named if word in pool.limits][:1])
                yield Place(*document.locate(*path))

    def _in_budgets(self, workload: Workload) -> Iterator[Place]:
        for budget, document in self._objects:
            if isinstance(budget, PodDisruptionBudget) and budget.covers(workload.template):
                key = "maxUnavailable" if budget.min_available is None else "minAvailable"
                yield Place(*document.locate("spec", key))
