"""A scenario as it was read: the model's input, and where it came from."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import field, frozen

from dovetail.controllers.objects.scenario import Scenario
from dovetail.reports.result import Ignored, Place, UsedPlugin
from dovetail.scenarios.sections.accept import AcceptedField

SCENARIO = "Scenario"
"""Stands for the scenario's own document, or for the variant that is checked."""


@frozen
class Origins:
    """Places by `Kind/name`, and then by dotted path. Starting nodes and invariants count as objects."""

    places: dict[str, dict[str, Place]]

    def locate(self, name: str, path: str = "") -> Place | None:
        """The place of a field, or of the nearest one above it that was written."""
        fields = self.places.get(name, {})
        while path and path not in fields:
            path = path.rpartition(".")[0]
        return fields.get(path)


@frozen(kw_only=True)
class Loaded:
    name: str
    variant: str | None
    description: str | None
    source: str | None
    file: str
    karpenter: str
    switches: dict[str, bool | str]
    """The behaviors set on top of the version, as users name them."""
    scenario: Scenario
    expect_violated: frozenset[str]
    """Check ids."""
    unmodelled: tuple[Ignored, ...]
    accepted: tuple[AcceptedField, ...] = field(eq=False)
    """The entries under `accept`."""
    portable: str
    """The same scenario as the text of one file, with nothing in it that the model has no use for."""
    origins: Origins = field(eq=False, repr=False)

    @property
    def plugins(self) -> tuple[UsedPlugin, ...]:
        return tuple(UsedPlugin(name=each.name, sha256=each.sha256) for each in self.scenario.registry.plugins)


def unused_accepted_fields(scenarios: Sequence[Loaded]) -> list[AcceptedField]:
    """The entries under `accept` that match nothing. One that variants share is used if it matches in any of them."""
    entries = [(entry, any(map(entry.covers, each.unmodelled))) for each in scenarios for entry in each.accepted]
    used = {entry for entry, matches in entries if matches}
    return list(dict.fromkeys(entry for entry, _ in entries if entry not in used))
