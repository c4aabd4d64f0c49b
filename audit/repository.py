"""Reads an audit's paths as clusters, going on without the parts that cannot be read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import frozen

from dovetail.audit.clusters import NAME_THEM, ClusterParts, Sorting, can_clash, defined_twice, has_pools
from dovetail.audit.gitops import deployed_parts
from dovetail.audit.inventory import Inventory
from dovetail.audit.settings import Settings
from dovetail.controllers.objects.registry import Registry
from dovetail.reports.findings import Undecided
from dovetail.reports.result import Ignored
from dovetail.scenarios.catalog.provider import InstanceTypes
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loader import Overrides
from dovetail.scenarios.manifests.documents import Document, Identity
from dovetail.scenarios.manifests.reader import read_documents
from dovetail.scenarios.manifests.sources import Form, SourcePart, Sources
from dovetail.scenarios.reading.fields import words
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import printable
from dovetail.scenarios.rendering.stage import Permissions, real
from dovetail.scenarios.sections.instance_types import read_instance_types_file

_RUN_NO_PODS = words(
    """ConfigMap Secret Service ServiceAccount Role RoleBinding ClusterRole ClusterRoleBinding Ingress Config
    NetworkPolicy StorageClass ClusterConfig Group User"""
)


@frozen(eq=False, kw_only=True)
class AuditedCluster:
    name: str
    inventory: Inventory
    karpenter: str | None
    is_guessed: bool
    left_out: tuple[Ignored, ...]
    unread_kinds: frozenset[str]
    """The kinds of the objects that it may have, and that could not be read."""


@frozen(kw_only=True)
class Repository:
    clusters: tuple[AuditedCluster, ...]
    doubts: tuple[Undecided, ...]
    passed_over: tuple[str, ...]
    unlisted: tuple[str, ...]


def read_repository(
    paths: Sequence[Path], settings: Settings, overrides: Overrides, allowed: Permissions
) -> Repository:
    """Raises `BadInput` for a path that gives nothing, and for any mistake in the plain manifests of one cluster."""
    report = Diagnostics(partial=True, registry=overrides.registry)
    types = read_instance_types_file(overrides.instance_types, report) if overrides.instance_types else None
    sources = Sources(report, allowed, templates=True)
    doubts: list[Undecided] = []
    if not (groups := _named_clusters(paths, settings, sources)):
        sorting = Sorting(deployed_parts(paths, sources))
        groups, doubts = sorting.clusters(), [*sorting.doubts.values()]
    parts = [*dict.fromkeys(part for group in groups for part in group.parts)]
    is_simple = len(groups) == 1 and all(part.form is Form.PLAIN for part in parts)
    named = set(map(real, paths))
    mistakes = [problem for part in parts if not _is_harmless(part) for problem in part.problems]
    clusters = [_read_cluster(group, settings, overrides.registry, types, mistakes, doubts) for group in groups]
    for problem in mistakes:
        if is_simple or (problem.file and real(Path(problem.file)) in named and not _is_rendered(problem, parts)):
            report.add(problem)
    report.raise_problems()
    return Repository(
        clusters=tuple(clusters),
        doubts=tuple(dict.fromkeys((*_unread(mistakes), *doubts))),
        passed_over=(*report.passed_over, *(str(part.path) for part in parts if _is_harmless(part))),
        unlisted=tuple(dict.fromkeys(sources.unlisted)),
    )


def _named_clusters(paths: Sequence[Path], settings: Settings, sources: Sources) -> list[ClusterParts]:
    """The settings' clusters stand for the folder of the settings. Each gets the other paths too."""
    others = [each for each in paths if real(each) != real(settings.folder)]
    return [
        ClusterParts(
            name=each.name,
            parts=tuple(deployed_parts([*each.paths, *others], sources, each.values)),
            karpenter=each.karpenter,
        )
        for each in (settings.clusters if len(others) < len(paths) else ())
    ]


def _read_cluster(
    group: ClusterParts,
    settings: Settings,
    registry: Registry,
    types: InstanceTypes | None,
    mistakes: list[Problem],
    doubts: list[Undecided],
) -> AuditedCluster:
    """Adds to `mistakes` and `doubts` for each object that it goes on without."""
    written = [document for part in group.parts for document in part.documents]
    documents = _defined_once(written, doubts)
    version = group.karpenter or settings.karpenter
    while True:
        try:
            manifests = read_documents(documents, Diagnostics(partial=True, registry=registry))
            report = Diagnostics(partial=True, registry=registry)
            inventory = Inventory(manifests, types, report, version_given=bool(version))
            report.raise_problems()
            break
        except BadInput as error:
            mistakes += error.problems
            sound = [each for each in documents if not any(_is_about(problem, each) for problem in error.problems)]
            documents = sound if len(sound) < len(documents) else []
    kept = {each.identity for each in documents}
    unread = {each.kind.name for each in written if each.identity not in kept}
    unread.update(name for part in group.parts if not _is_other_overlay(part, group) for name in part.unread_kinds)
    return AuditedCluster(
        name=group.name,
        inventory=inventory,
        karpenter=version or inventory.installation.version,
        is_guessed=group.is_guessed,
        left_out=tuple(entry for part in group.parts for entry in part.left_out),
        unread_kinds=frozenset(unread),
    )


def _defined_once(documents: Sequence[Document], doubts: list[Undecided]) -> list[Document]:
    """Leaves out an object that has two definitions, unless they say the same."""
    first: dict[Identity, Document] = {}
    unclear = set()
    for each in documents:
        if first.setdefault(each.identity, each) is not each and can_clash(each):
            doubts.append(defined_twice(first[each.identity], each, "it has no verdict"))
            if each.root.as_data() != first[each.identity].root.as_data():
                unclear.add(each.identity)
    return [each for identity, each in first.items() if identity not in unclear]


def _is_about(problem: Problem, document: Document) -> bool:
    at_start = (problem.file, problem.line) == (document.file, document.line)
    return at_start or problem.message.startswith(f"{printable(str(document.identity))}: ")


def _is_harmless(part: SourcePart) -> bool:
    """Whether it is a template that cannot be read, and has only kinds that an audit would skip."""
    return part.form is Form.TEMPLATE and bool(part.unread_kinds) and part.unread_kinds <= _RUN_NO_PODS


def _is_rendered(problem: Problem, parts: Iterable[SourcePart]) -> bool:
    return any(problem in part.problems and part.form is not Form.PLAIN for part in parts)


def _is_other_overlay(part: SourcePart, group: ClusterParts) -> bool:
    """One that cannot be rendered clashes with none, and so was not given a cluster of its own."""
    siblings = (each for each in group.parts if each.form is part.form and each.address[:-1] == part.address[:-1])
    return part.form is Form.KUSTOMIZATION and has_pools(siblings)


def _unread(problems: Iterable[Problem]) -> Iterator[Undecided]:
    for each in problems:
        yield Undecided(
            object=None,
            file=each.file,
            line=each.line,
            message=f"no verdict on a part that cannot be read: {each.message}",
            help=each.help or f"mend it; or, to leave it out, {NAME_THEM}",
        )
