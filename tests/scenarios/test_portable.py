from pathlib import Path

import pytest
import yaml
from attrs import evolve

from dovetail.controllers.objects.pools import NodePool
from dovetail.scenarios.catalog.aws import built_in_types
from dovetail.scenarios.catalog.provider import AwsProvider
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import Overrides, load, load_text, variants_of
from tests.support import pod, pool, scenario, workload

EVERYTHING = Path(__file__).with_name("everything.yaml.txt")
CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
SECRET = "hunter2"


def again(loaded):
    return load_text(loaded.portable, "saved", Overrides())


def essence(loaded):
    return loaded.scenario, loaded.karpenter, loaded.switches, loaded.expect_violated


@pytest.mark.parametrize("name", bundled())
def test_each_bundled_scenario_and_variant_gives_the_same_model_from_its_text(name):
    for variant in (None, *variants_of(name)):
        loaded = load(name, variant=variant)
        read = again(loaded)
        assert (read.portable, read.switches, read.expect_violated) == (loaded.portable, *essence(loaded)[2:])
        # An invariant remembers the file in which it was written.
        assert evolve(read.scenario, invariants=()) == evolve(loaded.scenario, invariants=())


def test_every_key_and_kind_survives(tmp_path):
    path = tmp_path / "everything.yaml"
    path.write_text(EVERYTHING.read_text().replace("{note: any}", "{}"))
    assert essence(again(load(path))) == essence(load(path))


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of other people's manifests is absent")
def test_real_manifests_give_the_same_objects_from_the_text():
    def objects(loaded):
        # A pool's annotations are hidden.
        return [
            evolve(each, template=evolve(each.template, annotations=frozenset(each.template.annotations)))
            if isinstance(each, NodePool)
            else each
            for each in loaded.scenario.objects
        ]

    compared = 0
    for path in CORPUS.glob("*.yaml"):
        try:
            loaded = scenario(manifests=[str(path)])
        except BadInput:
            continue
        assert objects(again(loaded)) == objects(loaded), path.name
        compared += 1
    assert compared >= 25


def test_other_files_and_the_command_line_are_worked_in(tmp_path):
    bare = {key: value for key, value in pod("db").items() if key in ("metadata", "spec")}
    (tmp_path / "pods.yaml").write_text(yaml.safe_dump({"apiVersion": "v1", "kind": "PodList", "items": [bare]}))
    (tmp_path / "types.yaml").write_text(
        "- {name: '010', cpu: 3500m, memory: 1Gi, price: 0.000001, labels: {fast: 'yes'}, allocatable: {cpu: 3},"
        " actualAllocatable: {memory: 900Mi}, resources: {nvidia.com/gpu: 1}}"
    )
    head = {"apiVersion": "dovetail/v1", "kind": "Scenario", "manifests": ["pods.yaml"], "karpenter": "v1.9"}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump_all([head, pool()]))
    overrides = Overrides("v1.12", (("softLimits", "true"), ("claimCreation", "serial")), tmp_path / "types.yaml")
    loaded = load(tmp_path / "s.yaml", overrides=overrides)
    for path in tmp_path.iterdir():
        path.unlink()
    assert essence(again(loaded)) == essence(loaded)
    assert again(loaded).scenario.instance_types[0].labels["fast"] == "yes"


def test_instance_types_as_aws_describes_them_survive(monkeypatch):
    sample = AwsProvider(described=built_in_types()[::20])
    monkeypatch.setattr("dovetail.scenarios.sections.instance_types.read_instance_types_file", lambda *_: sample)
    read = again(load("soft-limit-zero", overrides=Overrides(instance_types=Path("described.json"))))
    assert read.scenario.provider.described == sample.described


def test_nothing_confidential_is_kept():
    def object_(api_version, kind, **body):
        return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "default"}, **body}

    private = {"image": SECRET, "args": [SECRET], "env": [{"name": "TOKEN", "value": SECRET}]}
    web = workload(
        annotations={"vault": SECRET, "karpenter.sh/do-not-disrupt": "true"},
        volumes=[{"name": "v", "secret": {"secretName": SECRET}}],
        imagePullSecrets=[{"name": SECRET}],
        initContainers=[{"name": "init", "command": [SECRET]}],
    )
    web["metadata"] |= {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}, "uid": SECRET}
    web["spec"]["template"]["spec"]["containers"][0] |= private
    web["status"] = {"conditions": [{"message": SECRET}]}
    not_ready = {"conditions": [{"type": "Ready", "status": "False", "message": SECRET}], "subnets": [{"id": SECRET}]}
    loaded = scenario(
        pool(),
        web,
        object_("v1", "Secret", stringData={"password": SECRET}),
        object_("v1", "ConfigMap", data={"password": SECRET}),
        object_("v1", "Node", spec={"providerID": SECRET}),
        object_("karpenter.k8s.aws/v1", "EC2NodeClass", spec={"userData": SECRET}, status=not_ready),
        patches={"Secret/default": {"stringData": {"password": SECRET}}},
        events=[
            {
                "patch": {
                    "Deployment/web": {"spec": {"template": {"spec": {"containers": [{"name": "app", **private}]}}}}
                }
            },
            {"patch": {"EC2NodeClass/default": {"spec": {"userData": SECRET}}}},
        ],
        variants={"other": {"description": SECRET}},
    )
    assert SECRET not in loaded.portable
    assert [each["kind"] for each in yaml.safe_load_all(loaded.portable)][1:] == [
        "NodePool",
        "Deployment",
        "EC2NodeClass",
    ]
    assert essence(again(loaded)) == essence(loaded)


@pytest.mark.parametrize(("new", "drifts"), [(SECRET, False), ("other", True)])
def test_a_hidden_annotation_still_drifts_a_pool_only_if_it_changes(new, drifts):
    annotated = pool()
    annotated["spec"]["template"]["metadata"] = {"annotations": {"note": SECRET}}
    patch = {"NodePool/default": {"spec": {"template": {"metadata": {"annotations": {"note": new}}}}}}
    read = again(scenario(annotated, events=[{"patch": patch}])).scenario
    assert (read.events[0].action.objects[0].template != read.objects[0].template) is drifts


def test_a_label_that_is_spelled_like_a_hidden_field_stays():
    labelled = pod("db", nodeSelector={"provider": "aws"})
    labelled["metadata"]["labels"] = {"volumes": "010", "annotations": "yes", "hostname": ""}
    loaded = scenario(pool(), labelled, description="two\nlines: # and \x1b 節")
    assert essence(again(loaded)) == essence(loaded)
    assert again(loaded).description == loaded.description


def test_a_saved_scenario_cannot_make_us_read_files():
    with pytest.raises(BadInput, match="manifests cannot be used here"):
        load_text(f"{{apiVersion: dovetail/v1, kind: Scenario, manifests: ['{EVERYTHING}']}}", "saved", Overrides())


@pytest.mark.parametrize("from_a_file", [False, True])
def test_the_windows_copies_of_instance_types_are_made_again_and_not_written(monkeypatch, tmp_path, from_a_file):
    sample = AwsProvider(described=built_in_types()[::20])
    monkeypatch.setattr("dovetail.scenarios.sections.instance_types.read_instance_types_file", lambda *_: sample)
    windows = pool()
    windows["spec"]["template"]["spec"]["requirements"] = [
        {"key": "kubernetes.io/os", "operator": "In", "values": ["windows"]}
    ]
    path = tmp_path / "windows.yaml"
    path.write_text(yaml.safe_dump_all([{"apiVersion": "dovetail/v1", "kind": "Scenario"}, windows]))
    loaded = load(path, overrides=Overrides(instance_types=Path("described.json") if from_a_file else None))
    (offered,) = loaded.scenario.every_offerings(loaded.scenario.every_pool[0].template)
    assert {each.labels["kubernetes.io/os"] for each in offered.types} == {"windows"}
    assert ("instanceTypes" in next(yaml.safe_load_all(loaded.portable))) == from_a_file
    assert essence(again(loaded)) == essence(loaded)


def test_static_pools_forced_deletes_and_switched_faults_survive():
    """It lists only what to leave out, so whatever the loader learns to read is saved with no change here."""
    static = pool(replicas=1)
    static["spec"]["template"]["spec"]["expireAfter"] = "1h"
    fault = {"noCapacity": {"instanceType": "medium"}}
    events = [{"startFault": fault}, {"delete": "Pod/db", "force": True}, {"stopFault": fault, "when": "settled"}]
    loaded = scenario(static, pod("db"), events=events, featureGates={"StaticCapacity": True})
    assert essence(again(loaded)) == essence(loaded)
