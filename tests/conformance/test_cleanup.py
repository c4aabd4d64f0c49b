"""However the tests end, the programs end with them; and without the programs, the tests say so."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.conformance.programs import wait_for

ROOT = Path(__file__).parents[2]

# A stand-in for a server. It holds a named pipe open, so the reader sees the end of the pipe exactly when it is dead.
_HOLDER = """
import sys
from pathlib import Path
from tests.conformance.programs import running

with running("sh", "-c", "exec >alive; echo up; exec /bin/sleep 600", folder=Path(sys.argv[1])):
    if sys.stdin.readline() == "fail\\n":
        raise RuntimeError("a test failed")
"""


@pytest.mark.parametrize("ending", ["pass", "fail", "SIGINT", "SIGTERM", "SIGKILL"])
def test_a_program_ends_with_whoever_started_it(tmp_path, ending):
    os.mkfifo(tmp_path / "alive")
    pipe = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        with suppress(BlockingIOError):
            return os.read(pipe, 100)

    command = [sys.executable, "-c", _HOLDER, str(tmp_path)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as holder:
        wait_for("the program to start", read)
        assert read() is None
        if ending.startswith("SIG"):
            holder.send_signal(getattr(signal, ending))
        else:
            print(ending, file=holder.stdin, flush=True)
    wait_for("the program to end", lambda: read() == b"")
    os.close(pipe)
    assert (holder.returncode == 0) == (ending == "pass")


@pytest.mark.parametrize(("required", "status", "summary"), [("", 0, "1 skipped"), ("1", 1, "1 error")])
def test_missing_programs_are_a_skip_unless_they_are_required(tmp_path, required, status, summary):
    test = "tests/conformance/test_placement.py::test_both_schedulers_find_the_same_nodes_feasible"
    settings = {"PATH": str(tmp_path), "DOVETAIL_TOOLS": str(tmp_path), "DOVETAIL_REQUIRE_TOOLS": required}
    command = [sys.executable, "-m", "pytest", "-ra", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    assert done.returncode == status
    assert summary in done.stdout
    assert "run `make programs`" in done.stdout
