"""Sending a sequence through the runtime that the search uses.

Each request is a reconcile. Of the steps that the runtime offers, the driver takes the one that the sequence
describes, so a lock goes out of date as it does in a search: in a paused reconcile, or in a watch that is behind.
"""

from functools import partial

from dovetail.controllers.objects import subresources
from dovetail.controllers.objects.kinds import CLAIMS, MACHINE, NODES, PDBS, PODS, WORKLOADS, Setup
from dovetail.controllers.objects.labels import NO_SCHEDULE, Taint
from dovetail.controllers.objects.machines import Condition, Node, NodeClaim
from dovetail.controllers.objects.pools import NodeTemplate
from dovetail.controllers.objects.workloads import Pod, PodDisruptionBudget, Workload
from dovetail.explorer.runtime import writes
from dovetail.explorer.runtime.access import ANYTHING
from dovetail.explorer.runtime.activations import WATCH
from dovetail.explorer.runtime.bounds import PAUSES, STALE_READS, Bounds
from dovetail.explorer.runtime.controllers import Process, singleton
from dovetail.explorer.runtime.kinds import Home, Kind
from dovetail.explorer.runtime.model import Model, Shortcuts
from dovetail.explorer.runtime.monitors import Attempt, Departed
from dovetail.explorer.runtime.plans import Plan
from dovetail.explorer.runtime.system import Runtime
from tests.conformance import requests
from tests.conformance.requests import CLAIM, FIELDS, GENERATED, NODE, POD, Answer, Lock, name_of
from tests.conformance.sampling import read

_KINDS = {CLAIM: CLAIMS, NODE: NODES, POD: PODS}
_BEGUN = Kind("request begun last", Home.WORLD)
_CURRENT, _STALE = "current", "stale"
_SETUP = Setup(scenario=None, tracks_readiness=True, tracks_zones=True)


def answers(sequence, sent):
    """One answer for each request whose index is in `sent`, and None for the others."""
    return list(_Driver(sequence).run(sent))


class _Driver:
    def __init__(self, sequence):
        self._requests = sequence.requests
        self._objects = read([*sequence.manifests, *sequence.absent])
        self._generated = GENERATED
        self._starting = None
        gone = set(map(name_of, sequence.absent))

        def rows(of):
            return {name: each for name, each in self._objects.items() if isinstance(each, of) and name not in gone}

        kinds, ample = tuple(_KINDS.values()), len(self._requests) + 1
        model = Model(
            config=_SETUP,
            rows={
                **{kind: {} for kind in (*kinds, _BEGUN)},
                WORKLOADS: rows(Workload),
                PDBS: rows(PodDisruptionBudget),
            },
            processes=(Process(_CURRENT, kinds), Process(_STALE, kinds)),
            controllers=tuple(
                singleton(
                    str(index),
                    _STALE if _lock(each) is Lock.CACHED else _CURRENT,
                    partial(self._plans, index),
                    watches=kinds,
                    writes=dict.fromkeys((*kinds, _BEGUN), ANYTHING),
                )
                for index, each in enumerate(self._requests)
            ),
            bounds=Bounds(pauses=ample, stale_reads=ample, lag=ample, total=2 * ample),
        )
        self._runtime = Runtime(model, Shortcuts(memo=False)).unreduced()
        (self._state,) = self._runtime.initial()

    def run(self, sent):
        for index, request in enumerate(self._requests):
            for later in sent:
                each = self._requests[later]
                if _lock(each) is Lock.PAUSED and max(later - each.age, 0) == index < later:
                    self._pause(later)
            if isinstance(request, requests.CatchUp):
                self._catch_up()
            yield self._send(index) if index in sent else None

    def _plans(self, index, view):
        if index == self._starting:
            # The runtime pauses only a reconcile that changes something, which a request alone might not.
            yield Plan((self._write(self._requests[index], view),), at_once=(writes.Assign(_BEGUN, "", index),))

    def _write(self, request, view):
        kind = _KINDS[request.kind]
        name = self._generated if request.name == GENERATED else request.name
        match request:
            case requests.Create(name=name):
                row = self._new_row(request, "" if name == GENERATED else name)
                return writes.create(kind, row, family=MACHINE if name == GENERATED else None)
            case requests.Patch(changes=changes, lock=lock):
                stored = {key: _stored(key, value) for key, value in changes.items()}
                return writes.patch(kind, name, lock=view.version(kind, name) if lock else None, **stored)
            case requests.Delete(at_once=at_once):
                return writes.Delete(kind, name, at_once=at_once)
            case requests.Bind(node=node):
                return subresources.Bind(kind, name, node)
        return subresources.Evict(kind, name)

    def _new_row(self, request, name):
        if request.kind == POD:
            return Pod(name, self._objects[request.workload].template, finalizer=request.finalizer)
        if request.kind == NODE:
            return Node(name, None, finalizer=request.finalizer)
        return NodeClaim(name, "default", NodeTemplate(), finalizer=request.finalizer)

    def _offered(self, steps, index, *departures):
        self._starting = index
        # The runtime keeps its last answer for the same state object, which is right only for pure controllers.
        ours = (step for step in steps((*self._state,)) if step.label.actor[0] == str(index))
        found = next((step for step in ours if _departures(step) == departures), None)
        self._starting = None
        return found

    def _pause(self, index):
        self._state = self._offered(self._runtime.departures, index, (PAUSES, None)).target

    def _catch_up(self):
        while step := next((each for each in self._runtime.steps(self._state) if each.label.actor[0] == WATCH), None):
            self._state = step.target

    def _send(self, index):
        request, before = self._requests[index], self._runtime.truth(self._state)
        step = self._offered(self._runtime.steps, index)
        (attempt,) = (each for each in _entries(step, Attempt) if each.write.kind is not _BEGUN)
        if attempt.change:
            step = self._offered(self._runtime.departures, index, (STALE_READS, _STALE)) or step
        self._state = step.target
        if isinstance(request, requests.Create) and request.name == GENERATED:
            self._generated = attempt.result.name
        row = self._runtime.truth(self._state)[attempt.write.kind].get(attempt.result.name)
        after = row and {key: _plain(getattr(row, key)) for key in FIELDS[request.kind]}
        statuses = _budget_statuses(before) if isinstance(request, requests.Evict) else ()
        return Answer(attempt.result.status.value, after, attempt.change is not None, *statuses)


def _budget_statuses(view):
    allowed, health = {}, {}
    for name, budget in view[PDBS].items():
        allowed[name] = subresources.disruptions_allowed(budget, view)
        healthy, desired = subresources.budget_status(budget, view[PODS].values(), view[WORKLOADS])
        if desired is not None:
            health[name] = healthy, desired
    return allowed, health


def _lock(request):
    return getattr(request, "lock", None)


def _entries(step, of):
    return [entry for entry in step.label.entries if isinstance(entry, of)]


def _departures(step):
    return tuple((each.bound, each.process or None) for each in _entries(step, Departed))


def _stored(key, value):
    if key == "taints":
        return frozenset(Taint(each, NO_SCHEDULE) for each in value)
    return frozenset(map(Condition, value)) if key == "conditions" else value


def _plain(value):
    if isinstance(value, frozenset):
        return tuple(sorted(each.key if isinstance(each, Taint) else str(each) for each in value))
    return value
