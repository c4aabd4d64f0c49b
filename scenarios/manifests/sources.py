"""The documents under a list of files and folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests.documents import Document, documents_in
from dovetail.scenarios.reading.files import STANDARD_INPUT, files_under, is_folder, mentions, name_of, read_bytes
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.syntax import Tree, parse
from dovetail.scenarios.reading.tree import Node

_KUSTOMIZE = ("a kustomization", "kubectl kustomize")
_NEEDS_RENDERING = {
    "kustomization.yaml": _KUSTOMIZE,
    "kustomization.yml": _KUSTOMIZE,
    "Chart.yaml": ("a Helm chart", "helm template"),
}
# Other tools use one of these keys, as a chart's values do `kind`. A manifest that has lost one still has two.
_OBJECT_KEYS = ("apiVersion", "kind", "metadata", "spec", "items")
_OBJECT_KEY = re.compile(rf"""\b({"|".join(_OBJECT_KEYS)})(?=["']?\s*:)""".encode())


def gather(paths: Iterable[Path], report: Diagnostics, *, matched: Iterable[Path] = ()) -> list[Document]:
    """Read each file once. `paths` were named by the user, and each must hold a manifest; `matched` fit a pattern.

    A file that is only swept up, by a pattern or in a folder, may be a scenario or another tool's. It is then added
    to `report.passed_over`.
    """
    files_of: dict[Path, list[Path]] = {}
    named = list(paths)
    for path in (*named, *matched):
        with report.collecting():
            files_of[path] = _files_of(path)
    named_files = set(map(os.path.realpath, named))
    documents: list[Document] = []
    seen, empty = set(), set()
    for file in (file for files in files_of.values() for file in files):
        if (real := os.path.realpath(file)) not in seen:
            seen.add(real)
            with report.collecting():
                trees = _manifests_of(file, named=real in named_files)
                documents += documents_in(trees, report)
                if not trees:
                    empty.add(real)
                    report.passed_over.append(str(file))
    for path in named:
        if path in files_of and empty.issuperset(map(os.path.realpath, files_of[path])):
            report.add(_nothing_in(path))
    return documents


def _files_of(path: Path) -> list[Path]:
    files = list(files_under(path)) if is_folder(path) else [path]
    for file in files:
        if file.name in _NEEDS_RENDERING:
            what, command = _NEEDS_RENDERING[file.name]
            remedy = f"render it first: {command} {file.parent} > rendered.yaml"
            raise BadInput(Problem(f"this is {what}, not plain manifests", str(file), help=remedy))
    return files


def _manifests_of(file: Path, *, named: bool) -> list[Tree]:
    data = read_bytes(file)
    try:
        trees = parse(data, name_of(file))
    except BadInput:
        keys = mentions(data, _OBJECT_KEY)
        if named or b"apiVersion" in keys or len(keys) > 1:
            raise
        return []
    for tree in trees:
        if tree.root.spelling("apiVersion").startswith("dovetail/"):
            if named:
                raise BadInput(Problem("this is a scenario, not plain manifests", tree.root.file, tree.root.line))
            return []
    return trees if named or any(_is_meant_as_object(tree.root) for tree in trees) else []


def _is_meant_as_object(node: Node) -> bool:
    if isinstance(node.content, list):
        return any(map(_is_meant_as_object, node.content))
    return "/" in node.spelling("apiVersion") or sum(node.get(key) is not None for key in _OBJECT_KEYS) > 1


def _nothing_in(path: Path) -> Problem:
    if is_folder(path):
        return Problem("there is no manifest in this folder", str(path), help="its YAML and JSON files are read")
    what = "standard input" if path == STANDARD_INPUT else "this file"
    return Problem(f"there is no manifest in {what}", name_of(path), help="did the command that writes it fail?")
