"""Which real Karpenter to run."""

from __future__ import annotations

import re
from pathlib import Path

from attrs import frozen

from dovetail.controllers.objects.behaviors import DEFAULT_VERSION, RELEASES, VERSIONS
from dovetail.scenarios.errors import BadInput, Problem

MODULE = "sigs.k8s.io/karpenter"
PATCH_RELEASES = {
    "v1.8": "v1.8.2",
    "v1.9": "v1.9.0",
    "v1.10": "v1.10.0",
    "v1.11": "v1.11.2",
    "v1.12": "v1.12.1",
    "v1.13": "v1.13.0",
    "v1.14": "v1.14.1",
}
"""The release that stands for each version of the model."""
_UNRELEASED = VERSIONS[-1]

_NUMBERS = re.compile(r"v?1\.([0-9]+)(\.[0-9]+)?")


@frozen
class Release:
    """A version of the Go module, or a checkout that takes its place."""

    version: str
    source: Path | None = None

    def __str__(self) -> str:
        return f"the checkout {self.source.name}" if self.source else f"Karpenter {self.version}"


def release_of(version: str, source: Path | None = None) -> Release | None:
    """`version` is one of the model's, or an exact release. None for what has not been released."""
    numbers = _NUMBERS.fullmatch(version)
    if numbers is None:
        return Release(PATCH_RELEASES[DEFAULT_VERSION], source) if source else None
    minor = f"v1.{numbers[1]}"
    return Release(minor + numbers[2] if numbers[2] else PATCH_RELEASES.get(minor, f"{minor}.0"), source)


def modelled_as(version: str) -> str:
    """The model's version for one that a user names. A release that is newer than the model is `latest`."""
    numbers = _NUMBERS.fullmatch(version)
    newest = int(RELEASES[-2].split(".")[1])
    return _UNRELEASED if numbers and int(numbers[1]) > newest else version


def checkout_at(folder: str) -> Path:
    """Raises `BadInput` unless the folder holds Karpenter's module."""
    path = Path(folder).resolve()
    advice = "give the root of a checkout of kubernetes-sigs/karpenter, or of a fork"
    try:
        text = (path / "go.mod").read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(Problem(f"cannot read go.mod: {str(error.strerror).lower()}", folder, help=advice)) from None
    if not re.search(rf'^module\s+"?{re.escape(MODULE)}"?\s*(//.*)?$', text, re.MULTILINE):
        raise BadInput(Problem(f"this is not the module {MODULE}", str(Path(folder, "go.mod")), help=advice))
    return path
