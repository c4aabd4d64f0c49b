"""Other people's manifests, which are kept outside the repository."""

import json
from pathlib import Path

import pytest

from tests.audited import pdb

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
GUARD = pdb("workload-gpu-slices", maxUnavailable=1)

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="the shared corpus is absent")


@pytest.mark.parametrize(
    ("name", "code", "findings"),
    [
        ("gpu-slices", 0, [("warning", "keeps-a-replica", "gpu-slices-workload.yaml", 15)]),
        ("multi-arch", 0, []),
        ("savings-plan", 1, [("error", "fits-within-limits", "savings-plan-pool.yaml", 10)]),
        ("spot-split", 0, []),
        ("team", 3, []),
        ("when-empty", 0, []),
        ("workshop", 0, []),
        ("zero-budget", 1, [("error", "budget-opens", "zero-budget-pool.yaml", 38)]),
    ],
)
def test_a_pool_with_its_workload(audit, name, code, findings):
    result = audit(*sorted(CORPUS.glob(f"{name}-*.yaml")))
    found = [(each["severity"], each["property"], Path(each["file"]).name, each["line"]) for each in result.findings]
    assert (result.code, found) == (code, findings)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("savings-plan", 'cpu: "20"', 'cpu: "32"'),
        ("savings-plan", "replicas: 25", "replicas: 18"),
        ("zero-budget", "duration: 24h", 'duration: 20h\n    - nodes: "10%"'),
        ("gpu-slices", "apiVersion: apps/v1", f"{json.dumps(GUARD)}\n---\napiVersion: apps/v1"),
    ],
    ids=["a higher limit", "fewer replicas", "a shorter freeze", "a PDB"],
)
def test_following_the_help_leaves_no_finding(audit, tmp_path, name, old, new):
    text = "\n---\n".join(each.read_text("utf-8") for each in CORPUS.glob(f"{name}-*.yaml"))
    assert text.count(old) == 1
    (tmp_path / "mended.yaml").write_text(text.replace(old, new), "utf-8")
    result = audit("mended.yaml")
    assert (result.code, result.findings) == (0, [])


def test_a_dump_on_a_provisioner(audit):
    result = audit(CORPUS / "v1alpha5-ttl-provisioner.yaml", *CORPUS.glob("list-*.yaml"))
    found = {each["object"].removeprefix("PodDisruptionBudget/"): each["property"] for each in result.findings}
    blocking, idle = ("pdb1", "pdb2"), ("pdb3", "pdb4", "pdb4-1")
    assert found == dict.fromkeys(blocking, "drift-completes") | dict.fromkeys(idle, "pdb-selects-pods")


@pytest.mark.thorough
@pytest.mark.parametrize("file", sorted(CORPUS.glob("*.yaml")), ids=lambda each: each.stem)
def test_each_file_is_audited_or_refused(audit, file):
    has_pool = any(word in file.name for word in ("pool", "provisioner"))
    result = audit(file, *([] if has_pool else [CORPUS / "when-empty-pool.yaml"]))
    assert result.code in ((2,) if file.name.startswith("invalid") else (0, 1, 3))
