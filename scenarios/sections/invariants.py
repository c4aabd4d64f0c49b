"""`invariants`."""

from __future__ import annotations

from collections.abc import Collection

from dovetail.controllers.objects.machines import Phase
from dovetail.controllers.objects.pools import NodePool, Reason
from dovetail.controllers.objects.scenario import Invariant
from dovetail.controllers.objects.workloads import Workload
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.properties.catalog import properties_in
from dovetail.properties.views import Naming
from dovetail.scenarios.invariants.analysis import Analysis, ExpressionError
from dovetail.scenarios.invariants.program import Program, analyse
from dovetail.scenarios.manifests.selectors import CAPACITY_TYPES
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted, suggest
from dovetail.scenarios.sections.names import Names


def read_invariants(field: Field, names: Names) -> tuple[Invariant, ...]:
    invariants: dict[str, Invariant] = {}
    for item in field.items():
        read = _read_invariant(item.only(("name", "expression", "message", "when")), names)
        if read.name in invariants or read.name in properties_in(field.report.registry):
            item["name"].reject(f"is {quoted(read.name)}, which is taken")
        elif not read.name.strip() and item["name"].given:
            item["name"].reject("is empty")
        invariants[read.name] = read
    return tuple(invariants.values())


def _read_invariant(item: Field, names: Names) -> Invariant:
    name, field = item["name"].required().word(), item["expression"].required()
    expression = field.word()
    analysis = _read_expression(field, names) if field.given and field.sound else None
    reads, mentions = (analysis.reads, analysis.mentions) if analysis else ({}, set())
    return Invariant(
        name=name,
        message=item["message"].word().strip() or f"This is false: {' '.join(expression.split())}",
        settled=item["when"].choice(("always", "settled"), "always") == "settled",
        test=Program(name, expression, *field.place),
        reads=FrozenMap({view: frozenset(fields) for view, fields in reads.items()}),
        nodes=frozenset(text for naming, text in mentions if naming is Naming.MACHINE),
    )


def _read_expression(field: Field, names: Names) -> Analysis | None:
    try:
        analysis = analyse(field.word())
    except ExpressionError as error:
        field.reject(error.complaint, error.remedy)
        return None
    # A name that nothing has would match nothing, and so make many an invariant hold.
    for naming, text in sorted(analysis.mentions, key=str):
        if text not in (known := _known(naming, names)):
            remedy = suggest(text, known)
            if naming.opaque:
                remedy = "; ".join(filter(None, ("for other nodes and pods, select by `pool` or `owner`", remedy)))
            field.reject(f"names {quoted(text)}, which is not {naming.value} here", remedy)
    return analysis


def _known(naming: Naming, names: Names) -> Collection[str]:
    workloads = names.of(Workload)
    known: dict[Naming, Collection[str]] = {
        Naming.MACHINE: names.nodes,
        Naming.POD: [each.removeprefix("Pod/") for each in workloads if each.startswith("Pod/")],
        Naming.OWNER: workloads,
        Naming.POOL: names.of(NodePool),
        Naming.CAPACITY_TYPE: CAPACITY_TYPES,
        Naming.PHASE: [each.value for each in Phase],
        Naming.REASON: [each.value for each in Reason],
    }
    return known[naming]
