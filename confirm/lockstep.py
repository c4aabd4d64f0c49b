"""Stepping the model and real Karpenter together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from attrs import frozen

from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import COMPARED, describe, differences, is_visible
from dovetail.confirm.counterparts import (
    AT_ONCE,
    BY_MODEL,
    BY_REAL,
    COUNTERPARTS,
    DEADLINES,
    LATEST,
    PROVIDERS_OWN,
    UNSEEN_WAITS,
    Counterpart,
)
from dovetail.confirm.forcing import Forcing
from dovetail.confirm.objects import TRANSLATIONS
from dovetail.confirm.protocol import REPLY, START, Reconcile
from dovetail.confirm.staleness import Staleness
from dovetail.controllers.disruption.commands import COMMANDS, LOOP
from dovetail.controllers.objects.kinds import CLOCK, KARPENTER, Setup, View
from dovetail.explorer.runtime.bounds import WRITE_ERROR
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.layout import ALWAYS, TASKS
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Change, Departed, Record, Restarted
from dovetail.explorer.runtime.plans import Fact
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration.moment import changes_of

_MOST_STATES = 32
# A write that the model lacks can set off another reconcile, and that one a third.
_IDLE_ROUNDS = 3
# A pass of the provisioner takes seconds of virtual time, so an idle one is run only as often as pods trigger it.
_SECONDS_BETWEEN_IDLE_PASSES = 10
_SECONDS_FOR_A_BATCH = 3

Path = tuple[Step[State], ...]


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


def departures_of(record: Record) -> list[Departed]:
    return [each for each in record.entries if isinstance(each, Departed) and not each.always]


def as_forced(departures: Iterable[Departed]) -> list[tuple[object, ...]]:
    """Equal for departures that are forced alike. A watch falls behind by a kind, and an informer by an object."""
    return [
        (e.bound, e.process, e.change and (e.change.kind, e.memory and e.change.name), sorted(p.name for p in e.at))
        for e in departures
    ]


class Lockstep:
    """`states` are all those of the model that fit what real Karpenter has done so far.

    There can be several, since Karpenter breaks ties as it likes, and some choices show only later. `system` is the
    unreduced model of which `cluster` was made. With `may_decline`, a tie can also leave a whole step untaken.
    """

    def __init__(self, system: Runtime[Setup], cluster: RealCluster, *, may_decline: bool = False) -> None:
        self.paths: dict[State, Path] = {}
        """The steps that lead to each of `states`."""
        self._busy: set[Actor] = set()
        """The actors that have something to do, now or once their timer is due, in any of `states`."""
        self._declined: set[tuple[State, Actor]] = set()
        """Where an actor may do nothing, and Karpenter has done nothing."""
        self._may_decline = may_decline
        self._difference: Difference | None = None
        self._system = system
        self._cluster = cluster
        self._staleness = Staleness(cluster)
        self._steps: dict[tuple[State, bool], list[Step[State]]] = {}
        self._last_pass = cluster.now
        self._move_to(dict.fromkeys(system.initial(), ()))

    @property
    def states(self) -> list[State]:
        return list(self.paths)

    @property
    def is_at_rest(self) -> bool:
        return not self._busy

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

    def choices(self, *, departing: bool = False) -> list[Step[State]]:
        """The steps that lead on from the first of `states`, but for those that Karpenter has declined there."""
        state = self.states[0]
        steps = (step for step in self.steps(state, departing=departing) if departing or step.target != state)
        return [step for step in steps if (state, step.label.actor) not in self._declined]

    def take(self, step: Step[State]) -> Difference | None:
        """Take a step from one of `states`, and then run every real reconcile that the model thinks idle.

        If Karpenter does what the model's actor could also have done, `states` follow it. After a difference they no
        longer fit, and the lockstep is over.
        """
        cluster, record = self._cluster, step.label
        cluster.changes.clear()
        stale_before = self._staleness.saved()
        self._force(record, self._system.truth(step.target))
        calls.wait(cluster)
        calls.serve(cluster)
        if self._difference:
            return self._difference
        if fitting := self._doing_nothing(step):
            self._staleness.restore(stale_before)
        else:
            for path in self._fitting(step, self._departures_made(record)):
                fitting.setdefault(path[-1].target, path)
        if not fitting:
            return Difference(record.actor[0], self._told(changes_of(record)), self._told(cluster.changes))
        queued = set(cluster.truth[COMMANDS])
        likeliest = [each for each in fitting if set(self._system.truth(each)[COMMANDS]) == queued] or list(fitting)
        self._move_to({each: fitting[each] for each in likeliest[:_MOST_STATES]})
        self._run_idle()
        return self._difference

    def overdue(self, within: float = 0) -> set[Actor]:
        """The model's actors that lag behind Karpenter, such as a timer whose real deadline has passed."""
        cluster = self._cluster
        return {
            (name, key)
            for name, key in self._busy
            if name in AT_ONCE or (name in LATEST and LATEST[name](cluster, key) <= cluster.now + within)
        }

    def overtaken(self) -> set[Actor]:
        """The model's paused reconciles whose real ones have ended: no gate stands between two updates to memory."""
        truth, running = self._system.truth(self.states[0]), set(map(self._cluster.actor_of, self._cluster.running))
        paused = (actor for actor in self._busy if _is_under_way(truth, actor) and not _sleeps(truth, actor))
        return {actor for actor in paused if actor[0] in BY_MODEL and actor not in running}

    def rest(self) -> Difference | None:
        """With the model at rest, let Karpenter's slowest polls come round. They must find nothing to do."""
        self._cluster.changes.clear()
        self._wait_until(self._cluster.now + max(each.patience for each in COUNTERPARTS))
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
        elif name == LOOP and record.resumed and not record.entries:
            # Upstream's loop goes straight on after it has cleaned up. That is left for the model's next step.
            return
        elif counterpart.family is None:
            self._force_each(counterpart, record)
        else:
            reconcile = Reconcile(counterpart.real, cluster.names.real(counterpart.family, key))
            sleeps = _sleeps(after, record.actor)
            Forcing(cluster, self._staleness, counterpart, reconcile, record, sleeps=sleeps).run(self._wait)
            if counterpart.batches:
                self._last_pass = cluster.now
            if _restarts(record):
                self._staleness.follow(record.entries[record.entries.index(Restarted(KARPENTER)) :])
        if _restarts(record):
            cluster.restart()

    def _force_each(self, counterpart: Counterpart, record: Record) -> None:
        """One step of the model stands for several real reconciles, which all make the same write."""
        cluster = self._cluster

        def next_real() -> Reconcile | None:
            begun = (*sorted(cluster.running), *self._waiting())
            return next((each for each in begun if cluster.actor_of(each) == record.actor), None)

        attempts = [each for each in record.entries if isinstance(each, Attempt) and each.write.kind in COMPARED]
        if any(each.result.fault != WRITE_ERROR for each in attempts):
            while real := next_real():
                Forcing(cluster, self._staleness, counterpart, real, record).run_whole()
        elif not attempts and not _restarts(record) and (real := next_real()):
            Forcing(cluster, self._staleness, counterpart, real, record).run(self._wait)
            return
        self._staleness.follow(record.entries)

    def _departures_made(self, record: Record) -> list[Departed]:
        """If Karpenter has chosen another object than the one whose change was to be held back, that hold is lifted."""
        changed = {(each.kind, each.name) for each in self._cluster.changes}
        passed_over = {(each.kind, each.name) for each in changes_of(record) if is_visible(each)} - changed
        made = []
        for each in departures_of(record):
            if each.memory and each.change and (each.change.kind, each.change.name) in passed_over:
                self._staleness.follow([CaughtUp(KARPENTER, each.change.kind, each.change.name, memory=True)])
            else:
                made.append(each)
        return made

    def _fitting(self, taken: Step[State], departures: list[Departed]) -> Iterator[Path]:
        """Where the same actor, with these departures, leaves the model as the real cluster now is."""
        for path in sorted(self._alike(taken.label, departures), key=lambda path: path[-1] is not taken):
            if not any(differences(self._system.truth(path[-1].target), self._cluster.truth)):
                yield path

    def _doing_nothing(self, taken: Step[State]) -> dict[State, Path]:
        """If Karpenter has not begun on a step's work, the states in which a tie leaves the model none either.

        The step's departures then had nothing to strike.
        """
        actor, cluster, truth = taken.label.actor, self._cluster, self._system.truth

        def works(step: Step[State]) -> bool:
            return _is_under_way(truth(step.target), actor) or any(map(is_visible, changes_of(step.label)))

        if not self._may_decline or actor[0] not in BY_MODEL or taken.label.resumed or _restarts(taken.label):
            return {}
        if cluster.changes or actor in map(cluster.actor_of, cluster.running) or not works(taken):
            return {}
        found = {path[-1].target: path for path in self._alike(taken.label, []) if not works(path[-1])}
        for state, path in self.paths.items():
            if any(step.label.actor == actor and step.actor is None for step in self.steps(state)):
                self._declined.add((state, actor))
                found.setdefault(state, path)
        return found

    def _alike(self, record: Record, departures: list[Departed]) -> Iterator[Path]:
        return (
            (*path, step)
            for state, path in self.paths.items()
            for step in self.steps(state, departing=bool(departures))
            if step.label.actor == record.actor and as_forced(departures_of(step.label)) == as_forced(departures)
            # What is played leaves no choice to Karpenter.
            if record.actor[0] in BY_MODEL or changes_of(step.label) == changes_of(record)
        )

    def _waiting(self) -> list[Reconcile]:
        """The provisioner comes first, so that it renews its nominations before disruption reads them.

        After a clean-up, the disruption loop waits for a reply instead of its start.
        """
        gates = (each for each in self._cluster.gates if each.controller in BY_REAL)
        waiting = (each.reconcile for each in gates if each.at == START or (each.controller, each.at) == (LOOP, REPLY))
        return sorted(waiting, key=lambda each: not BY_REAL[each.controller].batches)

    def _wait(self, most: float) -> None:
        """Let time pass while idle reconciles keep their rhythm. Starved of those, nominations would lapse."""
        calls.wait(self._cluster, min(most, _SECONDS_BETWEEN_IDLE_PASSES / 2))
        calls.serve(self._cluster)
        self._run_idle()

    def _wait_until(self, time: float) -> None:
        """Nothing changes during a long wait, so the idle reconciles have their turns only at its start and its end."""
        cluster, began = self._cluster, self._cluster.now
        while cluster.now <= time and not self._difference:
            if cluster.now > began + _SECONDS_BETWEEN_IDLE_PASSES:
                calls.wait_until(cluster, time - _SECONDS_BETWEEN_IDLE_PASSES / 2)
            self._wait(time - cluster.now + calls.TICK_SECONDS)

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

    def _move_to(self, paths: dict[State, Path]) -> None:
        self.paths, self._busy = paths, set()
        for state in paths:
            self._busy |= {step.label.actor for step in self.steps(state) if step.target != state}
            self._busy |= {*self._system.clocks(state), *self._system.truth(state)[TASKS]}  # type: ignore[arg-type]

    def _is_idle(self, reconcile: Reconcile) -> bool:
        """Whether the model has no work for a reconcile, and its timers agree with Karpenter's clock on that."""
        cluster, counterpart = self._cluster, BY_REAL[reconcile.controller]
        if cluster.actor_of(reconcile) in self._busy:
            return False
        if counterpart.family is None:
            # It writes the time, so it must not be kept waiting.
            return True
        if any(name in UNSEEN_WAITS for name, _ in self._busy) or self.overtaken():
            return False
        if counterpart.batches:
            # It reads only after its batch, and is what keeps nominations from lapsing.
            in_time = all(name == "nomination" for name, _ in self.overdue(within=_SECONDS_FOR_A_BATCH))
            return in_time and cluster.now >= self._last_pass + _SECONDS_BETWEEN_IDLE_PASSES
        return self._staleness.is_level and not self.overdue()

    def _told(self, changes: Iterable[Change]) -> tuple[str, ...]:
        return tuple(self._cluster.names.spelled(describe(each)) for each in changes if is_visible(each))


def _is_under_way(truth: View, actor: Actor) -> bool:
    return actor in truth[TASKS]  # type: ignore[comparison-overlap]


def _sleeps(truth: View, actor: Actor) -> bool:
    task = truth[TASKS].get(actor)  # type: ignore[call-overload]
    return bool(task and task.sleep)
