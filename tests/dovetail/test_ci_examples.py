"""The action, the hooks and the examples in docs/commands.md."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from pre_commit.clientlib import load_config, load_manifest

from benchmarks.dumps import node_pool, workload
from tests import repositories

ROOT = Path(__file__).parents[2]


def example(folder, name):
    """Write out the block that starts with this file's name."""
    (text,) = re.findall(
        rf"```yaml\n# {re.escape(name)}\n(.*?)```", (ROOT / "docs/commands.md").read_text("utf-8"), re.DOTALL
    )
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.fixture
def actionlint():
    return repositories.program("actionlint")


def test_actionlint_passes_the_workflow_and_its_use_of_the_action(actionlint, tmp_path):
    workflow = example(tmp_path, ".github/workflows/dovetail.yml")
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    as_shown = workflow.read_text()
    # It checks the inputs and outputs only of an action in the same repository.
    local = as_shown.replace("OWNER/dovetail@main", "./")
    for text, complaint in ((as_shown, ""), (local, ""), (local.replace("paths:", "path:"), 'input "path"')):
        workflow.write_text(text)
        result = run(actionlint, cwd=tmp_path)
        assert (result.returncode, complaint in result.stdout) == (bool(complaint), True), result.stdout


@pytest.mark.parametrize("schema", ["github-actions", "gitlab-ci"])
def test_against_the_published_schemas(tmp_path, schema):
    path = ROOT / "action.yml" if schema == "github-actions" else example(tmp_path, ".gitlab-ci.yml")
    result = run(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", path)
    assert result.returncode == 0, result.stdout


def test_the_gitlab_job_leaves_its_artifacts(dovetail, scenario, tmp_path, monkeypatch):
    job = yaml.safe_load(example(tmp_path, ".gitlab-ci.yml").read_text())["dovetail"]
    monkeypatch.chdir(tmp_path)
    Path("scenarios").mkdir()
    shutil.move(scenario(), "scenarios")
    assert dovetail(*shlex.split(job["script"][-1])[1:]).code == 1
    assert all(Path(each).stat().st_size for each in (*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]))


def test_the_example_names_the_hooks_and_the_gate_hook_runs(dovetail, scenario, tmp_path, monkeypatch):
    hooks = {each["id"]: each for each in load_manifest(str(ROOT / ".pre-commit-hooks.yaml"))}
    (repository,) = load_config(str(example(tmp_path, ".pre-commit-config.yaml")))["repos"]
    assert [each["id"] for each in repository["hooks"]] == list(hooks)
    monkeypatch.chdir(scenario().parent)
    gate = hooks["dovetail-gate"]
    assert dovetail(*shlex.split(gate["entry"])[1:], *gate["args"]).code == 1


def test_the_audit_hook_finds_the_error_at_the_quick_depth(dovetail):
    hook = next(each for each in load_manifest(str(ROOT / ".pre-commit-hooks.yaml")) if each["id"] == "dovetail-audit")
    result = dovetail(*shlex.split(hook["entry"])[1:], ROOT / "examples/cluster.yaml", "--workers", 1, "-o", "json")
    assert (result.code, json.loads(result.out)["audit"]["departures"]) == (1, 0)


@pytest.fixture
def action(tmp_path):
    """Run the action's last step as a runner does, with this checkout in place of the one that it installs."""
    for each in ("bash", "git"):
        repositories.program(each)
    definition = yaml.safe_load((ROOT / "action.yml").read_text())
    step = definition["runs"]["steps"][-1]
    program = tmp_path / "temp/dovetail/bin/dovetail"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m dovetail "$@"\n')
    program.chmod(0o755)

    def use(**given):
        inputs = {name: each["default"] for name, each in definition["inputs"].items()} | given
        env = {name: inputs[re.search(r"inputs\.(\w+)", value)[1]] for name, value in step["env"].items()}
        outputs, summary = tmp_path / "outputs", tmp_path / "summary"
        outputs.write_text("")
        summary.write_text("")
        env |= {"RUNNER_TEMP": "temp", "GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": summary, "PYTHONPATH": ROOT}
        result = run("bash", "-eo", "pipefail", "-c", step["run"], cwd=tmp_path, env=os.environ | env)
        return result.returncode, outputs.read_text().splitlines(), summary.read_text("utf-8")

    return use


def test_the_action_reports_and_then_fails(action, scenario, tmp_path):
    paths = f"{scenario('with a space').name}\n{scenario('$HOME').name}\n"
    code, outputs, summary = action(paths=paths, options="--karpenter v1.12\n--instance-types 'with a space.yaml'")
    assert (code, outputs) == (1, ["exit-code=1", "reports=dovetail-reports"])
    assert "2 runs of 2 scenarios" in summary
    assert "Karpenter v1.12" in summary
    suffixes = {each.suffix for each in (tmp_path / "dovetail-reports").iterdir()}
    assert suffixes == {".json", ".html", ".xml", ".sarif", ".md"}

    for mistake in ({"paths": "nowhere"}, {"paths": "\n"}, {"options": "--karpenter 'v1.12"}):
        assert action(**mistake) == (2, ["exit-code=2"], "")


def test_the_action_plans_against_the_base_commit(action, tmp_path):
    def write(**labels):
        deployment, *_ = workload("web", [None])
        for each in (objects := [node_pool(labels=labels), deployment]):
            each.pop("status", None), each["metadata"].pop("uid")
        (tmp_path / "cluster.yaml").write_text(yaml.safe_dump_all(objects))

    write()
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "cluster.yaml"), ("commit", "-m", "Add a pool")):
        assert run(*git, *words, cwd=tmp_path).returncode == 0
    write(generation="2")
    code, _, summary = action(command="plan", paths="cluster.yaml", base="HEAD", options="--no-search")
    assert (code, "1 to drift, 1 to launch, 1 to remove, in 1 wave" in summary) == (0, True)
    assert action(command="plan", paths="cluster.yaml", base="")[0] == 2
