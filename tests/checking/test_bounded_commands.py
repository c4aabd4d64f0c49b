"""`--reorderings` and `--max-total-time`."""

import json

import pytest

from dovetail.checking.check import check, with_bounds
from dovetail.scenarios.loader import load


def verdicts(name, variant, reorderings):
    run = check(with_bounds(load(name, variant=variant), reorderings=reorderings)).run
    return [(each.verdict, each.inevitable) for each in run.properties]


def test_the_verdicts_that_depend_on_the_order_of_machines_are_found_with_one_reordering():
    assert verdicts("pipelined-overrun", "concurrent-workers", 0) == [("holds", None)]
    assert verdicts("pipelined-overrun", "concurrent-workers", 1) == [("violated", None)]
    assert verdicts("orphaned-command", None, 1) == [("violated", None)] * 2


def test_every_format_names_the_bound(dovetail, tmp_path):
    formats = ("json", "html", "junit", "sarif", "markdown")
    outputs = [word for each in formats for word in ("-o", f"{each}={tmp_path / each}")]
    result = dovetail("explore", "node-limit-batch", "--variant", "reserved", "--reorderings", 1, *outputs)
    assert result.code == 0
    assert "up to 1 reordering" in " ".join(result.out.split())
    assert json.loads((tmp_path / "json").read_text())["runs"][0]["bounds"]["reorderings"] == 1
    assert [each for each in formats[1:] if "up to 1 reordering" not in (tmp_path / each).read_text()] == []


@pytest.mark.parametrize("command", ["gate", "compare", "fix"])
def test_a_command_that_is_out_of_time_is_inconclusive_and_has_told_of_each_search(dovetail, command):
    result = dovetail(command, "node-limit-batch", "--max-total-time", "0.001", "--workers", 1)
    assert result.code == 3
    assert result.err.startswith("[1/")
    assert "inconclusive" in result.err


def test_results_are_shown_as_they_come_from_workers(dovetail):
    result = dovetail("gate", "launch-loop", "--max-total-time", 600, "--workers", 2)
    assert result.code == 0
    assert "launch-loop: cluster-settles violated" in result.err
