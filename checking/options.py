"""The options of every command that checks scenarios. `--help` loads this, so it imports nothing heavy."""

from __future__ import annotations

from typing import NamedTuple


class CheckOptions(NamedTuple):
    karpenter: str | None
    behaviors: tuple[tuple[str, str], ...]
    instance_types: str | None
    max_states: int | None
    max_time: float | None
    max_memory: int | None
    workers: int | None
    outputs: tuple[str, ...]
    all_steps: bool
    scheduler: str | None = None
    plugins: tuple[str, ...] = ()
    reorderings: int | None = None
    max_total_time: float | None = None
