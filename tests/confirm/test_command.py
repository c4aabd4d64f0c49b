"""`dovetail confirm`, on Karpenter's real controllers."""

import json
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest

from dovetail.confirm.releases import MODULE, release_of
from tests.sessions import follow

pytestmark = [pytest.mark.usefixtures("go"), pytest.mark.xdist_group("go")]

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/report.schema.json").read_text())


def confirmations(result):
    report = json.loads(result.out)
    jsonschema.validate(report, SCHEMA)
    return [each["confirmation"] for run in report["runs"] for each in run["properties"] if each["confirmation"]]


@pytest.mark.parametrize(
    ("name", "release", "logged"),
    [
        ("node-limit-batch", "v1.9.0", "created nodeclaim"),
        ("stranded-claim", "v1.14.1", "waiting on cluster sync"),
        ("empty-node-race", "v1.14.1", "disrupting node(s)"),
    ],
)
def test_a_known_bug_is_confirmed_and_its_control_holds(dovetail, name, release, logged):
    result = dovetail("confirm", name, "-o", "json")
    assert result.code == 0
    found = confirmations(result)
    assert found
    for each in found:
        assert (each["result"], each["karpenter"], each["divergence"]) == ("confirmed", f"Karpenter {release}", None)
        assert each["control"]["holds"]
        assert any(logged in line["message"] for line in each["logs"])


@pytest.mark.parametrize(
    "arguments",
    [
        ("empty-node-race", "--variant", "stale-read"),
        ("untainted-after-restart",),
        ("lost-create-reply",),
        ("static-reservation-leak",),
        ("blocked-drain",),
        ("blocked-drain", "--variant", "grace-period"),
        ("upstream-late-success",),
        ("launch-loop",),
        ("full-queue-idle-node",),
    ],
    ids=" ".join,
)
def test_each_kind_of_departure_and_wait_is_followed_to_the_end(dovetail, arguments):
    found = confirmations(dovetail("confirm", *arguments, "-o", "json"))
    assert {(each["result"], each["divergence"], each["control"]["holds"]) for each in found} == {
        ("confirmed", None, True)
    }


def test_a_bug_is_confirmed_before_its_fix_and_not_reproduced_after_it(dovetail):
    before = dovetail("confirm", "node-limit-sequential", "--karpenter", "v1.10")
    assert before.code == 0
    assert "confirmed on Karpenter v1.10.0: NodePool default has 2 nodes; its limit is 1" in before.out

    after = dovetail("confirm", "node-limit-sequential", "--karpenter", "v1.11", "-o", "json")
    (found,) = confirmations(after)
    assert (after.code, found["result"]) == (1, "notReproduced")
    assert found["divergence"]["actor"] == "provisioner"
    assert found["divergence"]["model"][0].startswith("creates NodeClaim")
    assert found["divergence"]["real"] == []


def test_a_patch_in_a_checkout_removes_a_confirmed_bug(dovetail, go, tmp_path, monkeypatch):
    def ask_go(*arguments):
        return subprocess.run([go, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    module = json.loads(ask_go("mod", "download", "-json", f"{MODULE}@{release_of('v1.10').version}"))
    checkout = shutil.copytree(module["Dir"], tmp_path / "my karpenter", copy_function=shutil.copyfile)
    for folder in (checkout, *filter(Path.is_dir, checkout.rglob("*"))):
        folder.chmod(0o755)
    monkeypatch.setenv("GOCACHE", ask_go("env", "GOCACHE").strip())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    arguments = ("confirm", "node-limit-sequential", "--karpenter", "v1.10", "--source", checkout)
    assert "confirmed on the checkout my karpenter" in dovetail(*arguments).out

    provisioner = checkout / "pkg/controllers/provisioning/provisioner.go"
    check = "\tif err := latest.Spec.Limits.ExceededBy("
    refusal = """\
	used := p.cluster.NodePoolResourcesFor(n.NodePoolName)["nodes"]
	if limit, ok := latest.Spec.Limits["nodes"]; ok && used.Cmp(limit) >= 0 {
		return "", fmt.Errorf("the pool is full")
	}
"""
    provisioner.write_text(provisioner.read_text().replace(check, refusal + check))
    patched = dovetail(*arguments)
    assert patched.code == 1
    assert "not reproduced on the checkout my karpenter" in patched.out
    assert "the pool is full" in " ".join(patched.out.split())

    provisioner.write_text(provisioner.read_text().replace("used.Cmp", "unknown.Cmp"))
    broken = dovetail(*arguments)
    assert broken.code == 2
    assert "undefined: unknown" in " ".join(broken.err.split())


def test_a_saved_report_is_confirmed_and_every_format_says_so(dovetail, tmp_path):
    dovetail("explore", "node-limit-batch", "-o", f"json={tmp_path / 'saved.json'}")
    formats = ("json", "html", "junit", "sarif", "markdown")
    result = dovetail("confirm", tmp_path / "saved.json", *(f"-o{each}={tmp_path / each}" for each in formats))
    assert result.code == 0
    assert "» 12:00:01 provisioner: created nodeclaim" in result.out
    assert '"result": "confirmed"' in (tmp_path / "json").read_text()
    for each in formats[1:]:
        text = (tmp_path / each).read_text().replace("\\", "")
        assert "Confirmed on Karpenter v1.9.0" in text, each
        assert "The control holds" in text, each
    assert "Confirmed on Karpenter" in dovetail("replay", tmp_path / "json", "-o", "html").out
    altered = dovetail("replay", tmp_path / "json", "--karpenter", "v1.14", "-o", "html")
    assert "onfirmed on Karpenter" not in altered.out


def test_the_host_plays_a_saved_transcript_by_itself(dovetail, program, tmp_path):
    dovetail("confirm", "node-limit-batch", "--transcripts", tmp_path)
    with (tmp_path / "node-limit-batch-nodes-within-limit.jsonl").open() as transcript:
        played = subprocess.run([program("v1.9")], stdin=transcript, capture_output=True, check=True, env={})
    replies = [json.loads(line) for line in played.stdout.splitlines()]
    changes = [change for reply in replies for change in reply.get("changes", ())]
    assert not any("error" in reply for reply in replies)
    assert {each["key"] for each in changes if each["by"]["controller"] == "provisioner"} == {"default-1", "default-2"}


def test_the_readme_shows_what_is_printed(dovetail):
    assert follow(Path(__file__).parents[2] / "README.md", dovetail) == [0]
