"""What EC2 says of an instance type, and the labels and resources that Karpenter's AWS provider derives from it.

Upstream: aws/karpenter-provider-aws, pkg/providers/instancetype/types.go, with a node class that changes no default.
Left out: `vpc.amazonaws.com/pod-eni`, which EC2 does not describe, and the labels of zone IDs and reservations.
"""

from __future__ import annotations

import re

from attrs import frozen

from dovetail.controllers.objects.labels import ARCH, INSTANCE_TYPE, OS, Labels
from dovetail.controllers.objects.machines import InstanceType
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources

KARPENTER_PREFIX = "karpenter.k8s.aws/instance-"
AUTO_MODE_PREFIX = "eks.amazonaws.com/instance-"
MIB = 2**20 * ONE

SPOT_PERCENT = 40
"""Spot prices move by the hour. All that is assumed is one discount, so they rank as the on-demand prices do."""

_GPU_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}
_FAMILY = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)")

# The kubelet keeps back a share of each band of cores: where the band starts and ends, and the share in 1/10,000.
_RESERVED_CPU = ((0, 1, 600), (1, 2, 100), (2, 4, 50), (4, 2**31, 25))
_GRAVITON_MIB = 64
_HYPERVISOR_PER_MILLE = 75
_RESERVED_MIB, _RESERVED_MIB_PER_POD, _EVICTION_MIB = 255, 11, 100


@frozen(kw_only=True)
class Facts:
    """One row of the built-in table. Memory is in MiB. An empty text means that the type has no such label."""

    name: str
    arch: str
    cpu: int
    memory: int
    pods: int
    efa: int = 0
    neuron_cores: int = 0
    hypervisor: str = ""
    cpu_manufacturer: str = ""
    cpu_sustained_clock_speed_mhz: str = ""
    encryption_in_transit_supported: str = ""
    ebs_bandwidth: str = ""
    network_bandwidth: str = ""
    local_nvme: str = ""
    gpu_name: str = ""
    gpu_manufacturer: str = ""
    gpu_count: str = ""
    gpu_memory: str = ""
    accelerator_name: str = ""
    accelerator_manufacturer: str = ""
    accelerator_count: str = ""

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]


def category_and_generation(family: str) -> tuple[str, str]:
    parts = _FAMILY.match(family)
    return (parts[1], parts[2]) if parts else ("", "")


def instance_type_of(facts: Facts, price: int) -> InstanceType:
    capacity = _capacity(facts)
    allocatable = allocatable_of(capacity)
    return InstanceType(
        name=facts.name,
        labels=_labels(facts),
        capacity=capacity,
        allocatable=allocatable,
        actual_allocatable=allocatable,
        price=price,
        spot_price=price * SPOT_PERCENT // 100,
    )


def allocatable_of(capacity: Resources) -> Resources:
    cores = capacity[CPU] // ONE
    cpu = sum((min(cores, end) - start) * ONE * share // 10_000 for start, end, share in _RESERVED_CPU if cores > start)
    memory = (_RESERVED_MIB + _RESERVED_MIB_PER_POD * (capacity[PODS] // ONE) + _EVICTION_MIB) * MIB
    return Resources({**capacity, CPU: capacity[CPU] - cpu, MEMORY: max(0, capacity[MEMORY] - memory)})


def _capacity(facts: Facts) -> Resources:
    memory = max(0, facts.memory - (_GRAVITON_MIB if facts.arch == "arm64" else 0))
    counts = {"vpc.amazonaws.com/efa": facts.efa}
    if facts.gpu_manufacturer in _GPU_RESOURCES:
        counts[_GPU_RESOURCES[facts.gpu_manufacturer]] = int(facts.gpu_count or 0)
    if facts.neuron_cores:
        counts["aws.amazon.com/neuron"] = int(facts.accelerator_count or 0)
        counts["aws.amazon.com/neuroncore"] = facts.neuron_cores
    return Resources(
        {
            CPU: facts.cpu * ONE,
            MEMORY: memory * (1000 - _HYPERVISOR_PER_MILLE) // 1000 * MIB,
            PODS: facts.pods * ONE,
            **{name: count * ONE for name, count in counts.items() if count},
        }
    )


def _labels(facts: Facts) -> Labels:
    category, generation = category_and_generation(facts.family)
    optional = {
        "category": category,
        "generation": generation,
        "family": facts.family,
        "size": facts.name.partition(".")[2],
        "cpu": str(facts.cpu),
        "memory": str(facts.memory),
        "cpu-manufacturer": facts.cpu_manufacturer,
        "cpu-sustained-clock-speed-mhz": facts.cpu_sustained_clock_speed_mhz,
        "encryption-in-transit-supported": facts.encryption_in_transit_supported,
        "ebs-bandwidth": facts.ebs_bandwidth,
        "network-bandwidth": facts.network_bandwidth,
        "local-nvme": facts.local_nvme,
        "gpu-name": facts.gpu_name,
        "gpu-manufacturer": facts.gpu_manufacturer,
        "gpu-count": facts.gpu_count,
        "gpu-memory": facts.gpu_memory,
        "accelerator-name": facts.accelerator_name,
        "accelerator-manufacturer": facts.accelerator_manufacturer,
        "accelerator-count": facts.accelerator_count,
    }
    # Bare metal has the hypervisor label too, with no text in it.
    values = {"hypervisor": facts.hypervisor} | {key: value for key, value in optional.items() if value}
    labels = {prefix + key: value for prefix in (KARPENTER_PREFIX, AUTO_MODE_PREFIX) for key, value in values.items()}
    return Labels({**labels, ARCH: facts.arch, OS: "linux", INSTANCE_TYPE: facts.name})
