"""The output of `aws ec2 describe-instance-types`."""

from __future__ import annotations

from dovetail.scenarios.catalog.facts import COLUMNS, Facts
from dovetail.scenarios.reading.fields import Field

_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}
_WHOLE_OUTPUT = "save the output of `aws ec2 describe-instance-types` whole, without --query"


def read_description(item: Field, name: str) -> Facts | None:
    """None for a type that Karpenter never launches, such as a Mac."""
    processor, network = _needed(item, "ProcessorInfo"), _needed(item, "NetworkInfo")
    supported = [each.word() for each in _needed(processor, "SupportedArchitectures").items()]
    arch = next((_ARCHITECTURES[each] for each in supported if each in _ARCHITECTURES), None)
    if arch is None:
        return None
    storage, ebs = item["InstanceStorageInfo"], item["EbsInfo"]
    has_nvme = storage["NvmeSupport"].word("unsupported") != "unsupported"
    optimized = ebs["EbsOptimizedSupport"].word() == "default"
    gpu = _first(item["GpuInfo"]["Gpus"])
    neuron = _first(item["NeuronInfo"]["NeuronDevices"])
    accelerator = neuron if neuron.given else _first(item["InferenceAcceleratorInfo"]["Accelerators"])
    cards = network["NetworkCards"].items()
    return Facts(
        name=name,
        arch=arch,
        cpu=_needed(_needed(item, "VCpuInfo"), "DefaultVCpus").integer(1, least=1),
        memory=_needed(_needed(item, "MemoryInfo"), "SizeInMiB").integer(1, least=1),
        cards=len(cards) or 1,
        interfaces=_needed(_default_card(network), "MaximumNetworkInterfaces").integer(1),
        addresses=_needed(network, "Ipv4AddressesPerInterface").integer(1, least=1),
        efa=network["EfaInfo"]["MaximumEfaInterfaces"].integer(0),
        neuron_cores=neuron["Count"].integer(0) * neuron["CoreInfo"]["Count"].integer(0),
        instance_store=storage["TotalSizeInGB"].integer(0),
        nested_virtualization=sum(
            each.word() == "nested-virtualization" for each in processor["SupportedFeatures"].items()
        ),
        nitro_enclaves=int(item["NitroEnclavesSupport"].word() == "supported"),
        hypervisor=item["Hypervisor"].word(),
        cpu_manufacturer=_as_label(processor["Manufacturer"]),
        cpu_sustained_clock_speed_mhz=_thousandfold([processor["SustainedClockSpeedInGhz"]]),
        encryption_in_transit_supported=str(network["EncryptionInTransitSupported"].flag()).lower(),
        ebs_bandwidth=_count(ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"]) if optimized else "",
        network_bandwidth=_thousandfold([card["BaselineBandwidthInGbps"] for card in cards]),
        local_nvme=_count(storage["TotalSizeInGB"]) if has_nvme else "",
        gpu_name=_as_label(gpu["Name"]),
        gpu_manufacturer=_as_label(gpu["Manufacturer"]),
        gpu_count=_count(gpu["Count"]),
        gpu_memory=_count(gpu["MemoryInfo"]["SizeInMiB"]),
        accelerator_name=_as_label(accelerator["Name"]),
        accelerator_manufacturer="aws" if neuron.given else _as_label(accelerator["Manufacturer"]),
        accelerator_count=_count(accelerator["Count"]),
    )


def read_facts(item: Field) -> Facts:
    """A description as a saved scenario condenses it."""
    item.only(COLUMNS)
    numbers = (key for key, kind in COLUMNS.items() if kind is int)
    row = {key: item[key].word() for key in COLUMNS} | {key: str(item[key].integer(0)) for key in numbers}
    row["cpu"] = str(item["cpu"].required().integer(1, least=1))
    return Facts.of_row(row | {key: _count(item[key]) for key in ("gpu_count", "accelerator_count")})


def _default_card(network: Field) -> Field:
    default = network["DefaultNetworkCardIndex"].integer(0)
    cards = network["NetworkCards"].items()
    return next((each for each in cards if each["NetworkCardIndex"].integer(0) == default), network)


def _needed(field: Field, key: str) -> Field:
    return field[key].required(_WHOLE_OUTPUT)


def _first(field: Field) -> Field:
    return next(iter(field.items()), Field(None, field.report))


def _as_label(field: Field) -> str:
    return field.word().lower().replace(" ", "-")


def _count(field: Field) -> str:
    return str(field.integer(""))


def _thousandfold(fields: list[Field]) -> str:
    # A quantity is held in thousandths, which turns GHz into MHz.
    return str(sum(each.quantity() or 0 for each in fields) or "")
