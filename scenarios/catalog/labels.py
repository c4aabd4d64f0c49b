"""The labels of an instance type. Upstream: `computeRequirements` in aws/karpenter-provider-aws."""

from __future__ import annotations

from dovetail.controllers.objects.labels import ARCH, INSTANCE_TYPE, OS, WINDOWS_BUILD, Labels
from dovetail.controllers.objects.node_classes import AmiFamily
from dovetail.scenarios.catalog.facts import Facts, category_and_generation

WINDOWS_BUILDS = {
    AmiFamily.WINDOWS_2019: "10.0.17763",
    AmiFamily.WINDOWS_2022: "10.0.20348",
    AmiFamily.WINDOWS_2025: "10.0.26100",
}


def labels_of(facts: Facts, family: AmiFamily, domain: str) -> Labels:
    category, generation = category_and_generation(facts.family)
    optional = {
        "category": category,
        "generation": generation,
        "family": facts.family,
        "size": facts.size,
        "cpu": str(facts.cpu),
        "memory": str(facts.memory),
        "capability-flex": str("-flex" in facts.family).lower(),
        "tenancy": "default",
        "cpu-manufacturer": facts.cpu_manufacturer,
        "cpu-sustained-clock-speed-mhz": facts.cpu_sustained_clock_speed_mhz or "0",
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
    system = {OS: "windows", WINDOWS_BUILD: WINDOWS_BUILDS[family]} if family.is_windows else {OS: "linux"}
    return Labels(
        {
            **{f"{domain}/instance-{key}": value for key, value in values.items()},
            f"{domain}/nitro-sandbox": str(bool(facts.nitro_enclaves)).lower(),
            ARCH: facts.arch,
            INSTANCE_TYPE: facts.name,
            **system,
        }
    )
