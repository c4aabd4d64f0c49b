"""Time to a verdict, states, states a second and peak memory. Each case has a process of its own."""

from __future__ import annotations

import os
import platform
import shutil
import sys
from argparse import ArgumentParser
from pathlib import Path

from benchmarks import commands, ladder, loading
from benchmarks.cases import Bench, failures
from benchmarks.two_phase.compare import compare

_PARTS = ("ladder", "targets", "two-phase", "gate", "simulate", "loading")


def main() -> int:
    # Not click: this process is kept small, as its size is the least that any case can be seen to need.
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    option = parser.add_argument
    option("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)} (default: all)")
    option("--cap", type=float, default=120, metavar="SECONDS", help="for one case (default: %(default)s)")
    option("--ladder-cap", type=float, default=15, metavar="SECONDS", help="for one rung (default: %(default)s)")
    option("--target-cap", type=float, default=30, metavar="SECONDS", help="for one target (default: %(default)s)")
    option(
        "--managers", type=int, choices=range(1, 11), default=8, metavar="N", help="in two-phase commit (default: 8)"
    )
    option("--peers-python", default=sys.executable, metavar="PATH", help="an interpreter with minicheck and musil")
    option("--processor-time", action="store_true", help="report it instead of wall time, as on a busy machine")
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in _PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(_PARTS)}")
    peers_python = shutil.which(options.peers_python)
    if peers_python is None:
        parser.error(f"--peers-python: cannot run {options.peers_python!r}")

    bench = Bench(options.cap, options.processor_time)
    parts = {
        "ladder": lambda: ladder.climb(bench._replace(cap=options.ladder_cap)),
        "targets": lambda: ladder.targets(bench, options.managers, options.target_cap),
        "two-phase": lambda: compare(bench, options.managers, str(Path(peers_python).absolute())),
        "gate": lambda: commands.gate(bench),
        "simulate": lambda: commands.simulate(bench),
        "loading": lambda: loading.compare(bench),
    }
    clock = "processor" if bench.processor_time else "wall"
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, {clock} time")
    for part in _PARTS:
        if part in (options.parts or _PARTS):
            parts[part]()
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
