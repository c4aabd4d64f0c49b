"""Records the steps of a run as the moves that `replay` follows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import astuple, evolve, frozen

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, PODS, View
from dovetail.controllers.objects.machines import Instance, NodeClaim
from dovetail.controllers.objects.subresources import Bind
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.kinds import Home
from dovetail.explorer.runtime.monitors import Attempt, Departed, Record
from dovetail.explorer.runtime.names import GENERATED
from dovetail.explorer.runtime.tables import State
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.explorer.runtime.writes import Create
from dovetail.explorer.search.replay import Counterexample
from dovetail.narration.moment import changes_of, departures_of
from dovetail.reports.moves import Effect, Move, Spent


@frozen(cache_hash=True)
class Labels:
    """What moves call each generated name at one point of a run.

    The names in a trace's steps are wording, and free to improve. These are part of the report's format.
    """

    given: FrozenMap[str, str]
    counts: FrozenMap[str, int] = FrozenMap()

    @classmethod
    def at_start(cls, truth: View, starting_nodes: Mapping[str, str]) -> Labels:
        labels = cls(FrozenMap(starting_nodes))
        # Replicas on one node, or on none, are alike, so it does not matter which of them comes first.
        pods = sorted(truth[PODS].values(), key=lambda pod: (pod.node is None, labels(pod.node or "")))
        return labels._numbering((pod.name, pod.spec.workload) for pod in pods)

    def after(self, record: Record) -> Labels:
        created = [change.after for change in changes_of(record) if change.before is None]
        pods = [(row.name, row.spec.workload) for row in created if isinstance(row, Pod)]
        # Parallel creates are logged in an arbitrary order.
        claims = sorted((row for row in created if isinstance(row, NodeClaim)), key=_asked_for)
        seconds = [row for row in created if isinstance(row, Instance) and row.name != row.claim]
        machines = [(row.name, row.pool) for row in claims] + [(row.name, row.machine.pool or "") for row in seconds]
        return self._numbering(pods + machines) if pods or machines else self

    def _numbering(self, newcomers: Iterable[tuple[str, str]]) -> Labels:
        given, counts = dict(self.given), dict(self.counts)
        for name, stem in newcomers:
            if GENERATED.fullmatch(name):
                counts[stem] = counts.get(stem, 0) + 1
                given[name] = f"{stem}#{counts[stem]}"
        return Labels(FrozenMap(given), FrozenMap(counts))

    def __call__(self, text: str) -> str:
        return GENERATED.sub(lambda match: self.given.get(match[0], f"{match[1]}#"), text)


def _asked_for(claim: NodeClaim) -> tuple[Sequence[str], ...]:
    request = claim.request
    return (tuple(each.name for each in request.types), request.zones, request.capacity_types) if request else ()


def move_of(record: Record, labels: Labels) -> Move:
    """`labels` are those that hold after the step."""
    attempts = (entry for entry in record.entries if isinstance(entry, Attempt) and _is_public(entry))
    return Move(
        controller=record.actor[0],
        key=labels(record.actor[1]),
        effects=tuple(sorted({_effect(each, labels) for each in attempts}, key=lambda each: str(astuple(each)))),
        departures=tuple(_spent(each, labels) for each in departures_of(record)),
    )


def _is_public(attempt: Attempt) -> bool:
    """What a process keeps in memory, and how the model keeps time, may be rearranged in any release."""
    kind = attempt.write.kind
    return (kind.home is Home.API or kind is INSTANCES) and (attempt.change is not None or not attempt.result.ok)


def _effect(attempt: Attempt, labels: Labels) -> Effect:
    write, target = attempt.write, None
    if isinstance(write, Bind):
        target = labels(write.node)
    elif isinstance(write, Create) and write.kind is CLAIMS:
        target = write.row.pool
    elif isinstance(write, Create) and write.kind is INSTANCES:
        machine = write.row.machine
        target = f"{machine.type.name}/{machine.zone}/{machine.capacity_type}"
    status = str(attempt.result.status)
    return Effect(verb=write.verb, kind=write.kind.name, name=labels(write.name), status=status, target=target)


def _spent(departed: Departed, labels: Labels) -> Spent:
    change = departed.change
    kind, name = (change.kind.name, labels(change.name)) if change else (None, None)
    return Spent(bound=departed.bound, process=departed.process, kind=kind, name=name, memory=departed.memory)


def moves_of(trace: Counterexample[State], labels: Labels) -> Iterator[Move]:
    """`labels` are those at the start."""
    for index, step in enumerate(trace.steps):
        labels = labels.after(step.label)
        yield evolve(move_of(step.label, labels), repeats=trace.loop is not None and index >= trace.loop)
