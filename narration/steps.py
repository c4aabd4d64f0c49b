"""Turns one step of the model into lines of a trace, each with the writes that it describes."""

from __future__ import annotations

from attrs import define, evolve, field

from dovetail.controllers.objects.kinds import CLAIMS, View
from dovetail.controllers.objects.parts import Part
from dovetail.controllers.objects.registry import built_in
from dovetail.controllers.objects.remarks import Because, Decides, Detail, Phrase, Says, Stalls, TimesOut, name_list
from dovetail.controllers.provisioning.provisioner import NOMINATION_LEASE
from dovetail.controllers.termination.nodes import MIN_DRAIN_TIMER, TERMINATION
from dovetail.controllers.world import script
from dovetail.explorer.runtime.bounds import PAUSES, STALE_READS
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Change, Departed, Entry, Record, Restarted
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign
from dovetail.narration import beliefs, phrases
from dovetail.narration.fields import changed_attributes, differences, fields_of, is_described
from dovetail.narration.moment import Moment
from dovetail.narration.naming import ReaderNames, natural_order
from dovetail.narration.picture import Picture
from dovetail.reports.result import Belief, Departure, Mention, TracedWrite, TraceStep

_ROUTINE_SPEAKERS = (NOMINATION_LEASE.name, MIN_DRAIN_TIMER.name, TERMINATION.name)
_STORES = {Home.API: "api", Home.WORLD: "cloud", Home.MEMORY: "memory"}
_ROLES: dict[type[Says], str] = {Decides: "decision", TimesOut: "timeout"}


@define(eq=False)
class TraceLine:
    """A step of the trace while it is being built, with what only narration needs to know of it."""

    step: TraceStep
    phrase: Phrase
    """In the model's names."""
    truth: View
    """The cluster just after it."""
    picture: Picture = field(factory=dict)

    def put_in_words(self, names: ReaderNames) -> None:
        """Set the step's summary and detail from the phrase."""
        summary, detail, _, subjects = self.phrase
        if subjects:
            summary = summary.replace("{}", name_list(subjects))
        if isinstance(detail, tuple):
            ordered = sorted(detail, key=lambda each: (not each.object, natural_order(names(each.object))))
            detail = "; ".join(each.message for each in ordered)
        self.step = evolve(self.step, summary=names(summary), detail=names(detail) if detail else None)
        self._mention(names, "summary", summary)
        self._mention(names, "detail", detail or "")

    def depart(self, departure: Departure, names: ReaderNames) -> None:
        self.step = evolve(self.step, departure=evolve(departure, summary=names(departure.summary)))
        self._mention(names, "departureSummary", departure.summary)

    def _mention(self, names: ReaderNames, part: str, text: str) -> None:
        others = (each for each in self.step.mentions if each.part != part)
        found, start = [], 0
        for piece, is_name in names.pieces(text):
            found += [Mention(name=piece, part=part, start=start)] if is_name else []
            start += len(piece)
        self.step = evolve(self.step, mentions=(*others, *found))


class StepTeller:
    """Makes the `lines` of one step. `reasons` holds each `Because` of its actor that still waits for its write."""

    def __init__(self, record: Record, moment: Moment, actor: str, names: ReaderNames, reasons: list[Detail]) -> None:
        self._record = record
        self._moment = moment
        self._actor = actor
        self._process = _process_of(record)
        self._names = names
        self._reasons = reasons
        self._scripted = record.actor[0] == script.NAME
        """An event's own text describes all of its writes."""
        self._constant_fault: str | None = None
        """A fault that strikes every time, until the write that it strikes has its line."""
        self._departure: Departure | None = None
        """One that waits for the next line to carry it."""
        self.lines: list[TraceLine] = []
        self.missed: list[tuple[TraceLine, Departed]] = []
        """Each stale read, with its line."""
        self._unsaid: list[Attempt] = []
        for entry in record.entries:
            if isinstance(entry, Attempt):
                self._attempt(entry)
            else:
                self._tell(entry)
        if not self.lines:
            self._say_bookkeeping()
        if self._departure is not None:
            self._mark(self._departure)

    def _attempt(self, attempt: Attempt) -> None:
        write, change = attempt.write, attempt.change
        phrase = None if self._scripted else phrases.of_attempt(attempt)
        miscount: list[Belief] = []
        if change is not None:
            if change.kind is CLAIMS and change.before is None:
                miscount = beliefs.in_usage(self._moment, change.after.pool)
            self._moment = self._moment.after(change)
            if phrase is None and not self._scripted and change.kind.home is Home.API:
                phrase = phrases.of_any_change(change)
        written = self._written(attempt)
        if phrase:
            reason = self._reasons.pop(0) if self._reasons and write.kind.home is not Home.MEMORY else None
            line = self._say(phrase._replace(detail=reason, routine=False) if reason else phrase)
            line.step = evolve(line.step, writes=(written,), beliefs=tuple(miscount), fault=self._constant_fault)
            self._constant_fault = None
        elif not self.lines:
            self._unsaid.append(attempt)
        elif written.fields and (
            write.kind.home is Home.API or is_described(change and (change.after or change.before))
        ):
            self.lines[-1].step = evolve(self.lines[-1].step, writes=(*self.lines[-1].step.writes, written))

    def _say_bookkeeping(self) -> None:
        """Writes outside the API server get a line only where their step would otherwise have none."""
        for attempt in self._unsaid:
            if attempt.change:
                line = self._say(phrases.of_any_change(attempt.change))
                line.step = evolve(line.step, writes=(self._written(attempt),))

    def _written(self, attempt: Attempt) -> TracedWrite:
        write, change, names = attempt.write, attempt.change, self._names
        before, after = (change.before, change.after) if change else (None, None)
        fields = differences(fields_of(before, names), fields_of(after, names))
        if change and not fields and write.kind.home is Home.API:
            every = changed_attributes(before, after)
            fields = [evolve(each, before=names(each.before), after=names(each.after)) for each in every]
        verb = write.verb
        if isinstance(write, Assign):
            verb = "create" if before is None else "delete" if after is None else "patch"
        notes_a_wait = write.kind.home is Home.WORLD and self._record.process == WORLD and self._process
        store = _STORES[Home.MEMORY if notes_a_wait else write.kind.home]
        name, status = names(write.name), attempt.result.status.value
        return TracedWrite(store=store, verb=verb, kind=write.kind.name, name=name, status=status, fields=tuple(fields))

    def _tell(self, entry: Entry) -> None:
        match entry:
            case Says(summary, detail):
                routine = (isinstance(entry, Stalls) and not detail) or self._record.actor[0] in _ROUTINE_SPEAKERS
                role = "event" if self._scripted else _ROLES.get(type(entry))
                self._say(Phrase(summary, detail, routine, entry.subjects), role=role)
            case Because(detail):
                self._reasons.append(detail)
            case CaughtUp():
                self._say(Phrase(phrases.of_catching_up(entry)))
            case Restarted(process) if not self._scripted:
                self._say(Phrase("restarts"), actor=process)
            case Departed(bound, always=True):
                self._constant_fault = bound
                self._reasons[:] = [f"{phrases.of_departure(entry).summary}; this fault strikes every time"]
            case Departed(bound) if bound == PAUSES:
                self._departure, earlier = phrases.of_departure(entry), self._departure
                if earlier is not None:
                    self._mark(earlier)
                self._say(Phrase("pauses"))
            case Departed(bound) if bound == STALE_READS:
                self._mark(phrases.of_departure(entry), entry)
                self.missed.append((self.lines[-1], entry))
            case Departed():
                self._departure = phrases.of_departure(entry)

    def _mark(self, departure: Departure, stale: Departed | None = None) -> None:
        """Put a departure on the last line. If that has one already, or there is none, it gets its own line."""
        if not self.lines or self.lines[-1].step.departure:
            missed = stale and stale.change and _not_yet_seen(stale.change)
            untold, self._departure = self._departure, None
            self._say(Phrase(missed or "runs"), actor=stale.process if stale else None)
            self._departure = untold
        self.lines[-1].depart(departure, self._names)

    def _say(self, phrase: Phrase, *, actor: str | None = None, role: str | None = None) -> TraceLine:
        process = actor or self._process
        step = TraceStep(actor=actor or self._actor, summary="", folded=phrase.routine, process=process, role=role)
        line = TraceLine(step, phrase, self._moment)
        line.put_in_words(self._names)
        if self._departure:
            line.depart(self._departure, self._names)
        self._departure = None
        self.lines.append(line)
        return line


def _process_of(record: Record) -> str | None:
    """The process that a reader takes the actor to be part of. None for the rest of the world."""
    if record.process != WORLD:
        return record.process
    for part in built_in().all(Part):
        if part.owns_timers and any(each.name == record.actor[0] for each in part.controllers):
            return part.process.name
    return None


def _not_yet_seen(change: Change) -> str:
    what = "the creation of" if change.before is None else "the removal of" if change.after is None else "a change to"
    return f"does not yet see {what} {change.kind} {change.name}"
