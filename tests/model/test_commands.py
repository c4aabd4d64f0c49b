"""The examples and the tutorial, through every command that takes a plug-in."""

import hashlib
import json
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import yaml

import dovetail as api
from dovetail import model
from dovetail.checking.check import check
from dovetail.scenarios.loader import Overrides, load
from dovetail.scenarios.plugins import read_plugins
from tests.support import pool, workload

MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text("utf-8")
LICENSES = ("licenses.yaml", "--plugin", "licenses.py")


def test_the_manual_has_every_public_name():
    assert [name for name in model.__all__ if not re.search(rf"`[^`\n]*\b{name}\b", MANUAL)] == []


@pytest.mark.parametrize("name", ["licenses", "reaper", "taint_first"])
def test_each_example_has_a_bug_and_a_fix_that_holds(dovetail, name):
    result = dovetail("gate", f"{name}.yaml", "--plugin", f"{name}.py", "--workers", 1, "-o", "json")
    broken, fixed = json.loads(result.out)["runs"]
    assert (result.code, broken["properties"][0]["verdict"]) == (0, "violated")
    assert {(each["verdict"], each["exercised"]) for each in fixed["properties"]} == {("holds", True)}
    assert len(Path(f"{name}.py").read_text().splitlines()) < 60


def test_tainting_before_validating_mends_the_empty_node_race(dovetail):
    result = dovetail("fix", "empty-node-race", "--plugin", "taint_first.py", "--workers", 1, "-o", "json")
    assert [each["behaviors"] for each in json.loads(result.out)["fix"]["fixes"]] == [{"taintBeforeValidating": True}]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (("explore", *LICENSES), "licensor's Seat watch falls behind"),
        (("gate", *LICENSES, "--workers", 2), "2 as expected"),
        (("compare", *LICENSES, "--behavior", "recordHolders=true"), "mends seats-within-license"),
        (("fix", *LICENSES), "recordHolders=true"),
        (("simulate", *LICENSES, "--runs", 40, "--workers", 1), "License/cad breaks the rule"),
        (("list", *LICENSES[1:]), "No license has more seats granted than it allows"),
        (("explain", "recordHolders", *LICENSES[1:]), "takes the seat on the License"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_command_takes_a_plug_in(dovetail, arguments, shown):
    assert shown in " ".join(dovetail(*arguments).out.split())


def test_an_audit_judges_the_plug_ins_own_objects(dovetail):
    _, *objects = yaml.safe_load_all(Path("licenses.yaml").read_text())
    Path("cluster.yaml").write_text(yaml.safe_dump_all([pool(), workload(), *objects]))
    result = dovetail("audit", "cluster.yaml", *LICENSES[1:], "--max-states", 1500, "--workers", 1, "-o", "json")
    assert "seats-within-license" in [each["property"] for each in json.loads(result.out)["findings"]]


def test_a_report_names_its_plug_in_and_never_loads_it(dovetail):
    dovetail("explore", *LICENSES, "-o", "json=saved.json")
    digest = hashlib.sha256(Path("licenses.py").read_bytes()).hexdigest()
    assert json.loads(Path("saved.json").read_text())["runs"][0]["plugins"] == [{"name": "licenses", "sha256": digest}]
    refused = dovetail("replay", "saved.json")
    assert (refused.code, "--plugin" in refused.err) == (2, True)
    assert dovetail("replay", "saved.json", *LICENSES[1:]).code == 0
    Path("licenses.py").write_text(Path("licenses.py").read_text().replace("if record_holders(view)", "if True"))
    assert dovetail("replay", "saved.json", *LICENSES[1:]).code == 1


def test_a_plug_in_lasts_for_one_python_call():
    run = api.explore("licenses.yaml", plugins=["licenses.py"])
    assert "licensor" in {actor for *_, actor in run.graph().edges(data="actor")}
    with pytest.raises(api.BadInput, match="not a property"):
        api.explore("licenses.yaml")


def test_a_fresh_process_needs_no_file():
    loaded = load("licenses.yaml", overrides=Overrides(plugins=read_plugins(["licenses.py"])))
    Path("licenses.py").unlink()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as workers:
        assert workers.submit(check, loaded).result().run.properties[0].verdict == "violated"
