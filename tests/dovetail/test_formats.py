import json

import pytest

from reports.formats import FORMATS
from tests.reports.readers import charts_in, junit_outcomes, sarif_run

RESERVED = ("--behavior", "claimCreation=reserved")
NO_WAY_OUT = ("--behavior", "claimCreation=parallel", "--behavior", "countPlannedNodes=false")


@pytest.mark.parametrize(
    ("command", "options", "code"),
    [
        ("explore", (), 1),
        ("gate", (), 1),
        ("gate", ("--max-states", 2), 3),
        ("compare", (), 0),
        ("compare", RESERVED, 0),
        ("compare", (*RESERVED, "--max-states", 2), 3),
        ("fix", (), 0),
        ("fix", NO_WAY_OUT, 1),
        ("fix", ("--max-states", 2), 3),
    ],
)
def test_every_format_agrees_with_the_exit_code(dovetail, scenario, tmp_path, command, options, code):
    path = scenario(karpenter="v1.14", variants={"fixed": {"behaviors": {"countPlannedNodes": True}}})
    outputs = [f"-o{name}={tmp_path / name}" for name in FORMATS]
    assert dovetail(command, path, *options, *outputs, "--workers", 1).code == code
    text = {name: (tmp_path / name).read_text("utf-8") for name in FORMATS}

    outcomes = set(junit_outcomes(text["junit"]).values())
    assert ("failure" in outcomes, "error" in outcomes) == (code == 1, code == 3)
    levels = {each["level"] for each in sarif_run(text["sarif"])["results"]}
    assert ("error" in levels, "warning" in levels) == (code == 1, code == 3)
    assert text["markdown"].startswith({0: "## ✓", 1: "## ✗", 3: "## ?"}[code])
    assert code != 1 or charts_in(text["markdown"])
    assert json.loads(text["json"])["runs"]


@pytest.mark.parametrize("command", ["explore", "gate", "compare", "fix"])
def test_a_report_may_not_replace_its_scenario(dovetail, scenario, command):
    path = scenario()
    before = path.read_text()
    code, out, err = dovetail(command, path, "-o", f"sarif={path}")
    assert (code, out, path.read_text()) == (2, "", before)
    assert "would replace its own input" in err
