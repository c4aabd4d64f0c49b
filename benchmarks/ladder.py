"""Karpenter scenarios by size, with the memo and the reductions on and off."""

from __future__ import annotations

from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.cases import Bench, Measured, heading, show

_TITLES = {
    "new_nodes": "new nodes",
    "drifted": "drifted, budget 1",
    "pipelined": "pipelined, budget 2",
    "gang": "gang",
}
_SIZES = {"new_nodes": range(1, 9), "drifted": range(1, 7), "pipelined": range(1, 4), "gang": range(2, 7)}


def _search(bench: Bench, family: str, size: int, *, reduced: bool) -> Measured:
    with TemporaryDirectory() as folder:
        return bench.call("benchmarks.clusters:search", family, size, folder, reduced, bench.cap)


def climb(bench: Bench, largest: int) -> None:
    """Each way of searching leaves a ladder at the first size that it cannot finish."""
    heading("The ladder, with one departure")
    ratios = {}
    for family, sizes in _SIZES.items():
        comparing = True
        for size in range(sizes.start, min(sizes.stop, largest + 1)):
            name = f"{_TITLES[family]}: {size}"
            default = show(name, _search(bench, family, size, reduced=True))
            if not default.finished:
                break
            if comparing:
                off = _search(bench, family, size, reduced=False)
                if off.finished and off.verdict != default.verdict:
                    off = off._replace(verdict=f"failed: the verdicts differ ({off.verdict})")
                comparing = show("  with no memo or reductions", off).finished
                if comparing:
                    ratios[name] = off.seconds / default.seconds
    for name, ratio in ratios.items():
        print(f"{name}: {ratio:.1f}x as fast by default")
    if ratios:
        print(f"Geometric mean of the {len(ratios)} sizes that both finish: {geometric_mean(ratios.values()):.1f}x")
