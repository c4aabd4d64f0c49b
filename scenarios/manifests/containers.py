"""What a pod's containers take from a node: resources and host ports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from attrs import frozen

from dovetail.controllers.objects.instance_types import InstanceType
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, PODS, Resources, spell, total
from dovetail.controllers.objects.workloads import HostPort
from dovetail.reports.result import Ignored
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.suggestions import nearest
from dovetail.scenarios.reading.units import MIB

EPHEMERAL_STORAGE = "ephemeral-storage"

_CONTAINER_FIELDS = words(
    """name image command args workingDir ports envFrom env resources resizePolicy restartPolicy restartPolicyRules
    volumeMounts volumeDevices livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath
    terminationMessagePolicy imagePullPolicy securityContext stdin stdinOnce tty"""
)
_STANDARD_RESOURCES = (CPU, MEMORY, EPHEMERAL_STORAGE)
_NEGLIGIBLE_STORAGE = 128 * MIB
"""The kubelet's default of 110 pods, each asking for this much, fit on the default disk of 20 GiB."""
_UNKNOWN_DISK = (
    "the size of some pool's disk is not known, so any request for ephemeral storage fits; give its node class"
)
_EVERY_ADDRESS = ("0.0.0.0", "::")


@frozen
class Amounts:
    requests: Resources = Resources()
    limits: Resources = Resources()

    @property
    def reserved(self) -> Resources:
        """What a scheduler sets aside for a pod with these amounts."""
        return Resources({name: amount for name, amount in sorted((self.requests + {PODS: ONE}).items()) if amount})

    def with_defaults(self, defaults: Amounts) -> Amounts:
        return Amounts(Resources(defaults.requests | self.requests), Resources(defaults.limits | self.limits))


def read_requests(spec: Field) -> Resources:
    """What the pod asks for before admission adds anything."""
    return pod_amounts(spec, Amounts(), Resources()).reserved


def pod_amounts(spec: Field, defaults: Amounts, overhead: Resources) -> Amounts:
    """`defaults` are for each container, and `overhead` is that of the pod's RuntimeClass."""
    if not spec["containers"].required().items() and spec["containers"].given:
        spec["containers"].reject("must hold at least one container")
    requests = _peak(spec, lambda each: container_amounts(each, defaults).requests)
    limits = _peak(spec, lambda each: container_amounts(each, defaults).limits)
    pod_requests, pod_limits = _read_resources(spec["resources"])
    overhead = spec["overhead"].resources() or overhead
    limited = limits | pod_limits
    return Amounts(
        total((pod_limits | requests | pod_requests, overhead)),
        Resources({name: amount + overhead.get(name, 0) for name, amount in limited.items()}),
    )


def _peak(spec: Field, amounts_of: Callable[[Field], Resources]) -> dict[str, int]:
    """Enough for the pod's busiest moment, from the first init container on."""
    sidecars = Resources()
    moments = []
    for container in spec["initContainers"].items():
        moments.append(sidecars + amounts_of(container))
        if _is_sidecar(container):
            sidecars = moments[-1]
    moments.append(sidecars + total(map(amounts_of, spec["containers"].items())))
    return {name: max(moment.get(name, 0) for moment in moments) for each in moments for name in each}


def every_container(spec: Field) -> list[Field]:
    return [*spec["initContainers"].items(), *spec["containers"].items()]


def _is_sidecar(init_container: Field) -> bool:
    return init_container["restartPolicy"].text() == "Always"


def container_amounts(container: Field, defaults: Amounts) -> Amounts:
    """A limit of its own stands in for a missing request before any default does."""
    container.only(_CONTAINER_FIELDS)["name"].required().text()
    requests, limits = _read_resources(container["resources"])
    return Amounts(Resources(limits | requests), limits).with_defaults(defaults)


def _read_resources(field: Field) -> tuple[Resources, Resources]:
    field.only(("requests", "limits", "claims"))
    requests, limits = field["requests"].resources(), field["limits"].resources()
    for entry in (*field["requests"].entries(), *field["limits"].entries()):
        if entry.name not in _STANDARD_RESOURCES and "/" not in entry.name and not entry.name.startswith("hugepages-"):
            meant = nearest(entry.name, _STANDARD_RESOURCES)
            remedy = f"did you mean `{meant}`?" if meant else "a device's name has a domain, as in nvidia.com/gpu"
            entry.reject("is not a resource", remedy)
    for name, amount in requests.items():
        if amount > limits.get(name, amount):
            field["requests"][name].must_be(f"at most its limit, {spell(limits[name])}")
    asked = field["requests" if EPHEMERAL_STORAGE in requests else "limits"][EPHEMERAL_STORAGE]
    if (asked.quantity() or 0) > _NEGLIGIBLE_STORAGE:
        asked.unmodelled(_UNKNOWN_DISK)
    return requests, limits


def without_known_disks(unmodelled: Iterable[Ignored], types: Iterable[InstanceType]) -> tuple[Ignored, ...]:
    """Ephemeral storage is modelled after all if every instance type states how much it has."""
    known = all(EPHEMERAL_STORAGE in each.capacity for each in types)
    return tuple(each for each in unmodelled if not (known and each.message == _UNKNOWN_DISK))


def read_host_ports(spec: Field) -> Iterator[HostPort]:
    on_host_network = spec["hostNetwork"].flag()
    for container in (*filter(_is_sidecar, spec["initContainers"].items()), *spec["containers"].items()):
        for port in container["ports"].items():
            port.only(("name", "containerPort", "hostPort", "hostIP", "protocol"))
            number = port["hostPort"].integer(0, most=65535)
            if on_host_network and not number:
                number = port["containerPort"].required().integer(0, least=1, most=65535)
            if number:
                address = port["hostIP"].text()
                protocol = port["protocol"].choice(("TCP", "UDP", "SCTP"), "TCP")
                yield HostPort(number, protocol, "" if address in _EVERY_ADDRESS else address)
