"""What a node class makes of the catalog's types."""

import pytest

from dovetail.controllers.objects.resources import spell
from dovetail.scenarios.loader import load_text
from tests.audited import document, node_class, one_of
from tests.support import node, pool, scenario, workload

AWS = "karpenter.k8s.aws/"
BOTTLEROCKET, WINDOWS = (
    {"amiSelectorTerms": [{"alias": f"{each}@latest"}]} for each in ("bottlerocket", "windows2022")
)
AUTO = {"nodeClassRef": {"group": "eks.amazonaws.com", "kind": "NodeClass", "name": "default"}}
PRIMARY = {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"}
EFA = PRIMARY | {"deviceIndex": 1, "interfaceType": "efa-only"}


def offered(*documents):
    loaded = scenario(*documents, instanceTypes=None).scenario
    return {each.name: each for each in loaded.every_offerings(loaded.every_pool[0].template)[0].types}


def volume(size, device="/dev/xvda", **more):
    return {"deviceName": device, "ebs": {"volumeSize": size}, **more}


@pytest.mark.parametrize(
    ("spec", "kind", "resource", "room"),
    [
        ({"kubelet": {"systemReserved": {"cpu": "1"}}}, "m6i.large", "cpu", "930m"),
        ({"kubelet": {"kubeReserved": {"cpu": "500m"}}}, "m6i.large", "cpu", "1500m"),
        ({"kubelet": {"maxPods": 110}}, "t3.medium", "memory", "3246Mi"),
        ({"kubelet": {"maxPods": 110}} | BOTTLEROCKET, "t3.medium", "memory", "2223Mi"),
        ({"kubelet": {"evictionHard": {"memory.available": "25%"}}}, "t3.medium", "memory", "2399Mi"),
        ({"kubelet": {"evictionHard": {"memory.available": "100%"}}}, "t3.medium", "memory", "3346Mi"),
        ({"kubelet": {"evictionSoft": {"memory.available": "1Gi"}}}, "t3.medium", "memory", "3246Mi"),
        ({"kubelet": {"podsPerCore": 2}}, "m6i.large", "pods", "4"),
        ({"kubelet": {"podsPerCore": 2}} | BOTTLEROCKET, "m6i.large", "pods", "29"),
        ({"kubelet": {"kubeReserved": {"memory": "5Gi"}}}, "t3.medium", "pods", "0"),
        (WINDOWS, "m6i.large", "pods", "110"),
        (WINDOWS, "m6i.large", "vpc.amazonaws.com/PrivateIPv4Address", "9"),
        ({}, "m6i.large", "vpc.amazonaws.com/pod-eni", "9"),
        ({}, "t3.large", "vpc.amazonaws.com/pod-eni", "0"),
        ({"networkInterfaces": [PRIMARY, EFA]}, "p4d.24xlarge", "vpc.amazonaws.com/efa", "1"),
        ({"networkInterfaces": [PRIMARY, EFA]}, "p4d.24xlarge", "pods", "688"),
    ],
)
def test_room(spec, kind, resource, room):
    assert spell(offered(pool(), node_class(**spec))[kind].allocatable.get(resource, 0)) == room


@pytest.mark.parametrize(
    ("spec", "room"),
    [
        ({}, "17Gi"),
        (WINDOWS, "44Gi"),
        ({"blockDeviceMappings": [volume("100Gi")]}, "89Gi"),
        ({"blockDeviceMappings": [volume("100Gi")]} | BOTTLEROCKET, "17Gi"),
        ({"blockDeviceMappings": [volume("4Gi"), volume("100Gi", "/dev/xvdb")]} | BOTTLEROCKET, "89Gi"),
        ({"blockDeviceMappings": [volume("50Gi"), volume("100Gi", "/dev/xvdc", rootVolume=True)]}, "89Gi"),
        ({"blockDeviceMappings": [volume("50Gi"), volume("100Gi", "/dev/xvdc")], "amiFamily": "Custom"}, "89Gi"),
        ({"instanceStorePolicy": "RAID0"}, str(118 * 10**9 * 9 // 10 - 2**30)),
    ],
)
def test_ephemeral_storage_comes_from_the_disk(spec, room):
    assert spell(offered(pool(), node_class(**spec))["m6id.large"].allocatable["ephemeral-storage"]) == room


@pytest.mark.parametrize(
    ("spec", "kept", "dropped"),
    [
        (WINDOWS, "m6i.large", "m6g.large"),
        ({"connectionTracking": {"udpTimeout": 30}}, "m5.large", "m4.large"),
        ({"cpuOptions": {"nestedVirtualization": "enabled"}}, "m8i.large", "m5.large"),
        ({"networkInterfaces": [PRIMARY, EFA]}, "p4d.24xlarge", "m5.large"),
    ],
)
def test_a_class_rules_out_the_types_that_cannot_run_it(spec, kept, dropped):
    types = offered(pool(), node_class(**spec))
    assert (kept in types, dropped in types) == (True, False)


def test_the_labels_of_the_provider():
    types = offered(pool(), node_class(**WINDOWS))
    assert [types[name].labels[AWS + "instance-capability-flex"] for name in ("m7i-flex.large", "m7i.large")] == [
        "true",
        "false",
    ]
    assert types["m7i.large"].labels["node.kubernetes.io/windows-build"] == "10.0.20348"
    assert not any(key.startswith("eks.") for key in types["m7i.large"].labels)


def test_auto_mode_has_its_own_labels_sizes_and_disk():
    types = offered(pool(template=AUTO), document("eks.amazonaws.com/v1", "NodeClass", "default", spec={"role": "r"}))
    large = types["m5.4xlarge"]
    assert (large.labels["eks.amazonaws.com/instance-family"], AWS + "instance-family" in large.labels) == ("m5", False)
    assert [spell(large.capacity[name]) for name in ("pods", "ephemeral-storage")] == ["110", "80Gi"]
    assert {"t3.small", "m6g.medium"}.isdisjoint(types)


def test_before_v1_the_pool_has_the_kubelet():
    old = pool(template={"kubelet": {"maxPods": 7}, "nodeClassRef": {"name": "default"}})
    assert offered(old | {"apiVersion": "karpenter.sh/v1beta1"})["m5.large"].allocatable["pods"] == 7000


def test_a_starting_node_has_the_room_of_its_class():
    documents = pool(), node_class(kubelet={"maxPods": 7})
    loaded = scenario(*documents, instanceTypes=None, nodes=[node("a", instanceType="m5.large")])
    assert (loaded.scenario.nodes[0].type.allocatable["pods"], loaded.unmodelled) == (7000, ())


def test_the_kubelet_is_not_applied_to_types_of_ones_own():
    (noted,) = scenario(pool(), node_class(kubelet={"maxPods": 7})).unmodelled
    assert noted.field == "spec.kubelet.maxPods"


@pytest.mark.parametrize(("types", "withheld"), [(["m5.large"], False), (["m5.large", "m5.xlarge"], True)])
def test_a_reservation_of_unknown_type_withholds_unless_the_pool_names_it(types, withheld):
    rules = [one_of("karpenter.sh/capacity-type", "reserved"), one_of("node.kubernetes.io/instance-type", *types)]
    documents = pool(template={"requirements": rules}), node_class(capacityReservationSelectorTerms=[{"id": "cr-1"}])
    assert bool(scenario(*documents, instanceTypes=None).unmodelled) == withheld


def test_a_saved_scenario_keeps_what_a_class_decides_and_none_of_its_secrets():
    secret = {"tags": {"hunter2": "hunter2"}, "userData": "hunter2", "role": "hunter2"}
    given = node_class(kubelet={"maxPods": 7}, blockDeviceMappings=[volume("100Gi")], **secret)
    events = [{"patch": {"EC2NodeClass/default": {"spec": {"tags": {"hunter2": value}}}}} for value in ("b", "hunter2")]
    loaded = scenario(pool(), given, workload(), instanceTypes=None, events=events)
    first, second, third = classes = loaded.scenario.every_node_class
    assert first == third != second
    assert load_text(loaded.portable, "saved").scenario.every_node_class == classes
    assert "hunter2" not in loaded.portable
