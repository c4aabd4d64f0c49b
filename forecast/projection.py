"""One plain run of a whole cluster, to its end.

Karpenter starts as many commands as its budgets allow, and each then counts the others' pods in its simulation, which
costs the cube of the cluster's size. Here each command finishes before the next begins. Those that the budgets would
let run together make a wave, and a workload's lowest Ready count is that of their drains all falling at once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from operator import attrgetter

from attrs import define, evolve

from dovetail.controllers.cluster.pods import is_drainable, is_reschedulable, pods_on
from dovetail.controllers.cluster.state import STATE_NODES, synced
from dovetail.controllers.disruption.budgets import start_gate
from dovetail.controllers.disruption.candidates import Candidate, blocker, candidate_of, eviction_cost
from dovetail.controllers.disruption.commands import LOOP, Batch, Proposal, nodes_of
from dovetail.controllers.disruption.conditions import why_drifted
from dovetail.controllers.disruption.loop import disrupt
from dovetail.controllers.disruption.methods import METHODS, Method
from dovetail.controllers.disruption.start import start
from dovetail.controllers.objects.kinds import CLAIMS, CLOCK, NODES, PODS, POOLS, View
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition, Machine
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.scenario import Scenario
from dovetail.controllers.objects.subresources import disruptions_allowed
from dovetail.controllers.objects.workloads import Pod, Workload
from dovetail.controllers.provisioning.demand import pending_pods
from dovetail.controllers.provisioning.provisioner import NOMINATION_LEASE, PROVISIONER, lapse
from dovetail.controllers.provisioning.simulation import simulate
from dovetail.controllers.world import script
from dovetail.controllers.world.daemons import DAEMON_SETS
from dovetail.controllers.world.machines import run_pod
from dovetail.explorer.runtime.controllers import Controller, Trigger, poll
from dovetail.explorer.runtime.in_place import InPlaceRun
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.plans import Plan, Tier, do, remember
from dovetail.explorer.runtime.writes import Assign
from dovetail.forecast.live import model_of
from dovetail.forecast.scopes import Scopes, budgets_over

MOST_CONSOLIDATED = 40
"""Past this many nodes, underutilized ones are left alone: each command for them takes a pass over all."""

# Each node and pod may be replaced a few times over. A run that takes more is going round in circles.
_STEPS_PER_OBJECT = 60
_LEAST_STEPS = 2_000
_CLOCK_STEP, _LONGEST_WAIT = timedelta(minutes=15), timedelta(days=32)


@define
class NodeLife:
    """Waves count from 1. What happens before the first is in wave 0."""

    machine: Machine
    added: int | None = None
    removed: int | None = None
    drift: str | None = None
    reason: str | None = None
    replaces: tuple[str, ...] = ()


class ProjectedRun:
    def __init__(self, scenario: Scenario) -> None:
        model, self._scopes = model_of(scenario), Scopes()
        own = [each for each in model.controllers if each.name not in (LOOP, script.NAME, NOMINATION_LEASE.name)]
        controllers = [one for each in own for one in self._scopes.schedulers(_on_demand(_paced(each)))]
        self._run = InPlaceRun(model, {each: self._scopes.scope_of(each) for each in controllers})
        self._run.on_change = self._note
        self._disrupts = any(each.name == LOOP for each in model.controllers)
        self.view = self._run.view
        self._most_steps = _LEAST_STEPS + _STEPS_PER_OBJECT * (len(self.view[PODS]) + len(self.view[NODES]))
        self._most_steps += _STEPS_PER_OBJECT * sum(
            each.replicas for each in scenario.every_object if isinstance(each, Workload)
        )
        self._replacing: dict[str, tuple[str, ...]] = {}
        self._down: dict[str, tuple[int, int]] = {}
        self.consolidates = True
        self.settles = True
        self.begin()

    def begin(self) -> None:
        """Take the cluster as it is now for the start, from which waves, nodes and Ready pods are counted."""
        claims = self.view[CLAIMS].values()
        self.waves = 0
        self._wave = 0
        self.waits_for_window = False
        self.nodes = {claim.name: NodeLife(claim.machine) for claim in claims if claim.machine}
        self.ready = Counter(pod.spec.workload for pod in self.view[PODS].values() if _serves(pod))
        self.ready_at_first, self.lowest = self.ready.copy(), dict(self.ready)
        self.pods_at_first = list(self.view[PODS].values())
        self.drifted_at_first = {claim.name for claim in claims if claim.has(Condition.DRIFTED)}

    @property
    def cost(self) -> int:
        return sum(life.machine.price for life in self.nodes.values() if life.removed is None)

    def apply(self) -> None:
        """Play the scenario's events, all at once."""
        while script.SCRIPT in self._run.tables and (upcoming := self.view[script.SCRIPT].get("")):
            self._run.follow(next(script.play(self.view, upcoming)))

    def finish(self) -> None:
        self._settle()
        if self._disrupts and any(DISRUPTED in each.taints and not each.deleting for each in self.view[NODES].values()):
            # A dump does not hold the command that tainted a node. As after a restart, the loop cleans up.
            self._run.follow(next(iter(disrupt(self.view)), do()))
            self._settle()
        for name, life in self.nodes.items():
            life.drift = self._drift(name)
        while self._disrupts and self.settles and (self._one_wave() or self._await_window()):
            pass

    def _settle(self) -> None:
        """Nominations end last. While a drain goes on, asking whether one would be renewed takes a simulation."""
        self.settles = self._run.settle(self._most_steps)
        for state in list(self.view.where(STATE_NODES, "nominated", True).values()):
            self._run.follow(next(lapse(self.view, state), do()))

    def _drift(self, name: str) -> str | None:
        claim = self.view[CLAIMS].get(name)
        pool = self.view[POOLS].get(claim.pool) if claim else None
        return why_drifted(self.view, claim, pool) if claim and pool else None

    def _one_wave(self) -> bool:
        """Each method in turn, on as many nodes as the budgets allow at once. False if none has a command."""
        view, used = self.view, Counter[str]()
        slots = {(pool, reason): start_gate(view, pool, reason) for pool in view[POOLS] for reason in Reason}
        self._wave, self._down = self.waves + 1, {}
        for method in METHODS:
            if method.reason is not Reason.UNDERUTILIZED:
                for name in self._in_order(method):
                    pool = self.nodes[name].machine.pool or ""
                    if used[pool] < slots.get((pool, method.reason), 0):
                        used += self._try(method, self._candidates([name]))
            elif len(view[CLAIMS]) > MOST_CONSOLIDATED:
                self.consolidates = False
            elif not used:
                used += self._try(method, self._candidates(list(view[STATE_NODES])))
        self.waves += bool(used)
        return bool(used)

    def _in_order(self, method: Method) -> list[str]:
        """The claims that a method could want, the longest drifted first. Its own checks come at each one's turn."""
        view, drift = self.view, method.reason is Reason.DRIFTED
        claims = [
            each
            for each in view[CLAIMS].values()
            if each.has(Condition.DRIFTED if drift else Condition.CONSOLIDATABLE)
            and (each.pool in view.config.scenario.static_pools) == method.static
            and (drift or not any(is_reschedulable(p) and eviction_cost(p.spec) > 0 for p in pods_on(view, each.name)))
        ]
        return [each.name for each in sorted(claims, key=lambda each: (each.drift_rank is None, each.drift_rank))]

    def _candidates(self, names: Sequence[str]) -> list[Candidate]:
        view = self._run.view
        states = (view[STATE_NODES].get(name) for name in names)
        return [
            candidate_of(self._scopes.under_budgets_of(view, pods_on(view, state.name)), state, state.claim)
            for state in states
            if state and state.claim and not blocker(view, state)
        ]

    def _try(self, method: Method, among: Sequence[Candidate]) -> Counter[str]:
        """Carry out the method's command, if it has one. Gives how many nodes of each pool it takes."""
        wanted = method.among(among) if self.settles and synced(self.view) else []
        found = next(method.propose(self.view, wanted), None) if wanted else None
        if found is None:
            return Counter()
        if isinstance(found, Batch):
            self._run.follow(remember(*found.reservations))
        (proposal,) = found.proposals if isinstance(found, Batch) else (found,)
        for node in nodes_of(proposal.members):
            self.nodes[node].reason, self.nodes[node].drift = proposal.reason, self._drift(node)
            self._count_drain(node)
        self._start(proposal, simulated=not method.static and method.reason is not Reason.EMPTY)
        self._settle()
        return Counter(member.pool for member in proposal.members)

    def _start(self, proposal: Proposal, *, simulated: bool) -> None:
        """Start a command, and tell kube-scheduler where its simulation put each pod."""
        view, nodes = self.view, nodes_of(proposal.members)
        solution = view.derived(simulate, nodes, proposal.reason is Reason.UNDERUTILIZED)[0] if simulated else None
        self._run.follow(start(proposal, ""))
        created = list(view.where(CLAIMS, "provider_id", None).values())
        self._replacing |= dict.fromkeys((each.name for each in created), tuple(sorted(nodes)))
        homes = dict(solution.placed) if solution else {}
        for planned in solution.claims if solution else ():
            # Consolidation narrows the request of its one replacement.
            if claim := max(created, key=lambda each: each.request == planned.request, default=None):
                created.remove(claim)
                homes |= dict.fromkeys(planned.pods, claim.name)
        self._scopes.intended = {}
        for pod, node in homes.items():
            self._scopes.intended.setdefault(view[PODS][pod].workload, []).append(node)

    def _count_drain(self, node: str) -> None:
        """Take the node's pods as down for the rest of the wave, as far as their PDBs allow."""
        view = self._run.view
        for pod in filter(_serves, pods_on(view, node)):
            workload = pod.spec.workload
            if is_drainable(pod) and not pod.spec.is_daemon:
                if workload not in self._down:
                    scoped = self._scopes.under_budgets_of(view, [pod])
                    allowed = [disruptions_allowed(each, scoped) for each in view.derived(budgets_over, pod.spec)]
                    ready = self.ready[workload]
                    self._down[workload] = ready, max(ready - min(allowed, default=ready), 0)
                serving, floor = self._down[workload]
                serving = max(serving - 1, floor)
                self._down[workload] = serving, floor
                self.lowest[workload] = min(self.lowest.get(workload, serving), serving)

    def _await_window(self) -> bool:
        """If a schedule is all that keeps drifted nodes, move the clock to where it lets them go."""
        view, now = self.view, self.view[CLOCK][""]
        pools = {claim.pool for claim in view[CLAIMS].values() if claim.has(Condition.DRIFTED)} & view[POOLS].keys()
        closed = [
            pool
            for pool in pools
            if any(each.window for each in view[POOLS][pool].budgets) and not start_gate(view, pool, Reason.DRIFTED)
        ]
        for step in range(1, _LONGEST_WAIT // _CLOCK_STEP) if closed else ():
            self._run.follow(remember(Assign(CLOCK, "", now + step * _CLOCK_STEP)))
            if any(start_gate(view, pool, Reason.DRIFTED) for pool in closed):
                self.waits_for_window = True
                return self._one_wave()
        self._run.follow(remember(Assign(CLOCK, "", now)))
        return False

    def _note(self, change: Change) -> None:
        self._scopes.note(change)
        before, after = change.before, change.after
        if change.kind is PODS and (gain := _serves(after) - _serves(before)):
            workload = (after or before).spec.workload
            self.ready[workload] += gain
            if workload in self.lowest:
                self.lowest[workload] = min(self.lowest[workload], self.ready[workload])
        elif change.kind is CLAIMS and after is None and change.name in self.nodes:
            self.nodes[change.name].removed = self._wave
        elif change.kind is CLAIMS and after and after.machine and change.name not in self.nodes:
            replaces = self._replacing.pop(change.name, ())
            self.nodes[change.name] = NodeLife(after.machine, added=self._wave, replaces=replaces)


def _serves(pod: Pod | None) -> bool:
    return pod is not None and pod.ready and pod.active


def _paced(controller: Controller) -> Controller:
    """Two controllers wait for all that others do at once.

    The kubelet does, so that a rollout takes down as many pods as it may before a new one is Ready. The DaemonSet
    controller does, since each of its turns looks at every node.
    """
    pace, soon = controller.trigger, poll(Tier.A_SECOND)
    if controller.reconcile is run_pod and not isinstance(pace, Trigger):
        return evolve(controller, trigger=lambda view, pod: max(pace(view, pod), soon, key=attrgetter("tier")))
    return evolve(controller, trigger=soon) if controller in DAEMON_SETS.controllers else controller


def _on_demand(controller: Controller) -> Controller:
    """The provisioner, with a pass only for pods that are still pending once nodes have booted and pods shut down."""

    def reconcile(view: View, row: None) -> Iterator[Plan]:
        yield from controller.reconcile(view, row) if pending_pods(view) else ()

    slowed = evolve(controller, reconcile=reconcile, trigger=poll(Tier.A_MINUTE_OR_SO))
    return slowed if controller.name == PROVISIONER.name else controller
