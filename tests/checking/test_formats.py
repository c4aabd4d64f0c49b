import json
import os

import pytest

from dovetail.reports import formats
from tests.reports.readers import charts_in, junit_outcomes, place_in, sarif_run

RESERVED = ("--behavior", "claimCreation=reserved")
NO_WAY_OUT = ("--behavior", "claimCreation=parallel", "--behavior", "countPlannedNodes=false")
FORMATS = sorted(formats.FORMATS.keys() - {"graphml"})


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


@pytest.mark.parametrize("command", ["gate", "compare", "fix"])
def test_a_pipe_is_refused_where_it_would_be_read_twice(dovetail, tmp_path, command):
    os.mkfifo(tmp_path / "pipe")
    code, _, err = dovetail(command, tmp_path / "pipe")
    assert code == 2
    assert "save it to a file" in err


def test_an_audit_in_every_format(dovetail, scenario, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, manifests = scenario().read_text().split("---\n", 1)
    (tmp_path / "cluster.yaml").write_text(manifests.replace("nodes: '1'", "cpu: '1'"))
    outputs = [f"-o{name}={name}" for name in FORMATS]
    assert dovetail("audit", "cluster.yaml", *outputs, "--workers", 1, "--max-states", 300).code == 1
    text = {name: (tmp_path / name).read_text("utf-8") for name in FORMATS}

    findings = json.loads(text["json"])["findings"]
    errors = [each for each in findings if each["severity"] == "error"]
    results = [each for each in sarif_run(text["sarif"])["results"] if each["level"] == "error"]
    assert [place_in(each) for each in results] == [("cluster.yaml", each["line"]) for each in errors]
    assert list(junit_outcomes(text["junit"]).values()).count("failure") == len(errors) > 0
    assert all(each["property"] in text[name] for each in findings for name in ("markdown", "html"))
