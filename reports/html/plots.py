"""A chart of figures along a trace, as SVG coordinates. Each step has a column, and a figure holds across it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby, takewhile

from attrs import frozen

from dovetail.reports.result import Chart, Series

WIDTH, HEIGHT = 400, 94
LEFT, TOP, BOTTOM = 30, 8, 74
# Equal figures would hide each other.
_NUDGES = (0, 2.5, -2.5, 5, -5)


@frozen
class Line:
    series: Series
    path: str
    figures: tuple[str, ...]


@frozen
class Plot:
    column: float
    lines: tuple[Line, ...]
    ticks: tuple[tuple[float, str], ...]
    excess: str
    """The path around wherever the true figure is over its bound or under its floor."""

    def middle(self, step: int) -> float:
        return round(LEFT + (step + 0.5) * self.column, 1)


def plot(chart: Chart, steps: int) -> Plot:
    column = (WIDTH - LEFT) / (steps + 1)
    known = [value for series in chart.series for value in series.values if value is not None]
    most = max([*known, 0]) or 1

    def x(step: int) -> float:
        return round(LEFT + step * column, 1)

    def y(value: float) -> float:
        return round(BOTTOM - value / most * (BOTTOM - TOP), 1)

    def path(series: Series, index: int) -> str:
        nudge = 0 if series.role in ("bound", "floor") else _NUDGES[index % len(_NUDGES)]
        moves, step, drawing = [], 0, False
        for value, run in groupby(series.values):
            start, step = step, step + len(list(run))
            if value is not None:
                moves.append(f"{'L' if drawing else 'M'}{x(start)} {y(value) + nudge:g}H{x(step)}")
            drawing = value is not None
        return "".join(moves)

    roles = {series.role: series.values for series in chart.series}
    true = roles.get("true", ())
    # A dip below a floor is routine, as while a node is replaced. Only the one that the trace ends in is at fault.
    short = takewhile(lambda each: each[1] < each[2], reversed(_beside(true, roles.get("floor", ()))))
    over = (each for each in _beside(true, roles.get("bound", ())) if each[1] > each[2])
    excess = (f"M{x(step)} {y(value)}H{x(step + 1)}V{y(bound)}H{x(step)}z" for step, value, bound in (*over, *short))
    ticks: dict[float, str] = {}
    bounds = [value for value in roles.get("bound", ()) if value is not None]
    for value in (*bounds[-1:], 0, most, *sorted(set(known))):
        if all(abs(y(value) - other) >= 12 for other in ticks):
            ticks[y(value)] = _figure(value)
    lines = (Line(each, path(each, at), tuple(map(_figure, each.values))) for at, each in enumerate(chart.series))
    return Plot(column, tuple(lines), tuple(ticks.items()), "".join(excess))


def _beside(values: Sequence[float | None], bounds: Sequence[float | None]) -> list[tuple[int, float, float]]:
    """Each step that has both a value and a bound, with them."""
    pairs = enumerate(zip(values, bounds, strict=False))
    return [(step, value, bound) for step, (value, bound) in pairs if value is not None and bound is not None]


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:g}"
