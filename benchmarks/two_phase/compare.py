"""Every checker on the same protocol."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import Bench, Measured, heading, show
from benchmarks.two_phase import peers
from benchmarks.two_phase.rules import state_count
from benchmarks.two_phase.spin import with_spin

_OURS = "benchmarks.two_phase.ours:search"


def compare(bench: Bench, managers: int, peers_python: str) -> None:
    heading(f"Two-phase commit, {managers} managers, no symmetry")
    expected = state_count(managers)

    def shown(name: str, measured: Measured) -> Measured:
        if measured.finished and (measured.states, measured.verdict) != (expected, "holds"):
            measured = measured._replace(verdict=f"failed: {measured.verdict}, and should hold in {expected:,} states")
        return show(name, measured)

    ours = shown("dovetail", bench.call(_OURS, managers))
    plain = {"plain Python, tuples": peers.plain, "plain Python, packed": peers.plain_packed}
    others = {name: shown(name, bench.call(search, managers)) for name, search in plain.items()}
    for name, search in (("minicheck", peers.with_minicheck), ("musil", peers.with_musil)):
        for python in (sys.executable, peers_python):
            if version := _version_with(python, name):
                others[name] = shown(f"{name}, on {version}", bench.call(search, managers, python=python))
                break
        else:
            print(f"{name}: skipped. To install it: python -m benchmarks.install_peers")
    if shutil.which("spin") and shutil.which("cc"):
        with TemporaryDirectory() as folder:
            others["SPIN"] = shown("SPIN", with_spin(bench, managers, Path(folder)))
    else:
        print("SPIN: skipped. It needs `spin` and `cc`.")
    for name, other in others.items():
        if ours.finished and other.finished:
            speed, memory = other.seconds / ours.seconds, ours.peak / other.peak
            print(f"dovetail against {name}: {speed:.2f}x the states a second, in {memory:.2f}x the memory")


def _version_with(python: str, module: str) -> str:
    """The version of an interpreter, or nothing if it is absent or lacks the module."""
    if not shutil.which(python):
        return ""
    script = f"import platform, {module}; print('Python', platform.python_version())"
    return subprocess.run([python, "-c", script], capture_output=True, text=True, check=False).stdout.strip()
