"""Giving real reconciles their turns: those that take a step of the model, and those that it thinks idle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from attrs import evolve, frozen

from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import COMPARED, describe, is_visible
from dovetail.confirm.counterparts import (
    AT_ONCE,
    BY_MODEL,
    BY_REAL,
    DEADLINES,
    LATEST,
    PROVIDERS_OWN,
    UNSEEN_WAITS,
    Counterpart,
)
from dovetail.confirm.forcing import Forcing
from dovetail.confirm.protocol import START, Reconcile
from dovetail.confirm.staleness import Staleness
from dovetail.controllers.disruption.commands import LOOP
from dovetail.controllers.objects.kinds import CLOCK, KARPENTER, View
from dovetail.explorer.runtime.bounds import WRITE_ERROR
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.executor import Task
from dovetail.explorer.runtime.layout import ALWAYS, TASKS
from dovetail.explorer.runtime.monitors import Attempt, Change, Record, Restarted
from dovetail.explorer.runtime.plans import Fact

# A write that the model lacks can set off another reconcile, and that one a third.
_IDLE_ROUNDS = 3
# A pass of the provisioner takes seconds of virtual time, so an idle one is run only as often as pods trigger it.
_SECONDS_BETWEEN_IDLE_PASSES = 10
_SECONDS_FOR_A_BATCH = 3
_SECONDS_FOR_RETRIES = 0.5
# Two polls of the disruption loop.
_SECONDS_FOR_AN_OPTION = 25


@frozen
class Difference:
    """What an actor writes in the model, and what is written on the real cluster instead."""

    actor: str
    model: tuple[str, ...]
    real: tuple[str, ...]
    idle: bool = False
    """The model thinks that the actor has nothing to do."""


def in_words(cluster: RealCluster, changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(cluster.names.spelled(describe(each)) for each in changes if is_visible(each))


def tasks_of(truth: View) -> dict[Actor, Task]:
    """The model's reconciles that are paused or asleep."""
    return dict(truth[TASKS])  # type: ignore[return-value]


def restarts(record: Record) -> bool:
    return Restarted(KARPENTER) in record.entries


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
    if restarts(record):
        cluster.restart()


class Driver:
    """Whoever steps the model keeps `busy` and `paused` up to date."""

    def __init__(self, cluster: RealCluster) -> None:
        self.busy: set[Actor] = set()
        """The model's actors that have something to do, now or once their timer is due."""
        self.paused: set[Actor] = set()
        self.staleness = Staleness(cluster)
        self.difference: Difference | None = None
        """The first writes of a reconcile that the model thinks idle."""
        self._cluster = cluster
        self._last_pass = cluster.now

    def overdue(self, within: float = 0) -> set[Actor]:
        """The model's actors that lag behind Karpenter, such as a timer whose real deadline has passed."""
        cluster = self._cluster
        return {
            (name, key)
            for name, key in self.busy
            if name in AT_ONCE or (name in LATEST and LATEST[name](cluster, key) <= cluster.now + within)
        }

    def overtaken(self) -> set[Actor]:
        """The model's paused reconciles whose real ones met no gate, and have ended or gone to sleep."""
        held = {self._cluster.actor_of(each.reconcile) for each in self._cluster.gates if each.at != START}
        return {actor for actor in self.paused if actor[0] in BY_MODEL and actor not in held}

    def force(self, record: Record, after: View, *, optional: bool) -> None:
        """Make the real cluster take a step, after which the model's truth is `after`.

        An `optional` one is not waited for long. Karpenter may never take it, and its timers would run out meanwhile.
        """
        cluster, (name, key) = self._cluster, record.actor
        if name in DEADLINES:
            self.wait_until(DEADLINES[name](cluster, key))
        elif name in UNSEEN_WAITS:
            self.wait_until(cluster.now + UNSEEN_WAITS[name])
        if record.process != KARPENTER or name in PROVIDERS_OWN:
            play(cluster, record, after, self.staleness)
            return
        counterpart = BY_MODEL.get(name)
        if counterpart is None:
            self.staleness.follow(record.entries)
        elif name == LOOP and record.resumed and not record.entries:
            # Upstream's loop goes straight on after it has cleaned up. That is left for the model's next step.
            return
        elif counterpart.family is None:
            self._force_each(counterpart, record)
        else:
            patience = min(counterpart.patience, _SECONDS_FOR_AN_OPTION) if optional else counterpart.patience
            self._force_one(evolve(counterpart, patience=patience), record, after)
        if restarts(record):
            cluster.restart()

    def wait_until(self, time: float) -> None:
        """Nothing changes during a long wait, so the idle reconciles have their turns only at its start and its end."""
        cluster, began = self._cluster, self._cluster.now
        while cluster.now <= time and not self.difference:
            if cluster.now > began + _SECONDS_BETWEEN_IDLE_PASSES:
                calls.wait_until(cluster, time - _SECONDS_BETWEEN_IDLE_PASSES / 2)
            self._wait(time - cluster.now + calls.TICK_SECONDS)

    def run_idle(self) -> None:
        """Run each waiting reconcile that the model thinks idle. It must change nothing."""
        cluster = self._cluster
        rounds: Counter[Reconcile] = Counter()
        while not self.difference:
            idle = next((each for each in self._waiting() if rounds[each] < _IDLE_ROUNDS and self._is_idle(each)), None)
            if idle is None:
                return
            counterpart, before = BY_REAL[idle.controller], len(cluster.changes)
            rounds[idle] += 1
            nothing = Record((counterpart.model, ""), KARPENTER, False, ())
            Forcing(cluster, self.staleness, counterpart, idle, nothing).run_whole()
            if counterpart.batches:
                self._last_pass = cluster.now
            if written := cluster.changes[before:]:
                self.difference = Difference(counterpart.model, (), in_words(cluster, written), idle=True)

    def _force_one(self, counterpart: Counterpart, record: Record, after: View) -> None:
        cluster, task = self._cluster, tasks_of(after).get(record.actor)
        reconcile = Reconcile(counterpart.real, cluster.names.real(counterpart.family or "", record.actor[1]))
        sleeps = bool(task and task.sleep)
        if sleeps and record.actor in self.overtaken() and reconcile in cluster.running:
            # It is asleep already.
            return
        Forcing(cluster, self.staleness, counterpart, reconcile, record, sleeps=sleeps).run(self._wait)
        if counterpart.batches:
            self._last_pass = cluster.now
        if restarts(record):
            self.staleness.follow(record.entries[record.entries.index(Restarted(KARPENTER)) :])

    def _force_each(self, counterpart: Counterpart, record: Record) -> None:
        """One step of the model stands for several real reconciles, which all make the same write."""
        cluster = self._cluster

        def next_real() -> Reconcile | None:
            begun = (*sorted(cluster.running), *self._waiting())
            return next((each for each in begun if cluster.actor_of(each) == record.actor), None)

        attempts = [each for each in record.entries if isinstance(each, Attempt) and each.write.kind in COMPARED]
        if any(each.result.fault != WRITE_ERROR for each in attempts):
            while real := next_real():
                Forcing(cluster, self.staleness, counterpart, real, record).run_whole()
        elif not attempts and not restarts(record) and (real := next_real()):
            Forcing(cluster, self.staleness, counterpart, real, record).run(self._wait)
            return
        self.staleness.follow(record.entries)

    def _waiting(self) -> list[Reconcile]:
        """The provisioner comes first, so that it renews its nominations before disruption reads them.

        After a clean-up, the disruption loop waits in the middle of its pass instead of at its start.
        """
        gates = (each for each in self._cluster.gates if each.controller in BY_REAL)
        waiting = (each.reconcile for each in gates if each.at == START or each.controller == LOOP)
        return sorted(waiting, key=lambda each: not BY_REAL[each.controller].batches)

    def _wait(self, most: float) -> None:
        """Let time pass while idle reconciles keep their rhythm. Starved of those, nominations would lapse."""
        calls.wait(self._cluster, min(most, _SECONDS_BETWEEN_IDLE_PASSES / 2))
        calls.serve(self._cluster)
        self.run_idle()

    def _is_idle(self, reconcile: Reconcile) -> bool:
        """Whether the model has no work for a reconcile, and its timers agree with Karpenter's clock on that."""
        cluster, counterpart = self._cluster, BY_REAL[reconcile.controller]
        if cluster.actor_of(reconcile) in self.busy:
            return False
        if counterpart.family is None:
            # It writes the time, so it must not be kept waiting.
            return True
        if any(name in UNSEEN_WAITS for name, _ in self.busy) or self.overtaken():
            return False
        if counterpart.batches:
            # It reads only after its batch, and is what keeps nominations from lapsing.
            in_time = all(name == "nomination" for name, _ in self.overdue(within=_SECONDS_FOR_A_BATCH))
            return in_time and cluster.now >= self._last_pass + _SECONDS_BETWEEN_IDLE_PASSES
        return self.staleness.is_level and not self.overdue(within=_SECONDS_FOR_RETRIES)
