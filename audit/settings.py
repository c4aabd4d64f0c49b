"""`.dovetail.yaml`: what a team has accepted, its severities, its clusters and its version of Karpenter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, field, frozen

from dovetail.audit.catalog import every_property
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.objects.registry import Registry
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import STANDARD_INPUT, exists, is_folder, read_trees
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.rendering.stage import joined
from dovetail.scenarios.sections.accept import AcceptedField, full_name, read_accepted_field, read_object, read_reason
from dovetail.scenarios.sections.switches import read_version

FILE_NAME = ".dovetail.yaml"
ERROR, WARNING, OFF = "error", "warning", "off"


@frozen
class Acceptance:
    property: str
    object: str
    reason: str
    file: str
    line: int
    index: int

    def covers(self, diagnostic: Diagnostic) -> bool:
        """By the object to change, or by the one workload that suffers."""
        objects = (diagnostic.location.object, *(diagnostic.affected if len(diagnostic.affected) == 1 else ()))
        return self.property == diagnostic.property and self.object in objects


@frozen(kw_only=True)
class NamedCluster:
    name: str
    paths: tuple[Path, ...]
    values: tuple[Path, ...]
    """For each chart under the paths."""
    karpenter: str | None


@frozen(kw_only=True)
class Settings:
    karpenter: str | None
    """None leaves the version to Karpenter's own Deployment."""
    folder: Path = Path()
    clusters: tuple[NamedCluster, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    accepted_fields: tuple[AcceptedField, ...] = ()
    severities: dict[str, str] = field(factory=dict)

    def about(self, documents: Mapping[Identity, Document]) -> Settings:
        """With each object named as findings name it, if it is spelled as for kubectl and means just one."""
        accepted = (evolve(each, object=full_name(each.object, documents)) for each in self.accepted)
        return evolve(self, accepted=tuple(accepted))


def find_settings(paths: Sequence[Path]) -> Path | None:
    """In the first path's folder or one above it, up to the working folder or the repository's root; else here."""
    here = Path.cwd()
    start = Path() if paths[0] == STANDARD_INPUT else paths[0] if is_folder(paths[0]) else paths[0].parent
    folders = [start.absolute(), *start.absolute().parents]
    top = next((at for at, each in enumerate(folders) if each == here or exists(each / ".git")), 0)
    for folder in (*folders[: top + 1], here):
        if exists(file := folder / FILE_NAME):
            return file.relative_to(here) if file.is_relative_to(here) else file
    return None


def read_settings(file: Path | None, karpenter: str | None, registry: Registry) -> Settings:
    """`karpenter` is from the command line, and wins. Raises `BadInput`."""
    report = Diagnostics(registry=registry)
    trees = read_trees(file) if file else []
    for extra in trees[1:]:
        Field(extra.root, report).reject("follows another, and this file holds only one", "merge them")
    keys = ("accept", "severity", "karpenter", "clusters")
    top = Field(trees[0].root if trees else None, report).only(keys, "a setting")
    levels = top["severity"].only(every_property(top.report.registry), "a property").entries()
    entries = top["accept"].items()
    folder = file.parent if file else Path()
    settings = Settings(
        folder=folder,
        clusters=tuple(_read_cluster(each, folder, karpenter) for each in top["clusters"].entries()),
        karpenter=_read_version(top["karpenter"], karpenter),
        accepted=tuple(_read_acceptance(index, item) for index, item in enumerate(entries) if not item["field"].given),
        accepted_fields=tuple(read_accepted_field(item) for item in entries if item["field"].given),
        severities={each.name: _read_severity(each) for each in levels},
    )
    report.raise_problems()
    return settings


def _read_version(field: Field, override: str | None) -> str | None:
    return read_version(field, override) if override is not None or field.given else None


def _read_cluster(entry: Field, folder: Path, karpenter: str | None) -> NamedCluster:
    entry.required().only(("paths", "values", "karpenter"))
    if entry["paths"].required().given and not entry["paths"].filled:
        entry["paths"].reject("is empty", "list the cluster's files, folders, kustomizations and charts")
    return NamedCluster(
        name=entry.name,
        paths=tuple(_read_path(each, folder) for each in entry["paths"].items()),
        values=tuple(_read_path(each, folder) for each in entry["values"].items()),
        karpenter=_read_version(entry["karpenter"], karpenter),
    )


def _read_path(item: Field, folder: Path) -> Path:
    if not exists(folder / item.word()):
        item.reject(f"is {quoted(item.word())}, which does not exist", f"paths are relative to {FILE_NAME}")
        return folder
    return joined(folder, item.word())


def _read_severity(entry: Field) -> str:
    # Tools that rewrite YAML turn a bare `off` into `false`.
    return OFF if entry.spelling == "false" else entry.required().choice((ERROR, WARNING, OFF), OFF)


def _read_acceptance(index: int, item: Field) -> Acceptance:
    item.only(("property", "object", "reason"))
    name = item["property"].required().choice(every_property(item.report.registry), "", "a property")
    return Acceptance(name, read_object(item["object"].required()), read_reason(item["reason"]), *item.place, index)
