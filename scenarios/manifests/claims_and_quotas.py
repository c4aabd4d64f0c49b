"""The readers of the two kinds that admission looks up and that can also change during a run."""

from __future__ import annotations

from dovetail.controllers.objects.quotas import ResourceQuota
from dovetail.controllers.objects.volumes import VolumeClaim
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.quotas import read_quota
from dovetail.scenarios.manifests.readers import OpenManifest, Reader
from dovetail.scenarios.manifests.storage import VOLUME_CLAIM


def _read_claim(manifest: OpenManifest) -> list[VolumeClaim]:
    return [VolumeClaim(manifest.name, manifest.admission.storage.read_claim(manifest.name, manifest.top))]


def _read_quota(manifest: OpenManifest) -> list[ResourceQuota]:
    return [ResourceQuota(manifest.name, read_quota(manifest.name, manifest.top).hard)]


CLAIM_READER = Reader((VOLUME_CLAIM,), _read_claim)
QUOTA_READER = Reader((kinds.RESOURCE_QUOTA,), _read_quota)
