"""What each of the busiest controllers needs to list. A scan of every pod at every step would cost their square."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain

from attrs import evolve

from dovetail.controllers.cluster.pods import pods_on
from dovetail.controllers.nomination.kube_scheduler import KUBE_SCHEDULER, schedule
from dovetail.controllers.objects.kinds import NODES, PDBS, PODS, Setup, View
from dovetail.controllers.objects.labels import PREFER_NO_SCHEDULE, Labels, selects, untolerated
from dovetail.controllers.objects.machines import Node
from dovetail.controllers.objects.resources import CPU, MEMORY, Resources, total
from dovetail.controllers.objects.subresources import Bind
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget, PodSpec
from dovetail.controllers.termination.evictions import EVICTION_QUEUE, EVICTIONS
from dovetail.explorer.runtime.controllers import Controller, poll
from dovetail.explorer.runtime.in_place import LiveView, Scope
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.plans import Plan, Tier

Live = LiveView[Setup]

_FEW_SORTS = 12


class Scopes:
    def __init__(self) -> None:
        self._matches: dict[Hashable, tuple[int, list[PodSpec]]] = {}
        self._free: dict[str, tuple[Node, Resources]] = {}
        self._used: dict[str, float] = {}
        self._changed: set[str] = set()
        self.intended: dict[str, list[str]] = {}
        """By workload, the node that the latest command's simulation chose for each pod that has yet to bind."""

    def note(self, change: Change) -> None:
        if change.kind is NODES:
            self._changed.add(change.name)
        elif change.kind is PODS:
            self._changed.update(each.node for each in (change.before, change.after) if each and each.node)

    def scope_of(self, controller: Controller) -> Scope[Setup] | None:
        return self._of_eviction if controller in EVICTION_QUEUE.controllers else None

    def schedulers(self, controller: Controller) -> list[Controller]:
        """kube-scheduler, with a preference among nodes. As its back-off does, it retries a pod only after a while."""
        if controller.name != KUBE_SCHEDULER:
            return [controller]
        return [
            evolve(controller, reconcile=lambda view, pod: () if pod.unplaced else self._schedule(view, pod)),
            evolve(
                controller,
                reconcile=lambda view, pod: self._schedule(view, pod) if pod.unplaced else (),
                trigger=poll(Tier.A_BOOT),
            ),
        ]

    def under_budgets_of(self, view: Live, pods: Iterable[Pod]) -> Live:
        """Only the PDBs over these pods, and the pods under those."""
        budgets = {each.name: each for spec in {pod.spec for pod in pods} for each in view.derived(budgets_over, spec)}
        covered = (self._pods(view, each, each.covers) for each in budgets.values())
        return view.listing({PDBS: budgets, PODS: dict(chain.from_iterable(each.items() for each in covered))})

    def _of_eviction(self, view: Live, pod: Pod) -> Live:
        return self.under_budgets_of(view, [pod]) if pod.name in view[EVICTIONS] else view

    def _pods(self, view: Live, key: Hashable, test: Callable[[PodSpec], bool]) -> dict[str, Pod]:
        """Those whose spec passes a test, which `key` identifies. Each spec is tested once."""
        specs = view.values_seen(PODS, "spec")
        tested, passed = self._matches.get(key, (0, []))
        passed += filter(test, specs[tested:])
        self._matches[key] = len(specs), passed
        return {name: pod for spec in passed for name, pod in view.where(PODS, "spec", spec).items()}

    def _schedule(self, view: View, pod: Pod) -> Iterator[Plan]:
        """Where Karpenter means it to go, or else on the emptiest node. Only preemption looks at full ones."""
        assert isinstance(view, LiveView)
        if pod.node is not None:
            return
        intended = self.intended.get(pod.workload, [])
        for tried in () if pod.nominated else self._choices(view, pod, intended):
            plans = {_bound_to(plan): plan for plan in schedule(self._around(view, pod, tried), pod)} if tried else {}
            if node := next((each for each in tried if each in plans), None):
                if node in intended:
                    intended.remove(node)
                yield plans[node]
                return
        if pod.nominated or any(pod.spec.priority > each.priority for each in view.values_seen(PODS, "spec")):
            yield from schedule(view, pod)
        else:
            view.reads.update({(PODS, None), (NODES, None)})
            yield from schedule(view.listing({NODES: {}, PODS: {}}), pod)

    def _choices(self, view: Live, pod: Pod, intended: list[str]) -> Iterator[list[str]]:
        """Ever longer lists of nodes to try."""
        yield [each for each in dict.fromkeys(intended) if each in view[NODES]]
        roomy = list(self._with_room(view, pod))
        sorts: dict[Labels, str] = {}
        for name in roomy:
            sorts.setdefault(self._free[name][0].machine.labels, name)
        yield [*sorts.values()][:_FEW_SORTS]
        yield roomy

    def _with_room(self, view: Live, pod: Pod) -> Iterator[str]:
        """The nodes whose room and taints do not rule the pod out, the emptiest first."""
        nodes = view[NODES]
        for name in sorted(self._changed) if self._used else nodes:
            if node := nodes.get(name):
                room = node.machine.type.actual_allocatable
                taken = total(each.spec.requests for each in pods_on(view, name) if not each.finished)
                self._free[name] = node, room - taken
                self._used[name] = sum(taken.get(key, 0) / (room.get(key) or 1) for key in (CPU, MEMORY))
            else:
                self._used.pop(name, None)
        self._changed.clear()
        asked = Resources({key: amount for key, amount in pod.spec.requests.items() if amount})
        for name in self._used.keys() & {pod.pinned} if pod.pinned else sorted(self._used, key=self._used.__getitem__):
            node, free = self._free[name]
            if asked.fits(free) and all(
                each.effect == PREFER_NO_SCHEDULE for each in untolerated(node.taints, pod.spec.tolerations)
            ):
                yield name

    def _around(self, view: Live, pod: Pod, tried: list[str]) -> Live:
        """All that kube-scheduler's filters read to judge these nodes. Any other node is seen in part."""
        nodes, spec = view[NODES], pod.spec
        pods = self._pods(view, spec, lambda other: _bears_on(spec, other))
        names = {*tried, *(each.node for each in pods.values() if each.node in nodes)}
        if any(spread.hard for spread in spec.spreads):
            # A domain with none of these pods lowers the least count, so one node of each sort stands for them.
            names.update({(e.machine.labels, e.taints): k for k, e in nodes.items() if k not in names}.values())
        for node in tried:
            pods |= {**view.where(PODS, "node", node), **view.where(PODS, "nominated", node)}
        return view.listing({NODES: {name: nodes[name] for name in sorted(filter(None, names))}, PODS: pods})


def budgets_over(view: View, spec: PodSpec) -> list[PodDisruptionBudget]:
    return [each for each in view[PDBS].values() if each.covers(spec)]


def _bears_on(spec: PodSpec, other: PodSpec) -> bool:
    """Whether a pod elsewhere can open or close a node to this one."""
    return (
        any(term.weight is None and term.selects(other) for term in spec.affinity + spec.anti_affinity)
        or any(term.weight is None and term.selects(spec) for term in other.anti_affinity)
        or any(spread.hard and selects(spread.selector, other.labels) for spread in spec.spreads)
    )


def _bound_to(plan: Plan) -> str | None:
    return next((each.node for each in plan.effects if isinstance(each, Bind)), None)
