"""Time to a verdict, states, states a second and peak memory. Each case has a process of its own."""

from __future__ import annotations

import os
import platform
import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path

from benchmarks import commands, forecasts, install_peers, ladder, loading, targets
from benchmarks.cases import Bench, failures
from benchmarks.publishing import PUBLISHED, published
from benchmarks.two_phase.compare import compare

_PARTS = ("ladder", "baseline", "units", "two-phase", "gate", "simulate", "loading", "dumps")


def main() -> int:
    # Not click: this process is kept small, as its size is the least that any case can be seen to need.
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    option = parser.add_argument
    option("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)} (default: all)")
    option("--cap", type=float, default=900, metavar="SECONDS", help="for one case (default: %(default)s)")
    option("--ladder-cap", type=float, default=15, metavar="SECONDS", help="for one rung (default: %(default)s)")
    option("--baseline", default=targets.BASELINE, metavar="COMMIT", help="to compare with (default: %(default)s)")
    option("--quick", action="store_true", help="compare with it at sizes that take two minutes, and not fifteen")
    option("--many", type=int, default=20, metavar="N", help="nodes, with one reordering (default: %(default)s)")
    option("--audit", nargs="+", default=[], metavar="PATH", help="manifests to audit, each by itself")
    option(
        "--managers", type=int, choices=range(1, 11), default=8, metavar="N", help="in two-phase commit (default: 8)"
    )
    option("--peers-python", type=Path, default=install_peers.PYTHON, metavar="PATH", help="with minicheck and musil")
    option("--largest", type=int, default=8, metavar="N", help="no rung or target is larger (default: %(default)s)")
    option("--gate", nargs="+", default=[], metavar="PATH", help="scenarios for the gate (default: the bundled ones)")
    option("--nodes", nargs="+", type=int, default=[10, 30, 100], metavar="N", help="to simulate (default: 10 30 100)")
    option("--dump", type=float, default=2, metavar="MB", help="the smaller one to load (default: %(default)s)")
    option("--dumped", nargs="+", type=int, default=[12, 50, 500], metavar="N", help="nodes (default: 12 50 500)")
    option("--processor-time", action="store_true", help="report it instead of wall time, as on a busy machine")
    option("--publish", action="store_true", help=f"put the tables of {', '.join(PUBLISHED)} in docs/performance.md")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in _PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(_PARTS)}")

    bench = Bench(options.cap, options.processor_time)
    parts = {
        "ladder": lambda: ladder.climb(bench._replace(cap=options.ladder_cap), options.largest),
        "baseline": lambda: targets.against_baseline(
            bench, options.baseline, options.largest, options.gate, quick=options.quick
        ),
        "units": lambda: targets.in_units(bench, options.many, options.audit),
        "two-phase": lambda: compare(bench, options.managers, str(options.peers_python.absolute())),
        "gate": lambda: commands.gate(bench, options.gate),
        "simulate": lambda: commands.simulate(bench, options.nodes),
        "loading": lambda: loading.compare(bench, options.dump),
        "dumps": lambda: forecasts.compare(bench, options.dumped),
    }
    clock = "processor" if bench.processor_time else "wall"
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, {clock} time")
    targets.compile_source()
    for part in _PARTS:
        if part in (options.parts or _PARTS):
            with published(part) if options.publish and part in PUBLISHED else nullcontext():
                parts[part]()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
