"""A chart of figures along a trace, as SVG coordinates. Each step has a column, and a figure holds across it."""

from __future__ import annotations

from itertools import groupby

from attrs import frozen

from dovetail.reports.result import Chart, Series

WIDTH, HEIGHT = 400, 112
LEFT, TOP, BOTTOM = 30, 8, 92
# Equal figures would hide each other.
_NUDGES = {"seen": 2.5, "other": -2.5}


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
    """The path around wherever the true figure is over its bound."""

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

    def path(series: Series) -> str:
        moves, step, drawing = [], 0, False
        for value, run in groupby(series.values):
            start, step = step, step + len(list(run))
            if value is not None:
                moves.append(
                    f"{'L' if drawing else 'M'}{x(start)} {y(value) + _NUDGES.get(series.role, 0):g}H{x(step)}"
                )
            drawing = value is not None
        return "".join(moves)

    roles = {series.role: series.values for series in chart.series}
    excess = (
        f"M{x(step)} {y(value)}H{x(step + 1)}V{y(bound)}H{x(step)}z"
        for step, (value, bound) in enumerate(zip(roles.get("true", ()), roles.get("bound", ()), strict=False))
        if value is not None and bound is not None and value > bound
    )
    ticks: dict[float, str] = {}
    bounds = [value for value in roles.get("bound", ()) if value is not None]
    for value in (*bounds[-1:], 0, most, *sorted(set(known))):
        if all(abs(y(value) - other) >= 12 for other in ticks):
            ticks[y(value)] = _figure(value)
    lines = (Line(series, path(series), tuple(map(_figure, series.values))) for series in chart.series)
    return Plot(column, tuple(lines), tuple(ticks.items()), "".join(excess))


def _figure(value: float | None) -> str:
    return "none" if value is None else f"{value:g}"
