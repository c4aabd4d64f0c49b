"""A counterexample as a list of sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from dovetail.controllers.objects.kinds import Setup
from dovetail.controllers.objects.remarks import Stalls
from dovetail.explorer.runtime.controllers import Actor
from dovetail.explorer.runtime.monitors import Breach
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.search.replay import Ending, Trace
from dovetail.explorer.search.system import Step
from dovetail.narration.charts import Chart, charts_of
from dovetail.narration.folding import merged, unfold_what_matters
from dovetail.narration.picture import Picture, picture_of
from dovetail.narration.sentence import Sentence
from dovetail.narration.teller import Teller
from dovetail.properties.base import Progress, Property


@frozen
class Story:
    """`loop` is the sentence from which the rest repeat. At a dead end, those are the retries that achieve nothing."""

    sentences: tuple[Sentence, ...]
    loop: int | None
    dead_end: bool
    object: str
    message: str
    start: Picture
    charts: tuple[Chart, ...]


def tell(runtime: Runtime[Setup], trace: Trace[State], judge: Property, starting_nodes: Mapping[str, str]) -> Story:
    teller = Teller(runtime, trace.initial, starting_nodes)
    start = picture_of(runtime.truth(trace.initial), teller.names)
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
    moments = [runtime.truth(trace.initial), *(each.truth for each in (*lead, *turn))]
    charts = charts_of(moments, teller.disrupted, judge.check.count)
    unfold_what_matters([*lead, *turn], charts, last_step=len(trace.steps) - 1 if breaks else None)
    return Story((*lead, *turn), len(lead) if turn else None, dead_end, culprit, message, start, charts)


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
