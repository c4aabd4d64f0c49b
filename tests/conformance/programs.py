"""Finding the real programs, and running them so that none can outlive the tests."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import frozen

NEEDED = ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager")

_PATIENCE_SECONDS = 120

# The shell becomes the program, and leaves behind a watcher that kills them both when our end of its input closes.
# That covers the exits which run no Python: SIGTERM, SIGKILL, and pytest-xdist giving up on a worker.
_TETHER = 'exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@"'


class ExitedError(Exception):
    pass


def find(name):
    tools = Path(os.environ.get("DOVETAIL_TOOLS") or Path(__file__).parents[2] / ".tools").absolute()
    return shutil.which(name, path=tools / "bin") or shutil.which(name)


@frozen
class Program:
    name: str
    process: subprocess.Popen
    log: Path

    def check(self):
        if self.process.poll() is not None:
            last_words = self.log.read_text(errors="replace")[-2000:]
            raise ExitedError(f"{self.name} exited with {self.process.returncode}:\n{last_words}")


@contextmanager
def running(name, *arguments, folder):
    log = folder / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, name, find(name), *arguments],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder,
            # Nothing is inherited, so no KUBECONFIG, ETCD_* or proxy setting can point a program at a real cluster.
            env={"HOME": str(folder), "GOGC": "400"},
            start_new_session=True,
        )
    try:
        yield Program(name, process, log)
    finally:
        # Its data is thrown away, and an API server that is asked politely waits for its watches.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.stdin.close()
        process.wait()


def wait_for(what, attempt, programs=()):
    """The first true value of `attempt()`. Raises if one of the programs exits first."""
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.004
    while not (found := attempt()):
        for program in programs:
            program.check()
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {_PATIENCE_SECONDS} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return found
