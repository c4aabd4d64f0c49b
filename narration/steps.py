"""One step of a run as sentences, each with the writes that it tells of."""

from __future__ import annotations

from dovetail.controllers.objects.kinds import CLAIMS
from dovetail.controllers.objects.remarks import Because, Says, Stalls
from dovetail.controllers.provisioning.provisioner import NOMINATION_LEASE
from dovetail.controllers.termination.nodes import MIN_DRAIN_TIMER, TERMINATION
from dovetail.controllers.world import script
from dovetail.explorer.runtime.bounds import PAUSES, STALE_READS
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Departed, Entry, Record, Restarted
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign
from dovetail.narration import beliefs, phrases
from dovetail.narration.beliefs import Belief
from dovetail.narration.fields import differences, fields_of, is_described
from dovetail.narration.moment import Moment
from dovetail.narration.naming import Names
from dovetail.narration.phrases import Phrase
from dovetail.narration.sentence import Sentence, Written

_ROUTINE_SPEAKERS = (NOMINATION_LEASE.name, MIN_DRAIN_TIMER.name, TERMINATION.name)
_STORES = {Home.API: "api", Home.WORLD: "cloud", Home.MEMORY: "memory"}


class StepTeller:
    """Tells one step."""

    def __init__(self, record: Record, moment: Moment, actor: str, step: int, names: Names, reasons: list[str]) -> None:
        self._record = record
        self._moment = moment
        self._constant_fault: str | None = None
        """A fault that strikes every time, until the write that it strikes is told."""
        self._actor = actor
        self._step = step
        self._names = names
        self._reasons = reasons
        self._departure: tuple[str, str] | None = None
        """One that waits for the next sentence to carry it."""
        self.told: list[Sentence] = []
        self.missed: list[tuple[int, Departed]] = []
        """Each stale read, with the index of the sentence that tells of it."""
        for entry in record.entries:
            if isinstance(entry, Attempt):
                self._attempt(entry)
            else:
                self._tell(entry)
        if self._departure is not None:
            self._mark(self._departure)

    @property
    def _scripted(self) -> bool:
        """An event's own text tells of all that it does."""
        return self._record.actor[0] == script.CONTROLLER.name

    def _attempt(self, attempt: Attempt) -> None:
        write, change = attempt.write, attempt.change
        phrase = None if self._scripted else phrases.of_attempt(attempt)
        miscount: list[Belief] = []
        if change is not None:
            if change.kind is CLAIMS and change.before is None:
                miscount = beliefs.in_usage(self._moment, change.after.pool)
            self._moment = self._moment.after(change)
        written = self._written(attempt)
        if phrase:
            reason = self._reasons.pop(0) if self._reasons and write.kind.home is not Home.MEMORY else None
            self._say(Phrase(phrase.summary, reason) if reason else phrase, about=attempt.result.name)
            self.told[-1].writes.append(written)
            self.told[-1].beliefs += miscount
            self.told[-1].fault, self._constant_fault = self._constant_fault, None
        elif self.told and written.fields and (write.kind.home is Home.API or is_described(write.kind)):
            self.told[-1].writes.append(written)

    def _written(self, attempt: Attempt) -> Written:
        write, change, names = attempt.write, attempt.change, self._names
        before, after = (change.before, change.after) if change else (None, None)
        fields = differences(fields_of(write.kind, before, names), fields_of(write.kind, after, names))
        verb = write.verb
        if isinstance(write, Assign):
            verb = "create" if before is None else "delete" if after is None else "patch"
        store = _STORES[write.kind.home]
        return Written(store, verb, write.kind.name, names(write.name), attempt.result.status.value, tuple(fields))

    def _tell(self, entry: Entry) -> None:
        controller = self._record.actor[0]
        match entry:
            case Says(summary, detail):
                idles = isinstance(entry, Stalls) and detail is None
                self._say(Phrase(summary, detail, routine=idles or controller in _ROUTINE_SPEAKERS))
            case Because(detail):
                self._reasons.append(detail)
            case CaughtUp():
                self._say(Phrase(phrases.of_catching_up(entry)))
            case Restarted(process) if not self._scripted:
                self._say(Phrase("restarts"), actor=process)
            case Departed(bound, always=True):
                self._constant_fault = bound
                self._reasons[:] = [f"{phrases.of_departure(entry)[1]}; this fault strikes every time"]
            case Departed(bound) if bound == PAUSES:
                self._departure, earlier = phrases.of_departure(entry), self._departure
                if earlier is not None:
                    self._mark(earlier)
                self._say(Phrase("pauses"))
            case Departed(bound) if bound == STALE_READS:
                self._mark(phrases.of_departure(entry), entry)
                self.missed.append((len(self.told) - 1, entry))
            case Departed():
                self._departure = phrases.of_departure(entry)

    def _mark(self, departure: tuple[str, str], stale: Departed | None = None) -> None:
        """Put a departure on the last sentence. If that has one already, or there is none, it gets its own line."""
        if not self.told or self.told[-1].departure:
            missed = stale and stale.change and f"misses a change to {stale.change.kind} {stale.change.name}"
            untold, self._departure = self._departure, None
            self._say(Phrase(missed or "runs"), actor=stale.process if stale else None)
            self._departure = untold
        self.told[-1].departure = (departure[0], self._names(departure[1]))

    def _say(self, phrase: Phrase, *, actor: str | None = None, about: str | None = None) -> None:
        names = self._names
        sentence = Sentence(
            actor or self._actor,
            names(phrase.summary),
            names(phrase.detail) if phrase.detail else None,
            self._step,
            self._moment,
            process=actor or (None if self._record.process == WORLD else self._record.process),
            about=about and names(about),
            departure=self._departure,
            folded=phrase.routine,
        )
        self._departure = None
        self.told.append(sentence)
