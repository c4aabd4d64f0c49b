import signal
from typing import NamedTuple

import pytest
import yaml

from dovetail._cli import main
from dovetail.scenarios.finding import bundled


class Result(NamedTuple):
    code: int
    out: str
    err: str


def pytest_configure():
    # A shell starts a background job with SIGINT ignored. Every program that a test starts would inherit that, and
    # could not be stopped with Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def dovetail(capsys, monkeypatch):
    """Run the command in this process."""
    for name in ("COLUMNS", "FORCE_COLOR", "DOVETAIL_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main([str(each) for each in arguments])
        return Result(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def scenario(tmp_path):
    """Write a file in which two pods overrun a limit of one node, with these keys on top and no expectation."""

    def write(name="batch", **keys):
        head, *manifests = yaml.safe_load_all(bundled()["node-limit-batch"].read_text())
        del head["variants"], head["expect"]
        head |= {"name": name, "bounds": {"pauses": 0, "staleReads": 0}} | keys
        path = tmp_path / f"{name}.yaml"
        path.write_text(yaml.safe_dump_all([head, *manifests], sort_keys=False))
        return path

    return write
