"""Renders a Helm chart with `helm template`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import every_file_under, exists, is_own_report, read_bytes, read_trees
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import printable, quoted
from dovetail.scenarios.reading.syntax import Tree, parse
from dovetail.scenarios.rendering.places import move, template_lines
from dovetail.scenarios.rendering.stage import ALLOW_DOWNLOADS, Permissions, StagingFolder, joined, real

CHART_NAME = "Chart.yaml"

_OWN_FOLDERS = ("templates", "charts", "crds", "ci", "values")
_MORE_VALUES = re.compile(r"values[-_.](.+)\.ya?ml|(.+)[-_.]values\.ya?ml|values/(.+)\.ya?ml")
_SOURCE = "# Source: "
_DEEPEST_DEPENDENCY = 10
_LONGEST_RELEASE_NAME = 53
_STAGED = Path("/chart")


@frozen(kw_only=True)
class HelmRelease:
    """One way to install a chart."""

    values: tuple[Path, ...] = ()
    inline_values: str = ""
    """YAML, which wins over the files."""
    parameters: tuple[str, ...] = ()
    """As for `--set`. These win over all."""
    name: str = ""
    namespace: str = ""


def belongs_to_chart(file: Path, folder: Path) -> bool:
    if not file.is_relative_to(folder):
        return False
    inner = file.relative_to(folder)
    is_own_file = str(inner) in (CHART_NAME, "values.yaml", "values.schema.json", "requirements.yaml", ".helmignore")
    return is_own_file or inner.parts[0] in _OWN_FOLDERS or bool(_MORE_VALUES.fullmatch(inner.as_posix()))


def values_beside(folder: Path) -> dict[str, Path]:
    """Files such as `values-prod.yaml`, by what sets each apart."""
    files = sorted((*folder.glob("*.y*ml"), *folder.glob("values/*.y*ml")))
    matches = ((_MORE_VALUES.fullmatch(file.relative_to(folder).as_posix()), file) for file in files)
    return {match[match.lastindex or 0]: file for match, file in matches if match}


class HelmChart:
    """A chart with its dependencies. Making one reads their files, and runs nothing.

    Its problems go to `report`, and so does, as unmodelled, each dependency that is left out.
    """

    def __init__(self, folder: Path, allowed: Permissions) -> None:
        self.file = folder / CHART_NAME
        self.report = Diagnostics(partial=True)
        self.is_library = False
        self.copies: dict[Path, bytes] = {}
        self.local_dependencies: set[Path] = set()
        self._allowed = allowed
        self._names: dict[Path, Path] = {}
        self._pulls: list[list[str]] = []
        with self.report.collecting():
            self._read(folder, _STAGED)

    def render(self, release: HelmRelease) -> list[Tree]:
        """Raises `BadInput`."""
        self.report.raise_problems()
        texts = (*map(read_bytes, release.values), release.inline_values.encode())
        values = {Path(f"/values-{index}.yaml"): text for index, text in enumerate(texts)}
        name = re.sub("[^a-z0-9]+", "-", (release.name or real(self.file.parent).name).lower())
        with StagingFolder.of(self.copies | values) as stage:
            environment = {} if self._allowed.plugins else {"HELM_PLUGINS": str(stage.root / "no-plugins")}
            for pull in self._pulls:
                stage.run(["helm", "pull", *pull], self.file, environment)
            command = ["helm", "template", name[:_LONGEST_RELEASE_NAME].strip("-") or "release", f".{_STAGED}"]
            # A schema can refer to a URL, which helm would fetch.
            command += ["--skip-tests", "--skip-schema-validation", f"--namespace={release.namespace or 'default'}"]
            command += [f"--set={each}" for each in release.parameters]
            output = stage.run([*command, *(f"--values=.{each}" for each in values)], self.file, environment)
        places = [*self._places(output.decode(errors="replace").split("\n"))]
        trees = parse(output, f"{self.file} as rendered")
        for tree in trees:
            move(tree.root, lambda line: places[min(line, len(places)) - 1])
        return trees

    def _read(self, folder: Path, staged: Path) -> None:
        if staged.parts.count("charts") > _DEEPEST_DEPENDENCY:
            raise BadInput(Problem("its dependencies lead in a circle", str(folder / CHART_NAME)))
        files = [*every_file_under(folder), *folder.glob(".helmignore")]
        self._copy([each for each in files if belongs_to_chart(each, folder)], folder, staged)
        # A chart can be the root of a repository, with much in it that no template reads.
        if any(b".Files" in text for text in self.copies.values()):
            self._copy([each for each in files if not is_own_report(each)], folder, staged)
        for file in filter(exists, (folder / CHART_NAME, folder / "requirements.yaml")):
            for tree in read_trees(file)[:1]:
                top = Field(tree.root, self.report, printable(f"Chart/{folder}"))
                self.is_library |= staged == _STAGED and top["type"].spelling == "library"
                wanted = top["dependencies"].items()
                kept = [each.node.as_data() for each in wanted if each.node and self._provide(each, folder, staged)]
                if len(kept) < len(wanted):
                    self.copies[staged / file.name] = json.dumps(tree.root.as_data() | {"dependencies": kept}).encode()

    def _copy(self, files: list[Path], folder: Path, staged: Path) -> None:
        for file in files:
            copy = staged / file.relative_to(folder)
            self.copies[copy], self._names[copy] = read_bytes(file), file

    def _provide(self, dependency: Field, folder: Path, staged: Path) -> bool:
        """Whether the dependency is vendored, or can be put beside those that are."""
        name, repository = dependency["name"].word(), dependency["repository"].word()
        if not re.fullmatch(r"\w[-\w.]*", name):
            dependency["name"].required().must_be("the name of a chart")
            return False
        vendored = re.compile(rf"{re.escape(name)}(-v?[0-9].*)?")
        if exists(folder / "charts") and any(vendored.fullmatch(each.name) for each in (folder / "charts").iterdir()):
            return True
        if repository.startswith("file://"):
            source = joined(folder, repository.removeprefix("file://"))
            self.local_dependencies.add(real(source))
            self._read(source, staged / "charts" / name)
        elif repository and self._allowed.downloads:
            chart = (
                [f"{repository.rstrip('/')}/{name}"]
                if repository.startswith("oci:")
                else [f"--repo={repository}", name]
            )
            into = ["--untar", f"--untardir=.{staged}/charts"]
            self._pulls.append([f"--version={dependency['version'].word('*')}", *into, *chart])
        else:
            dependency.unmodelled(
                f"{quoted(name)} is not vendored, and nothing is downloaded without {ALLOW_DOWNLOADS}"
            )
            return False
        return True

    def _places(self, lines: list[str]) -> Iterator[tuple[str, int]]:
        """The source of each line. Helm names the template above each object; one in an archive has no file."""
        starts = [index for index, line in enumerate(lines) if not index or line.startswith(_SOURCE)]
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
            copy = _STAGED / lines[start].removeprefix(_SOURCE).partition("/")[2]
            template = self.copies.get(copy, b"").decode(errors="replace").split("\n")
            file = str(self._names.get(copy, self.file))
            yield from ((file, line) for line in template_lines(lines[start:end], template))
