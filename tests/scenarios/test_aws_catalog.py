"""The built-in catalog in scenarios, and the output of `aws ec2 describe-instance-types`."""

import json

import pytest
from attrs import evolve

from dovetail.controllers.objects.labels import ARCH, OS, REGION
from dovetail.scenarios.catalog.provider import built_in_provider
from dovetail.scenarios.loader import Overrides
from dovetail.scenarios.reading.units import MIB
from tests.audited import one_of
from tests.support import node, pod, pool, run, scenario, workload

CATALOG = built_in_provider().default_types
TYPES = {each.name: each for each in CATALOG}
M5_LARGE = {
    "InstanceType": "m5.large",
    "Hypervisor": "nitro",
    "ProcessorInfo": {"SupportedArchitectures": ["x86_64"], "Manufacturer": "Intel"},
    "VCpuInfo": {"DefaultVCpus": 2},
    "MemoryInfo": {"SizeInMiB": 8192},
    "NetworkInfo": {"MaximumNetworkInterfaces": 3, "Ipv4AddressesPerInterface": 10},
}


def requiring(key, *values, name="default"):
    requirements = [one_of(key, *values), one_of("karpenter.sh/capacity-type", "on-demand")]
    return pool(name, template={"requirements": requirements})


def settled(*documents, **keys):
    """The pool and the type of each node in the one way that the cluster settles, and the pods left pending."""
    keys |= {"instanceTypes": None, "bounds": {"pauses": 0, "staleReads": 0}}
    found = run(scenario(*documents, **keys))
    (outcome,) = found.outcomes
    assert not outcome.nodes or {each.verdict for each in found.properties} == {"holds"}
    return [(each.pool, TYPES[each.instance_type]) for each in outcome.nodes], list(outcome.pending)


def test_the_catalog_is_cheapest_first_and_twice_the_size_costs_exactly_twice():
    prices = [each.price for each in CATALOG]
    assert prices == sorted(prices)
    for small, double in (("t3.nano", "t3.micro"), ("m5.large", "m5.xlarge")):
        assert (2 * TYPES[small].price, 2 * TYPES[small].spot_price) == (TYPES[double].price, TYPES[double].spot_price)
    assert (TYPES["m5.large"].price, TYPES["m5.large"].spot_price) == (96_000, 38_400)


def test_a_type_has_its_accelerators_and_their_labels():
    p4d, inf2 = TYPES["p4d.24xlarge"], TYPES["inf2.xlarge"]
    assert (p4d.capacity["nvidia.com/gpu"], p4d.capacity["vpc.amazonaws.com/efa"]) == (8000, 4000)
    assert (inf2.capacity["aws.amazon.com/neuron"], inf2.capacity["aws.amazon.com/neuroncore"]) == (1000, 2000)
    assert p4d.labels["karpenter.k8s.aws/instance-gpu-name"] == "a100"
    assert "karpenter.k8s.aws/instance-gpu-name" not in inf2.labels


def test_a_scenario_that_lists_no_types_gets_the_catalog_in_three_zones(folder):
    loaded = folder.load("instanceTypes: null").scenario
    assert (loaded.instance_types, len(loaded.zones)) == (CATALOG, 3)


@pytest.mark.parametrize("arch", ["amd64", "arm64"])
def test_a_pool_gets_its_architecture(arch):
    ((_, kind),), pending = settled(requiring(ARCH, arch), workload())
    assert (kind.labels[ARCH], pending) == (arch, [])


def test_a_pool_that_names_a_region_serves_the_pods_of_that_region_only():
    europe = requiring(REGION, "eu-west-1")
    assert settled(europe, pod("db", nodeSelector={REGION: "eu-west-1"}))[1] == []
    assert settled(europe, pod("db", nodeSelector={REGION: "us-east-1"})) == ([], ["Pod/db"])


def test_only_a_pool_that_asks_for_windows_runs_it():
    pools = requiring(OS, "windows", name="a-windows"), pool("z-any")
    ((name, kind),), _ = settled(*pools, pod("iis", nodeSelector={OS: "windows"}))
    assert (name, kind.labels[ARCH]) == ("a-windows", "amd64")
    assert settled(pool(), pod("iis", nodeSelector={OS: "windows"})) == ([], ["Pod/iis"])


def test_a_starting_node_runs_the_system_of_its_pool():
    nodes = [node("w", pool="windows", instanceType="m5.large"), node("l", instanceType="m5.large")]
    loaded = scenario(pool(), requiring(OS, "windows", name="windows"), instanceTypes=None, nodes=nodes)
    assert [each.type.labels[OS] for each in loaded.scenario.nodes] == ["windows", "linux"]


def described(folder, *types):
    return Overrides(instance_types=folder.write("types.json", json.dumps({"InstanceTypes": types}, indent=1)))


def test_descriptions_give_the_figures_of_the_catalog_and_a_price_for_a_new_family(folder):
    mac = M5_LARGE | {"InstanceType": "mac2.metal", "ProcessorInfo": {"SupportedArchitectures": ["arm64_mac"]}}
    overrides = described(folder, M5_LARGE | {"InstanceType": "m99.large"}, M5_LARGE, mac)
    known, new = folder.load(overrides=overrides).scenario.instance_types
    listed = TYPES["m5.large"]
    assert evolve(known, labels=listed.labels) == listed
    assert dict(known.allocatable) == {
        "cpu": 1930,
        "memory": 6903 * MIB,
        "pods": 29_000,
        "vpc.amazonaws.com/pod-eni": 9000,
    }
    assert new.labels["karpenter.k8s.aws/instance-generation"] == "99"
    assert new.price > known.price


@pytest.mark.parametrize(
    ("types", "said"),
    [
        ([], "must hold at least one type"),
        ([{"InstanceType": "m5.large"}], "without --query"),
        ([M5_LARGE | {"VCpuInfo": {"DefaultVCpus": "two"}}], "DefaultVCpus must be a whole number"),
        ([M5_LARGE | {"GpuInfo": 1}], "GpuInfo must be a map"),
    ],
)
def test_a_bad_description_is_refused_with_its_line(folder, types, said):
    first, *_ = folder.problems(overrides=described(folder, *types))
    assert said in str(first)
    assert first.file.endswith("types.json")
    assert first.line
