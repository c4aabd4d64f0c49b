"""Making one real reconcile take the course of a step of the model: its order of writes, its faults and its pause."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count

from attrs import evolve, frozen

from dovetail.confirm.calls import Call, answer, answer_aside, let_through, preview, serve, wait
from dovetail.confirm.cluster import RealCluster
from dovetail.confirm.comparing import COMPARED, fields_of, is_visible
from dovetail.confirm.counterparts import READS, Counterpart
from dovetail.confirm.protocol import CALL, READ, REPLY, START, Gate, Reconcile
from dovetail.confirm.staleness import Staleness
from dovetail.controllers.cluster.pool_state import COUNTED
from dovetail.controllers.cluster.state import KNOWN_CLAIMS, STATE_NODES
from dovetail.controllers.disruption.commands import LOOP
from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, MACHINE, NODES
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.machines import Condition, NodeClaim
from dovetail.explorer.runtime.bounds import EARLY_TIMERS, LOST_REPLY, PAUSES, RESTART, STALE_READS, WRITE_ERROR
from dovetail.explorer.runtime.monitors import Attempt, Departed, Record, Restarted
from dovetail.explorer.runtime.names import generated
from dovetail.explorer.runtime.writes import Create, Patch, Write

_NO_FAULTS = (PAUSES, STALE_READS, EARLY_TIMERS, RESTART)


@frozen
class Expected:
    """A write of the model's that must show on the real cluster. `at` is its index among the step's entries."""

    at: int
    attempt: Attempt
    fault: str | None

    @property
    def row(self) -> object:
        """What a create is meant to leave."""
        change, write = self.attempt.change, self.attempt.write
        return (change.after if change else write.row) if isinstance(write, Create) else None

    def is_like(self, call: Call) -> bool:
        return (call.verb, call.kind) == (self.attempt.write.verb, self.attempt.write.kind)

    def fails_anyway(self, call: Call) -> bool:
        """The model's fault can strike a write that the store would have refused, as for a stale lock."""
        is_same = self.is_like(call) and call.name == self.attempt.write.name
        return is_same and self.attempt.change is None and bool(call.gate.refusal)

    def is_met_by(self, call: Call) -> bool:
        write, change = self.attempt.write, self.attempt.change
        if not self.is_like(call) or not (call.name == write.name or isinstance(write, Create)):
            return False
        if isinstance(write, Create):
            made = call.change and call.change.after
            # A fault can make an instance one that stalls.
            wanted = evolve(self.row, stalls_at=None) if hasattr(self.row, "stalls_at") else self.row  # type: ignore[misc]
            return fields_of(write.kind, made) == fields_of(write.kind, wanted)
        if change is None:
            # A claim's metadata is patched before its status. If the model has the first at all, it is empty.
            return not isinstance(write, Patch) or is_visible(call.change) == bool(write.changes)
        return call.change is not None and fields_of(write.kind, call.change.after) == fields_of(
            write.kind, change.after
        )


def _expected_of(record: Record) -> Iterator[Expected]:
    fault = None
    for at, entry in enumerate(record.entries):
        if isinstance(entry, Departed) and entry.bound not in _NO_FAULTS:
            fault = entry.bound
        elif isinstance(entry, Attempt):
            if entry.write.kind in COMPARED and (fault or is_visible(entry.change)):
                yield Expected(at, entry, fault)
            fault = None


class Forcing:
    """Opens the gates of one reconcile until it has done what a step does, or its time is up.

    Karpenter is never made to write anything. Where it writes something else, that is let through too, and the caller
    finds the difference.
    """

    def __init__(
        self,
        cluster: RealCluster,
        staleness: Staleness,
        counterpart: Counterpart,
        reconcile: Reconcile,
        record: Record,
        *,
        sleeps: bool = False,
    ) -> None:
        """If the step `sleeps`, it ends with the reconcile asleep."""
        self._cluster, self._staleness, self._counterpart, self._reconcile = cluster, staleness, counterpart, reconcile
        self._record, self._sleeps = record, sleeps
        self._pending = list(_expected_of(record))
        self._points = [point for each in record.entries if isinstance(each, Departed) for point in each.at]
        self._reads = {READS[point.name] for point in self._points if point.name in READS}
        self._end = next((at for at, each in enumerate(record.entries) if isinstance(each, Restarted)), None)
        self._followed = 0
        """How many of the step's entries `staleness` has been told."""
        self._failing: set[tuple[str, str, str]] = set()
        """A failed write fails again on each of Karpenter's own quick retries. So does a delete whose reply is lost."""
        self._kept: set[tuple[str, str, str]] = set()
        """The replies that stay held when the step ends."""
        self._looked = record.resumed and reconcile not in cluster.running
        """The reconcile has had its chance to read the cluster."""
        self._goes_on = record.resumed and reconcile in cluster.running
        """The step ends with this reconcile. If Karpenter has broken a tie another way, it may write less."""
        self._stops_at_retry = False
        """The last write's reply is lost, so the step ends at the read with which its retry begins."""
        self._retrying = False
        """Its last call has failed."""
        self._strayed = False
        """It has left the step's course, so nothing more is held back from it."""

    def run(self, wait_for_it: Callable[[float], None]) -> None:
        """`wait_for_it` lets at most so many seconds pass, before the reconcile has done anything."""
        cluster = self._cluster
        self._follow()
        deadline = cluster.now + self._patience()
        while True:
            serve(cluster)
            if opening := next(self._openings(), None):
                opening()
            elif self._is_over() or (cluster.now >= deadline and not self._backs_off):
                break
            elif self._looked and self._reconcile in cluster.running:
                wait(cluster, 1)
            else:
                wait_for_it(deadline - cluster.now)
            self._retrying &= self._reconcile in cluster.running
        self._pending.clear()
        # The model can pause after its creator has entered a claim in cluster state, where the host has no gate. The
        # real entry then comes late, so the informer must not see the claim change before it has.
        late = (self._created(each) for each in self._gates(REPLY) if each.request in self._kept)
        self._staleness.late[self._reconcile] = {name for name in late if name and self._enters(name)}
        self._follow()

    def run_whole(self) -> None:
        """Run the reconcile, which waits at its start or is under way, to its end."""
        cluster, self._strayed, self._looked, self._pending = self._cluster, True, True, []
        for gate in list(self._gates(START)):
            let_through(cluster, gate)
        deadline = cluster.now + self._counterpart.patience
        while self._reconcile in cluster.running and cluster.now < deadline:
            serve(cluster)
            if opening := next(self._openings(), None):
                opening()
            elif self._reconcile in cluster.running:
                wait(cluster, 1)
        serve(cluster)

    def _patience(self) -> int:
        if self._pending or self._points or self._sleeps or self._record.resumed:
            return self._counterpart.patience
        remembers = any(isinstance(each, Attempt) and each.change for each in self._record.entries)
        return self._counterpart.quiet_patience if remembers else 0

    @property
    def _pausing(self) -> bool:
        return bool(self._points) and not self._pending and not self._strayed

    @property
    def _backs_off(self) -> bool:
        """Whether it is asleep between two tries of a write."""
        return self._retrying and not any(each.reconcile == self._reconcile for each in self._cluster.gates)

    def _gates(self, at: str) -> Iterator[Gate]:
        return (each for each in self._cluster.gates if each.reconcile == self._reconcile and each.at == at)

    def _is_over(self) -> bool:
        running = self._reconcile in self._cluster.running
        if self._goes_on and not running:
            return True
        if self._pending or not self._looked or (running and self._backs_off):
            return False
        return running or self._strayed or not self._sleeps

    def _openings(self) -> Iterator[Callable[[], None]]:
        """What may be opened now, the most fitting first."""
        cluster = self._cluster
        for gate in self._gates(REPLY):
            if not self._keeps(gate):
                yield lambda: self._pass(gate)  # noqa: B023
        for expected in self._pending:
            for gate in self._gates(CALL):
                like = expected.row if gate.kind == expected.attempt.write.kind.name else None
                call = preview(cluster, gate, like)
                if expected.is_met_by(call) or (expected is self._pending[0] and expected.fails_anyway(call)):
                    yield lambda: self._answer(call, expected)  # noqa: B023
        calls = [preview(cluster, gate) for gate in self._gates(CALL)]
        for call in calls:
            if (
                call.gate.request in self._failing
                or call.reads
                or not (is_visible(call.change) or self._pauses_at(call))
            ):
                yield lambda: self._answer(call, None)  # noqa: B023
        for gate in self._gates(READ):
            if not (self._stops_at_retry or (self._pausing and gate.caller in self._reads)):
                yield lambda: self._pass(gate)  # noqa: B023
        if not (self._strayed or self._goes_on) and (self._pending or not self._looked or self._sleeps):
            for gate in self._gates(START):
                yield lambda: self._pass(gate)  # noqa: B023
        for call in () if self._pausing or self._kept else calls:
            yield lambda: self._answer_unexpected(call)  # noqa: B023

    def _pauses_at(self, call: Call) -> bool:
        """A write that the model lacks can come before the pause, as a Node's label does before its drain."""
        befores = [point.before for point in self._points]
        elsewhere = all(
            isinstance(each, Write) and each.kind in COMPARED and each.kind != call.kind for each in befores
        )
        return self._pausing and not elsewhere

    def _pass(self, gate: Gate) -> None:
        self._looked |= gate.at != START or not self._counterpart.batches
        let_through(self._cluster, gate)

    def _answer_unexpected(self, call: Call) -> None:
        """It may be Karpenter's own choice among ties, so it takes the place of a write of its kind."""
        expected = next((each for each in self._pending if each.is_like(call)), None)
        if expected is None:
            self._strayed = True
            self._pending.clear()
        like = expected.row if expected else self._one_more(call)
        self._answer(preview(self._cluster, call.gate, like), expected)

    def _one_more(self, call: Call) -> NodeClaim | None:
        """Another order of pods can need more claims. Each takes the name that the model would give it."""
        if (call.verb, call.kind) != ("create", CLAIMS) or call.change is None:
            return None
        truth = self._cluster.truth
        names = (generated(MACHINE, number) for number in count())
        taken = {*truth[CLAIMS], *truth[NODES], *truth[INSTANCES]}
        free = next(name for name in names if name not in taken)
        claim: NodeClaim = call.change.after
        return evolve(claim, name=free)

    def _answer(self, call: Call, expected: Expected | None) -> None:
        gate = call.gate
        fault = expected.fault if expected else WRITE_ERROR if gate.request in self._failing else None
        if (fault == WRITE_ERROR and call.verb != "create") or (fault and call.verb == "delete"):
            self._failing.add(gate.request)
        replies = {each.request for each in self._gates(REPLY)}
        succeeds = answer(self._cluster, call, fault) if self._record.entries else answer_aside(self._cluster, call)
        self._looked, self._retrying = True, not succeeds
        # A write that the model lacks can cause a conflict, and then the next reconcile does the step's work.
        self._goes_on &= not gate.refusal
        if expected:
            # Another order of pods can need fewer claims, and then no later pass makes up the rest.
            self._goes_on |= (call.verb, call.kind) == ("create", CLAIMS)
            self._pending.remove(expected)
            if self._outruns_informer(call):
                self._pass(next(each for each in self._gates(REPLY) if each.request == gate.request))
            if not self._pending and self._stops_after(expected):
                self._stops_at_retry = fault == LOST_REPLY
                self._kept |= set() if fault else {each.request for each in self._gates(REPLY)} - replies
            self._follow()

    def _outruns_informer(self, call: Call) -> bool:
        """Whether a static pool marks a claim that it has removed before the informer has seen it go."""
        attempts = (each for each in self._record.entries if isinstance(each, Attempt) and not each.result.ok)
        return any((each.write.kind, each.write.name) == (COUNTED, call.name) for each in attempts)

    def _stops_after(self, last: Expected) -> bool:
        """Whether the step ends between its last write and whatever Karpenter reads or remembers next.

        If the model has gone on to mark or unmark a node, so must Karpenter, although no gate can hold it after that.
        """
        if self._points:
            later = (each for each in self._record.entries[last.at :] if isinstance(each, Attempt))
            marks = any(each.write.kind is STATE_NODES for each in later)
            return not (marks or any(point.name in READS or _is_request(point.before) for point in self._points))
        # Upstream's loop goes straight on after it has cleaned up, where the model takes another step.
        return self._counterpart.model == LOOP and _cleans_up(last) and not self._sleeps

    def _keeps(self, reply: Gate) -> bool:
        if self._strayed:
            return False
        created = self._created(reply)
        return reply.request in self._kept or bool(self._points and created and not self._enters(created))

    def _created(self, reply: Gate) -> str | None:
        """The claim that a reply tells of. One that failed still has only the start of a name."""
        made = (reply.verb, reply.kind) == ("create", CLAIMS.name) and not reply.name.endswith("-")
        return self._cluster.names.model(MACHINE, reply.name) if made else None

    def _enters(self, claim: str) -> bool:
        """Whether the step enters a claim in cluster state."""
        writes = (each.write for each in self._record.entries if isinstance(each, Attempt))
        return any((write.kind, write.name) == (KNOWN_CLAIMS, claim) for write in writes)

    def _follow(self) -> None:
        """Take in the stale reads up to the next write that is still to come."""
        until = self._pending[0].at if self._pending else self._end
        entries = self._record.entries[self._followed : until]
        self._followed += len(entries)
        self._staleness.follow(entries, self._reads)


def _is_request(effect: object) -> bool:
    return isinstance(effect, Write) and effect.kind in COMPARED


def _cleans_up(last: Expected) -> bool:
    change = last.attempt.change
    if change is None or change.before is None or change.after is None:
        return False
    if change.kind is NODES:
        return DISRUPTED not in change.after.taints
    return change.kind is CLAIMS and not change.after.has(Condition.DISRUPTION_REASON)
