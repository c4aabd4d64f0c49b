"""The capacity and the allocatable resources of an instance type under a node class.

Upstream: `computeCapacity` and the overhead in `NewInstanceType`, in pkg/providers/instancetype/types.go of
aws/karpenter-provider-aws. Left out: the options VM_MEMORY_OVERHEAD_PERCENT and RESERVED_ENIS, which keep their
defaults, and memory that the provider learns from running nodes.
"""

from __future__ import annotations

import math
from fractions import Fraction

from dovetail.controllers.objects.node_classes import AmiFamily, NodeSettings
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources
from dovetail.scenarios.catalog.facts import Facts, category_and_generation
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.reading.units import GIB, MIB

_GB = 10**9 * ONE

_GPU_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}
_GRAVITON_MIB = 64
_HYPERVISOR_PER_MILLE = 75
_KUBELET_PODS = 110
_RESERVED_MIB, _RESERVED_MIB_PER_POD = 255, 11
_DEFAULT_EVICTION: dict[str, int | Fraction] = {MEMORY: 100 * MIB, EPHEMERAL_STORAGE: Fraction(1, 10)}

# The kubelet keeps back a share of each band of cores: where the band starts and ends, and the share in 1/10,000.
_RESERVED_CPU = ((0, 1, 600), (1, 2, 100), (2, 4, 50), (4, 2**31, 25))
# EC2 does not describe branch interfaces. These are the commonest counts, from so many cores up.
_BRANCH_INTERFACES = ((64, 107), (16, 54), (8, 38), (4, 18), (2, 9), (1, 4))


def capacity_of(facts: Facts, settings: NodeSettings, *, auto_mode: bool) -> Resources:
    memory = max(0, facts.memory - (_GRAVITON_MIB if facts.arch == "arm64" else 0))
    pods = _pods(facts, settings)
    counts = {
        "vpc.amazonaws.com/efa": sum(efa for _, _, efa in settings.interfaces) if settings.interfaces else facts.efa,
        "vpc.amazonaws.com/pod-eni": _branch_interfaces(facts),
        "vpc.amazonaws.com/PrivateIPv4Address": facts.addresses - 1 if settings.family.is_windows else 0,
    }
    if facts.gpu_manufacturer in _GPU_RESOURCES:
        counts[_GPU_RESOURCES[facts.gpu_manufacturer]] = facts.devices
    if facts.neuron_cores:
        counts |= {"aws.amazon.com/neuron": facts.devices, "aws.amazon.com/neuroncore": facts.neuron_cores}
    amounts = {
        CPU: facts.cpu * ONE,
        MEMORY: memory * (1000 - _HYPERVISOR_PER_MILLE) // 1000 * MIB,
        PODS: (min(pods, _KUBELET_PODS) if auto_mode else pods) * ONE,
        **{name: count * ONE for name, count in counts.items() if count},
    }
    if settings.disk is not None:
        local = facts.instance_store * _GB if settings.uses_instance_store else 0
        amounts[EPHEMERAL_STORAGE] = max(local, settings.disk) if auto_mode else local or settings.disk
    return Resources(amounts)


def allocatable_of(facts: Facts, settings: NodeSettings, capacity: Resources) -> Resources:
    kubelet = settings.kubelet
    by_own_limit = settings.family is AmiFamily.BOTTLEROCKET or settings.family.is_windows
    pods = capacity[PODS] // ONE if by_own_limit else _addressable_pods(facts, settings)
    bands = ((min(facts.cpu, end) - start, share) for start, end, share in _RESERVED_CPU if facts.cpu > start)
    kube_reserved = {
        CPU: sum(cores * ONE * share // 10_000 for cores, share in bands),
        MEMORY: (_RESERVED_MIB + _RESERVED_MIB_PER_POD * pods) * MIB,
        EPHEMERAL_STORAGE: GIB,
        **kubelet.kube_reserved,
    }
    thresholds = {
        name: math.ceil(capacity.get(name, 0) // ONE * each) * ONE if isinstance(each, Fraction) else each
        for name, each in {**_DEFAULT_EVICTION, **kubelet.eviction_hard}.items()
    }
    left = capacity.less(kubelet.system_reserved + kube_reserved + thresholds)
    # `resources.Fits` fits nothing into a type that is overdrawn in any resource.
    overdrawn = {PODS: 0} if min(left.values()) < 0 else {}
    return Resources({name: max(amount, 0) for name, amount in left.items()} | overdrawn)


def _pods(facts: Facts, settings: NodeSettings) -> int:
    kubelet = settings.kubelet
    default = _KUBELET_PODS if settings.family.is_windows else _addressable_pods(facts, settings)
    count = default if kubelet.max_pods is None else kubelet.max_pods
    if kubelet.pods_per_core and settings.family is not AmiFamily.BOTTLEROCKET:
        return min(count, kubelet.pods_per_core * facts.cpu)
    return count


def _addressable_pods(facts: Facts, settings: NodeSettings) -> int:
    """Each interface keeps one address for itself. Two more pods use the host's network."""
    usable = facts.interfaces - sum(efa for card, _, efa in settings.interfaces if card == 0)
    return usable * (facts.addresses - 1) + 2 if usable > 0 else 0


def _branch_interfaces(facts: Facts) -> int:
    if facts.hypervisor == "xen" or category_and_generation(facts.family)[0] == "t":
        return 0
    return next(count for cores, count in _BRANCH_INTERFACES if facts.cpu >= cores)
