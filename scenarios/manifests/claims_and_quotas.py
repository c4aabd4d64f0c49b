"""The readers of the two kinds that admission looks up and that can also change during a run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dovetail.controllers.objects.quotas import ResourceQuota
from dovetail.controllers.objects.volumes import VolumeClaim, VolumeScope
from dovetail.controllers.objects.workloads import Workload
from dovetail.reports.result import Ignored
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.quotas import read_quota
from dovetail.scenarios.manifests.readers import OpenManifest, Reader
from dovetail.scenarios.manifests.storage import VOLUME_CLAIM


def _read_claim(manifest: OpenManifest) -> list[VolumeClaim]:
    return [VolumeClaim(manifest.name, manifest.admission.storage.read_claim(manifest.name, manifest.top))]


def without_unused_claims(entries: Iterable[Ignored], workloads: Iterable[Workload]) -> Iterator[Ignored]:
    """What is not known about a claim matters only if some pod uses it."""
    volumes = [volume for each in workloads for volume in each.template.volumes]
    for entry in entries:
        kind, _, name = entry.object.partition("/")
        stem = name.rpartition("-")[0]
        used = (each.claim == (stem if each.scope is VolumeScope.REPLICA else name) for each in volumes)
        if kind != VOLUME_CLAIM.name or any(used):
            yield entry


def _read_quota(manifest: OpenManifest) -> list[ResourceQuota]:
    return [ResourceQuota(manifest.name, read_quota(manifest.name, manifest.top).hard)]


CLAIM_READER = Reader((VOLUME_CLAIM,), _read_claim)
QUOTA_READER = Reader((kinds.RESOURCE_QUOTA,), _read_quota)
