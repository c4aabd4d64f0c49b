"""The command as a process of its own: on a terminal, in a pipe, and interrupted."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.checking.jobs import ENDLESS

COMMAND = [sys.executable, "-m", "dovetail"]


@contextmanager
def on_a_terminal(*arguments):
    """The command's process, and a function that reads its terminal up to a pattern, or to the end."""
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "PYTHONIOENCODING": "utf-8"}
    # The cap only keeps a failing test from running for ever.
    command = [*COMMAND, *map(str, arguments), "--max-time", "120"]
    process = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment, start_new_session=True)
    os.close(theirs)

    def read(until=None):
        seen = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while not (until and re.search(until, seen)) and (more := os.read(ours, 4096)):
                seen += more
        return seen.decode(errors="replace")

    try:
        yield process, read
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        os.close(ours)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["explore"], 1),
        (["gate", "--workers", "1"], 3),
        (["gate", "--workers", "2"], 3),
    ],
)
def test_ctrl_c_reports_what_is_known_as_inconclusive(scenario, tmp_path, arguments, count):
    path, report = scenario(**ENDLESS, variants={"second": {}, "third": {}}), tmp_path / "report.json"
    with on_a_terminal(*arguments, path, "-o", f"json={report}") as (process, read):
        assert " states" in read(until=rb"\d{3} states")
        # This is what a terminal does on Ctrl-C.
        os.killpg(process.pid, signal.SIGINT)
        rest = read()
        assert process.wait() == 3
    assert "inconclusive" in rest
    assert "Traceback" not in rest
    runs = json.loads(report.read_text())["runs"]
    assert [run["complete"] for run in runs] == [False] * count
    assert {each["verdict"] for run in runs for each in run["properties"]} == {"inconclusive"}
    assert all("interrupt" in each["message"].lower() for run in runs for each in run["properties"])
    assert sum(run["stats"]["states"] for run in runs) >= 100


def test_workers_end_with_a_command_that_is_killed(scenario):
    with on_a_terminal("gate", scenario(**ENDLESS, variants={"second": {}}), "--workers", "2") as (process, read):
        assert " states" in read(until=rb"\d{3} states")
        process.kill()
        # The terminal ends only when no process has it open any more.
        assert "Traceback" not in read()
        assert process.wait() == -signal.SIGKILL


@pytest.mark.parametrize("options", [[], ["-o", "json"]])
def test_a_closed_pipe_changes_neither_the_exit_code_nor_the_files(scenario, tmp_path, options):
    reader, writer = os.pipe()
    os.close(reader)
    path, report = scenario(expect={"nodes-within-limit": "violated"}), tmp_path / "report.json"
    command = [*COMMAND, "explore", path, *options, "-o", f"json={report}"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
    assert json.loads(report.read_text())["runs"][0]["complete"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_no_defect(scenario):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*COMMAND, "explore", scenario()], stdout=full, stderr=subprocess.PIPE, check=False)
    assert result.returncode == 2
    assert b"cannot write the output" in result.stderr


def test_an_ascii_pipe_gets_plain_text(scenario):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii", "FORCE_COLOR": ""}
    result = subprocess.run([*COMMAND, "explore", scenario()], capture_output=True, env=environment, check=False)
    assert (result.returncode, result.stderr) == (1, b"")
    assert b"\nx nodes-within-limit  " in result.stdout
