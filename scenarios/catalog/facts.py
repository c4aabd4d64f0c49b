"""What EC2 says of an instance type."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import get_type_hints

from attrs import frozen

_FAMILY = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)")


@frozen(kw_only=True, cache_hash=True)
class Facts:
    """One row of the built-in table. Memory is in MiB. An empty text means that the type has no such label."""

    name: str
    arch: str
    cpu: int
    memory: int
    cards: int = 1
    interfaces: int
    """On the default network card."""
    addresses: int
    """For each interface."""
    efa: int = 0
    neuron_cores: int = 0
    instance_store: int = 0
    """In GB."""
    nested_virtualization: int = 0
    nitro_enclaves: int = 0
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

    @classmethod
    def of_row(cls, row: Mapping[str, str]) -> Facts:
        return cls(**{key: COLUMNS[key](text) for key, text in row.items()})

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    @property
    def size(self) -> str:
        return self.name.partition(".")[2]

    @property
    def devices(self) -> int:
        """GPUs and other accelerators."""
        return int(self.gpu_count or self.accelerator_count or 0)


COLUMNS = get_type_hints(Facts)


def category_and_generation(family: str) -> tuple[str, str]:
    parts = _FAMILY.match(family)
    return (parts[1], parts[2]) if parts else ("", "")
