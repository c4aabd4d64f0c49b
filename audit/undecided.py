"""Lists what an audit has no verdict on: fields that are not modelled, unknown pools and unfinished searches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from dovetail.audit.advice.annotation_is_read import AnnotationIsRead
from dovetail.audit.clusters import NAME_THEM
from dovetail.audit.findings import NODE_CLASS_READY, Diagnostic, several
from dovetail.audit.inventory import Inventory
from dovetail.audit.neighbours import unjudged_rules
from dovetail.audit.placement import passed_over, runs_outside_karpenter
from dovetail.audit.repository import AuditedCluster
from dovetail.audit.rounds import Searches
from dovetail.audit.settings import FILE_NAME
from dovetail.reports.findings import Undecided
from dovetail.reports.result import Ignored, Run, Verdict
from dovetail.reports.wording import counted
from dovetail.scenarios.manifests.claims_and_quotas import without_unused_claims
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import without_indices

_PROVIDER_LABELS = ("karpenter.k8s.aws/instance-", "topology.k8s.aws/", "eks.amazonaws.com/instance-")


def unmodelled_in(inventory: Inventory, diagnostics: Iterable[Diagnostic]) -> tuple[Ignored, ...]:
    """Everything that the audit leaves out. What bears on no audited pool or workload withholds nothing."""
    supersede = (NODE_CLASS_READY, AnnotationIsRead.name)
    found = {(each.location.object, each.location.field) for each in diagnostics if each.property in supersede}
    documents = {str(identity): each for identity, each in inventory.manifests.documents.items()}
    entries = (*inventory.unmodelled, *unjudged_rules(inventory), *_unknown_labels(inventory))
    used = without_unused_claims(entries, (each.workload for each in inventory.workloads))
    relevant = {each for each in used if not _bears_on_nothing(documents.get(each.object), inventory)}
    weighed = (
        each if each in relevant else evolve(each, withholds=False)
        for each in entries
        if (each.object, each.field) not in found
    )
    return *weighed, *inventory.unread_settings, *_unknown_sizes(inventory), *passed_over(inventory)


def _bears_on_nothing(document: Document | None, inventory: Inventory) -> bool:
    if document is None:
        return False
    if document.kind.is_node_class:
        return all(pool.pool.template.node_class != document.name for pool in inventory.pools)
    apps = [app for app in inventory.apps if app.document is document]
    return bool(apps) and all(runs_outside_karpenter(inventory, app) for app in apps)


def _unknown_labels(inventory: Inventory) -> Iterator[Ignored]:
    for pool in inventory.known_pools:
        for index, each in enumerate(pool.pool.template.requirements):
            if each.key.startswith(_PROVIDER_LABELS) and each.key not in inventory.type_keys:
                message = f"no known instance type has the label {each.key}, so this requirement rules none out"
                yield pool.locate("template", "spec", "requirements", index).unmodelled(message)


def _unknown_sizes(inventory: Inventory) -> Iterator[Ignored]:
    message = (
        "the pool is for another cloud, so sizes, prices and limits on resources are not judged, though the rest is; "
        "describe its types in a file, and pass --instance-types FILE"
    )
    for pool in inventory.unsized_pools:
        yield pool.locate("template", "spec", "nodeClassRef").unmodelled(message)


def withheld(unmodelled: Iterable[Ignored]) -> Iterator[Undecided]:
    for each in unmodelled:
        if each.withholds:
            entry = f"{{field: {without_indices(each.field)}, object: {each.object}, reason: WHY}}"
            yield Undecided(
                object=each.object,
                file=each.file,
                line=each.line,
                message=f"no verdict on {each.object} or what depends on it, because of {each.field} ({each.message})",
                help=f"if that changes nothing for you, add to `accept` in {FILE_NAME}: {entry}",
            )


def unknown_pools(clusters: Sequence[AuditedCluster]) -> Iterator[Undecided]:
    lacking = [each for each in clusters if not each.inventory.pools]
    if len(lacking) == len(clusters):
        remedy = "add the files that hold them, or: kubectl get nodepools -o yaml | dovetail audit - PATH"
        yield Undecided(object=None, file=None, line=None, message="there is no NodePool in the input", help=remedy)
    elif lacking:
        message = f"there is no NodePool for {several([each.name for each in lacking])}"
        yield Undecided(object=None, file=None, line=None, message=message, help=NAME_THEM)
    yield from (doubt for each in clusters for doubt in each.inventory.unknown_pools.values())


def unfinished(searches: Searches) -> Iterator[Undecided]:
    if names := [plan.name for plan in searches.unfinished]:
        message = f"the search of {counted(len(names), 'scenario')} stopped before its end ({several(names)})"
        remedy = "allow more with --max-time, --max-states or --max-memory, or audit fewer files at once"
        yield Undecided(object=None, file=None, line=None, message=message, help=remedy)
    for plan, run in searches.runs.items():
        if run.complete and (reason := _why_inconclusive(run)):
            remedy = f"save it with --emit DIR, and run `dovetail explore DIR/{plan.name}.yaml`"
            yield plan.location.undecided(f"the scenario {plan.name} has no verdict. {reason}", remedy)


def _why_inconclusive(run: Run) -> str | None:
    """None also if every run breaks some property: that has a finding, and explains why the rest is undecided."""
    if any(each.inevitable for each in run.properties):
        return None
    return next((each.message for each in run.properties if each.verdict is Verdict.INCONCLUSIVE), None)
