"""Renders a kustomization with `kustomize`, or else `kubectl`."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import every_file_under, exists, is_folder, read_bytes, read_trees
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import printable, quoted
from dovetail.scenarios.reading.syntax import Tree, parse
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.rendering.patch_places import PatchPlaces
from dovetail.scenarios.rendering.stage import ALLOW_DOWNLOADS, ALLOW_PLUGINS, Permissions, StagingFolder, joined, real

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_REMOTE = re.compile(r"[a-z][a-z0-9+]*://|git::|[-\w.]+@[-\w.]+[:/]|(github|gitlab)\.com[:/]|bitbucket\.org/", re.I)
_ORIGIN = "config.kubernetes.io/origin"
_DEEPEST_BASE = 50
_INFLATORS = ("helmcharts", "helmchartinflationgenerator")
_FILE_KEYS = ("path", "paths", "targetfilepath", "files", "envs", "env", "crds", "configurations")
_HOLD_FILE_KEYS = ("patches", "patchesjson6902", "replacements", "openapi", "configmapgenerator")


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATION_NAMES if exists(folder / name)), None)


class Kustomization:
    """A kustomization with all that it refers to. Making one reads those files, and runs nothing.

    Its problems go to `report`, and so does, as unmodelled, whatever is left out for want of a permission.
    """

    def __init__(self, file: Path, allowed: Permissions) -> None:
        self.file = file
        self.report = Diagnostics(partial=True)
        self.is_component = False
        self.copies: dict[Path, bytes] = {}
        """The input for kustomize, by real path. Every reference in it has been checked and written anew."""
        self._allowed = allowed
        self._names: dict[Path, Path] = {}
        self._places = PatchPlaces()
        self._inflates = False
        self._read(file, depth=0)

    def render(self) -> list[Tree]:
        """Raises `BadInput`."""
        self.report.raise_problems()
        command = ["kustomize", "build"]
        if not shutil.which("kustomize") and shutil.which("kubectl"):
            command = ["kubectl", "kustomize"]
        command += ["--load-restrictor", "LoadRestrictionsNone"]
        command += ["--enable-helm"] * self._inflates + ["--enable-alpha-plugins"] * self._allowed.plugins
        command += ["--enable-exec"] * (self._allowed.plugins and command[0] == "kustomize")
        folder = real(self.file.parent)
        with StagingFolder.of(self.copies) as stage:
            environment = {} if self._allowed.downloads else {"GIT_ALLOW_PROTOCOL": "none"}
            environment |= {} if self._allowed.plugins else {"HELM_PLUGINS": str(stage.root / "no-plugins")}
            trees = parse(stage.run([*command, stage.copy_of(folder)], self.file, environment), str(self.file))
        for tree in trees:
            origin = parse(tree.root.spelling("metadata", "annotations", _ORIGIN).encode(), "")
            is_local = origin and not origin[0].root.spelling("repo")
            source = self._names.get(real(folder / origin[0].root.spelling("path"))) if is_local else None
            self._places.locate(tree.root, source, self.file)
        return trees

    def _read(self, file: Path, depth: int) -> None:
        copy = real(file.parent) / file.name
        if copy in self.copies:
            return
        self.copies[copy] = b""
        with self.report.collecting():
            if depth > _DEEPEST_BASE:
                raise BadInput(Problem(f"bases are nested more than {_DEEPEST_BASE} deep", str(file)))
            if not (trees := read_trees(file)):
                raise BadInput(Problem("this kustomization is empty", str(file), help="list its `resources`"))
            top = Field(trees[0].root, self.report, printable(f"Kustomization/{file.parent}"))
            data = {each.name: self._checked(each, file.parent, depth) for each in top.entries() if each.given}
            if not depth:
                self.is_component = top["kind"].spelling == "Component"
                data["buildMetadata"] = ["originAnnotations"]
            self.copies[copy] = json.dumps(data or {"resources": []}).encode()
            self._places.add(top, file.parent)

    def _checked(self, field: Field, folder: Path, depth: int) -> Any:
        """The value of one key of a kustomization. Kustomize takes its keys in any case."""
        key = field.name.lower()
        if key in ("resources", "bases", "components"):
            kept = (self._resource(each, folder, depth, optional=key != "components") for each in _listed(field))
            return [*filter(None, kept)]
        if key in ("generators", "transformers", "validators"):
            kept = (self._plugin(each, folder, depth, optional=key != "transformers") for each in _listed(field))
            return [*filter(None, kept)]
        if key == "patchesstrategicmerge":
            return [each.word() if _is_inline(each) else self._file(each, folder) for each in _listed(field)]
        if key == "secretgenerator":
            # No secret is read or copied. Other objects need only its name.
            names = ("name", "namespace", "behavior")
            return [{name: each[name].word() for name in names if each[name].given} for each in field.items()]
        if key in _INFLATORS:
            return [each.as_data() for each in field.items() if self._inflated(each, field.parent or field, folder)]
        return self._with_files(field, folder)

    def _with_files(self, field: Field, folder: Path) -> Any:
        key = field.name.lower()
        if key in _FILE_KEYS:
            return _each(field, lambda item: self._file(item, folder))
        if key in _HOLD_FILE_KEYS:
            return _each(field, lambda item: {each.name: self._with_files(each, folder) for each in item.entries()})
        return field.as_data()

    def _file(self, field: Field, folder: Path) -> str:
        """A generator's file may have a key before it, as in `key=path`."""
        has_key = field.parent is not None and field.parent.name.lower() == "files"
        key, equals, reference = field.word().rpartition("=") if has_key else ("", "", field.word())
        if not reference or (self._is_remote(reference, folder) and self._may_download(field, optional=False)):
            return field.word()
        return key + equals + self._copy(field, folder, joined(folder, reference))

    def _resource(self, field: Field, folder: Path, depth: int, *, optional: bool) -> str | None:
        if self._is_remote(field.word(), folder):
            return field.word() if self._may_download(field, optional=optional) else None
        path = joined(folder, field.word())
        if not is_folder(path):
            return self._copy(field, folder, path)
        if base := kustomization_in(path):
            self._read(base, depth + 1)
        else:
            field.reject(f"is {quoted(field.word())}, a folder with no kustomization")
        return _relative(path, folder)

    def _plugin(self, field: Field, folder: Path, depth: int, *, optional: bool) -> str | None:
        """The configuration of a generator or a transformer. Those built into kustomize need no permission."""
        path, inline = joined(folder, field.word()), _is_inline(field)
        trees: list[Tree] = []
        with self.report.collecting():
            if inline:
                trees = parse(field.word().encode(), field.place[0])
            elif exists(path) and not is_folder(path):
                trees = read_trees(path)
        if trees and all(_is_built_in(each.root) for each in trees):
            tops = (Field(each.root, self.report, field.subject) for each in trees)
            data = ({each.name: self._with_files(each, folder) for each in top.entries()} for top in tops)
            text = "\n---\n".join(map(json.dumps, data))
            if inline:
                return text
            self.copies[real(path)] = text.encode()
            return _relative(path, folder)
        if not self._allowed.plugins:
            _leave_out(field, f"it needs a plug-in, and none is run without {ALLOW_PLUGINS}", optional=optional)
            return None
        self._copy_all(folder)
        return field.word() if inline else self._resource(field, folder, depth, optional=optional)

    def _inflated(self, chart: Field, top: Field, folder: Path) -> bool:
        if not self._may_download(chart, optional=True):
            return False
        self._inflates = True
        if is_folder(home := joined(folder, top["helmGlobals"]["chartHome"].word("charts"))):
            self._copy_all(home)
        for values in (chart["valuesFile"], *chart["additionalValuesFiles"].items()):
            self._file(values, folder)
        return True

    def _is_remote(self, reference: str, folder: Path) -> bool:
        return bool(_REMOTE.match(reference) or "?ref=" in reference) and not exists(folder / reference)

    def _may_download(self, field: Field, *, optional: bool) -> bool:
        if not self._allowed.downloads:
            _leave_out(field, f"it is remote, and nothing is downloaded without {ALLOW_DOWNLOADS}", optional=optional)
        return self._allowed.downloads

    def _copy(self, field: Field, folder: Path, path: Path) -> str:
        if not exists(path) or is_folder(path):
            field.reject(f"is {quoted(field.word())}, and there is no such file")
        elif real(path) not in self.copies:
            self.copies[real(path)], self._names[real(path)] = read_bytes(path), path
        return _relative(path, folder)

    def _copy_all(self, folder: Path) -> None:
        """For a plug-in or helm, which may read any file there."""
        for file in every_file_under(folder):
            if file.name not in KUSTOMIZATION_NAMES and real(file) not in self.copies:
                self.copies[real(file)], self._names[real(file)] = read_bytes(file), file


def _leave_out(field: Field, reason: str, *, optional: bool) -> None:
    """What only adds objects is `optional`. Without what changes the others, none of them can be trusted."""
    if optional:
        field.unmodelled(reason)
    else:
        field.reject(f"cannot be applied: {reason}")


def _is_built_in(configuration: YamlNode) -> bool:
    kind = configuration.spelling("kind")
    return configuration.spelling("apiVersion") == "builtin" and bool(kind) and kind.lower() not in _INFLATORS


def _is_inline(field: Field) -> bool:
    return "\n" in field.word() or field.word().startswith("{")


def _relative(path: Path, folder: Path) -> str:
    """Kustomize never takes a path that starts with a dot for a URL."""
    return f"./{os.path.relpath(real(path), real(folder))}"


def _listed(field: Field) -> list[Field]:
    return [each for each in field.items() if each.filled]


def _each(field: Field, change: Callable[[Field], Any]) -> Any:
    """Change one value, or each of a list."""
    if not field.given:
        return None
    return [*map(change, field.items())] if field.node and isinstance(field.node.content, list) else change(field)
