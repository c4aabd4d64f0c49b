"""An audit passes only on grounds: what it leaves out, what it did not finish and what a baseline never saw."""

import json

import pytest
import yaml

from dovetail.checking.jobs import JobResults
from dovetail.checking.session import CommandSession
from tests import audited
from tests.audited import ZONE, deployment, document, node_class, one_of, pdb, pod_template, pool, selector

audit = audited.audit

CLAIM = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
NEAR_CACHE = [{"topologyKey": ZONE, "labelSelector": selector("cache")}]
RACY = (pool(disruption={"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"}), deployment())
"""Only a departure breaks `empty-means-empty` here."""


def owned_pod(name, kind, owner, api_version="apps/v1", labels=(), phase="Running"):
    template = pod_template("web", nodeName="ip-10-0-0-1")
    reference = {"apiVersion": api_version, "kind": kind, "name": owner}
    metadata = {"name": name, "labels": {"app": "web", "own": name, **dict(labels)}, "ownerReferences": [reference]}
    return document("v1", "Pod", name, metadata=metadata, spec=template["spec"], status={"phase": phase})


def undecided(result):
    return [each["object"] for each in result.report["audit"]["doubts"]]


@pytest.mark.parametrize(
    ("documents", "subject"),
    [
        ([deployment(**CLAIM)], "Deployment/web"),
        ([deployment(runtimeClassName="kata")], "Deployment/web"),
        ([deployment(requests={"ephemeral-storage": "200Gi"})], "Deployment/web"),
        ([deployment(nodeSelector={"karpenter.sh/capacity-type": "reserved"})], "Deployment/web"),
        (
            [deployment(affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": NEAR_CACHE}})],
            "Deployment/web",
        ),
        ([node_class(kubelet={"maxPods": "${PODS}"})], "EC2NodeClass/default"),
        ([node_class(userData="bootstrap.sh --kubelet-extra-args --max-pods=8")], "EC2NodeClass/default"),
        ([deployment(resourceClaims=[{"name": "gpu"}])], "Deployment/web"),
        ([document("rollouts.kruise.io/v1beta1", "Rollout", "web")], "Rollout/web"),
        ([document("postgresql.cnpg.io/v1", "Cluster", "db", spec={"instances": 3})], "Cluster/db"),
        ([document("ray.io/v1", "RayJob", "ml", spec={"groups": [{"template": pod_template("ml")}]})], "RayJob/ml"),
        ([owned_pod("agent-x", "DaemonSet", "agent")], "Pod/agent-x"),
        ([owned_pod("kafka-0", "StrimziPodSet", "kafka", "core.strimzi.io/v1beta2")], "Pod/kafka-0"),
    ],
)
def test_what_is_not_modelled_withholds_the_verdict(audit, documents, subject):
    result = audit(pool(), *documents)
    assert (result.code, undecided(result)) == (3, [subject])


def test_a_provider_label_that_no_type_has_withholds_the_verdict(audit):
    result = audit(pool(requires=[one_of("topology.k8s.aws/network-node-layer-1", "true")]))
    assert (result.code, undecided(result)) == (3, ["NodePool/default"])


def test_what_bears_on_nothing_withholds_nothing(audit):
    result = audit(
        pool(),
        node_class(kubelet={"maxPods": 20}),
        node_class("unused", kubelet={"podsPerCore": 1}),
        deployment(requests={"ephemeral-storage": "50Mi"}, priorityClassName="defined-elsewhere"),
        deployment("managed", nodeSelector={"eks.amazonaws.com/nodegroup": "system"}, **CLAIM),
        document("v1", "PersistentVolumeClaim", "unused", spec={"storageClassName": "elsewhere"}),
        owned_pod("done", "Workflow", "done", "argoproj.io/v1alpha1", phase="Succeeded"),
        document("cert-manager.io/v1", "Certificate", "web", spec={"dnsNames": ["example.com"]}),
    )
    assert (result.code, undecided(result)) == (0, [])


def test_the_other_objects_are_still_judged(audit):
    result = audit(pool(), deployment("db", **CLAIM), deployment(), pdb(minAvailable=1))
    assert (result.code, result.only["object"], undecided(result)) == (1, "PodDisruptionBudget/web", ["Deployment/db"])


def test_the_entry_in_the_help_accepts_the_field_for_that_object_alone(audit, tmp_path):
    cluster = pool(), deployment("db", **CLAIM), deployment(**CLAIM)
    help_ = audit(*cluster).report["audit"]["doubts"][0]["help"]
    (tmp_path / ".dovetail.yaml").write_text(f"accept: [{help_[help_.index('{') :]}]")
    assert undecided(audit(*cluster)) == ["Deployment/web"]
    (tmp_path / ".dovetail.yaml").write_text("accept: [{field: volumes, reason: they are on EFS}]")
    result = audit(*cluster)
    assert (result.code, {each["accepted"] for each in result.report["audit"]["ignored"]}) == (0, {"they are on EFS"})
    (tmp_path / ".dovetail.yaml").write_text("accept: [{field: volumes, reason: ''}]")
    assert audit(*cluster).code == 2


@pytest.mark.parametrize(
    ("given", "field"),
    [
        (node_class(status={"conditions": [{"type": "Ready", "status": "False"}]}), "status.conditions"),
        (node_class("defualt"), "spec.template.spec.nodeClassRef.name"),
        (document("eks.amazonaws.com/v1", "NodeClass", "default"), "spec.template.spec.nodeClassRef.name"),
    ],
)
def test_a_pool_needs_a_node_class_that_is_ready(audit, given, field):
    result = audit(pool(), given)
    assert (result.code, result.only["property"], result.only["field"]) == (1, "node-class-ready", field)
    assert undecided(result) == []


def test_auto_mode_brings_its_own_default_class(unsearched):
    reference = {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}
    other = document("eks.amazonaws.com/v1", "NodeClass", "other")
    assert unsearched(pool(node={"nodeClassRef": reference}), other).findings == []


def test_pods_stand_for_their_absent_owner(audit):
    result = audit(pool(), *(owned_pod(f"web-{n}", "StatefulSet", "web") for n in range(3)), pdb(minAvailable=3))
    assert (result.only["property"], result.only["affects"]) == ("drift-completes", ["StatefulSet/web"])
    assert undecided(result) == []


@pytest.mark.parametrize("owner", [[], [deployment(replicas=2)]])
def test_pods_of_two_absent_replica_sets_are_one_deployment(audit, owner):
    pods = [
        owned_pod(f"web-{each}-x", "ReplicaSet", f"web-{each}", labels={"pod-template-hash": each}) for each in "ab"
    ]
    assert audit(pool(), *owner, *pods).report["audit"]["workloads"] == ["Deployment/web"]


@pytest.mark.parametrize(("flags", "least"), [((), 1), (("--departures", 0), 0)])
def test_only_what_could_add_a_finding_is_searched_deeper_than_asked(audit, flags, least):
    report = audit(pool(limits={"cpu": 8}), deployment(), *flags, departures=None).report
    assert report["audit"]["departures"] == least
    assert {each["scenario"]: each["bounds"]["total"] for each in report["runs"]} == {
        "scale-up-default-web": least,
        "at-limit-default-web": 2,
        "drift-default-web": least,
    }


def test_an_included_property_is_searched_deep_enough_to_show(audit):
    result = audit(*RACY, "--include", "empty-means-empty", departures=None)
    assert (result.only["property"], result.report["audit"]["complete"]) == ("empty-means-empty", True)


def test_an_interrupt_after_the_plain_runs_is_inconclusive(audit, monkeypatch):
    run = CommandSession.run
    monkeypatch.setattr(CommandSession, "run", lambda self, jobs: JobResults(run(self, jobs).results, interrupted=True))
    result = audit(*RACY, "--include", "empty-means-empty", "--departures", 0, departures=None)
    assert (result.code, result.report["audit"]["departures"]) == (3, 0)


@pytest.mark.parametrize("records_affects", [True, False], ids=["this release", "the first release"])
def test_a_baseline_does_not_excuse_another_workload_behind_the_same_field(audit, tmp_path, records_affects):
    small, known = pool(limits={"cpu": 2}), [deployment(name, replicas=9, cpu=1) for name in "abcde"]
    report = audit(small, *known).report
    for finding in report["findings"] if not records_affects else ():
        del finding["affects"]
    (tmp_path / "old.json").write_text(json.dumps(report))
    assert audit(small, *known, "--baseline", "old.json").code == 0
    assert audit(small, *known[:-1], deployment("new", replicas=9, cpu=1), "--baseline", "old.json").code == 1


def test_one_entry_of_a_baseline_excuses_one_finding(audit, tmp_path):
    def overruled(*sizes):
        return pool(budgets=[{"nodes": "1"}, *({"nodes": each, "reasons": ["Drifted"]} for each in sizes)])

    (tmp_path / "old.json").write_text(json.dumps(audit(overruled("5")).report))
    findings = audit(overruled("5", "6"), "--baseline", "old.json").findings
    assert [each["inBaseline"] for each in findings] == [True, False]


def test_emit_keeps_a_file_that_was_edited(audit, tmp_path):
    audit(pool(), "--emit", "out")
    file = min((tmp_path / "out").iterdir())
    edited = file.read_text() + "---\n" + yaml.safe_dump(pdb(minAvailable=1))
    file.write_text(edited)
    assert (audit(pool(), "--emit", "out").code, file.read_text()) == (2, edited)
