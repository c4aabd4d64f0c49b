"""A counterexample as a list of sentences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from attrs import frozen

from controllers.narration import phrases
from controllers.narration.folding import fold
from controllers.narration.gauges import Gauges
from controllers.narration.naming import Names
from controllers.narration.sentence import Sentence
from controllers.objects.kinds import WORKLOADS, Setup
from controllers.objects.remarks import Because, Says, Stalls
from controllers.properties.base import Progress, Property
from controllers.world.script import CONTROLLER as SCRIPT
from explorer.runtime.activations import INFORMER, WATCH
from explorer.runtime.bounds import PAUSES, STALE_READS
from explorer.runtime.controllers import Actor
from explorer.runtime.monitors import Attempt, Breach, CaughtUp, Departed, Record, Restarted
from explorer.runtime.system import Runtime
from explorer.runtime.tables import State
from explorer.search.replay import Ending, Trace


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
    loop = None
    for index, step in enumerate(trace.steps):
        if index == trace.loop:
            loop = len(teller.sentences)
        teller.tell(step.label, step.target)
    breach = _breach(runtime, trace, judge)
    if trace.ending is Ending.DEAD_END:
        loop = len(teller.sentences)
        for step in runtime.unreduced().steps(trace.final):
            if step.target == trace.final:
                teller.tell(step.label, step.target, idle=True)
    names = teller.names
    culprit, message = names(breach.object), names(breach.message)
    sentences, loop = fold(teller.sentences, loop, f"{culprit} {message}", dead_end=trace.ending is Ending.DEAD_END)
    return Story(sentences, loop, trace.ending is Ending.DEAD_END, culprit, message)


def _breach(runtime: Runtime[Setup], trace: Trace[State], judge: Property) -> Breach:
    if trace.ending in (Ending.DEAD_END, Ending.CYCLE):
        assert isinstance(judge, Progress)
        return judge.blame(runtime.truth(trace.final), trace.obligation.subject if trace.obligation else None)
    found = runtime.inspect(trace.final) if trace.ending is Ending.BROKEN_STATE else trace.steps[-1].label.entries
    return next(each for each in found if isinstance(each, Breach) and each.property == judge.check.id)


class _Teller:
    def __init__(self, runtime: Runtime[Setup], initial: State, starting_nodes: Mapping[str, str]) -> None:
        self._runtime = runtime
        self._state = initial
        self._steps = 0
        self._gauges = Gauges(runtime.truth(initial))
        # A reason waits for its write, which a pause can put in a later step.
        self._reasons: defaultdict[Actor, list[str]] = defaultdict(list)
        self._departure: tuple[str, str] | None = None
        self.names = Names(runtime.truth(initial), starting_nodes)
        self.sentences: list[Sentence] = []

    def tell(self, record: Record, target: State, *, idle: bool = False) -> None:
        first = len(self.sentences)
        self._record = record
        if not record.resumed:
            self._reasons[record.actor].clear()
        # A reason may mention what a write of the same step creates.
        for entry in record.entries:
            if isinstance(entry, Attempt) and entry.change:
                self.names.notice(entry.change)
        for entry in record.entries:
            self._tell_entry(entry, first, idle)
        if self._departure and len(self.sentences) > first:
            self._attach(self._departure)
        changed = self._gauges.changes(self._runtime.truth(target), record)
        if len(self.sentences) > first:
            self.sentences[-1].metrics = changed
        self._state = target
        self._steps += 1

    def _tell_entry(self, entry: object, first: int, idle: bool) -> None:
        reasons = self._reasons[self._record.actor]
        match entry:
            case Says(summary, detail):
                self._say(summary, detail, stalls=isinstance(entry, Stalls))
            case Because(detail):
                reasons.append(detail)
            case Attempt() if self._record.actor[0] != SCRIPT.name:
                if phrase := phrases.of_attempt(entry):
                    reason = reasons.pop(0) if reasons and entry.write.kind.process is None else None
                    self._say(phrase[0], reason or phrase[1], stalls=idle)
            case CaughtUp():
                self._say(phrases.of_catching_up(entry))
            case Restarted(process) if self._record.actor[0] != SCRIPT.name:
                self._say("restarts", actor=process)
            case Departed(bound) if bound == PAUSES:
                self._departure = phrases.of_departure(entry)
                self._say("pauses")
            case Departed(bound) if bound == STALE_READS:
                self._attach(phrases.of_departure(entry), alone=len(self.sentences) == first)
            case Departed(always=True):
                reasons[:] = [f"{phrases.of_departure(entry)[1]}, as it does every time"]
            case Departed():
                self._departure = phrases.of_departure(entry)

    def _attach(self, departure: tuple[str, str], *, alone: bool = False) -> None:
        """Mark the last sentence with a departure. One that already has its own gets a line after it."""
        self._departure = None
        if alone or self.sentences[-1].departure:
            self._say("goes on")
        self.sentences[-1].departure = (departure[0], self.names(departure[1]))

    def _say(self, summary: str, detail: str | None = None, *, actor: str | None = None, stalls: bool = False) -> None:
        names = self.names
        sentence = Sentence(
            actor or self._actor(), names(summary), names(detail) if detail else None, self._steps, stalls
        )
        sentence.departure, self._departure = self._departure, None
        self.sentences.append(sentence)

    def _actor(self) -> str:
        record = self._record
        controller, key = record.actor
        if controller == WATCH:
            return record.process
        if controller.startswith(INFORMER):
            return "cluster state"
        if controller == "owner":
            return self._runtime.truth(self._state)[WORKLOADS][key].template.owner
        return controller.removesuffix("'s pods")
