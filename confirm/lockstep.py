"""Stepping the model and real Karpenter together, and keeping the states of the model that fit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dovetail.checking.replay.successors import Successors
from dovetail.confirm import calls
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import differences, is_visible
from dovetail.confirm.counterparts import BY_MODEL, COUNTERPARTS
from dovetail.confirm.driver import Difference, Driver, in_words, restarts, tasks_of
from dovetail.confirm.objects import TRANSLATIONS
from dovetail.controllers.disruption.commands import COMMANDS
from dovetail.controllers.objects.kinds import KARPENTER, Setup, View
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.layout import ALWAYS
from dovetail.explorer.runtime.monitors import CaughtUp, Departed, Record
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration.moment import changes_of, departures_of

_MOST_STATES = 32

Steps = tuple[Step[State], ...]


def is_forced_alike(record: Record, actor: Actor, departures: Iterable[Departed]) -> bool:
    """Whether a step is this actor's, and has departures that come to the same on the real cluster."""
    return record.actor == actor and [*map(_as_forced, departures_of(record))] == [*map(_as_forced, departures)]


def _as_forced(departure: Departed) -> object:
    """A watch falls behind by a kind, and an informer by an object."""
    missed = departure.change and (departure.change.kind, departure.memory and departure.change.name)
    return departure.bound, departure.process, missed, sorted(point.name for point in departure.at)


class Lockstep:
    """`states` are all those of the model that fit what real Karpenter has done so far.

    There can be several, since Karpenter breaks ties as it likes, and some choices show only later. `system` is the
    unreduced model of which `cluster` was made. With `may_decline`, a tie can also leave a whole step untaken.
    """

    def __init__(self, system: Runtime[Setup], cluster: RealCluster, *, may_decline: bool = False) -> None:
        self.driver = Driver(cluster)
        self.steps = Successors(system)
        self._paths: dict[State, Steps] = {}
        """The steps that lead to each of `states`."""
        self._declined: set[tuple[State, Actor]] = set()
        """Where an actor may do nothing, and Karpenter has done nothing."""
        self._may_decline = may_decline
        self._system = system
        self._cluster = cluster
        self._move_to(dict.fromkeys(system.initial(), ()))

    @property
    def states(self) -> list[State]:
        return list(self._paths)

    @property
    def path(self) -> Steps:
        """The steps that lead to the first of `states`."""
        return self._paths[self.states[0]]

    @property
    def truth(self) -> View:
        """In the first of `states`."""
        return self._system.truth(self.states[0])

    def start(self) -> Difference | None:
        """Start Karpenter on the model's first state, in which it should find nothing to change."""
        cluster = self._cluster
        cluster.start()
        for translation in TRANSLATIONS:
            cluster.populate(translation)
            calls.serve(cluster)
        cluster.changes.clear()
        cluster.logs.clear()
        first = self.truth
        cluster.always = list(first[ALWAYS].values())
        if unlike := list(differences(first, cluster.truth)):
            return Difference("start-up", (), in_words(cluster, unlike), idle=True)
        self.driver.run_idle()
        return self.driver.difference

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
        cluster, driver, record = self._cluster, self.driver, step.label
        cluster.changes.clear()
        cluster.woken.clear()
        stale_before = driver.staleness.saved()
        optional = self._may_decline and step.actor is None and not record.resumed
        driver.force(record, self._system.truth(step.target), optional=optional)
        calls.wait(cluster)
        calls.serve(cluster)
        if driver.difference:
            return driver.difference
        if fitting := self._doing_nothing(step):
            state, path = next(iter(fitting.items()))
            driver.staleness.restore(stale_before, () if state in self._paths else path[-1].label.entries)
        else:
            for path in self._fitting(step, self._departures_made(record)):
                fitting.setdefault(path[-1].target, path)
        if not fitting:
            return Difference(
                record.actor[0], in_words(cluster, changes_of(record)), in_words(cluster, cluster.changes)
            )
        queued = set(cluster.truth[COMMANDS])
        likeliest = [each for each in fitting if set(self._system.truth(each)[COMMANDS]) == queued] or list(fitting)
        self._move_to({each: fitting[each] for each in likeliest[:_MOST_STATES]})
        driver.run_idle()
        return driver.difference

    def rest(self) -> Difference | None:
        """With the model at rest, let Karpenter's slowest polls come round. They must find nothing to do."""
        self._cluster.changes.clear()
        self.driver.wait_until(self._cluster.now + max(each.patience for each in COUNTERPARTS))
        return self.driver.difference

    def _departures_made(self, record: Record) -> list[Departed]:
        """If Karpenter has chosen another object than the one whose change was to be held back, that hold is lifted."""
        changed = {(each.kind, each.name) for each in self._cluster.changes}
        passed_over = {(each.kind, each.name) for each in changes_of(record) if is_visible(each)} - changed
        made = []
        for each in departures_of(record):
            if each.memory and each.change and (each.change.kind, each.change.name) in passed_over:
                self.driver.staleness.follow([CaughtUp(KARPENTER, each.change.kind, each.change.name, memory=True)])
            else:
                made.append(each)
        return made

    def _fitting(self, taken: Step[State], departures: list[Departed]) -> Iterator[Steps]:
        """Where the same actor, with these departures, leaves the model as the real cluster now is."""
        for path in sorted(self._alike(taken.label, departures), key=lambda path: path[-1] is not taken):
            if not any(differences(self._system.truth(path[-1].target), self._cluster.truth)):
                yield path

    def _doing_nothing(self, taken: Step[State]) -> dict[State, Steps]:
        """If Karpenter has done none of a step's work, the states in which a tie leaves the model none either.

        The step's departures then had nothing to strike.
        """
        actor, cluster, truth = taken.label.actor, self._cluster, self._system.truth

        def works(step: Step[State]) -> bool:
            return actor in tasks_of(truth(step.target)) or any(map(is_visible, changes_of(step.label)))

        if not self._may_decline or actor[0] not in BY_MODEL or restarts(taken.label):
            return {}
        if cluster.changes or actor in map(cluster.actor_of, cluster.running) or not works(taken):
            return {}
        found = {path[-1].target: path for path in self._alike(taken.label, []) if not works(path[-1])}
        for state, path in () if taken.label.resumed else self._paths.items():
            if any(step.label.actor == actor and step.actor is None for step in self.steps(state)):
                self._declined.add((state, actor))
                found.setdefault(state, path)
        return found

    def _alike(self, record: Record, departures: list[Departed]) -> Iterator[Steps]:
        return (
            (*path, step)
            for state, path in self._paths.items()
            for step in self.steps(state, departing=bool(departures))
            if is_forced_alike(step.label, record.actor, departures)
            # What is played leaves no choice to Karpenter.
            if record.actor[0] in BY_MODEL or changes_of(step.label) == changes_of(record)
        )

    def _move_to(self, paths: dict[State, Steps]) -> None:
        self._paths, driver, truth = paths, self.driver, self._system.truth
        driver.paused = {actor for actor, task in tasks_of(self.truth).items() if not task.sleep}
        driver.busy = set()
        for state in paths:
            driver.busy |= {step.label.actor for step in self.steps(state) if step.target != state}
            driver.busy |= {*self._system.clocks(state), *tasks_of(truth(state))}
