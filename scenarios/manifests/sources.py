"""The documents under files, folders, kustomizations and charts.

`gather` gives them as one list. `Sources` keeps them by the part that they came from, for a caller that goes on
without a part that cannot be read.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from dovetail.controllers.objects.registry import Registry
from dovetail.reports.result import Ignored
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests.documents import Document, documents_in
from dovetail.scenarios.reading.files import (
    STANDARD_INPUT,
    SUFFIXES,
    exists,
    files_under,
    is_folder,
    mentions,
    name_of,
    read_bytes,
    read_trees,
)
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.syntax import Tree, parse
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.rendering.charts import CHART_NAME, HelmChart, HelmRelease, belongs_to_chart
from dovetail.scenarios.rendering.kustomizations import KUSTOMIZATION_NAMES, Kustomization
from dovetail.scenarios.rendering.stage import NOTHING_ALLOWED, Permissions, real
from dovetail.scenarios.rendering.templates import TEMPLATE_SUFFIXES, is_template, read_template

# Other tools use one of these keys, as a chart's values do `kind`. A manifest that has lost one still has two.
_OBJECT_KEYS = ("apiVersion", "kind", "metadata", "spec", "items")
_OBJECT_KEY = re.compile(rf"""\b({"|".join(_OBJECT_KEYS)})(?=["']?\s*:)""".encode())
_KIND = re.compile(rb"""\bkind["']?\s*[:=]\s*["']?([A-Z]\w+)""")

Releases = Callable[[Path], dict[str, HelmRelease]]
"""The ways to install the chart in a folder, by name."""


class Form(Enum):
    PLAIN = auto()
    TEMPLATE = auto()
    KUSTOMIZATION = auto()
    CHART = auto()


@frozen(eq=False, kw_only=True)
class SourcePart:
    """What is applied as a whole: a file, a kustomization that no other one uses, or a release of a chart."""

    form: Form
    path: Path
    """The file, or the folder of a kustomization or a chart."""
    address: tuple[str, ...]
    """The names that lead to it: those in its path, and that of its release."""
    is_deployed: bool = False
    """An object of Flux or Argo CD names it."""
    documents: tuple[Document, ...] = ()
    problems: tuple[Problem, ...] = ()
    left_out: tuple[Ignored, ...] = ()
    """Remote bases, dependencies and the like, without which it was rendered."""
    unread_kinds: frozenset[str] = frozenset()
    """The kinds that its files mention, if it has problems."""


def gather(
    paths: Iterable[Path],
    report: Diagnostics,
    *,
    matched: Iterable[Path] = (),
    allowed: Permissions = NOTHING_ALLOWED,
    values: Sequence[Path] = (),
) -> list[Document]:
    """The documents of files, folders, kustomizations and charts, which get these `values` files.

    `paths` were named by the user, and each must hold a manifest; `matched` fit a pattern. Problems, what had to be
    left out and the files that were passed over go to `report`.
    """
    sources = Sources(report, allowed)
    parts = sources.parts(paths, matched=matched, releases=lambda _: {"": HelmRelease(values=tuple(values))})
    for part in parts:
        for problem in part.problems:
            report.add(problem)
        for entry in part.left_out:
            report.warn(entry)
    return [document for part in parts for document in part.documents]


class Sources:
    """Finds parts, and reads or renders each once. Only a path that gives nothing at all is a problem for `report`."""

    def __init__(self, report: Diagnostics, allowed: Permissions, *, templates: bool = False) -> None:
        """With `templates`, a folder's files for Terraform, envsubst and the like are read too."""
        self.report = report
        self.unlisted: list[str] = []
        """The files beside a kustomization that none refers to."""
        self._allowed = allowed
        self._templates = templates
        self._kustomizations: dict[Path, Kustomization] = {}
        self._charts: dict[Path, HelmChart] = {}
        self._parts: dict[tuple[Path, HelmRelease | None], SourcePart | None] = {}

    def parts(self, paths: Iterable[Path], *, releases: Releases, matched: Iterable[Path] = ()) -> list[SourcePart]:
        named, files_of = list(paths), {}
        for path in (*named, *matched):
            with self.report.collecting():
                files_of[path] = self._files_of(path)
        files = [*{real(file): file for each in files_of.values() for file in each}.values()]
        parts = [*self._parts_among(files, set(map(real, named)), releases)]
        passed_over = set(map(real, map(Path, self.report.passed_over)))
        for path in named:
            if path in files_of and passed_over.issuperset(map(real, files_of[path])):
                self.report.add(_nothing_in(path))
        return parts

    def deployed(self, path: Path, release: HelmRelease) -> list[SourcePart]:
        """The parts at a path that a manifest names, and that may well hold nothing."""
        with self.report.collecting():
            return [*self._parts_among(self._files_of(path), {real(path)}, lambda _: {"": release})]
        return []

    def _files_of(self, path: Path) -> list[Path]:
        if not is_folder(path):
            return [path]
        return [*files_under(path, (*SUFFIXES, "kustomization", *(TEMPLATE_SUFFIXES if self._templates else ())))]

    def _parts_among(self, files: list[Path], named: set[Path], releases: Releases) -> Iterator[SourcePart]:
        charts = [file.parent for file in files if file.name == CHART_NAME]
        files = [f for f in files if real(f) in named or not any(belongs_to_chart(f, each) for each in charts)]
        kustomizations = [self._kustomization(file) for file in files if _is_kustomization(file)]
        used = {file for each in kustomizations for file in each.copies if file != _own_file(each)}
        for each in kustomizations:
            if real(each.file) in named or not (each.is_component or _own_file(each) in used):
                yield self._kustomized(each)
        outermost = [a for a in charts if not any(a != b and belongs_to_chart(a / CHART_NAME, b) for b in charts)]
        used |= {each / CHART_NAME for folder in outermost for each in self._chart(folder).local_dependencies}
        for folder in outermost:
            if real(folder / CHART_NAME) in named or real(folder) / CHART_NAME not in used:
                yield from self._installed(folder, releases(folder))
        # Kustomize is taken to own a folder from which it reads, and that lies in a kustomization's.
        homes = {_own_file(each).parent for each in kustomizations}
        owned = homes | {file.parent for file in used if not homes.isdisjoint(file.parents)}
        for file in files:
            is_named = real(file) in named
            if file.name == CHART_NAME or _is_kustomization(file) or (real(file) in used and not is_named):
                continue
            if real(file).parent in owned and not is_named and file.name.lower().endswith(SUFFIXES):
                self.unlisted.append(str(file))
            elif part := self._file(file, named=is_named):
                yield part

    def _kustomization(self, file: Path) -> Kustomization:
        if real(file) not in self._kustomizations:
            self._kustomizations[real(file)] = Kustomization(file, self._allowed)
        return self._kustomizations[real(file)]

    def _chart(self, folder: Path) -> HelmChart:
        if real(folder) not in self._charts:
            self._charts[real(folder)] = HelmChart(folder, self._allowed)
        return self._charts[real(folder)]

    def _kustomized(self, source: Kustomization) -> SourcePart:
        return self._rendered(Form.KUSTOMIZATION, source, None, source.render)

    def _installed(self, folder: Path, releases: dict[str, HelmRelease]) -> Iterator[SourcePart]:
        chart = self._chart(folder)
        for name, release in () if chart.is_library else releases.items():
            part = self._rendered(Form.CHART, chart, release, partial(chart.render, release))
            yield evolve(part, address=(*part.address, name)) if name else part

    def _rendered(
        self,
        form: Form,
        source: Kustomization | HelmChart,
        release: HelmRelease | None,
        render: Callable[[], list[Tree]],
    ) -> SourcePart:
        key = real(source.file), release
        if (part := self._parts.get(key)) is None:
            part = _part(form, source.file.parent, render, source.copies.values(), self.report.registry)
            part = self._parts[key] = evolve(part, left_out=source.report.unmodelled)
        return part

    def _file(self, file: Path, *, named: bool) -> SourcePart | None:
        key = real(file), None
        if key not in self._parts:
            self._parts[key] = None
            with self.report.collecting():
                self._parts[key] = _read_file(file, self.report.registry, named=named, templates=self._templates)
                if self._parts[key] is None and not file.name.endswith(TEMPLATE_SUFFIXES):
                    self.report.passed_over.append(str(file))
        return self._parts[key]


def _own_file(kustomization: Kustomization) -> Path:
    return real(kustomization.file.parent) / kustomization.file.name


def _is_kustomization(file: Path) -> bool:
    """Flux has a kind of the same name, which is often saved under it."""
    if file.name not in KUSTOMIZATION_NAMES or not exists(file):
        return False
    with suppress(BadInput):
        return not any("fluxcd.io" in tree.root.spelling("apiVersion") for tree in read_trees(file)[:1])
    return True


def _part(
    form: Form, path: Path, read: Callable[[], list[Tree]], texts: Iterable[bytes], registry: Registry
) -> SourcePart:
    part, report = SourcePart(form=form, path=path, address=path.parts), Diagnostics(partial=True, registry=registry)
    try:
        documents = [*documents_in(read(), report)]
        part = evolve(part, documents=tuple(each for each in documents if each.root not in report.flawed))
        report.raise_problems()
    except BadInput as error:
        return _failed(part, error, texts)
    return part


def _failed(part: SourcePart, error: BadInput, texts: Iterable[bytes]) -> SourcePart:
    kinds = frozenset(name.decode() for text in texts for name in _KIND.findall(text))
    return evolve(part, problems=error.problems, unread_kinds=kinds)


def _read_file(file: Path, registry: Registry, *, named: bool, templates: bool) -> SourcePart | None:
    """None if it holds no manifest. A file that is only swept up may be a scenario or another tool's."""
    data, form = read_bytes(file), Form.PLAIN
    if templates and (file.name.endswith(TEMPLATE_SUFFIXES) or (not named and is_template(data))):
        form = Form.TEMPLATE
    try:
        trees = read_template(data, file) if form is Form.TEMPLATE else parse(data, name_of(file))
        trees = _manifests_among(trees, named=named)
    except BadInput as error:
        keys = mentions(data, _OBJECT_KEY)
        is_manifest = named or b"apiVersion" in keys or len(keys) > 1 or file.suffix == ".tf"
        return _failed(SourcePart(form=form, path=file, address=file.parts), error, [data]) if is_manifest else None
    return _part(form, file, lambda: trees, [data], registry) if trees else None


def _manifests_among(trees: list[Tree], *, named: bool) -> list[Tree]:
    for tree in trees:
        if tree.root.spelling("apiVersion").startswith("dovetail/"):
            if named:
                raise BadInput(Problem("this is a scenario, not plain manifests", tree.root.file, tree.root.line))
            return []
    return trees if named or any(_is_meant_as_object(tree.root) for tree in trees) else []


def _is_meant_as_object(node: YamlNode) -> bool:
    if isinstance(node.content, list):
        return any(map(_is_meant_as_object, node.content))
    return "/" in node.spelling("apiVersion") or sum(node.get(key) is not None for key in _OBJECT_KEYS) > 1


def _nothing_in(path: Path) -> Problem:
    if is_folder(path):
        return Problem("there is no manifest in this folder", str(path), help="its YAML and JSON files are read")
    what = "standard input" if path == STANDARD_INPUT else "this file"
    return Problem(f"there is no manifest in {what}", name_of(path), help="did the command that writes it fail?")
