"""Following a run from step to step: who acts, what they wrongly believe, and how the cluster then looks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from dovetail.controllers.disruption.commands import LOOP, QUEUE, Admitted
from dovetail.controllers.objects.kinds import WORKLOADS, Setup, View
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.provisioning.provisioner import PROVISIONER
from dovetail.controllers.world import owners
from dovetail.explorer.runtime.activations import INFORMER_ACTOR, WATCH
from dovetail.explorer.runtime.bounds import PAUSES, RESTART
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Attempt, Departed, Record
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration import beliefs
from dovetail.narration.beliefs import Belief, Reading
from dovetail.narration.gauges import Gauges, Readings
from dovetail.narration.moment import Moment
from dovetail.narration.naming import Names
from dovetail.narration.picture import picture_of
from dovetail.narration.sentence import Sentence
from dovetail.narration.steps import StepTeller

_SPEAKERS = {WATCH: "watch caches", owners.OWNERS.name: "workload owners"}
_READERS_OF_CLUSTER_STATE = (PROVISIONER.name, LOOP, QUEUE)


def speaker(controller: str) -> str:
    """A controller's name as a reader knows it."""
    if controller.startswith(INFORMER_ACTOR):
        return "cluster state"
    return _SPEAKERS.get(controller, controller.removesuffix("'s pods"))


class Teller:
    """Tells one run, a stretch at a time."""

    def __init__(self, runtime: Runtime[Setup], initial: State, starting_nodes: Mapping[str, str]) -> None:
        self._runtime = runtime
        self._state = initial
        self._steps = 0
        self._gauges = Gauges(runtime.truth(initial))
        # A reason waits for its write, which a pause can put in a later step.
        self._reasons: defaultdict[Actor, list[str]] = defaultdict(list)
        self._processes = {process.name: process for process in runtime.model.processes}
        self._paused: dict[Actor, tuple[Reading, list[Sentence]]] = {}
        """What each paused reconcile could see when it stopped, and what it had done by then."""
        self._untold: Readings = {}
        self.names = Names(runtime.truth(initial), starting_nodes)
        self.disrupted: dict[str, Reason] = {}
        """For each pool, the reason of its latest command."""

    def tell(self, steps: Sequence[Step[State]], *, idle: bool = False) -> list[Sentence]:
        sentences: list[Sentence] = []
        for step in steps:
            record: Record = step.label
            before, after = self._runtime.truth(self._state), self._runtime.truth(step.target)
            self._notice(record)
            reasons = self._reasons[record.actor]
            teller = StepTeller(record, Moment(before, after), self._actor(record), self._steps, self.names, reasons)
            told = teller.told
            self._untold |= self._gauges.changes(after, record)
            if told:
                told[-1].truth, told[-1].metrics, self._untold = after, self._untold, {}
            mistaken = self._mistaken(record, before, told)
            for sentence in told:
                sentence.beliefs += mistaken
                sentence.picture = picture_of(sentence.truth, self.names)
                # What a reconcile does on waking from a pause is the point of the pause.
                sentence.folded &= not idle and record.actor not in self._paused
            for index, departed in teller.missed:
                told[index].beliefs += [each for each in self._missed(departed, after) if each not in mistaken]
            self._follow_pause(record, after, told)
            sentences += told
            self._state = step.target
            self._steps += 1
        return sentences

    def _notice(self, record: Record) -> None:
        # A reason may mention what a later write of the same step creates.
        for entry in record.entries:
            if isinstance(entry, Attempt) and entry.change:
                self.names.notice(entry.change)
            elif isinstance(entry, Admitted):
                self.disrupted |= {member.pool: entry.proposal.reason for member in entry.proposal.members}
        if not record.resumed:
            self._reasons[record.actor].clear()
            self._paused.pop(record.actor, None)

    def _mistaken(self, record: Record, before: View, told: Sequence[Sentence]) -> list[Belief]:
        """Where the view that a step starts from is not the truth."""
        process, controller = self._processes.get(record.process), record.actor[0]
        if process is None or controller in (WATCH, RESTART) or controller.startswith(INFORMER_ACTOR):
            return []
        found = beliefs.in_cache(before, process, self.names)
        if controller in _READERS_OF_CLUSTER_STATE:
            found += beliefs.in_cluster_state(before, self.names)
        if record.actor in self._paused:
            then, earlier = self._paused[record.actor]
            words = {word for each in (*earlier, *told) for word in re.findall(r"[^\s,]+", each.summary)}
            subjects = words & {name for _, name in then}
            found += beliefs.since_pause(
                process.name, then, beliefs.reading(before, process.watches, self.names), subjects
            )
        return found

    def _missed(self, stale: Departed, after: View) -> list[Belief]:
        """What a stale read leaves its process believing."""
        if stale.process is None or stale.change is None:
            return []
        if stale.memory:
            found = beliefs.in_cluster_state(after, self.names)
        else:
            found = beliefs.in_cache(after, self._processes[stale.process], self.names)
        return [
            each for each in found if (each.kind, each.name) == (stale.change.kind.name, self.names(stale.change.name))
        ]

    def _follow_pause(self, record: Record, after: View, told: list[Sentence]) -> None:
        self._paused.pop(record.actor, None)
        if any(isinstance(entry, Departed) and entry.bound == PAUSES for entry in record.entries):
            seen = beliefs.reading(after.seen_by(record.process), self._processes[record.process].watches, self.names)
            self._paused[record.actor] = (seen, told)

    def _actor(self, record: Record) -> str:
        controller, key = record.actor
        if controller == WATCH:
            return record.process
        if controller == owners.OWNERS.name:
            return self._runtime.truth(self._state)[WORKLOADS][key].template.owner
        return speaker(controller)
