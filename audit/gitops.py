"""Follows the objects of Flux and Argo CD to the folders and charts that they deploy."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail.audit.clusters import environments_in
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.sources import SourcePart, Sources
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import exists, is_folder
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.rendering.charts import HelmRelease, values_beside
from dovetail.scenarios.rendering.kustomizations import kustomization_in
from dovetail.scenarios.rendering.stage import joined, real

_FLUX_KUSTOMIZATION = kinds.ManifestKind("Kustomization", "kustomize.toolkit.fluxcd.io", known=False)
_HELM_RELEASE = kinds.ManifestKind("HelmRelease", "helm.toolkit.fluxcd.io", known=False)
_APPLICATION = kinds.ManifestKind("Application", "argoproj.io", known=False)
_APPLICATION_SET = kinds.ManifestKind("ApplicationSet", "argoproj.io", known=False)
_DEPLOYERS = (_FLUX_KUSTOMIZATION, _HELM_RELEASE, _APPLICATION, _APPLICATION_SET)
_ELSEWHERE = "what it deploys is not in this repository, so its pods are not audited"
_NOT_APPLIED = "this change to what it deploys is not applied"
_DEEPEST = 6


@frozen
class _Target:
    deployer: Document
    folder: Path
    release: HelmRelease
    overrides_namespace: bool = False


def deployed_parts(paths: Sequence[Path], sources: Sources, values: Sequence[Path] = ()) -> list[SourcePart]:
    """The parts under the paths. One that Flux or Argo CD deploys is there once for each object that does.

    Its address then starts with that object's, so it goes to the cluster that the object goes to.
    """

    def releases(chart: Path) -> dict[str, HelmRelease]:
        return {"": HelmRelease(values=tuple(values))} if values else _usual_releases(chart)

    root = Path(os.path.commonpath([(each if is_folder(each) else each.parent).absolute() for each in paths]))
    found = [_seen_from(root, each) for each in sources.parts(paths, releases=releases)]
    deployed = {real(target.folder) for part in found for target in _targets(part, Diagnostics(partial=True))}
    tops = [part for part in found if deployed.isdisjoint((real(part.path), *real(part.path).parents))]
    parts = [each for top in tops for each in _with_deployed(top, sources, root, ())]
    reached = {real(each.path) for each in parts}
    return parts + [
        each for top in found if real(top.path) not in reached for each in _with_deployed(top, sources, root, ())
    ]


def _seen_from(root: Path, part: SourcePart) -> SourcePart:
    """The folders above the input, such as /home/dev, say nothing about its clusters."""
    release = part.address[len(part.path.parts) :]
    return evolve(part, address=(*Path(os.path.relpath(part.path, root)).parts, *release))


def _usual_releases(chart: Path) -> dict[str, HelmRelease]:
    """One for each values file beside the chart. Its defaults count too, unless those files name environments."""
    releases = {name: HelmRelease(values=(file,)) for name, file in values_beside(chart).items()}
    if environments_in(releases):
        return releases
    return {"values.yaml" if releases else "": HelmRelease()} | releases


def _with_deployed(part: SourcePart, sources: Sources, root: Path, above: tuple[Path, ...]) -> Iterator[SourcePart]:
    report = Diagnostics(partial=True)
    targets = [*_targets(part, report)]
    others = tuple(each for each in part.documents if each.kind not in _DEPLOYERS)
    yield evolve(part, documents=others, left_out=(*part.left_out, *report.unmodelled))
    for target in targets:
        if real(target.folder) not in above and len(above) < _DEEPEST:
            for inner in sources.deployed(kustomization_in(target.folder) or target.folder, target.release):
                address = (*part.address, target.deployer.identity.name, *_seen_from(root, inner).address)
                placed = evolve(
                    inner, address=address, is_deployed=True, documents=tuple(_placed(inner.documents, target))
                )
                yield from _with_deployed(placed, sources, root, (*above, real(target.folder)))


def _placed(documents: Iterable[Document], target: _Target) -> Iterator[Document]:
    for each in documents:
        is_open = target.overrides_namespace or not each.root.spelling("metadata", "namespace")
        if target.release.namespace and each.kind.namespaced and is_open:
            yield evolve(each, identity=evolve(each.identity, namespace=target.release.namespace))
        else:
            yield each


def _targets(part: SourcePart, report: Diagnostics) -> Iterator[_Target]:
    """A folder that holds the object itself is how Flux and Argo CD keep themselves in step, and adds nothing."""
    for document in (each for each in part.documents if each.kind in _DEPLOYERS):
        spec = document.open(report)["spec"]
        read = _of_flux if document.kind.group.endswith("fluxcd.io") else _of_argo
        yield from (each for each in read(document, spec) if not real(part.path).is_relative_to(real(each.folder)))


def _of_flux(document: Document, spec: Field) -> Iterator[_Target]:
    is_chart, chart = document.kind == _HELM_RELEASE, spec["chart"]["spec"]
    path = chart["chart"] if is_chart else spec["path"]
    is_packaged = is_chart and chart["sourceRef"]["kind"].spelling != "GitRepository"
    if is_packaged or (root := _root_for(document, path.word("."))) is None:
        (spec["chart"] if is_chart else path).unmodelled(_ELSEWHERE)
        return
    _note_changes(spec, "patches", "patchesStrategicMerge", "components", "valuesFrom", "postRenderers")
    release = HelmRelease(
        values=tuple(_inside(root, each.word()) for each in chart["valuesFiles"].items()),
        inline_values=_as_yaml(spec["values"]),
        name=spec["releaseName"].word(document.identity.name),
        namespace=spec["targetNamespace"].word(document.namespace if is_chart else ""),
    )
    yield _Target(document, _inside(root, path.word(".")), release, overrides_namespace=not is_chart)


def _of_argo(document: Document, spec: Field) -> Iterator[_Target]:
    """The paths of an ApplicationSet are generated, so its folders are judged as they are found."""
    is_set = document.kind == _APPLICATION_SET
    spec = spec["template"]["spec"] if is_set else spec
    for source in spec["sources"].items() or [spec["source"]]:
        path, helm = source["path"], source["helm"]
        _note_changes(source, "plugin")
        _note_changes(source["kustomize"], "patches", "components", "replicas", "commonLabels", "commonAnnotations")
        if source["chart"].given:
            source["chart"].unmodelled(_ELSEWHERE)
        elif is_set or not path.given:
            _note_changes(helm, "parameters", "values", "valuesObject")
        elif root := _root_for(document, path.word()):
            folder = _inside(root, path.word())
            files = (_values_file(each.word(), folder, root) for each in helm["valueFiles"].items())
            release = HelmRelease(
                values=tuple(each for each in files if exists(each) or not helm["ignoreMissingValueFiles"].flag()),
                inline_values=_as_yaml(helm["valuesObject"]) or helm["values"].spelling,
                parameters=tuple(
                    f"{each['name'].word()}={each['value'].word()}" for each in helm["parameters"].items()
                ),
                name=helm["releaseName"].word(document.identity.name),
                namespace=spec["destination"]["namespace"].word(),
            )
            yield _Target(document, folder, release)
        else:
            path.unmodelled(_ELSEWHERE)


def _note_changes(settings: Field, *keys: str) -> None:
    for key in keys:
        if settings[key].filled:
            settings[key].unmodelled(_NOT_APPLIED)


def _values_file(name: str, chart: Path, root: Path) -> Path:
    """`$source/path` and `/path` start at the root of the repository."""
    return _inside(root, name.partition("/")[2]) if name.startswith(("$", "/")) else joined(chart, name)


def _as_yaml(values: Field) -> str:
    return json.dumps(values.node.as_data()) if values.node and values.filled else ""


def _inside(root: Path, path: str) -> Path:
    return joined(root, path.lstrip("/"))


def _root_for(document: Document, path: str) -> Path | None:
    """The repository's root, or without one the farthest folder above the object from which the path leads on."""
    above = [joined(Path(document.file).parent, "../" * up) for up in range(len(real(Path(document.file)).parents))]
    top = next((at for at, each in enumerate(above) if exists(each / ".git")), None)
    if top is None:
        top = next((at for at, each in enumerate(above) if real(each) == real(Path())), _DEEPEST)
    roots = (each for each in reversed(above[: top + 1]) if real(_inside(each, path)).is_relative_to(real(each)))
    return next((each for each in roots if is_folder(_inside(each, path))), None)
