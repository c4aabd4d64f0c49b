"""A counterexample as a list of sentences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from attrs import frozen

from controllers.narration import phrases
from controllers.narration.folding import merged, unfold_what_matters
from controllers.narration.gauges import Gauges
from controllers.narration.naming import Names
from controllers.narration.phrases import Phrase
from controllers.narration.sentence import Sentence
from controllers.objects.kinds import WORKLOADS, Setup
from controllers.objects.remarks import Because, Says, Stalls
from controllers.properties.base import Progress, Property
from controllers.provisioning.provisioner import NOMINATION_LEASE
from controllers.termination.nodes import MIN_DRAIN_TIMER, TERMINATION
from controllers.world import owners, script
from explorer.runtime.activations import INFORMER, WATCH
from explorer.runtime.bounds import PAUSES, STALE_READS
from explorer.runtime.controllers import Actor
from explorer.runtime.kinds import Home
from explorer.runtime.monitors import Attempt, Breach, CaughtUp, Departed, Entry, Record, Restarted
from explorer.runtime.system import Runtime
from explorer.runtime.tables import State
from explorer.search.replay import Ending, Trace
from explorer.search.system import Step

_ROUTINE_SPEAKERS = (NOMINATION_LEASE.name, MIN_DRAIN_TIMER.name, TERMINATION.name)


@frozen
class Story:
    """`loop` is the sentence from which the rest repeat. At a dead end, those are the retries that achieve nothing."""

    sentences: tuple[Sentence, ...]
    loop: int | None
    dead_end: bool
    object: str
    message: str


def tell(runtime: Runtime[Setup], trace: Trace[State], judge: Property, starting_nodes: Mapping[str, str]) -> Story:
    teller = _Teller(runtime, trace.initial, starting_nodes)
    lead = merged(teller.tell(trace.steps[: trace.loop]))
    # The verdict speaks of the state in which a cycle starts, so it takes the names of that moment.
    breach = _breach(runtime, trace, judge)
    culprit, message = teller.names(breach.object), teller.names(breach.message)
    dead_end = trace.ending is Ending.DEAD_END
    if dead_end:
        turn = merged(teller.tell(_retries(runtime, trace.final), idle=True))
    else:
        turn = merged(teller.tell(_one_turn(runtime, trace.steps[trace.loop :]))) if trace.loop is not None else []
    breaks = trace.ending in (Ending.BROKEN_STATE, Ending.BROKEN_STEP)
    unfold_what_matters([*lead, *turn], last_step=len(trace.steps) - 1 if breaks else None)
    return Story((*lead, *turn), len(lead) if turn else None, dead_end, culprit, message)


def _retries(runtime: Runtime[Setup], dead_end: State) -> list[Step[State]]:
    """A step of each reconcile that still runs at a dead end, and can say why it achieves nothing."""
    retries: dict[Actor, Step[State]] = {}
    for step in runtime.unreduced().steps(dead_end):
        if step.target == dead_end and any(isinstance(entry, Stalls) for entry in step.label.entries):
            retries.setdefault(step.label.actor, step)
    return list(retries.values())


def _one_turn(runtime: Runtime[Setup], cycle: Sequence[Step[State]]) -> Sequence[Step[State]]:
    """A true cycle may go round several times before every generated name is back in its place. Once is enough."""
    turns = [(step.label.actor[0], runtime.shape(step.target)) for step in cycle]
    period = next(size for size in range(1, len(cycle) + 1) if turns == turns[size:] + turns[:size])
    return cycle[:period]


def _breach(runtime: Runtime[Setup], trace: Trace[State], judge: Property) -> Breach:
    if trace.ending in (Ending.DEAD_END, Ending.CYCLE):
        assert isinstance(judge, Progress)
        return judge.blame(runtime.truth(trace.final), trace.obligation.subject if trace.obligation else None)
    found = runtime.inspect(trace.final) if trace.ending is Ending.BROKEN_STATE else trace.steps[-1].label.entries
    return next(each for each in found if isinstance(each, Breach) and each.property == judge.check.id)


class _Teller:
    """Tells one run, a stretch at a time."""

    def __init__(self, runtime: Runtime[Setup], initial: State, starting_nodes: Mapping[str, str]) -> None:
        self._runtime = runtime
        self._state = initial
        self._steps = 0
        self._gauges = Gauges(runtime.truth(initial))
        # A reason waits for its write, which a pause can put in a later step.
        self._reasons: defaultdict[Actor, list[str]] = defaultdict(list)
        self._paused: set[Actor] = set()
        self.names = Names(runtime.truth(initial), starting_nodes)

    def tell(self, steps: Sequence[Step[State]], *, idle: bool = False) -> list[Sentence]:
        sentences: list[Sentence] = []
        for step in steps:
            record: Record = step.label
            # A reason may mention what a later write of the same step creates.
            for entry in record.entries:
                if isinstance(entry, Attempt) and entry.change:
                    self.names.notice(entry.change)
            if not record.resumed:
                self._reasons[record.actor].clear()
            told = _StepTeller(record, self._actor(record), self._steps, self.names, self._reasons[record.actor]).told
            self._refold(record, told, idle=idle)
            metrics = self._gauges.changes(self._runtime.truth(step.target), record)
            if told:
                told[-1].metrics = metrics
            sentences += told
            self._state = step.target
            self._steps += 1
        return sentences

    def _refold(self, record: Record, told: list[Sentence], *, idle: bool) -> None:
        # What a reconcile does on waking from a pause is the point of the pause.
        if idle or record.actor in self._paused:
            for sentence in told:
                sentence.folded = False
        self._paused.discard(record.actor)
        if any(isinstance(entry, Departed) and entry.bound == PAUSES for entry in record.entries):
            self._paused.add(record.actor)

    def _actor(self, record: Record) -> str:
        controller, key = record.actor
        if controller == WATCH:
            return record.process
        if controller.startswith(INFORMER):
            return "cluster state"
        if controller == owners.OWNERS.name:
            return self._runtime.truth(self._state)[WORKLOADS][key].template.owner
        return controller.removesuffix("'s pods")


class _StepTeller:
    """Tells one step."""

    def __init__(self, record: Record, actor: str, step: int, names: Names, reasons: list[str]) -> None:
        self._record = record
        self._actor = actor
        self._step = step
        self._names = names
        self._reasons = reasons
        self._fault: tuple[str, str] | None = None
        self.told: list[Sentence] = []
        for entry in record.entries:
            self._tell(entry)
        if self._fault is not None:
            self._mark(self._fault)

    def _tell(self, entry: Entry) -> None:
        controller = self._record.actor[0]
        # An event's own text tells of all that it writes.
        scripted = controller == script.CONTROLLER.name
        match entry:
            case Says(summary, detail):
                self._say(Phrase(summary, detail, controller in _ROUTINE_SPEAKERS or self._only_nominates(entry)))
            case Because(detail):
                self._reasons.append(detail)
            case Attempt(write) if not scripted and (phrase := phrases.of_attempt(entry)):
                reason = self._reasons.pop(0) if self._reasons and write.kind.home is not Home.MEMORY else None
                self._say(Phrase(phrase.summary, reason) if reason else phrase, about=entry.result.name)
            case CaughtUp():
                self._say(Phrase(phrases.of_catching_up(entry)))
            case Restarted(process) if not scripted:
                self._say(Phrase("restarts"), actor=process)
            case Departed(always=True):
                self._reasons[:] = [f"{phrases.of_departure(entry)[1]}; this fault strikes every time"]
            case Departed(bound) if bound == PAUSES:
                self._fault, earlier = phrases.of_departure(entry), self._fault
                if earlier is not None:
                    self._mark(earlier)
                self._say(Phrase("pauses"))
            case Departed(bound) if bound == STALE_READS:
                self._mark(phrases.of_departure(entry), entry)
            case Departed():
                self._fault = phrases.of_departure(entry)

    def _only_nominates(self, says: Says) -> bool:
        return isinstance(says, Stalls) and says.detail is None

    def _mark(self, departure: tuple[str, str], stale: Departed | None = None) -> None:
        """Put a departure on the last sentence. If that has one already, or there is none, it gets its own line."""
        if not self.told or self.told[-1].departure:
            missed = stale and stale.change and f"misses a change to {stale.change.kind} {stale.change.name}"
            fault, self._fault = self._fault, None
            self._say(Phrase(missed or "runs"), actor=stale.process if stale else None)
            self._fault = fault
        self.told[-1].departure = (departure[0], self._names(departure[1]))

    def _say(self, phrase: Phrase, *, actor: str | None = None, about: str | None = None) -> None:
        names = self._names
        sentence = Sentence(
            actor or self._actor,
            names(phrase.summary),
            names(phrase.detail) if phrase.detail else None,
            self._step,
            about=about and names(about),
            departure=self._fault,
            folded=phrase.routine,
        )
        self._fault = None
        self.told.append(sentence)
