"""Reading a cluster, and Karpenter's settings in it, from the paths on the command line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from dovetail.audit.installation import read_installation
from dovetail.checking.session import CommandSession
from dovetail.reports.result import Ignored
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import Overrides, load_documents
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import KUBECTL_GET, Document, Identity, by_identity
from dovetail.scenarios.manifests.node_classes import is_for_another_cloud
from dovetail.scenarios.manifests.sources import gather
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.tree import node_of
from dovetail.scenarios.reading.units import parse_time
from dovetail.scenarios.rendering.stage import Permissions
from dovetail.scenarios.sections.accept import AcceptedField, with_acceptances

_ACCEPTED = "accepted on the command line"


@frozen(kw_only=True)
class ClusterRequest:
    """What `why` and `plan` both take."""

    paths: Sequence[Path]
    at: str | None = None
    accept: Sequence[str] = ()
    allowed: Permissions = Permissions()


@frozen(kw_only=True)
class ClusterInput:
    documents: Mapping[Identity, Document]
    keys: Mapping[str, Any]
    """Of a scenario: Karpenter's version and gates as its own Deployment has them, the time and what is accepted."""
    overrides: Overrides
    unread: tuple[Ignored, ...]
    """What could not be rendered, and the settings of Karpenter that are not modelled."""
    file: str

    @property
    def assumptions(self) -> Iterator[str]:
        """About the kinds that a cluster may well lack, so that a dump without them cannot be refused."""
        present = {each.kind for each in self.documents}
        if kinds.DISRUPTION_BUDGET not in present:
            yield "The input has no PodDisruptionBudgets, so the cluster is taken to have none."
        if not any(each.is_node_class for each in present):
            yield "The input has no node classes, so each is taken to be Ready and to change no default."

    def with_unplanned(self, applied: Iterable[Document]) -> ClusterInput:
        """With documents that no event can change. A new class counts from the start, as no pod names it yet."""
        documents, report = dict(self.documents), Diagnostics()
        for new in applied:
            old = documents.setdefault(new.identity, new)
            alters_pods = new.kind is kinds.LIMIT_RANGE if old is new else _differs(old, new)
            if alters_pods and kinds.is_relevant(new.kind):
                new.open(report)["kind"].unmodelled("a change to an object of this kind is not followed")
        return evolve(self, documents=documents, unread=(*self.unread, *report.unmodelled))

    def load(self, documents: Iterable[Document], *, portable: bool = False, **keys: Any) -> Loaded:
        """A scenario of these documents. Raises `BadInput`."""
        head = node_of({"apiVersion": "dovetail/v1", "kind": "Scenario", **self.keys, **keys})
        return load_documents(evolve(head, file=self.file, line=1), [*documents], self.overrides, portable=portable)

    def ignored(self, loaded: Loaded) -> tuple[Ignored, ...]:
        accepted = [AcceptedField(each["field"], "", _ACCEPTED) for each in self.keys["accept"]]
        return *with_acceptances(self.unread, accepted, {}), *loaded.unmodelled


def _differs(old: Document, new: Document) -> bool:
    """Whether applying `new` sets anything to another value."""

    def within(part: Any, whole: Any) -> bool:
        if isinstance(part, dict) and isinstance(whole, dict):
            return all(within(value, whole.get(key)) for key, value in part.items())
        return bool(part == whole)

    return not within(new.root.as_data(), old.root.as_data())


def read_input(
    request: ClusterRequest, session: CommandSession, report: Diagnostics, values: Sequence[Path] = ()
) -> ClusterInput:
    """Raises `BadInput`, with the problems that `report` has already too."""
    documents = by_identity(gather(request.paths, report, allowed=request.allowed, values=values), report)
    installed = read_installation(documents.values(), report, version_given=session.overrides.karpenter is not None)
    file = str(request.paths[0])
    for setting, differs in (
        ("PREFERENCE_POLICY", installed.ignores_preferences),
        ("MIN_VALUES_POLICY", installed.relaxes_min_values),
    ):
        if differs:
            message = "only its default is modelled"
            report.warn(Ignored(file=file, line=1, object="Karpenter", field=setting, message=message, withholds=True))
    keys: dict[str, Any] = {"accept": [{"field": each, "reason": _ACCEPTED} for each in request.accept]}
    keys |= {"karpenter": installed.version} if installed.version else {}
    keys |= {"featureGates": installed.gates} if installed.gates else {}
    if request.at and (time := Field.option("--at", request.at, report).parsed(parse_time, None)):
        keys["clock"] = time.isoformat()
    report.raise_problems()
    return ClusterInput(
        documents=documents, keys=keys, overrides=session.overrides, unread=report.unmodelled, file=file
    )


def require(kind: kinds.ManifestKind, documents: Iterable[Identity], file: str) -> None:
    if not any(each.kind is kind for each in documents):
        raise BadInput(Problem(f"the input has no {kind.name}s", file, help=f"take a dump with:\n{KUBECTL_GET}"))


def pools_without_types(given: ClusterInput) -> list[str]:
    """The pools of another cloud, unless the user has described its instance types."""
    pools = (each for each in given.documents.values() if each.kind is kinds.NODE_POOL)
    return [] if given.overrides.instance_types else [each.name for each in pools if is_for_another_cloud(each)]
