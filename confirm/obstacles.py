"""Why a scenario, or one step of it, cannot be run on real Karpenter."""

from __future__ import annotations

from dovetail.confirm.cloud import why_not_hosted
from dovetail.confirm.counterparts import is_known
from dovetail.confirm.releases import Release
from dovetail.controllers.objects.behaviors import Behavior, behaviors_of
from dovetail.controllers.objects.kinds import CLOCK, KARPENTER, Setup
from dovetail.controllers.objects.registry import built_in
from dovetail.explorer.runtime.model import Model
from dovetail.explorer.runtime.monitors import Attempt, Record
from dovetail.reports.wording import settings
from dovetail.scenarios.loaded import Loaded

# We play the cloud provider, so these behaviors need nothing of Karpenter.
_OF_THE_PROVIDER = ("rememberSoldOut", "collectInstances", "fleetLaunch")
_LONGEST_LEAP_SECONDS = 24 * 3600


def why_not_run(loaded: Loaded, release: Release | None) -> str | None:
    if loaded.plugins:
        return "it needs a plug-in, which only the model can run"
    if release is None:
        return "it needs changes that are in no release; give a checkout with --source"
    if release.source is None and (proposed := _proposed(loaded)):
        return f"it needs {settings(proposed)}, which {release} does not have; give a checkout with --source"
    return why_not_hosted(loaded.scenario)


def _proposed(loaded: Loaded) -> dict[str, bool | str]:
    """The behaviors that make the model differ from its release."""
    released = behaviors_of(loaded.karpenter, {}, {})
    return {
        name: value
        for name, value in loaded.switches.items()
        if name not in _OF_THE_PROVIDER and value != released[built_in().named(Behavior)[name]]
    }


def why_not_forced(model: Model[Setup], record: Record) -> str | None:
    name = record.actor[0]
    if not is_known(name) and any((each.name, each.process) == (name, KARPENTER) for each in model.controllers):
        return f"real Karpenter has nothing that stands for {name}"
    if clock_leap(record) > _LONGEST_LEAP_SECONDS:
        return "its clock leaps by more than a day, and a real one must pass through every second"
    return None


def clock_leap(record: Record) -> float:
    """The seconds by which a step moves the scenario's clock."""
    changes = (each.change for each in record.entries if isinstance(each, Attempt))
    return sum((each.after - each.before).total_seconds() for each in changes if each and each.kind is CLOCK)
