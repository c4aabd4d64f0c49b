"""Measuring a case in a process of its own. Other interpreters load this too, so it needs only the standard library."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryFile
from typing import NamedTuple

MB = 10**6
OUT_OF_TIME = "unfinished: out of time"
_ROOT = Path(__file__).parents[1]
# A search that stops at its own cap can say how far it got, so it is given a while to do so.
_GRACE_SECONDS = 10


class CaseResult(NamedTuple):
    """What a case says of itself, leaving out its imports."""

    wall: float
    processor: float
    states: int
    verdict: str


class Clock:
    def __init__(self) -> None:
        self._wall, self._processor = time.perf_counter(), time.process_time()

    def result(self, states: int, verdict: str) -> CaseResult:
        return CaseResult(time.perf_counter() - self._wall, time.process_time() - self._processor, states, verdict)


class Measured(NamedTuple):
    seconds: float
    peak: int
    """The resident memory of the largest process, in bytes."""
    states: int = 0
    verdict: str = ""

    @property
    def finished(self) -> bool:
        return not self.verdict.startswith(("unfinished", "failed"))


class Bench(NamedTuple):
    cap: float
    """The seconds that one case may take."""
    processor_time: bool = False

    def call(self, case: Callable[..., CaseResult] | str, *arguments: object, python: str = sys.executable) -> Measured:
        """A case may be named as `module:function`, to keep its imports out of this process.

        They would count as the memory of every later case, since a child starts with its parent's peak.
        """
        name = case if isinstance(case, str) else f"{case.__module__}:{case.__name__}"
        measured, output = self.command([python, "-m", __name__, name, json.dumps(arguments)])
        if measured.verdict:
            return measured
        result = CaseResult(*json.loads(output))
        seconds = result.processor if self.processor_time else result.wall
        return Measured(seconds, measured.peak, result.states, result.verdict)

    def command(self, words: Sequence[str], folder: Path = _ROOT, exits: Sequence[int] = (0,)) -> tuple[Measured, str]:
        """The whole life of a process, and what it printed. There is a verdict only if it did not end well."""
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            started = time.perf_counter()
            process = subprocess.Popen(words, cwd=folder, stdout=output, stderr=errors, start_new_session=True)
            alarm = threading.Timer(self.cap + _GRACE_SECONDS, _kill, [process])
            alarm.start()
            try:
                _, status, usage = os.wait4(process.pid, 0)
            except KeyboardInterrupt:
                _kill(process)
                raise
            finally:
                alarm.cancel()
            wall = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode in exits:
                verdict = ""
            elif wall > self.cap + _GRACE_SECONDS:
                verdict = OUT_OF_TIME
            else:
                verdict = "failed: " + (errors.read().strip() or f"exit {process.returncode}").splitlines()[-1]
            seconds = usage.ru_utime + usage.ru_stime if self.processor_time else wall
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            return Measured(seconds, peak, verdict=verdict), output.read()


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


failures: list[str] = []
"""The cases shown so far that went wrong, as opposed to being slow."""


def heading(title: str) -> None:
    print(f"\n{title}\n{'':40}{'seconds':>9}{'states':>12}{'states/s':>12}{'peak MB':>9}  verdict", flush=True)


def show(name: str, measured: Measured) -> Measured:
    seconds, peak, states, verdict = measured
    counts = f"{states:12,}{states / seconds:12,.0f}" if states else " " * 24
    print(f"{name:40}{seconds:9.2f}{counts}{peak / MB:9.0f}  {verdict}", flush=True)
    if verdict.startswith("failed"):
        failures.append(name)
    return measured


if __name__ == "__main__":
    print(json.dumps(resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))
