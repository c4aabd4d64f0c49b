"""Every checker on the same protocol."""

from __future__ import annotations

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import Bench, Measured, heading, show
from benchmarks.two_phase import peers
from benchmarks.two_phase.rules import state_count
from benchmarks.two_phase.spin import with_spin

_OURS = "benchmarks.two_phase.ours:search"


@cache
def plain_searches(bench: Bench, managers: int) -> dict[str, Measured]:
    """The yardsticks, which are measured once for all parts."""
    return {
        "plain Python, tuples": bench.call(peers.plain, managers),
        "plain Python, packed": bench.call(peers.plain_packed, managers),
    }


def compare(bench: Bench, managers: int, peers_python: str) -> None:
    heading(f"Two-phase commit, {managers} managers, no symmetry")
    expected = state_count(managers)

    def shown(name: str, measured: Measured) -> Measured:
        if measured.finished and (measured.states, measured.verdict) != (expected, "holds"):
            measured = measured._replace(verdict=f"failed: {measured.verdict}, and should hold in {expected:,} states")
        return show(name, measured)

    ours = {
        name: shown(f"dovetail, {name}", bench.call(_OURS, managers, in_bulk))
        for name, in_bulk in (("in bulk", True), ("step by step", False))
    }
    others = {name: shown(name, measured) for name, measured in plain_searches(bench, managers).items()}
    for name, search in (("minicheck", peers.with_minicheck), ("musil", peers.with_musil)):
        python = next((each for each in (sys.executable, peers_python) if _can_import(each, name)), None)
        if python:
            others[name] = shown(name, bench.call(search, managers, python=python))
        else:
            print(f"{name}: skipped. Install it for Python 3.12, and name that interpreter with --peers-python.")
    if shutil.which("spin") and shutil.which("cc"):
        with TemporaryDirectory() as folder:
            others["SPIN"] = shown("SPIN", with_spin(bench, managers, Path(folder)))
    else:
        print("SPIN: skipped. It needs `spin` and `cc`.")
    for way, mine in ours.items():
        for name, other in others.items():
            if mine.finished and other.finished:
                speed, memory = other.seconds / mine.seconds, mine.peak / other.peak
                print(f"{way} against {name}: {speed:.2f}x the states a second, in {memory:.2f}x the memory")


def _can_import(python: str, module: str) -> bool:
    return subprocess.run([python, "-c", f"import {module}"], capture_output=True, check=False).returncode == 0
