"""The sequence chart: a lane for each actor and each store, and a row for each step."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from attrs import frozen

from reports.result import Belief, Trace, TraceStep, Write

_KARPENTER = "Karpenter"
_STORES = {"memory": "memory", "api": "API server", "cloud": "cloud"}
_STORE_ACTORS = {"cluster state": "memory", "cloud": "cloud"}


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
    folded: bool


@frozen
class Chart:
    lanes: tuple[Lane, ...]
    inside: int
    """This many lanes, from the left, are parts of Karpenter."""
    rows: tuple[Row, ...]
    loop: int

    @property
    def lead(self) -> list[list[Row]]:
        return _grouped(self.rows[: self.loop])

    @property
    def cycle(self) -> list[list[Row]]:
        return _grouped(self.rows[self.loop :])

    @property
    def turning_points(self) -> list[Row]:
        """The race in a few lines: each departure, the first step to go by a mistaken view, and the last write."""
        open_ = [row for row in self.rows if not row.folded]
        chosen = {row.number: row for row in open_ if row.step.departure}
        misled = [row for row in open_ if row.news and not row.step.departure]
        chosen |= {row.number: row for row in misled[-2:]}
        if not chosen or len(open_) < 8:
            return []
        last = next((row for row in reversed(open_) if any(each.store != "memory" for each in row.step.writes)), None)
        if self.loop < len(self.rows) or last is None or last.number < max(chosen):
            last = open_[-1]
        return [row for _, row in sorted((chosen | {last.number: last}).items())]


def lay_out(trace: Trace) -> Chart:
    steps = trace.steps
    loop = len(steps) if trace.loop is None else trace.loop
    lanes, inside = _lanes(steps)
    hidden_cycle = all(step.folded for step in steps[loop:])
    rows = []
    shown: set[tuple[str, str, str]] = set()
    paused: set[int] = set()
    for index, step in enumerate(steps):
        lane = lanes.index(_lane_of(step))
        folded = step.folded and not step.departure and not (hidden_cycle and index >= loop)
        news: dict[tuple[str, str, str], Belief] = {}
        for belief in () if folded else step.beliefs:
            if (key := (step.actor, belief.kind, belief.name)) not in shown:
                news.setdefault(key, belief)
        # The step that goes stale has not yet acted on what it missed.
        shown |= set() if step.departure else set(news)
        paused.discard(lane)
        arrows = tuple(_arrows(step, lane, lanes))
        rows.append(Row(index + 1, step, lane, arrows, tuple(sorted(paused)), tuple(news.values())[:2], folded))
        if step.departure and step.departure.kind == "pause":
            paused.add(lane)
    return Chart(lanes, inside, tuple(rows), loop)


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


def _target(step: TraceStep, write: Write) -> Lane | None:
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
            yield Arrow(start, end, write.verb, failed=write.status != "ok")


def _grouped(rows: tuple[Row, ...]) -> list[list[Row]]:
    return [list(group) for _, group in groupby(rows, key=lambda row: row.folded)]
