"""Sorts the parts of a repository into clusters.

Two parts are rivals if they define one object, or are made from one base. The names that tell their addresses apart,
such as `prod` and `staging`, become labels. A cluster is a set of labels, and has every part that bears no other: so
`apps/prod` joins `pools/prod`, and a part with no label is in every cluster.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from attrs import frozen

from dovetail.reports.findings import Undecided
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.manifests.sources import Form, SourcePart
from dovetail.scenarios.manifests.workloads import OWNERS

_ENVIRONMENTS = {
    **dict.fromkeys(("prod", "production", "prd"), "prod"),
    **dict.fromkeys(("staging", "stage", "stg"), "staging"),
    **dict.fromkeys(("dev", "development", "develop"), "dev"),
    **{name: name for name in ("test", "qa", "uat", "preprod", "nonprod", "sandbox")},
}
_ENVIRONMENT_LABELS = {(name,) for name in _ENVIRONMENTS.values()}
_SHARED_FOLDERS = ("base", "common", "shared", "global")
_MOST_PAIRINGS = 3
NAME_THEM = "name the paths of each cluster under `clusters` in .dovetail.yaml"

_Address = tuple[str, ...]
_Labels = frozenset[_Address]
"""A name counts wherever it occurs. A longer label is a whole address, as the name of a file means little elsewhere."""


@frozen(eq=False, kw_only=True)
class ClusterParts:
    name: str
    """Empty if it is the only cluster."""
    parts: tuple[SourcePart, ...]
    is_guessed: bool = False
    """It is no overlay or environment, so the parts that it shares with others may not be meant for it."""
    karpenter: str | None = None


def environments_in(names: Iterable[str]) -> set[str]:
    words = (word for name in names for word in re.split(r"[-_.]", name.lower()))
    return {_ENVIRONMENTS[word] for word in words if word in _ENVIRONMENTS}


def is_pool(document: Document) -> bool:
    return document.kind in (kinds.NODE_POOL, kinds.PROVISIONER)


def has_pools(parts: Iterable[SourcePart]) -> bool:
    return any(is_pool(document) for part in parts for document in part.documents)


def can_clash(document: Document) -> bool:
    """Many parts of one cluster may each make sure that a namespace exists."""
    return kinds.is_relevant(document.kind) and document.kind is not kinds.NAMESPACE


class Sorting:
    """Labels the parts as described above. `clusters` gives the result."""

    def __init__(self, parts: Sequence[SourcePart]) -> None:
        self.doubts: dict[str, Undecided] = {}
        """For each object that is defined twice, where the layout does not show that this is for two clusters."""
        self._parts = parts
        self._labels: set[_Address] = set()
        self._deliberate: set[_Address] = set()
        self._opposed: set[tuple[_Address, _Address]] = set()
        self._forks: set[_Address] = set()
        self._rivals: dict[SourcePart, set[SourcePart]] = {part: set() for part in parts}
        self._with_pools = {part.address[:end] for part in parts if has_pools([part]) for end in _ends(part)}
        for (one, first), (other, second) in _clashes(parts):
            self._tell_apart(one, first, other, second)
        self._label_siblings()
        self._labels_of = {part: self._find_labels(part) for part in parts}

    def clusters(self) -> list[ClusterParts]:
        label_sets = [*dict.fromkeys(self._labels_of.values())] or [frozenset()]
        paired = [each for labels in _largest(label_sets) for each in self._paired_with_pools(labels)]
        clusters = _largest([*dict.fromkeys(paired)])
        return [
            ClusterParts(
                name=name if len(clusters) > 1 else "",
                parts=self._members(labels),
                is_guessed=not labels <= self._deliberate,
            )
            for labels, name in zip(clusters, self._names(clusters), strict=True)
        ]

    def _tell_apart(self, one: SourcePart, first: Document, other: SourcePart, second: Document) -> None:
        self._rivals[one].add(other)
        self._rivals[other].add(one)
        ours, theirs = _distinction(one, other), _distinction(other, one)
        self._labels |= {ours, theirs}
        self._opposed |= {(ours, theirs), (theirs, ours)}
        if (first.file, first.line) == (second.file, second.line) or {ours, theirs} <= _ENVIRONMENT_LABELS:
            self._deliberate |= {ours, theirs}
            return
        shared = _shared_names(one, other)
        self._forks.add(one.address[:shared])
        if not all(self._is_folder_with_pools(part, shared) for part in (one, other)):
            self.doubts.setdefault(str(first.identity), defined_twice(first, second, "each is judged apart"))

    def _is_folder_with_pools(self, part: SourcePart, depth: int) -> bool:
        return not _is_file(part, depth) and part.address[: depth + 1] in self._with_pools

    def _label_siblings(self) -> None:
        """Among examples that clash, one that has both pools and workloads stands alone too, whatever their names."""
        for part in self._parts:
            for depth in range(len(part.address)):
                if part.address[:depth] in self._forks and self._is_folder_with_pools(part, depth):
                    has_workloads = any(each.kind in OWNERS for each in part.documents)
                    if has_workloads and part.address[depth] not in _SHARED_FOLDERS:
                        self._labels.add(_label(part.address[depth]))

    def _find_labels(self, part: SourcePart) -> _Labels:
        """A part that names both sides, such as `prod-and-dev`, is for both."""
        labels = self._labels & {*_names_in(part), ("", *part.address)}
        return frozenset(each for each in labels if not any((each, other) in self._opposed for other in labels))

    def _members(self, labels: _Labels) -> tuple[SourcePart, ...]:
        return tuple(part for part in self._parts if self._labels_of[part] <= labels)

    def _paired_with_pools(self, labels: _Labels) -> list[_Labels]:
        """Workloads with no pools of their own join the nearest ones that they could share a cluster with."""
        own = self._members(labels)
        if has_pools(own):
            return [labels]
        nearness: dict[_Labels, tuple[int, int]] = {}
        for pools in (part for part in self._parts if has_pools([part])):
            other = self._labels_of[pools]
            ours, theirs = (environments_in(name for label in each for name in label) for each in (labels, other))
            members = set(self._members(labels | other))
            if (ours & theirs or not (ours and theirs)) and all(members.isdisjoint(self._rivals[p]) for p in members):
                shared = (_shared_names(pools, each) for each in own if self._labels_of[each])
                nearness[other] = len(labels & other), max(shared, default=0)
        nearest = [each for each in nearness if nearness[each] == max(nearness.values())]
        return [labels | each for each in nearest[:_MOST_PAIRINGS]] or [labels]

    def _names(self, clusters: Sequence[_Labels]) -> Iterator[str]:
        """Name each cluster by its labels. A label that is a whole address is written as its part's path."""
        paths = {("", *part.address): part.path for part in self._parts}
        taken: Counter[str] = Counter()
        for labels in clusters:
            files = [paths[each] for each in labels if each in paths]
            words = {each[0] for each in labels if each not in paths} - {name for file in files for name in file.parts}
            name = "+".join(sorted({*words, *(file.as_posix() for file in files)}))
            taken[name] += 1
            yield name if taken[name] == 1 else f"{name}-{taken[name]}"


def defined_twice(first: Document, second: Document, consequence: str) -> Undecided:
    return Undecided(
        object=str(second.identity),
        file=second.file,
        line=second.line,
        message=f"{second.identity} is also defined at {first.file}:{first.line}, so {consequence}",
        help=f"keep one; or {NAME_THEM}",
    )


def _clashes(parts: Sequence[SourcePart]) -> Iterator[tuple[tuple[SourcePart, Document], tuple[SourcePart, Document]]]:
    makers: dict[Hashable, dict[SourcePart, Document]] = {}
    for part in parts:
        for document in filter(can_clash, part.documents):
            makers.setdefault(_name_of(document), {}).setdefault(part, document)
            # An overlay may rename all that it takes from its base. One chart, though, often serves many apps.
            if part.form is Form.KUSTOMIZATION or (part.form is Form.CHART and not part.is_deployed):
                makers.setdefault((document.file, document.line), {}).setdefault(part, document)
    for each in makers.values():
        yield from combinations(each.items(), 2)


def _name_of(document: Document) -> Hashable:
    """The model has one kind of pool and one of node class, whatever the provider or the version."""
    if is_pool(document) or document.kind.is_node_class:
        return is_pool(document), document.name
    return document.identity


def _distinction(part: SourcePart, rival: SourcePart) -> _Address:
    """An environment or a folder that only the part has in its address. Failing that, the whole address."""
    folders = (name for depth, name in enumerate(part.address) if not _is_file(part, depth))
    labels = map(_label, (*sorted(environments_in(part.address)), *folders))
    return next((each for each in labels if each not in _names_in(rival)), ("", *part.address))


@lru_cache(maxsize=4096)
def _names_in(part: SourcePart) -> frozenset[_Address]:
    return frozenset(map(_label, (*part.address, *environments_in(part.address))))


def _shared_names(one: SourcePart, other: SourcePart) -> int:
    """How far their addresses are the same."""
    pairs = [*zip(one.address, other.address, strict=False)]
    return next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))


def _ends(part: SourcePart) -> range:
    return range(1, len(part.address) + 1)


def _is_file(part: SourcePart, depth: int) -> bool:
    return depth >= len(part.address) - (part.form in (Form.PLAIN, Form.TEMPLATE))


def _label(name: str) -> _Address:
    return (_ENVIRONMENTS.get(name, name),)


def _largest(label_sets: Sequence[_Labels]) -> list[_Labels]:
    return [each for each in label_sets if not any(each < other for other in label_sets)]
