"""The command `why`: ask the controllers about a dump as it stands, with no search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dovetail.checking.exits import Exit
from dovetail.checking.options import CheckOptions
from dovetail.checking.session import CommandSession
from dovetail.controllers.disruption.candidates import candidates
from dovetail.controllers.disruption.commands import Member, Proposal, nodes_of
from dovetail.controllers.disruption.conditions import CONDITIONS
from dovetail.controllers.disruption.start import mark_for_deletion
from dovetail.controllers.objects.kinds import CLAIMS, NODES, PODS, Setup, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition
from dovetail.controllers.objects.scenario import Scenario, StartingNode
from dovetail.controllers.provisioning import lifecycle
from dovetail.controllers.provisioning.demand import pending_pods
from dovetail.controllers.provisioning.provisioner import nominate
from dovetail.controllers.provisioning.simulation import can_simulate, simulate
from dovetail.explorer.collector import collector_off
from dovetail.explorer.runtime.in_place import InPlaceRun
from dovetail.explorer.runtime.plans import do, remember
from dovetail.forecast.inputs import ClusterInput, ClusterRequest, pools_without_types, read_input, require
from dovetail.forecast.live import described, explainer, launched_as, model_of, named_or_counted
from dovetail.forecast.nodes import NodeAnswers, in_words, next_commands
from dovetail.forecast.pending import pending_answers, planned_claims, refuse_what_fits_nowhere
from dovetail.reports.console.outline import outline_lines
from dovetail.reports.forecast import Explanation, FirstAction, Outlook
from dovetail.reports.report import Report
from dovetail.reports.wording import listed
from dovetail.scenarios.dumps.documents import is_dump
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import KUBECTL_GET, Identity
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.sections.cluster import find

# A scenario needs some type. Nothing is asked that would depend on it.
_NO_TYPES: dict[str, Any] = {"instanceTypes": [{"name": "unknown", "cpu": 1, "memory": 1, "price": 0}]}


def why(request: ClusterRequest, about: Sequence[str], options: CheckOptions) -> Exit:
    session = CommandSession(options)
    with collector_off(), session.within_caps():
        given = read_input(request, session, Diagnostics(partial=True, registry=session.overrides.registry))
        session.raise_problems()
        report = Report(runs=(), why=explain(given, about))
    session.deliver(report, lambda width: outline_lines(report, width))
    return Exit.INCONCLUSIVE if report.why and report.why.undecided else Exit.AS_EXPECTED


def explain(given: ClusterInput, about: Sequence[str] = ()) -> Explanation:
    """Raises `BadInput`."""
    if not is_dump(given.documents):
        remedy = f"for manifests, use `dovetail audit`; take a dump with:\n{KUBECTL_GET}"
        raise BadInput(Problem("this is no dump: it has no Nodes or NodeClaims with a status", given.file, help=remedy))
    require(kinds.NODE_POOL, given.documents, given.file)
    subjects = _find(about, given)
    unsized = pools_without_types(given)
    loaded = given.load(given.documents.values(), **(_NO_TYPES if unsized else {}))
    scenario, explained = loaded.scenario, explainer(loaded.origins.locate)
    run = _as_karpenter_sees_it(scenario, sized=not unsized)
    view = run.view
    commands = [] if unsized or subjects else next_commands(view, view.derived(candidates))
    pending = [
        each
        for each in pending_answers(view, explained, sized=not unsized)
        if not subjects or any(_names_pods(subject, each.pods, each.workload) for subject in subjects)
    ]
    answers = NodeAnswers(run, commands, explained, sized=not unsized)
    nodes = [each for each in scenario.nodes if not subjects or any(_names_node(view, s, each) for s in subjects)]
    doubts = [f"{listed(each.pods)}: {each.summary}" for each in pending if each.outlook is Outlook.UNKNOWN]
    if unsized:
        doubts = [f"launches and prices, as {listed(unsized)} is not on AWS: describe its types with --instance-types"]
    return Explanation(
        karpenter=loaded.karpenter,
        time=scenario.clock.isoformat(),
        about=tuple(map(str, subjects)),
        first=None if unsized or subjects else _first_action(view, commands),
        pending=tuple(pending),
        nodes=tuple(map(answers.about, nodes)),
        assumptions=tuple(given.assumptions),
        doubts=tuple(doubts),
        ignored=given.ignored(loaded),
    )


def _as_karpenter_sees_it(scenario: Scenario, *, sized: bool) -> InPlaceRun[Setup]:
    """The dump, with what Karpenter keeps in memory, and with the few writes that are sure to come before it acts."""
    run = InPlaceRun(model_of(scenario), dict.fromkeys(CONDITIONS.controllers))
    view = run.view
    for claim in [each for each in view[CLAIMS].values() if each.provider_id is None]:
        # Until every claim has launched, Karpenter does nothing else.
        while (row := view[CLAIMS].get(claim.name)) and row.provider_id is None:
            if not run.follow(next(lifecycle.reconcile(view, row), do())):
                break
    run.settle()
    disrupting = frozenset(
        Member(claim.name, claim.name, claim.pool)
        for claim in view[CLAIMS].values()
        if claim.has(Condition.DISRUPTION_REASON) and (node := view[NODES].get(claim.name)) and DISRUPTED in node.taints
    )
    run.follow(remember(*mark_for_deletion(view, disrupting)))
    refuse_what_fits_nowhere(run)
    if sized and pending_pods(view) and can_simulate(view):
        run.follow(remember(*nominate(view, frozenset(view.derived(simulate)[0].placed.values()))))
    return run


def _first_action(view: View, commands: Sequence[Proposal]) -> FirstAction:
    """The provisioner's window is a second, and the disruption loop's ten."""
    if claims := planned_claims(view):
        machines = filter(None, (launched_as(view, each.pool.name, each.request) for each in claims))
        pools = tuple(sorted(each.pool.name for each in claims))
        return FirstAction(action="launch", pools=pools, summary=f"Karpenter will launch {described(machines)}")
    if not commands:
        return FirstAction(action="none", summary="Karpenter will launch nothing and disrupt nothing")
    phrases = [in_words(view, each, named_or_counted(sorted(nodes_of(each.members)))) for each in commands]
    return FirstAction(
        action="replace" if commands[0].replacements else "delete",
        reason=commands[0].reason,
        nodes=tuple(sorted(node for each in commands for node in nodes_of(each.members))),
        pools=tuple(sorted(request.pool for each in commands for request in each.replacements)),
        summary=f"Karpenter will {'; '.join(phrases)}",
    )


def _find(references: Sequence[str], given: ClusterInput) -> list[Identity]:
    report = Diagnostics(registry=given.overrides.registry)
    found = [find(Field.option("--about", each, report), each, given.documents) for each in references]
    report.raise_problems()
    return [each for each in found if each]


def _names_pods(subject: Identity, pods: Sequence[str], workload: str) -> bool:
    name = str(subject)
    return subject.kind is kinds.NODE_POOL or name == workload or name in (f"Pod/{each}" for each in pods)


def _names_node(view: View, subject: Identity, node: StartingNode) -> bool:
    """A pod, a workload or a pool stands for its nodes."""
    claim = node.dumped.claim_name if node.dumped else None
    own = (f"Node/{node.name}", f"NodeClaim/{claim}", f"NodePool/{node.pool}")
    pods = view.where(PODS, "node", node.name).values()
    return str(subject) in own or any(str(subject) in (f"Pod/{pod.name}", pod.spec.workload) for pod in pods)
