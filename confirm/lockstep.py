"""Stepping the model and real Karpenter together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from attrs import frozen

from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import describe, differences, is_visible
from dovetail.confirm.counterparts import BY_MODEL, BY_REAL, DEADLINES, PROVIDERS_OWN, UNSEEN_WAITS, Counterpart
from dovetail.confirm.forcing import Forcing
from dovetail.confirm.objects import TRANSLATIONS
from dovetail.confirm.protocol import START, Reconcile
from dovetail.confirm.staleness import Staleness
from dovetail.controllers.disruption.commands import COMMANDS
from dovetail.controllers.objects.kinds import CLOCK, KARPENTER, Setup, View
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.layout import ALWAYS, TASKS
from dovetail.explorer.runtime.monitors import Attempt, Change, Departed, Record, Restarted
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step

_MOST_STATES = 32
# A write that the model lacks can set off another reconcile, and that one a third.
_IDLE_ROUNDS = 3
# A pass of the provisioner takes seconds of virtual time, so an idle one is run only as often as pods trigger it.
_SECONDS_BETWEEN_IDLE_PASSES = 10


@frozen
class Difference:
    """What an actor writes in the model, and what is written on the real cluster instead."""

    actor: str
    model: tuple[str, ...]
    real: tuple[str, ...]
    idle: bool = False
    """The model thinks that the actor has nothing to do."""


def play(cluster: RealCluster, record: Record, after: View, staleness: Staleness | None = None) -> None:
    """Take a step that is not Karpenter's. `after` is the model's truth after it."""
    cluster.always = list(after[ALWAYS].values())
    for entry in record.entries:
        if isinstance(entry, Attempt) and entry.change:
            if entry.change.kind is CLOCK:
                calls.wait_until(cluster, entry.change.after.timestamp())
            cluster.play(record.actor, entry.change)
        elif isinstance(entry, Fact) and not isinstance(entry, Restarted):
            cluster.state.announce(record.actor, entry)
    if staleness:
        staleness.follow(record.entries)
    if _restarts(record):
        cluster.restart()


def _restarts(record: Record) -> bool:
    return Restarted(KARPENTER) in record.entries


def _departures(record: Record) -> list[Hashable]:
    taken = (each for each in record.entries if isinstance(each, Departed) and not each.always)
    return [
        (e.bound, e.process, e.memory, e.change and (e.change.kind, e.change.name), sorted(p.name for p in e.at))
        for e in taken
    ]


class Lockstep:
    """`states` are all those of the model that fit what real Karpenter has done so far.

    There can be several, since Karpenter breaks ties as it likes, and some choices show only later. `system` is the
    unreduced model of which `cluster` was made.
    """

    def __init__(self, system: Runtime[Setup], cluster: RealCluster) -> None:
        self.states: list[State] = []
        self._busy: set[Actor] = set()
        """The actors that have something to do, now or once their timer is due, in any of `states`."""
        self._difference: Difference | None = None
        self._system = system
        self._cluster = cluster
        self._staleness = Staleness(cluster)
        self._steps: dict[tuple[State, bool], list[Step[State]]] = {}
        self._last_pass = cluster.now
        self._move_to(list(system.initial()))

    def start(self) -> Difference | None:
        """Start Karpenter on the model's first state, in which it should find nothing to change."""
        cluster = self._cluster
        cluster.start()
        for translation in TRANSLATIONS:
            cluster.populate(translation)
            calls.serve(cluster)
        cluster.changes.clear()
        cluster.logs.clear()
        first = self._system.truth(self.states[0])
        cluster.always = list(first[ALWAYS].values())
        if unlike := list(differences(first, cluster.truth)):
            return Difference("start-up", (), self._told(unlike), idle=True)
        self._run_idle()
        return self._difference

    def steps(self, state: State, *, departing: bool = False) -> list[Step[State]]:
        """The model's plain steps from a state, or its departures."""
        if (state, departing) not in self._steps:
            found = self._system.departures(state) if departing else self._system.steps(state)
            self._steps[state, departing] = list(found)
        return self._steps[state, departing]

    def take(self, step: Step[State]) -> Difference | None:
        """Take a step from one of `states`, and then run every real reconcile that the model thinks idle.

        If Karpenter does what the model's actor could also have done, `states` follow it. After a difference they no
        longer fit, and the lockstep is over.
        """
        cluster, record = self._cluster, step.label
        cluster.changes.clear()
        self._force(record, self._system.truth(step.target))
        calls.wait(cluster)
        calls.serve(cluster)
        if self._difference:
            return self._difference
        fitting = list(dict.fromkeys(self._fitting(step)))
        if not fitting:
            return Difference(record.actor[0], self._told(_writes(record)), self._told(cluster.changes))
        queued = set(cluster.truth[COMMANDS])
        self._move_to(
            ([s for s in fitting if set(self._system.truth(s)[COMMANDS]) == queued] or fitting)[:_MOST_STATES]
        )
        self._run_idle()
        return self._difference

    def _force(self, record: Record, after: View) -> None:
        cluster, (name, key) = self._cluster, record.actor
        if name in DEADLINES:
            self._wait_until(DEADLINES[name](cluster, key))
        elif name in UNSEEN_WAITS:
            self._wait_until(cluster.now + UNSEEN_WAITS[name])
        if record.process != KARPENTER or name in PROVIDERS_OWN:
            play(cluster, record, after, self._staleness)
            return
        counterpart = BY_MODEL.get(name)
        if counterpart is None:
            self._staleness.follow(record.entries)
        elif counterpart.family is None:
            self._staleness.follow(record.entries)
            for each in [each for each in self._waiting() if each.controller == counterpart.real]:
                self._run_whole(counterpart, each)
        else:
            reconcile = Reconcile(counterpart.real, cluster.names.real(counterpart.family, key))
            task = after[TASKS].get(record.actor)  # type: ignore[call-overload]
            sleeps = bool(task and task.sleep)
            Forcing(cluster, self._staleness, counterpart, reconcile, record, sleeps=sleeps).run(self._wait)
            if counterpart.batches:
                self._last_pass = cluster.now
            if _restarts(record):
                self._staleness.follow(record.entries[record.entries.index(Restarted(KARPENTER)) :])
        if _restarts(record):
            cluster.restart()

    def _fitting(self, taken: Step[State]) -> Iterator[State]:
        """Where the same actor, with the same departures, leaves the model as the real cluster now is."""
        record, truth = taken.label, self._cluster.truth
        others = (
            step
            for state in self.states
            for step in self.steps(state, departing=bool(taken.departures))
            if step.label.actor == record.actor and _departures(step.label) == _departures(record)
            # What is played leaves no choice to Karpenter.
            if record.actor[0] in BY_MODEL or _writes(step.label) == _writes(record)
        )
        return (s.target for s in (taken, *others) if not any(differences(self._system.truth(s.target), truth)))

    def _waiting(self) -> list[Reconcile]:
        return [each.reconcile for each in self._cluster.gates if each.at == START and each.controller in BY_REAL]

    def _wait(self, most: float) -> None:
        """Let time pass while idle reconciles keep their rhythm. Starved of those, nominations would lapse."""
        calls.wait(self._cluster, min(most, _SECONDS_BETWEEN_IDLE_PASSES / 2))
        calls.serve(self._cluster)
        self._run_idle()

    def _wait_until(self, time: float) -> None:
        while self._cluster.now <= time and not self._difference:
            self._wait(time - self._cluster.now + calls.TICK_SECONDS)

    def _run_idle(self) -> None:
        changes = self._cluster.changes
        rounds: Counter[Reconcile] = Counter()
        while not self._difference:
            idle = next((each for each in self._waiting() if rounds[each] < _IDLE_ROUNDS and self._is_idle(each)), None)
            if idle is None:
                return
            counterpart, before = BY_REAL[idle.controller], len(changes)
            rounds[idle] += 1
            self._run_whole(counterpart, idle)
            if len(changes) > before:
                self._difference = Difference(counterpart.model, (), self._told(changes[before:]), idle=True)

    def _run_whole(self, counterpart: Counterpart, reconcile: Reconcile) -> None:
        nothing = Record((counterpart.model, ""), KARPENTER, False, ())
        Forcing(self._cluster, self._staleness, counterpart, reconcile, nothing).run_whole()
        if counterpart.batches:
            self._last_pass = self._cluster.now

    def _move_to(self, states: list[State]) -> None:
        self.states, self._busy = states, set()
        for state in states:
            self._busy |= {step.label.actor for step in self.steps(state) if step.target != state}
            self._busy |= {*self._system.clocks(state), *self._system.truth(state)[TASKS]}  # type: ignore[arg-type]

    def _is_idle(self, reconcile: Reconcile) -> bool:
        """Whether the model has no work for a reconcile, and its timers agree with Karpenter's clock on that."""
        cluster, counterpart = self._cluster, BY_REAL[reconcile.controller]
        names = {name for name, _ in self._busy}
        if counterpart.model in names and (counterpart.family is None or cluster.actor_of(reconcile) in self._busy):
            return False
        if not names.isdisjoint(UNSEEN_WAITS):
            return False
        if counterpart.batches:
            return cluster.now >= self._last_pass + _SECONDS_BETWEEN_IDLE_PASSES
        return all(DEADLINES[name](cluster, key) > cluster.now for name, key in self._busy if name in DEADLINES)

    def _told(self, changes: Iterable[Change]) -> tuple[str, ...]:
        return tuple(self._cluster.names.spelled(describe(each)) for each in changes if is_visible(each))


def _writes(record: Record) -> list[Change]:
    return [each.change for each in record.entries if isinstance(each, Attempt) and each.change]
