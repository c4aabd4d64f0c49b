"""Merges the findings of several clusters, and drops those that rest on a guess."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from dovetail.audit.advice.nodes_initialize import NodesInitialize
from dovetail.audit.advice.pdb_selects_pods import PdbSelectsPods
from dovetail.audit.advice.pods_have_requests import PodsHaveRequests
from dovetail.audit.advice.work_is_protected import WorkIsProtected
from dovetail.audit.clusters import NAME_THEM
from dovetail.audit.findings import (
    FITS_WITHIN_LIMITS,
    KEEPS_A_REPLICA,
    NODE_CLASS_READY,
    SCHEDULABLE,
    Diagnostic,
    several,
)
from dovetail.audit.repository import AuditedCluster
from dovetail.audit.verdicts import AuditEvidence, in_order
from dovetail.reports.findings import Finding, Undecided
from dovetail.scenarios.manifests.workloads import OWNERS

_NEED_ROOM = (SCHEDULABLE, FITS_WITHIN_LIMITS)
_MENDED_BY = {
    "NodePool": _NEED_ROOM,
    "Provisioner": _NEED_ROOM,
    "NodeOverlay": _NEED_ROOM,
    "NodeClass": (NODE_CLASS_READY,),
    "PodDisruptionBudget": (KEEPS_A_REPLICA, WorkIsProtected.name),
    "LimitRange": (PodsHaveRequests.name,),
    **{kind.name: (PdbSelectsPods.name,) for kind in OWNERS},
    "DaemonSet": (PdbSelectsPods.name, NodesInitialize.name),
}
"""For each kind, the findings that one more object of it could remove."""

EvidenceByCluster = Mapping[AuditedCluster, Sequence[AuditEvidence]]


def well_founded(evidence: EvidenceByCluster) -> tuple[EvidenceByCluster, list[Undecided]]:
    """Leave out what may be due to an object that was not read, or to a wrong guess at where a workload runs."""
    faulted = {
        cluster: {_source(cluster, name) for each in found for name in _lacking_room(each.diagnostic)}
        for cluster, found in evidence.items()
    }
    fit_somewhere = {
        source
        for cluster in evidence
        for app in cluster.inventory.apps
        if cluster.inventory.pools_for(app) and (source := _source(cluster, app.name)) not in faulted[cluster]
    }
    kept: dict[AuditedCluster, list[AuditEvidence]] = {cluster: [] for cluster in evidence}
    unplaced: dict[str, None] = {}
    for cluster, found in evidence.items():
        unread = [kind for kind in _MENDED_BY if any(name.endswith(kind) for name in cluster.unread_kinds)]
        for each in (each for each in found if not any(each.diagnostic.property in _MENDED_BY[k] for k in unread)):
            if cluster.is_guessed and _class_is_beside(each.diagnostic, cluster, evidence):
                continue
            names = _lacking_room(each.diagnostic) if cluster.is_guessed else ()
            if elsewhere := [name for name in names if _source(cluster, name) in fit_somewhere]:
                unplaced |= dict.fromkeys(elsewhere)
            else:
                kept[cluster].append(each)
    message = f"only some clusters have room for {several([*unplaced])}, and the layout does not tell which are meant"
    return kept, [Undecided(object=None, file=None, line=None, message=message, help=NAME_THEM)] * bool(unplaced)


def _class_is_beside(diagnostic: Diagnostic, cluster: AuditedCluster, clusters: Iterable[AuditedCluster]) -> bool:
    """Whether a pool's missing node class is in the pool's own folder, and was only sorted into another cluster."""
    if diagnostic.property != NODE_CLASS_READY:
        return False
    wanted = {
        (Path(pool.document.file).parent, pool.pool.template.class_kind, pool.pool.template.node_class)
        for pool in cluster.inventory.pools
        if pool.name == diagnostic.location.object
    }
    classes = (document for each in clusters for document in each.inventory.node_classes)
    return any((Path(each.file).parent, each.kind.name, each.name) in wanted for each in classes)


def _lacking_room(diagnostic: Diagnostic) -> Sequence[str]:
    return (diagnostic.affected or (diagnostic.location.object,)) if diagnostic.property in _NEED_ROOM else ()


def _source(cluster: AuditedCluster, workload: str) -> Hashable:
    documents = (app.document for app in cluster.inventory.apps if app.name == workload)
    return next(((each.file, each.line) for each in documents), None)


def merged(findings: Iterable[tuple[str, Iterable[Finding]]]) -> list[Finding]:
    """Takes each cluster's name and findings. Those about one line are one, even if an overlay renames the object."""
    by_place: dict[Hashable, Finding] = {}
    for cluster, found in findings:
        seen: Counter[Hashable] = Counter()
        for each in found:
            key = each.property, each.severity, each.file, each.line, each.field, each.accepted
            seen[key] += 1
            first = by_place.get((key, seen[key]), each)
            by_place[key, seen[key]] = evolve(
                first,
                affects=tuple(dict.fromkeys((*first.affects, *each.affects))),
                clusters=(*first.clusters, cluster) if cluster else (),
            )
    return in_order(by_place.values())
