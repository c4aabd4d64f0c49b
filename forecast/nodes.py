"""For each node, what the disruption loop would do with it, or what keeps it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from attrs import evolve

from dovetail.controllers.cluster.pods import eviction_blocker, is_drainable, pods_on
from dovetail.controllers.cluster.state import STATE_NODES, StateNode
from dovetail.controllers.cluster.taints import is_ephemeral
from dovetail.controllers.disruption.candidates import Candidate, blocker, candidates
from dovetail.controllers.disruption.commands import Batch, Proposal, nodes_of
from dovetail.controllers.disruption.conditions import why_drifted
from dovetail.controllers.disruption.methods import METHODS, why_not_consolidatable
from dovetail.controllers.disruption.reasons import is_placement_rule, why_kept
from dovetail.controllers.objects.kinds import CLAIMS, NODES, PDBS, PODS, POOLS, Setup, View
from dovetail.controllers.objects.labels import SPOT
from dovetail.controllers.objects.machines import Condition, Machine, NodeClaim
from dovetail.controllers.objects.pools import SPOT_TO_SPOT_CONSOLIDATION, Policy, Reason
from dovetail.controllers.objects.remarks import Obstacle
from dovetail.controllers.objects.scenario import StartingNode
from dovetail.explorer.runtime.in_place import InPlaceRun
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.forecast.live import Explain, described, dollars, launched_as, readable
from dovetail.reports.forecast import Fate, NodeAnswer

_STORED = (CLAIMS, NODES, PODS, POOLS)
_Verdict = tuple[Fate, str, tuple[Obstacle, ...]]


def next_commands(view: View, among: Sequence[Candidate]) -> list[Proposal]:
    """What the first method that wants any of these candidates would start."""
    for method in METHODS:
        if (wanted := method.among(among)) and (proposal := next(method.propose(view, wanted), None)):
            return list(proposal.proposals) if isinstance(proposal, Batch) else [proposal]
    return []


def replacements_of(view: View, proposal: Proposal) -> list[Machine]:
    machines = (launched_as(view, each.pool, each.request) for each in proposal.replacements)
    return [each for each in machines if each]


def saving_of(view: View, proposal: Proposal) -> int:
    freed = sum(view[STATE_NODES][node].machine.price for node in nodes_of(proposal.members))
    return freed - sum(each.price for each in replacements_of(view, proposal))


def in_words(view: View, proposal: Proposal, subject: str) -> str:
    new = described(replacements_of(view, proposal))
    return f"{f'replace {subject} with {new}' if new else f'delete {subject}'}, as {proposal.reason}"


def drain_obstacles(view: View, node: str) -> tuple[Obstacle, ...]:
    pods = (pod for pod in pods_on(view, node) if is_drainable(pod))
    return tuple(filter(None, (eviction_blocker(view, pod) for pod in pods)))


class NodeAnswers:
    """Unless the pools are `sized`, only the obstacles that take no simulation are found."""

    def __init__(self, run: InPlaceRun[Setup], first: Iterable[Proposal], explain: Explain, *, sized: bool) -> None:
        self._run, self._view, self._explain, self._sized = run, run.view, explain, sized
        self._first = {node: proposal for proposal in first for node in nodes_of(proposal.members)}
        self._candidates = _by_node(self._view)

    def about(self, start: StartingNode) -> NodeAnswer:
        view, dumped = self._view, start.dumped
        state, claim = view[STATE_NODES].get(start.name), view[CLAIMS].get(start.name)
        assert dumped is not None
        proposal = self._first.get(start.name) or self._proposal(view, self._candidates.get(start.name))
        fate, summary, obstacles = self._fate(start, state, claim, proposal)
        saving = None
        if proposal:
            saving = saving_of(view, proposal) // len(proposal.members)
        elif state and fate is Fate.KEPT and self._sized:
            saving = self._saving_without(obstacles, state)
        drift = claim and claim.has(Condition.DRIFTED) and why_drifted(view, claim, view[POOLS][claim.pool])
        return NodeAnswer(
            node=start.name,
            claim=dumped.claim_name,
            pool=start.pool,
            instance_type=state.machine.type.name if state else start.type.name,
            capacity_type=state.machine.capacity_type if state else start.capacity_type,
            cost=dollars(state.machine.price) if state and claim and self._sized else None,
            fate=fate,
            summary=readable(summary),
            drift=dumped.drift_reason or drift or None,
            expires=dumped.expires.isoformat() if dumped.expires else None,
            blockers=self._explain(obstacles),
            saving=None if saving is None else dollars(saving),
        )

    def _proposal(self, view: View, candidate: Candidate | None) -> Proposal | None:
        if candidate is None or not (self._sized or candidate.empty):
            return None
        return next(iter(next_commands(view, [candidate])), None)

    def _fate(
        self, start: StartingNode, state: StateNode | None, claim: NodeClaim | None, proposal: Proposal | None
    ) -> _Verdict:
        view = self._view
        if start.pool is None:
            return Fate.UNMANAGED, "Karpenter does not manage it", ()
        if claim is None or state is None:
            return Fate.LAUNCHING, "its claim cannot launch", (Obstacle("its node class is not Ready, or has no type"),)
        if claim.deleting or (state.node and state.node.deleting):
            return Fate.LEAVING, *self._leaving(start, claim)
        if state.marked:
            return Fate.LEAVING, "Karpenter has begun to disrupt it, and drains it once any replacement is up", ()
        if not state.initialized:
            return Fate.LAUNCHING, "it is starting up", tuple(_awaited(view, state, claim))
        if proposal:
            others = len(proposal.members) - 1
            subject = f"it and {others} more" if others else "it"
            when = "will" if start.name in self._first else "can"
            fate = Fate.REPLACED if proposal.replacements else Fate.DELETED
            return fate, f"Karpenter {when} {in_words(view, proposal, subject)}", ()
        if self._sized:
            return Fate.KEPT, "it stays", why_kept(view, state)
        obstacle = blocker(view, state) or why_not_consolidatable(self._candidates[state.name])
        return (Fate.KEPT, "it stays", (obstacle,)) if obstacle else (Fate.UNKNOWN, "nothing protects it", ())

    def _leaving(self, start: StartingNode, claim: NodeClaim) -> tuple[str, tuple[Obstacle, ...]]:
        if claim.has(Condition.INSTANCE_TERMINATING):
            return "it is drained, and its instance is shutting down", ()
        expires = start.dumped and start.dumped.expires
        lead = "it has expired, and is" if expires and expires <= self._view.config.scenario.clock else "it is"
        if not (obstacles := drain_obstacles(self._view, start.name)):
            return f"{lead} being drained", ()
        until = "with no deadline" if claim.template.grace_seconds is None else "until its terminationGracePeriod ends"
        return f"{lead} being drained, but waits {until}", obstacles

    def _saving_without(self, obstacles: Sequence[Obstacle], state: StateNode) -> int | None:
        """What consolidation would save on this node if nothing held it back."""
        if any(map(is_placement_rule, obstacles)):
            return state.machine.price
        candidate = self._candidates.get(state.name)
        was_simulated = candidate and not why_not_consolidatable(candidate) and state.machine.capacity_type != SPOT
        if was_simulated and not any(each.field == "spec.disruption.budgets" for each in obstacles):
            return 0
        view, unhindered = self._unhindered
        proposal = self._proposal(view, unhindered.get(state.name))
        return saving_of(view, proposal) if proposal and proposal.reason is not Reason.DRIFTED else 0

    @cached_property
    def _unhindered(self) -> tuple[View, dict[str, Candidate]]:
        """The cluster with no PDB, annotation, budget, wait, policy or feature gate against consolidation."""
        model = self._run.model
        rows = {kind: table.rows if kind in _STORED else model.rows[kind] for kind, table in self._run.tables.items()}
        policy = Policy.WHEN_EMPTY_OR_UNDERUTILIZED
        rows[PDBS] = {}
        rows[POOLS] = {k: evolve(p, budgets=(), consolidate_after=0, policy=policy) for k, p in rows[POOLS].items()}
        rows[NODES] = {name: evolve(node, do_not_disrupt=False) for name, node in rows[NODES].items()}
        rows[CLAIMS] = {
            name: evolve(claim, conditions=claim.conditions - {Condition.DRIFTED} | {Condition.CONSOLIDATABLE})
            for name, claim in rows[CLAIMS].items()
        }
        rows[PODS] = {
            name: evolve(pod, spec=evolve(pod.spec, do_not_disrupt=False, protected_seconds=None))
            if pod.spec.do_not_disrupt or pod.spec.protected_seconds
            else pod
            for name, pod in rows[PODS].items()
        }
        scenario = model.config.scenario
        settings = FrozenMap({**scenario.behaviors.settings, SPOT_TO_SPOT_CONSOLIDATION.name: True})
        scenario = evolve(scenario, behaviors=evolve(scenario.behaviors, settings=settings))
        view = InPlaceRun(evolve(model, rows=rows, config=evolve(model.config, scenario=scenario)), {}).view
        return view, _by_node(view)


def _by_node(view: View) -> dict[str, Candidate]:
    return {each.member.node: each for each in view.derived(candidates)}


def _awaited(view: View, state: StateNode, claim: NodeClaim) -> Iterator[Obstacle]:
    """What a node that is not initialized waits for."""
    node, name = state.node, f"Node/{state.name}"
    if node is None:
        yield Obstacle("its Node has yet to register; after 15 minutes Karpenter gives it up")
        return
    if not node.ready:
        yield Obstacle("it is not Ready", name, "status.conditions")
    startup = {taint.key for taint in claim.template.startup_taints}
    for taint in sorted(node.taints):
        if taint.key in startup or (node.ready and is_ephemeral(view, taint)):
            yield Obstacle(f"it still has the taint {taint.key}", name, "spec.taints")
