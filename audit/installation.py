"""Karpenter's version and settings, read from its own Deployment where that is among the manifests.

Upstream: pkg/operator/options/options.go.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from attrs import field, frozen

from dovetail.audit.findings import Location
from dovetail.controllers.objects.behaviors import RELEASES, VERSIONS, FeatureGate
from dovetail.controllers.objects.registry import built_in
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import quoted

_IMAGE = re.compile(r"(^|/)karpenter(/controller|-controller|-provider-[-\w]+(/controller)?)?(:|@|$)")
_IMAGE_VERSION = re.compile(r"karpenter/controller:v?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})")
_NUMBERED_OTHERWISE = ("mcr.microsoft.com/",)
"""Registries of the providers whose releases do not have the numbers of Karpenter's."""
_OWN_VARIABLES = ("KARPENTER_SERVICE", "FEATURE_GATES", "PREFERENCE_POLICY", "MIN_VALUES_POLICY")
_ON_BY_DEFAULT = {"ReservedCapacity": True}
_TRUE = ("1", "t", "true")


@frozen(kw_only=True)
class Installation:
    """The defaults are for an input without the Deployment: any feature that an object uses is taken to be on."""

    version: str | None = None
    gates: dict[str, bool] = field(factory=dict)
    """Those that a scenario can set."""
    applies_overlays: bool = True
    ignores_preferences: bool = False
    relaxes_min_values: bool = False
    lacks_interruption_queue: Location | None = None
    """The field that should name the queue, if it does not."""


def read_installation(documents: Iterable[Document], report: Diagnostics, *, version_given: bool) -> Installation:
    """A setting that cannot be read, and a version that is not modelled, go to `report` as unmodelled."""
    containers = (each for document in documents for each in _controllers(document, report))
    if (container := next(containers, None)) is None:
        return Installation()
    if container["envFrom"].filled:
        container["envFrom"].unmodelled("Karpenter may take settings from here, and these are not read")
    pairs = (each.partition("=") for each in _option(container, "FEATURE_GATES").split(","))
    stated = _ON_BY_DEFAULT | {name.strip(): value.strip().lower() in _TRUE for name, _, value in pairs}
    on = {name for name, value in stated.items() if value}
    return Installation(
        version=None if version_given else _version(container["image"]),
        gates={name: name in on for name in built_in().named(FeatureGate)},
        applies_overlays="NodeOverlay" in on,
        ignores_preferences=_option(container, "PREFERENCE_POLICY") == "Ignore",
        relaxes_min_values=_option(container, "MIN_VALUES_POLICY") == "BestEffort",
        lacks_interruption_queue=_missing_queue(container),
    )


def _missing_queue(container: Field) -> Location | None:
    """AWS's provider cannot start without the name of its cluster, so settings that lack that are only an excerpt."""
    words = [each["name"].spelling for each in container["env"].items()]
    words += [each.spelling.upper().replace("-", "_") for key in ("command", "args") for each in container[key].items()]
    is_whole = any("CLUSTER_NAME" in each for each in words) and not container["envFrom"].filled
    if not is_whole or any("INTERRUPTION_QUEUE" in each for each in words):
        return None
    return Location(container.subject, *container["env"].place, container["env"].path)


def _controllers(document: Document, report: Diagnostics) -> Iterator[Field]:
    """A mirrored image can have any name, so a Deployment's name and variables tell it too."""
    if document.kind is kinds.DEPLOYMENT:
        for container in document.open(report)["spec"]["template"]["spec"]["containers"].items():
            has_settings = any(each["name"].spelling in _OWN_VARIABLES for each in container["env"].items())
            if _IMAGE.search(container["image"].spelling) or (has_settings and "karpenter" in document.identity.name):
                yield container


def _option(container: Field, variable: str) -> str:
    """A flag wins over its variable, and the last of either over the others."""
    flag = variable.lower().replace("_", "-")
    given = [
        (entry["valueFrom"] if entry["valueFrom"].given else entry["value"], entry["value"].spelling)
        for entry in container["env"].items()
        if entry["name"].spelling == variable
    ]
    arguments = [*container["command"].items(), *container["args"].items()]
    for argument, following in pairwise([*arguments, *arguments[-1:]]):
        name, equals, value = argument.spelling.lstrip("-").partition("=")
        if name == flag:
            given.append((argument, value) if equals else (following, following.spelling))
    if not given:
        return ""
    source, value = given[-1]
    if source.is_map or source.is_placeholder:
        source.unmodelled(f"Karpenter's {variable} is not written here, so it is taken to have its default")
    return value


def _version(image: Field) -> str | None:
    remedy = "name the nearest version with --karpenter, or with `karpenter` in .dovetail.yaml"
    numbers = _IMAGE_VERSION.search(image.spelling)
    if numbers is None or image.spelling.startswith(_NUMBERED_OTHERWISE):
        image.unmodelled(f"{quoted(image.spelling)} does not tell Karpenter's version: {remedy}")
        return None
    major, minor, patch = map(int, numbers.groups())
    for release in (f"v{major}.{minor}.{patch}", f"v{major}.{minor}"):
        if release in RELEASES:
            return release
    oldest = VERSIONS[0]
    nearest = oldest if (major, minor) < tuple(map(int, oldest[1:].split("."))) else VERSIONS[-1]
    image.unmodelled(f"Karpenter {major}.{minor} is not modelled, so {nearest} stands for it: {remedy}")
    return nearest
