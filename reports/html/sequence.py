"""The sequence chart: a lane for each actor and each store, and a row for each step."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from attrs import frozen

from dovetail.reports.console.trace import numbered
from dovetail.reports.result import Belief, Trace, TracedWrite, TraceStep

_KARPENTER = "Karpenter"
_STORES = {"memory": "memory", "api": "API server", "cloud": "cloud"}
# Karpenter as a whole acts only on what it remembers: a watch falls behind or catches up, or it restarts.
_STORE_ACTORS = {_KARPENTER: "memory", "cluster state": "memory", "cloud": "cloud"}
_MOST_UPRIGHT, _LONGEST_UPRIGHT, _LONGEST_NAME = 4, 11, 36


@frozen
class Lane:
    name: str
    is_store: bool


@frozen
class Arrow:
    start: int
    end: int
    label: str
    failed: bool


@frozen
class Row:
    number: int
    step: TraceStep
    lane: int
    arrows: tuple[Arrow, ...]
    paused: tuple[int, ...]
    """The lanes whose reconcile waits meanwhile."""
    news: tuple[Belief, ...]
    """The mistaken beliefs that this actor shows here for the first time, one for each object."""

    @property
    def pauses(self) -> bool:
        return self.step.departure is not None and self.step.departure.kind == "pause"


@frozen
class SequenceChart:
    lanes: tuple[Lane, ...]
    inside: int
    """This many lanes, from the left, are parts of Karpenter."""
    rows: tuple[Row, ...]
    loop: int

    @property
    def longest_name(self) -> int:
        return min(max(len(lane.name) for lane in self.lanes), _LONGEST_NAME)

    @property
    def is_crowded(self) -> bool:
        """Whether the lanes' names must be set aslant, as they would not fit side by side with no word broken."""
        words = (word for lane in self.lanes for word in lane.name.replace("-", " ").split())
        return len(self.lanes) > _MOST_UPRIGHT or any(len(word) > _LONGEST_UPRIGHT for word in words)

    @property
    def lead(self) -> list[list[Row]]:
        return _grouped(self.rows[: self.loop])

    @property
    def cycle(self) -> list[list[Row]]:
        return _grouped(self.rows[self.loop :])


def lay_out(trace: Trace) -> SequenceChart:
    lanes, inside = _lanes(trace.steps)
    rows = []
    shown: set[tuple[str, str, str]] = set()
    paused: set[int] = set()
    for number, step in numbered(trace):
        lane = lanes.index(_lane_of(step))
        news: dict[tuple[str, str, str], Belief] = {}
        for belief in () if step.folded else step.beliefs:
            if (key := (step.actor, belief.kind, belief.name)) not in shown:
                news.setdefault(key, belief)
        # The step that goes stale has not yet acted on what it missed.
        shown |= set() if step.departure else set(news)
        paused.discard(lane)
        arrows = tuple(_arrows(step, lane, lanes))
        rows.append(Row(number, step, lane, arrows, tuple(sorted(paused)), tuple(news.values())[:2]))
        if rows[-1].pauses:
            paused.add(lane)
    return SequenceChart(lanes, inside, tuple(rows), trace.stem)


def _lanes(steps: tuple[TraceStep, ...]) -> tuple[tuple[Lane, ...], int]:
    """Karpenter on the left and the rest of the world on the right, with the API server between them."""
    memory, api, cloud = (Lane(name, True) for name in _STORES.values())
    used = {_lane_of(step) for step in steps} | {_target(step, write) for step in steps for write in step.writes}
    actors = {_lane_of(step): step.process == _KARPENTER for step in steps if not _lane_of(step).is_store}
    left = [each for each in (memory,) if each in used] + [lane for lane, inside in actors.items() if inside]
    right = [lane for lane, inside in actors.items() if not inside] + [each for each in (cloud,) if each in used]
    return (*left, api, *right), len(left)


def _lane_of(step: TraceStep) -> Lane:
    return Lane(_STORE_ACTORS[step.actor], True) if step.actor in _STORE_ACTORS else Lane(step.actor, False)


def _target(step: TraceStep, write: TracedWrite) -> Lane | None:
    """Only Karpenter's memory has a lane."""
    if write.store not in _STORES or (write.store == "memory" and step.process != _KARPENTER):
        return None
    return Lane(_STORES[write.store], True)


def _arrows(step: TraceStep, start: int, lanes: tuple[Lane, ...]) -> Iterator[Arrow]:
    """At most one to each side, or they would hide each other. The first write is the one that the step tells of."""
    sides = set()
    for write in step.writes:
        target = _target(step, write)
        end = start if target is None else lanes.index(target)
        if end != start and (end > start) not in sides:
            sides.add(end > start)
            yield Arrow(start, end, _label(write), failed=write.status != "ok")


def _label(write: TracedWrite) -> str:
    if write.store == "cloud" and write.kind == "instance":
        stops = any((each.field, each.after) == ("phase", "stopping") for each in write.fields)
        return "launch" if write.verb == "create" else "terminate" if stops else ""
    return write.verb if write.store == "api" else ""


def _grouped(rows: tuple[Row, ...]) -> list[list[Row]]:
    return [list(group) for _, group in groupby(rows, key=lambda row: row.step.folded)]
