"""No input is replaced, and none is dropped in silence."""

import io
import json
import os
import re
import sys
from pathlib import Path

import pytest
import yaml

from dovetail.scenarios.errors import BadInput
from tests.support import MEDIUM, pool, read_manifests, workload

CLUSTER = [pool(), workload()]


@pytest.fixture(autouse=True)
def _a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cluster.yaml").write_text(yaml.safe_dump_all(CLUSTER))
    Path("types.yaml").write_text(yaml.safe_dump([MEDIUM]))
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "manifests": ["cluster.yaml"], "bounds": {"total": 0}}
    Path("case.yaml").write_text(yaml.safe_dump(head | {"instanceTypes": [MEDIUM]}))


def names_in(*paths):
    return sorted(str(each) for each in read_manifests(map(Path, paths)).documents)


@pytest.mark.parametrize("command", ["explore", "gate", "compare", "fix", "simulate"])
@pytest.mark.parametrize("target", ["case.yaml", "cluster.yaml", "types.yaml", "soft", "hard", "here/cluster.yaml"])
def test_a_report_replaces_no_file_that_was_read(dovetail, command, target):
    Path("soft").symlink_to("cluster.yaml")
    Path("here").symlink_to(".")
    os.link("cluster.yaml", "hard")
    before = Path(target).read_bytes()
    result = dovetail(command, "case.yaml", "--instance-types", "types.yaml", "-o", f"json={target}")
    assert (result.code, Path(target).read_bytes()) == (2, before)
    assert "would replace its own input" in result.err


@pytest.mark.parametrize("target", [".dovetail.yaml", "cluster.yaml", "other/package.json"])
def test_an_audit_keeps_its_settings_its_standard_input_and_other_tools_files(dovetail, monkeypatch, target):
    Path(".dovetail.yaml").write_text("karpenter: v1.9")
    Path("other").mkdir()
    Path("other/package.json").write_text('{"name": "shop"}')
    Path("other/api.yaml").write_text(yaml.safe_dump(workload("api")))
    with Path("cluster.yaml").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "would replace its own input" in dovetail("audit", "-", "other", "-o", f"json={target}").err


def test_a_report_in_a_checked_folder_is_replaced_by_the_next(dovetail):
    command = ("gate", ".", "-o", "json=report.json", "-o", "sarif=sarif.json")
    assert [dovetail(*command).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("text", ["", "\n", "# nothing\n---\n", "{}", "Pulled: shop:1.5\nDigest: sha256:ab\n"])
def test_a_named_input_must_hold_a_manifest(monkeypatch, text):
    Path("apps").mkdir()
    Path("apps/rendered.yaml").write_text(text)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for path in ("-", "apps", "apps/rendered.yaml"):
        with pytest.raises(BadInput, match="there is no manifest in"):
            names_in("cluster.yaml", path)


def test_linked_folders_and_arrays_are_read_once():
    Path("top").mkdir()
    Path("shared").mkdir()
    Path("shared/all.json").write_text(json.dumps(CLUSTER))
    for link, target in (("top/a", "../shared"), ("top/b", "../shared"), ("shared/back", "../top")):
        Path(link).symlink_to(target)
    assert names_in("top") == names_in("shared/all.json") == ["Deployment/web", "NodePool/default"]


@pytest.mark.parametrize(
    "text", ["releases:\n{{ range .Values.x }}", "{\n // why\n}", "kind: DaemonSet\nimage: x", "apiVersion: 1", "- a"]
)
def test_another_tools_file_is_passed_over_unless_it_is_named(text):
    Path("other.yaml").write_text(text)
    assert names_in(".") == ["Deployment/web", "NodePool/default"]
    with pytest.raises(BadInput):
        names_in("other.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text", ["apiVersion: v1\nkind: Pod\nspec: [", "kind: Pod\nmetadata: {name: a}", '[{"kind": "Pod", "spec": {}}]']
)
def test_a_broken_manifest_in_a_folder_is_an_error(text, encoding):
    Path("broken.yaml").write_text(text, encoding)
    with pytest.raises(BadInput, match=r"broken\.yaml"):
        names_in(".")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["audit", ".", "--karpenter", "v1.9", "--karpenter=v1.14"], "'--karpenter' can be given only once"),
        (["explore", "case.yaml", "--variant", "a", "--variant", "b"], "'--variant' can be given only once"),
        (["gate", ".", "--behavior", "countPlannedNodes=true", "--behavior", "countPlannedNodes=false"], "twice"),
        (["audit", "cluster.yaml", ""], "is empty"),
        (["gate", "case.yaml", "cluster.yaml"], "there is no scenario in cluster.yaml"),
    ],
)
def test_no_argument_is_dropped(dovetail, arguments, complaint):
    result = dovetail(*arguments)
    assert (result.code, complaint in result.err) == (2, True), result.err


@pytest.mark.parametrize("damage", [lambda each: each["trace"].update(moves=[]), lambda each: each.update(trace=None)])
def test_a_saved_violation_with_no_moves_is_refused(dovetail, scenario, damage):
    report = json.loads(dovetail("explore", scenario(), "-o", "json").out)
    damage(next(each for each in report["runs"][0]["properties"] if each["trace"]))
    Path("report.json").write_text(json.dumps(report))
    result = dovetail("replay", "report.json")
    assert (result.code, "cannot be replayed" in result.err) == (2, True)


def test_replay_refuses_settings_that_it_has_nothing_to_try_on(dovetail):
    dovetail("explore", "case.yaml", "-o", "json=report.json")
    assert [dovetail("replay", "report.json", *more).code for more in ((), ("--karpenter", "v1.9"))] == [0, 2]


@pytest.mark.parametrize("output", [(), *(("-o", each) for each in ("json", "sarif", "junit", "html", "markdown"))])
def test_no_name_becomes_a_command_of_a_ci_runner(dovetail, scenario, output):
    name = "::error::a ##[error]b ##vso[task.complete]"
    result = dovetail("explore", scenario(name, description=name), *output)
    assert result.code == 1
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", result.out + result.err)
    if "json" in output:
        assert json.loads(result.out)["runs"][0]["scenario"] == name


@pytest.mark.parametrize("output", ["json", "sarif", "junit", "html", "markdown"])
def test_a_report_holds_no_absolute_path_that_was_not_typed(dovetail, scenario, tmp_path, monkeypatch, output):
    scenario()
    Path("below").mkdir()
    monkeypatch.chdir("below")
    for path in ("node-limit-batch", "../batch.yaml"):
        text = dovetail("explore", path, "-o", output).out.replace("\\", "")
        assert "batch.yaml" in text
        assert str(tmp_path) not in text
        assert str(Path(__file__).parents[2]) not in text


def test_the_json_of_any_command_holds_no_absolute_path(dovetail):
    reports = [dovetail("audit", "cluster.yaml", "-o", "json").out]
    reports.append(dovetail("explore", "blocked-drain", "--max-states", "2000", "-o", "json").out)
    Path("saved.json").write_text(reports[-1])
    reports.append(dovetail("replay", "saved.json", "--karpenter", "v1.13", "-o", "json").out)
    assert [('"file"' in each, '"/' in each) for each in reports] == [(True, False)] * 3


def test_an_audit_counts_the_files_that_it_passes_over(dovetail):
    assert "2 files with no manifest: case.yaml, types.yaml" in dovetail("audit", ".").out


def test_a_baseline_is_updated_only_by_an_audit_that_passes(dovetail):
    def audit(*too_large, options=("--baseline", "baseline.json", "--update-baseline")):
        Path("cluster.yaml").write_text(yaml.safe_dump_all([pool(), *(workload(each, cpu=9) for each in too_large)]))
        return dovetail("audit", "cluster.yaml", "--instance-types", "types.yaml", *options).code

    assert audit("web", options=("-o", "json=baseline.json")) == 1
    assert audit("web", options=("--baseline", "baseline.json", "-o", "json=baseline.json")) == 2
    assert [audit("web"), audit("web", "api"), audit("web", "api")] == [0, 1, 1]
    assert [audit(), audit("web")] == [0, 1]
