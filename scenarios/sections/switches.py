"""`karpenter`, `behaviors` and `featureGates`: which Karpenter the cluster runs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from dovetail.controllers.objects.behaviors import DEFAULT_VERSION, RELEASES, VERSIONS, Behavior, FeatureGate
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.units import SpellingError

UNMODELLED_GATES = {
    "CapacityBuffer": "no capacity is held for a CapacityBuffer here",
    "NodeOverlay": "no NodeOverlay is applied here: state prices and capacities under `instanceTypes`",
    "NodeRepair": "no unhealthy node is replaced here: a NotReady node stays",
}
"""The model is of Karpenter with these off."""


def read_version(field: Field, override: str | None) -> str:
    version = field.parsed(_release, DEFAULT_VERSION)
    if override is not None:
        field = Field.option("--karpenter", override, field.report).required()
        version = field.parsed(_release, DEFAULT_VERSION)
    return version


def _release(text: str) -> str:
    numbers = re.fullmatch(r"v?([0-9]+\.[0-9]+)(\.[0-9]+)?", text)
    if numbers and numbers[2] and (exact := f"v{numbers[1]}{numbers[2]}") in RELEASES:
        return exact
    version = f"v{numbers[1]}" if numbers else text
    if version not in VERSIONS:
        raise SpellingError(f"a version from {VERSIONS[0]} to {VERSIONS[-2]}, or {VERSIONS[-1]}")
    return version


def read_switches(field: Field, overrides: Iterable[tuple[str, str]]) -> dict[str, bool | str]:
    known = field.report.registry.named(Behavior)
    settings = [(entry.name, entry) for entry in field.only(known, "a behavior").entries()]
    given: dict[str, str] = {}
    for name, text in overrides:
        if given.setdefault(name, text) != text:
            Field.option(f"--behavior {name}", text, field.report).reject("is given twice", "keep one of its values")
        elif Field.option("--behavior", name, field.report).required().choice(known, None, "a behavior"):
            settings.append((name, Field.option(f"--behavior {name}", text, field.report).required()))
    return {name: _read_switch(known[name], value) for name, value in settings if name in known and value.given}


def _read_switch(behavior: Behavior[Any], field: Field) -> bool | str:
    choices = [value for value in behavior.values if isinstance(value, str)]
    return field.choice(choices, choices[0]) if choices else field.flag()


def read_feature_gates(field: Field) -> dict[str, bool]:
    gates, known = {}, field.report.registry.named(FeatureGate)
    for entry in field.only(sorted({*known, *UNMODELLED_GATES}), "a feature gate").entries():
        on = entry.flag()
        if entry.name in known and entry.given:
            gates[entry.name] = on
        elif entry.name in UNMODELLED_GATES and on:
            entry.unmodelled(UNMODELLED_GATES[entry.name])
    return gates
