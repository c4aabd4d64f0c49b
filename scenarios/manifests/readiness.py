"""How long a pod takes to be Ready, if it ever is."""

from __future__ import annotations

from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.units import parse_duration

READY_AFTER = "dovetail/ready-after"
"""An annotation of our own, since nothing in a template says that its pods will crash."""
PROBES = ("startupProbe", "readinessProbe")

_HOPELESS = ("CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "InvalidImageName", "CreateContainerConfigError")


def read_ready_seconds(pod: Field) -> int | None:
    """The seconds that a pod, or a template's pod, takes to be Ready. None if it never is."""
    annotation = pod["metadata"]["annotations"][READY_AFTER]
    if annotation.given:
        return None if annotation.spelling == "Never" else annotation.parsed(parse_duration, 0)
    if is_failing(pod):
        return None
    containers = (each for key in ("containers", "initContainers") for each in pod["spec"][key].items())
    delays = (each[probe]["initialDelaySeconds"] for each in containers for probe in PROBES)
    return max((each.integer(0) for each in delays if not each.is_placeholder), default=0)


def is_failing(pod: Field) -> bool:
    """Whether its status shows it running and not Ready, or with a container that cannot start."""
    status = pod["status"]
    containers = (each for key in ("containerStatuses", "initContainerStatuses") for each in status[key].items())
    conditions = {each["type"].spelling: each["status"].spelling for each in status["conditions"].items()}
    return (status["phase"].spelling == "Running" and conditions.get("Ready") == "False") or any(
        each["state"]["waiting"]["reason"].spelling in _HOPELESS for each in containers
    )
