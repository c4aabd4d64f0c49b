"""The documents under a list of files and folders."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests.documents import Document, documents_in
from dovetail.scenarios.reading.files import files_under, is_folder, read_trees
from dovetail.scenarios.reading.report import Report
from dovetail.scenarios.reading.syntax import Tree

_KUSTOMIZE = ("a kustomization", "kubectl kustomize")
_NEEDS_RENDERING = {
    "kustomization.yaml": _KUSTOMIZE,
    "kustomization.yml": _KUSTOMIZE,
    "Chart.yaml": ("a Helm chart", "helm template"),
}


def gather(paths: Iterable[Path], report: Report, *, matched: Iterable[Path] = ()) -> list[Document]:
    """Read each file once. `paths` were named by the user; `matched` came from a pattern.

    A file that is only swept up, by a pattern or in a folder, may be something else: a scenario or another tool's
    settings. It is then passed over.
    """
    files: dict[str, tuple[Path, bool]] = {}
    for path, named in (*((path, True) for path in paths), *((path, False) for path in matched)):
        with report.collecting():
            for file in _files_of(path):
                files.setdefault(os.path.realpath(file), (file, named and file == path))
    documents: list[Document] = []
    for file, named in files.values():
        trees: list[Tree] = []
        with report.collecting():
            trees = _manifests_of(file, named=named)
        documents += documents_in(trees, report)
    return documents


def _files_of(path: Path) -> Iterator[Path]:
    files = list(files_under(path)) if is_folder(path) else [path]
    for file in files:
        if file.name in _NEEDS_RENDERING:
            what, command = _NEEDS_RENDERING[file.name]
            remedy = f"render it first: {command} {file.parent} > rendered.yaml"
            raise BadInput(Problem(f"this is {what}, not plain manifests", str(file), help=remedy))
    yield from files


def _manifests_of(file: Path, *, named: bool) -> list[Tree]:
    trees = read_trees(file)
    for tree in trees:
        if tree.root.spelling("apiVersion").startswith("dovetail/"):
            if named:
                raise BadInput(Problem("this is a scenario, not plain manifests", tree.root.file, tree.root.line))
            return []
    if named or any(tree.root.get("apiVersion") or tree.root.get("kind") for tree in trees):
        return trees
    return []
