import subprocess
import sys

import pytest

from dovetail._options import size
from dovetail._version import VERSION


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "dovetail", "explore", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    assert "click" in packages
    assert packages.isdisjoint({"attrs", "controllers", "explorer", "networkx", "reports", "rich", "scenarios", "yaml"})
    assert "--max-memory SIZE" in result.stdout


def test_version(dovetail):
    assert dovetail("--version") == (0, f"dovetail {VERSION}\n", "")


def test_no_command_shows_the_commands(dovetail):
    code, _, err = dovetail()
    assert code == 2
    assert "explore" in err


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--max-states", "0"),
        ("--max-time", "nan"),
        ("--max-time", "0.0"),
        ("--max-memory", "lots"),
        ("--workers", "-1"),
        ("--behavior", "softLimits"),
    ],
)
def test_a_bad_value_is_named_with_its_option(dovetail, option, value):
    code, out, err = dovetail("explore", "node-limit-batch", option, value)
    assert (code, out) == (2, "")
    assert err.startswith(f"error: Invalid value for '{option}': '{value}' is not")


@pytest.mark.parametrize(("text", "expected"), [("512", 512), ("500M", 5 * 10**8), ("1.5GiB", 3 * 2**29)])
def test_sizes_use_the_units_of_kubernetes(text, expected):
    assert size(text) == expected
