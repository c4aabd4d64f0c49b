"""Follows a run step by step, and makes its lines: who acts, what they wrongly believe, and the cluster after."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve

from dovetail.controllers.disruption.commands import LOOP, QUEUE, Admitted
from dovetail.controllers.objects.kinds import WORKLOADS, Setup, View
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.remarks import Detail
from dovetail.controllers.provisioning.provisioner import PROVISIONER
from dovetail.controllers.world import owners
from dovetail.explorer.runtime.activations import INFORMER_ACTOR, WATCH
from dovetail.explorer.runtime.bounds import PAUSES, RESTART
from dovetail.explorer.runtime.controllers import Actor, Process
from dovetail.explorer.runtime.kinds import Kind
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Departed, Record
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.system import Step
from dovetail.narration import beliefs, catching_up
from dovetail.narration.beliefs import Reading
from dovetail.narration.causes import Causes
from dovetail.narration.gauges import Gauges
from dovetail.narration.moment import Moment, changes_of
from dovetail.narration.naming import ReaderNames
from dovetail.narration.picture import Picture, picture_of
from dovetail.narration.steps import StepTeller, TraceLine
from dovetail.reports.result import Belief

_SPEAKERS = {WATCH: "watch caches", owners.OWNERS.name: "workload owners"}
_READERS_OF_CLUSTER_STATE = (PROVISIONER.name, LOOP, QUEUE)


def speaker(controller: str) -> str:
    """A controller's name as a reader knows it."""
    return "cluster state" if controller.startswith(INFORMER_ACTOR) else _SPEAKERS.get(controller, controller)


class Teller:
    """Makes the `lines` of one run, a stretch at a time."""

    def __init__(
        self,
        runtime: Runtime[Setup],
        initial: State,
        starting_nodes: Mapping[str, str],
        kinds: Collection[Kind[Any]] = (),
    ) -> None:
        """Its pictures also have the objects of `kinds`."""
        self._kinds = kinds
        self._runtime = runtime
        self._state = initial
        self._gauges = Gauges(runtime.truth(initial))
        self._causes = Causes(runtime)
        # A reason waits for its write, which a pause can put in a later step.
        self._reasons: defaultdict[Actor, list[Detail]] = defaultdict(list)
        self._processes = {process.name: process for process in runtime.model.processes}
        self._paused: dict[Actor, tuple[Reading, list[TraceLine]]] = {}
        """What each paused reconcile could see when it stopped, and what it had done by then."""
        self.names = ReaderNames(runtime.truth(initial), starting_nodes)
        self.disrupted: dict[str, Reason] = {}
        """For each pool, the reason of its latest command."""
        self.lines: list[TraceLine] = []
        self.indexes: list[list[int]] = []
        """For each step so far, the indexes of its lines."""

    def tell(self, steps: Iterable[Step[State]], *, idle: bool = False) -> list[TraceLine]:
        """The lines of the next steps. `idle` steps change nothing, so their order does not matter."""
        first = len(self.lines)
        for step in steps:
            record: Record = step.label
            before, after = self._runtime.truth(self._state), self._runtime.truth(step.target)
            causes, indexes = self._causes.of(record, self._state), []
            writers: dict[Hashable, int] = {}
            written = {self.names(each): each for each in self._notice(record)}
            for line in self._lines_of(record, before, after, idle=idle):
                index = self._add(line, causes, first if idle else max(first, len(self.lines) - 1))
                writers |= {written[each.name]: index for each in line.step.writes if each.name in written}
                indexes.append(index)
                causes = {index}
            self._causes.note(record, before, after, writers, causes)
            self.indexes.append(indexes)
            self._state = step.target
        return self.lines[first:]

    def picture(self, truth: View) -> Picture:
        return picture_of(truth, self.names, self._kinds)

    def _lines_of(self, record: Record, before: View, after: View, *, idle: bool) -> list[TraceLine]:
        teller = StepTeller(record, Moment(before, after), self._actor(record), self.names, self._reasons[record.actor])
        lines = teller.lines
        if lines:
            lines[-1].truth = after
            lines[-1].step = evolve(lines[-1].step, metrics=self._gauges.changes(after))
            if any(isinstance(entry, CaughtUp) for entry in record.entries):
                self._tell_what_is_learned(lines[-1], self._processes[record.process], before, after)
        mistaken = self._mistaken(record, before, lines)
        for line in lines:
            missed = (each for at, stale in teller.missed if at is line for each in self._missed(stale, after))
            # What a reconcile does on waking from a pause is the point of the pause.
            folded = line.step.folded and not idle and record.actor not in self._paused
            line.step = evolve(line.step, beliefs=_distinct(line.step.beliefs, mistaken, missed), folded=folded)
            line.picture = self.picture(line.truth)
        self._follow_pause(record, after, lines)
        return lines

    def _tell_what_is_learned(self, line: TraceLine, process: Process, before: View, after: View) -> None:
        changes = catching_up.in_memory(before, after, self._runtime.model.rows)
        copies = catching_up.corrections(before, after, process, self.names)
        line.step = evolve(line.step, writes=(*line.step.writes, *copies, *catching_up.as_writes(changes, self.names)))
        line.phrase = line.phrase._replace(detail=line.phrase.detail or catching_up.consequence(changes))
        line.put_in_words(self.names)

    def _add(self, line: TraceLine, causes: set[int], merge_from: int) -> int:
        """Append a line, or merge it into a like one at `merge_from` or later. Returns its index."""
        alike = (at for at in range(merge_from, len(self.lines)) if _are_alike(self.lines[at], line))
        index = next(alike, len(self.lines))
        if index == len(self.lines):
            self.lines.append(line)
        else:
            kept = self.lines[index]
            kept.truth, kept.picture = line.truth, line.picture
            kept.phrase = kept.phrase._replace(subjects=kept.phrase.subjects | line.phrase.subjects)
            writes, mistakes = kept.step.writes + line.step.writes, _distinct(kept.step.beliefs, line.step.beliefs)
            kept.step = evolve(kept.step, writes=writes, beliefs=mistakes)
            kept.put_in_words(self.names)
        step = self.lines[index].step
        earlier = {each for each in (*step.causes, *causes) if each < index}
        self.lines[index].step = evolve(step, causes=tuple(sorted(earlier)))
        return index

    def _notice(self, record: Record) -> list[str]:
        """Name all that a step creates, as any of its lines may mention it. Returns the names that it writes to."""
        self._gauges.notice(record)
        for entry in record.entries:
            if isinstance(entry, Attempt) and entry.change:
                self.names.notice(entry.change)
            elif isinstance(entry, Admitted):
                self.disrupted |= {member.pool: entry.proposal.reason for member in entry.proposal.members}
        if not record.resumed:
            self._reasons[record.actor].clear()
            self._paused.pop(record.actor, None)
        return [each.name for each in changes_of(record)]

    def _mistaken(self, record: Record, before: View, lines: Sequence[TraceLine]) -> list[Belief]:
        """Where the view that a step starts from is not the truth."""
        process, controller = self._processes.get(record.process), record.actor[0]
        if process is None or controller in (WATCH, RESTART) or controller.startswith(INFORMER_ACTOR):
            return []
        found = beliefs.in_cache(before, process, self.names)
        if controller in _READERS_OF_CLUSTER_STATE:
            found += beliefs.in_cluster_state(before, self.names)
        if record.actor in self._paused:
            then, earlier = self._paused[record.actor]
            steps = [line.step for line in (*earlier, *lines)]
            subjects = {each.name for step in steps for each in step.mentions if each.part == "summary"}
            subjects |= {each.name for step in steps for each in step.writes}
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

    def _follow_pause(self, record: Record, after: View, lines: list[TraceLine]) -> None:
        self._paused.pop(record.actor, None)
        if any(isinstance(entry, Departed) and entry.bound == PAUSES for entry in record.entries):
            seen = beliefs.reading(after.seen_by(record.process), self._processes[record.process].watches, self.names)
            self._paused[record.actor] = (seen, lines)

    def _actor(self, record: Record) -> str:
        controller, key = record.actor
        if controller == WATCH:
            return record.process
        if controller == owners.OWNERS.name:
            return self._runtime.truth(self._state)[WORKLOADS][key].template.owner
        return speaker(controller)


def _are_alike(first: TraceLine, second: TraceLine) -> bool:
    """Whether two lines say the same of different subjects, or say the very same."""
    one, other = first.step, second.step
    if (one.actor, one.detail) != (other.actor, other.detail) or one.departure or other.departure or other.metrics:
        return False
    return first.phrase.summary == second.phrase.summary if first.phrase.subjects else one.summary == other.summary


def _distinct(*groups: Iterable[Belief]) -> tuple[Belief, ...]:
    return tuple(dict.fromkeys(each for group in groups for each in group))
