"""The command around the findings: its input, options, settings and outputs."""

import io
import json
from xml.etree import ElementTree

import pytest
import yaml

from tests import audited
from tests.audited import HOSTNAME, deployment, document, hpa, one_of, pdb, pool, spread

audit = audited.audit

BLOCKED = (pool(), deployment(), pdb(minAvailable=1))
"""One error."""
EXPOSED = (pool(), deployment(replicas=3))
"""One warning."""
ACCEPT = {"property": "drift-completes", "object": "PodDisruptionBudget/web", "reason": "moved by hand"}


@pytest.fixture
def write(tmp_path):
    def write(name, *documents):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(yaml.safe_dump_all(documents, sort_keys=False))

    return write


def in_namespace(namespace, *documents):
    return [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in documents]


def words(text):
    return " ".join(text.split())


def test_a_finding_names_the_file_line_and_field_to_change(audit, tmp_path):
    result = audit(*BLOCKED)
    finding = result.only
    assert (result.code, finding["file"]) == (1, "cluster.yaml")
    assert (tmp_path / "cluster.yaml").read_text().splitlines()[finding["line"] - 1] == "  minAvailable: 1"
    assert f"--> cluster.yaml:{finding['line']}  spec.minAvailable of PodDisruptionBudget/web" in result.out
    assert f"help: {finding['help']}" in result.out


def test_the_report_says_what_was_reduced_and_skipped(audit):
    result = audit(pool(), deployment(replicas=50), pdb(minAvailable="80%"), document("v1", "Service", "web"))
    assert (result.code, result.findings, result.report["audit"]["skipped"]) == (0, [], {"Service": 1})
    assert "50 replicas on 8 nodes cut to 2 on " in words(result.out)
    assert "PodDisruptionBudget/web: 10 evictions cut to 1" in words(result.out)


def test_all_steps_shows_the_trace(audit):
    assert "passes over node-1" not in audit(*BLOCKED).out
    assert "passes over node-1" in audit(*BLOCKED, "--all-steps").out


def test_standard_input_beside_a_folder(audit, write, monkeypatch):
    write("apps/deep/web.yml", *BLOCKED[1:])
    write("apps/values.yaml", {"replicas": 3})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(yaml.safe_dump(pool()).encode())))
    assert audit("-", "apps").only["file"] == "apps/deep/web.yml"


def test_a_dump_counts_a_deployment_once_and_finished_pods_not_at_all(audit):
    web = deployment(cpu=3)
    web["spec"]["strategy"] = {"type": "Recreate"}
    template = web["spec"]["template"]
    copy = deployment(kind="ReplicaSet", cpu=3)
    copy["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}]
    done = document("v1", "Pod", "done", spec=template["spec"], status={"phase": "Succeeded"})
    items = [pool(limits={"cpu": 4}), web | {"status": {"replicas": 1}}, copy, done]
    result = audit({"apiVersion": "v1", "items": items, "kind": "List"})
    assert (result.findings, result.report["audit"]["workloads"]) == ([], ["Deployment/web"])


def test_a_v1beta1_pool(audit):
    old = pool(disruption={"consolidationPolicy": "WhenUnderutilized", "expireAfter": "Never"}, limits={"cpu": 2})
    old["spec"]["template"]["spec"] |= {"nodeClassRef": {"name": "default"}, "kubelet": {"maxPods": 2}}
    finding = audit(old | {"apiVersion": "karpenter.sh/v1beta1"}, deployment(), hpa(1, 3)).only
    assert (finding["field"], finding["message"][-18:]) == ("spec.limits.cpu", "room for at most 2")


def test_a_provisioner_is_pointed_at_in_its_own_layout(audit):
    spec = {"limits": {"resources": {"cpu": 2}}, "requirements": [one_of(audited.INSTANCE_TYPE, "m5.xlarge")]}
    finding = audit(document("karpenter.sh/v1alpha5", "Provisioner", "old", spec=spec), deployment()).only
    assert (finding["object"], finding["field"]) == ("Provisioner/old", "spec.limits.resources.cpu")


def test_a_pool_that_is_too_new_for_the_version(audit):
    balanced = pool(disruption={"consolidationPolicy": "Balanced", "consolidateAfter": "1m"})
    result = audit(balanced, "--karpenter", "v1.9")
    assert result.code == 2
    assert "--> cluster.yaml:" in result.err


def test_every_mistake_is_told_in_one_run(audit, write):
    write(".dovetail.yaml", {"severty": {}})
    result = audit(pool(weight="heavy"), "--include", "expir", "--baseline", "cluster.yaml")
    assert (result.code, result.err.count("error:")) == (2, 4)
    assert "did you mean `expire`?" in result.err


def test_no_pool_is_inconclusive(audit):
    result = audit(deployment())
    assert (result.code, result.findings) == (3, [])
    assert "there is no NodePool in the input" in result.out


def test_fail_on(audit):
    assert (audit(*EXPOSED).code, audit(*EXPOSED, "--fail-on", "warning").code) == (0, 1)


def test_running_out_before_the_plain_runs_is_inconclusive(audit):
    for cap in (["--max-states", "2"], ["--max-time", "0.000001"]):
        result = audit(pool(), deployment(), *cap)
        assert (result.code, result.report["audit"]["departures"]) == (3, None)


def test_running_out_after_the_plain_runs_is_inconclusive_and_says_how_far_it_got(audit):
    plain = max(each["stats"]["states"] for each in audit(pool(), deployment()).report["runs"])
    result = audit(pool(), deployment(), "--max-states", plain + 1, departures=2)
    summary = result.report["audit"]
    assert (result.code, summary["departures"], summary["complete"]) == (3, 0, False)
    assert "with no pause or stale read" in words(result.out)


def test_a_whole_search_of_a_sound_cluster_finds_nothing(audit):
    result = audit(pool(), deployment(replicas=3), pdb(maxUnavailable=1), "--workers", "2", departures=2)
    summary = result.report["audit"]
    assert (result.code, result.findings, summary["departures"], summary["complete"]) == (0, [], 2, True)


def test_a_race_inside_karpenter_needs_include(audit):
    cluster = pool(disruption={"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"}), deployment()
    assert audit(*cluster, departures=1).findings == []
    finding = audit(*cluster, "--include", "empty-means-empty", departures=1).only
    assert (finding["severity"], finding["property"]) == ("warning", "empty-means-empty")


def test_emitted_scenarios_give_the_same_verdicts_in_explore(audit, dovetail, tmp_path):
    node_pool = pool(disruption={"consolidateAfter": "1m"}, limits={"nodes": 9, "cpu": 100})
    web = in_namespace("shop", deployment(replicas=2, **spread(HOSTNAME, "ScheduleAnyway")), pdb(minAvailable=2))
    runs = audit(node_pool, *web, "--emit", "out", "--include", "expire,interrupt", "--karpenter", "1.9").report["runs"]
    files = sorted((tmp_path / "out").iterdir())
    assert {each.stem for each in files} == {each["scenario"] for each in runs}
    assert {each.stem.split("-default")[0] for each in files} == {
        *("scale-up", "at-limit", "drift", "consolidate", "expire", "interrupt")
    }

    def gist(run):
        return run["karpenter"], run["bounds"], [(each["name"], each["verdict"]) for each in run["properties"]]

    for run in runs:
        (again,) = json.loads(dovetail("explore", run["file"], "-o", "json").out)["runs"]
        assert gist(again) == gist(run)


def test_emit_replaces_only_its_own_files(audit, tmp_path):
    assert audit(pool(), deployment(), "--emit", "out").code == audit(".", "--emit", "out").code == 0
    mine = tmp_path / "out" / "drift-default-web.yaml"
    mine.write_text("mine")
    assert (audit("cluster.yaml", "--emit", "out").code, mine.read_text()) == (2, "mine")


def test_a_baseline_fails_only_on_new_findings(audit, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(audit(*BLOCKED).report))
    moved = audit(deployment("first"), *BLOCKED, "--baseline", "old.json")
    assert (moved.code, moved.only["inBaseline"]) == (0, True)
    worse = audit(*BLOCKED, deployment("huge", cpu=9), "--baseline", "old.json")
    assert worse.code == 1
    assert "1 error (1 in the baseline)" in worse.out


def test_a_warning_that_became_an_error_is_new(audit, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(audit(*BLOCKED, hpa(1, 5)).report))
    assert audit(*BLOCKED, "--baseline", "old.json").code == 1


@pytest.mark.parametrize("name", ["PodDisruptionBudget/shop/web", "pdb/web", "Deployment/web", "deploy/shop/web"])
def test_a_finding_is_accepted_by_its_object_or_its_workload(audit, write, name):
    write(".dovetail.yaml", {"accept": [ACCEPT | {"object": name}]})
    result = audit(pool(), *in_namespace("shop", *BLOCKED[1:]), "--fail-on", "warning")
    assert (result.code, result.only["accepted"]) == (0, "moved by hand")


def test_an_entry_does_not_reach_a_namesake_in_another_namespace(audit, write):
    write(".dovetail.yaml", {"accept": [ACCEPT]})
    result = audit(*BLOCKED, *in_namespace("shop", *BLOCKED[1:]))
    assert [each["object"] for each in result.findings if not each["accepted"]] == ["PodDisruptionBudget/shop/web"]


def test_an_entry_that_matches_nothing_is_a_warning(audit, write):
    write(".dovetail.yaml", {"accept": [ACCEPT]})
    result = audit(pool())
    assert (result.code, result.only["severity"], result.only["file"]) == (0, "warning", ".dovetail.yaml")


@pytest.mark.parametrize(("level", "code", "found"), [("error", 1, ["error"]), ("off", 0, [])])
def test_a_severity_can_be_changed(audit, tmp_path, level, code, found):
    (tmp_path / ".dovetail.yaml").write_text(f"severity: {{keeps-a-replica: {level}}}")
    result = audit(*EXPOSED)
    assert (result.code, [each["severity"] for each in result.findings]) == (code, found)


def test_the_nearest_settings_give_the_version_unless_the_command_does(audit, write):
    write(".dovetail.yaml", {"karpenter": "v1.8"})
    write("prod/.dovetail.yaml", {"karpenter": "v1.10"})
    write("prod/pools/pool.yaml", pool())
    assert audit("prod/pools").report["runs"][0]["karpenter"] == "v1.10"
    assert audit("prod/pools", "--karpenter", "v1.12").report["runs"][0]["karpenter"] == "v1.12"


def test_every_format_has_the_finding(audit, tmp_path):
    formats = [each for name in ("html", "junit", "sarif", "markdown") for each in ("-o", f"{name}=report.{name}")]
    finding = audit(*BLOCKED, *formats).only
    for name in ("html", "markdown"):
        assert finding["help"] in (tmp_path / f"report.{name}").read_text()
    assert len(ElementTree.parse(tmp_path / "report.junit").findall(".//failure")) == 1
    (result,) = json.loads((tmp_path / "report.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == finding["line"]


def test_a_format_on_standard_output_is_all_that_is_there(audit):
    assert json.loads(audit(*BLOCKED, "-o", "sarif").out)["version"] == "2.1.0"


def test_a_report_never_replaces_a_manifest(audit, tmp_path):
    assert audit(pool(), "-o", "markdown=cluster.yaml").code == 2
    assert "kind: NodePool" in (tmp_path / "cluster.yaml").read_text()
