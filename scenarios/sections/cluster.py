"""`manifests`, `patches` and `replicas`: the scenario's Kubernetes objects, and finding them by `Kind/name`."""

from __future__ import annotations

import glob
from collections.abc import Mapping
from functools import reduce
from pathlib import Path

from attrs import frozen

from dovetail.controllers.objects.behaviors import Behaviors
from dovetail.controllers.objects.pools import HAS_BALANCED_POLICY, NodePool, Policy
from dovetail.controllers.objects.scenario import Manifest
from dovetail.scenarios.dumps.documents import check_whole, is_dump, left_out_of
from dovetail.scenarios.dumps.pods import as_running
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.admission import Admission, read_admission
from dovetail.scenarios.manifests.documents import Document, Identity, by_identity, documents_in
from dovetail.scenarios.manifests.patches import patched
from dovetail.scenarios.manifests.reader import read_all
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.manifests.strategies import referenced_templates
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.files import SUFFIXES, exists, is_folder
from dovetail.scenarios.reading.limits import MOST_REPLICAS
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted, suggest
from dovetail.scenarios.reading.tree import YamlNode
from dovetail.scenarios.rendering.stage import joined
from dovetail.scenarios.sections.header import ScenarioFile
from dovetail.scenarios.sections.implied import implied_documents


@frozen
class Cluster:
    """Every object that the scenario defines, after its patches and before its events."""

    documents: Mapping[Identity, Document]
    objects: Mapping[Identity, tuple[Manifest, ...]]
    admission: Admission
    is_dump: bool = False

    @property
    def every_object(self) -> tuple[Manifest, ...]:
        return tuple(each for given in self.objects.values() for each in given)


def read_cluster(file: ScenarioFile, top: Field) -> Cluster:
    """Raises `BadInput` if a document could not be identified, since every mention of it would be one more error."""
    report = top.report
    before = report.problem_count
    written = [*documents_in(file.manifests, report), *file.documents, *_read_more(top["manifests"], file.path)]
    all_identified = report.problem_count == before
    documents = by_identity(written, report)
    dump = all_identified and is_dump(documents)
    if dump:
        # A dump seldom has every kind that its objects name.
        report.partial = True
        check_whole(documents, report)
        documents |= left_out_of(documents)
    if all_identified:
        documents |= implied_documents(top, documents)
        _apply_edits(top, documents)
        documents |= referenced_templates(documents)
    admission = read_admission(documents.values(), report)
    objects = read_all(documents, admission, report)
    if not all_identified:
        report.raise_problems()
    return Cluster(documents, as_running(documents, objects) if dump else objects, admission, dump)


def _read_more(field: Field, scenario: Path) -> list[Document]:
    named: list[Path] = []
    matched: list[Path] = []
    for item in field.items():
        pattern = item.word()
        if not pattern or not pattern.isprintable():
            item.must_be("a file, a folder or a pattern")
        elif exists(scenario.parent / pattern):
            named.append(joined(scenario.parent, pattern))
        elif matches := _matches(pattern, scenario.parent):
            matched += matches
        else:
            item.reject(f"is {quoted(pattern)}, which matches no file", "paths are relative to the scenario file")
    return gather(named, field.report, matched=matched)


def _matches(pattern: str, folder: Path) -> list[Path]:
    # `Path.glob` refuses an absolute pattern, and does not skip hidden files.
    found = (joined(folder, name) for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)))  # noqa: PTH207
    return [path for path in found if path.name.lower().endswith(SUFFIXES) or is_folder(path)]


def _apply_edits(top: Field, documents: dict[Identity, Document]) -> None:
    defined = dict(documents)
    for patch in top["patches"].entries():
        if (identity := find(patch, patch.name, defined)) and identity in documents:
            if patch.given:
                documents[identity] = patched(documents[identity], patch)
            else:
                del documents[identity]
    # A variant that removes a workload still inherits the count for it.
    for count in top["replicas"].entries():
        if (identity := find(count, count.name, defined)) and identity in documents and count.given:
            documents[identity] = scaled(documents[identity], count)


def refuse_too_new(
    document: Document, objects: tuple[Manifest, ...], behaviors: Behaviors, report: Diagnostics
) -> None:
    """What the CRDs of the scenario's version would reject, and later ones accept."""
    balanced = any(isinstance(each, NodePool) and each.policy is Policy.BALANCED for each in objects)
    if balanced and not behaviors[HAS_BALANCED_POLICY]:
        document.open(report)["spec"]["disruption"]["consolidationPolicy"].reject(
            "is Balanced, which Karpenter has only from v1.14",
            f"check v1.14 or later, or write {Policy.WHEN_EMPTY_OR_UNDERUTILIZED}",
        )


def find(field: Field, reference: str, documents: Mapping[Identity, Document]) -> Identity | None:
    """The object that `Kind/name` or `Kind/namespace/name` stands for. Anything else is reported at `field`."""
    found = matching(reference, documents)
    if len(found) == 1:
        return found[0]
    lead = "is" if reference == field.name else f"names {quoted(reference)}, which is"
    if found:
        spellings = (f"{_kind_among(each, found)}/{each.namespace}/{each.name}" for each in found[:5])
        field.reject(f"{lead} ambiguous", f"write {' or '.join(spellings)}")
    elif field.sound:
        known = [str(each) for each in documents if kinds.is_relevant(each.kind)]
        namesakes = [each for each in known if each.endswith(f"/{reference}")]
        field.reject(f"{lead} not an object of this scenario", suggest(namesakes[0] if namesakes else reference, known))
    return None


def matching(reference: str, documents: Mapping[Identity, Document]) -> list[Identity]:
    kind, _, rest = reference.partition("/")
    namespace, _, name = rest.rpartition("/")
    named = (each for each in documents if each.name == name and namespace in ("", each.namespace))
    return [each for each in named if each.kind.answers_to(kind)]


def _kind_among(identity: Identity, others: list[Identity]) -> str:
    alone = all(other.kind == identity.kind for other in others)
    return identity.kind.name if alone else f"{identity.kind.name}.{identity.kind.group}"


def scaled(document: Document, count: Field) -> Document:
    """The document with `count` pods running at once."""
    if count.required().integer(None, most=MOST_REPLICAS) is None or count.node is None:
        return document
    patch = _scaling_patch(document, count.node)
    if patch is None:
        listed = (document.kind.replicas or "").partition("[]")[0].rpartition(".")[2]
        remedy = "use a Deployment" if document.kind is kinds.POD else listed and f"patch its `{listed}` instead"
        count.reject(f"cannot be set: {document.identity} has no replica count", remedy or None)
        return document
    return patched(document, Field(patch, count.report))


def _scaling_patch(document: Document, count: YamlNode) -> YamlNode | None:
    if document.kind in (kinds.JOB, kinds.CRON_JOB):
        job = count.holding({"parallelism": count, "completions": count})
        return job.under(("spec",) if document.kind is kinds.JOB else ("spec", "jobTemplate", "spec"))
    if document.kind.replicas is None:
        return None
    path, _, key = document.kind.replicas.partition("[].")
    if not key:
        return count.under(tuple(path.split(".")))
    match reduce(lambda node, step: node.get(step) or count, path.split("."), document.root).content:
        case [YamlNode(content=dict(item))]:
            return count.holding([count.holding(item | {key: count})]).under(tuple(path.split(".")))
    return None
