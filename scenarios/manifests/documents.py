"""Kubernetes documents, identified but not yet read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from attrs import frozen

from dovetail.scenarios.errors import Problem
from dovetail.scenarios.manifests.kinds import ManifestKind, is_relevant, kind_of, known_kinds
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import nearest, printable, quoted
from dovetail.scenarios.reading.syntax import Tree
from dovetail.scenarios.reading.tree import YamlNode

DEFAULT_NAMESPACE = "default"
KUBECTL_GET = (
    "kubectl get -A -o yaml nodepools,nodeclaims,nodes,pods,pdb,deploy,rs,sts,ds,jobs,cronjobs,pc,ns,"
    "pvc,pv,sc,csinodes,limits,quota,runtimeclasses,ec2nodeclasses > dump.yaml"
)

METADATA_FIELDS = words(
    """name generateName namespace labels annotations uid resourceVersion generation creationTimestamp selfLink
    deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields clusterName"""
)
# The groups whose every kind is known, and the kinds in them that do not matter here.
_OTHER_KINDS = {
    "apps": ("ControllerRevision",),
    "batch": (),
    "karpenter.sh": ("Machine",),
    "policy": ("Eviction", "PodSecurityPolicy"),
}
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def qualified(namespace: str, name: str) -> str:
    """An object's name in the model."""
    return name if namespace == DEFAULT_NAMESPACE else f"{namespace}/{name}"


@frozen
class Identity:
    """What no two objects share. An object that has no namespace has the default one here."""

    kind: ManifestKind
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind.name}/{qualified(self.namespace, self.name)}"


@frozen
class Document:
    """`file` and `line` are where it starts. After a patch, some of its values were written elsewhere."""

    identity: Identity
    version: str
    root: YamlNode
    file: str
    line: int

    @property
    def kind(self) -> ManifestKind:
        return self.identity.kind

    @property
    def namespace(self) -> str:
        return self.identity.namespace

    @property
    def name(self) -> str:
        """As the model has it."""
        return qualified(self.namespace, self.identity.name)

    @property
    def is_dumped(self) -> bool:
        """Whether it came from a cluster."""
        status = self.root.get("status")
        return bool(self.root.spelling("metadata", "uid") or (status and not status.is_null and status.content))

    def open(self, report: Diagnostics) -> Field:
        return Field(self.root, report, printable(str(self.identity)))

    def reopen(self) -> Field:
        """Open it for another look. Its problems are dropped, as they are reported where it is first read."""
        return self.open(Diagnostics(partial=True))

    def locate(self, *path: str | int) -> tuple[str, int]:
        """The file and line of a field, or of the nearest one above it that was written."""
        node, place = self.root, (self.file, self.line)
        for step in path:
            below = dict(enumerate(node.content)) if isinstance(node.content, list) else node.content
            if isinstance(below, str) or step not in below:
                break
            node = below[step]  # type: ignore[index]
            place = node.file, node.line
        return place


def documents_in(trees: Iterable[Tree], report: Diagnostics) -> Iterator[Document]:
    """The objects of a file, with Lists and arrays unpacked. One that cannot be identified is reported and left out."""
    for tree in trees:
        top = Field(tree.root, report)
        if any(key == "kind" for key, _ in tree.repeats) and any(key == "apiVersion" for key, _ in tree.repeats):
            top["kind"].reject("is given twice, which would lose an object", "put a line of `---` between documents")
        elif isinstance(tree.root.content, list):
            for item in top.items():
                yield from _unpack(item)
        else:
            yield from _unpack(top)


def _unpack(top: Field, api_version: str = "", kind: str = "") -> Iterator[Document]:
    """The items of a typed list, such as `PodList`, take their `api_version` and `kind` from it."""
    if top.node is None or not top.is_map:
        top.reject("is not a Kubernetes object", "each document needs `apiVersion`, `kind` and `metadata`")
        return
    if top["items"].node and not (top["kind"].given or kind):
        # kubectl writes the kind of a list after its items.
        top["kind"].reject("is missing after `items`, so the dump is cut off", f"take it again with:\n{KUBECTL_GET}")
        return
    for key, implied in (("apiVersion", api_version), ("kind", kind)):
        if not top[key].text(implied):
            top[key].reject("is missing", _spelled_otherwise(top, key))
    api_version, kind = top["apiVersion"].text(api_version), top["kind"].text(kind)
    if not top.sound:
        return
    if kind.endswith("List") and (top["items"].node or not top["metadata"]["name"].given):
        if top["items"].node is None:
            top["items"].required()
        for item in top["items"].items():
            yield from _unpack(item, api_version, kind.removesuffix("List"))
        return
    group, _, version = api_version.rpartition("/")
    identified = _identify_kind(top, group, version, kind)
    if identified and (identity := _identify(top, identified)):
        yield Document(identity, version, top.node, top.node.file, top.node.line)


def _spelled_otherwise(top: Field, key: str) -> str | None:
    written = nearest(key, [entry.name for entry in top.entries() if entry.name != key])
    return written and f"is {quoted(written)} meant to be `{key}`?"


def _identify_kind(top: Field, group: str, version: str, name: str) -> ManifestKind | None:
    """Unrelated kinds are skipped in silence, so a slip in a related one must not be taken for one of them."""
    kind = kind_of(top.report.registry, group, name)
    if kind.versions and version not in kind.versions:
        top["apiVersion"].must_be(f"{kind.api_version} for a {name}")
    elif not is_relevant(kind):
        siblings = [each.name for each in known_kinds(top.report.registry) if each.group == group]
        namesakes = [each for each in known_kinds(top.report.registry) if each.name == name and each.versions]
        meant = nearest(name, siblings, likeness=0.8)
        if meant:
            top["kind"].reject(f"is {quoted(name)}, which does not exist", f"did you mean `{meant}`?")
        elif group in _OTHER_KINDS and name not in _OTHER_KINDS[group] and not namesakes:
            top["kind"].choice(siblings, None)
        elif namesakes and ("." not in group or nearest(group, [each.group for each in namesakes], likeness=0.9)):
            top["apiVersion"].must_be(f"{' or '.join(each.api_version for each in namesakes)} for a {name}")
    return kind if top.sound else None


def _identify(top: Field, kind: ManifestKind) -> Identity | None:
    assert top.node is not None
    if not is_relevant(kind):
        namespace = top.node.spelling("metadata", "namespace") or DEFAULT_NAMESPACE
        return Identity(kind, namespace, top.node.spelling("metadata", "name"))
    top = Field(top.node, top.report, printable(kind.name))
    metadata = top["metadata"].required("indent `name` under `metadata`").only(METADATA_FIELDS)
    if metadata["generateName"].given and not metadata["name"].given:
        name = metadata["generateName"].text().rstrip("-.")
    else:
        name = read_name(metadata["name"].required())
    namespace = read_name(metadata["namespace"]) if kind.namespaced and metadata["namespace"].filled else ""
    return Identity(kind, namespace or DEFAULT_NAMESPACE, name) if name else None


def read_name(field: Field) -> str:
    name = field.text()
    if field.given and not _NAME.fullmatch(name) and not field.is_placeholder:
        field.must_be("a name made of lower-case letters, digits, `-` and `.`")
    return name


def by_identity(documents: Iterable[Document], report: Diagnostics) -> dict[Identity, Document]:
    """Index documents, and report those that are defined twice."""
    indexed: dict[Identity, Document] = {}
    for document in documents:
        first = indexed.setdefault(document.identity, document)
        if first is not document and is_relevant(document.kind):
            message = f"{printable(str(document.identity))} is already defined at {first.file}:{first.line}"
            remedy = "keep one; if they are for different clusters, name the paths of just one"
            report.add(Problem(message, document.file, document.line, remedy))
    return indexed
