"""What the node classes of AWS say about their nodes: EC2NodeClass, AWSNodeTemplate, and EKS Auto Mode's NodeClass.

A value that the CRD would refuse is passed over here, or noted as not modelled. Only an audit reports it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction

from dovetail.controllers.objects.node_classes import AUTO_MODE, AmiFamily, Kubelet, NodeSettings, Reservation
from dovetail.controllers.objects.resources import MEMORY, ONE, Resources
from dovetail.explorer.runtime.values import FrozenMap
from dovetail.scenarios.manifests.containers import EPHEMERAL_STORAGE
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.suggestions import quoted
from dovetail.scenarios.reading.units import GIB, SpellingError, parse_quantity

KUBELET_ROOM = ("maxPods", "podsPerCore", "systemReserved", "kubeReserved", "evictionHard")

_DISK, _WINDOWS_DISK, _AUTO_MODE_DISK = 20 * GIB, 50 * GIB, 80 * GIB
_EVICTION_SIGNALS = {"memory.available": MEMORY, "nodefs.available": EPHEMERAL_STORAGE}
_PERCENTAGE = re.compile(r"[0-9]{1,3}(\.[0-9]{1,9})?%")


def read_settings(document: Document, top: Field) -> NodeSettings:
    spec, status = top["spec"], top["status"]
    family = ami_family(spec)
    subnets = (each for each in status["subnets"].items() if each["zone"].filled)
    return NodeSettings(
        family=family,
        kubelet=read_kubelet(spec["kubelet"]) or Kubelet(),
        disk=_auto_mode_disk(spec) if document.kind.group == AUTO_MODE else _disk(spec, family),
        uses_instance_store=spec["instanceStorePolicy"].spelling == "RAID0",
        interfaces=tuple(
            (
                _count(each["networkCardIndex"]) or 0,
                _count(each["deviceIndex"]) or 0,
                each["interfaceType"].spelling == "efa-only",
            )
            for each in spec["networkInterfaces"].items()
        ),
        needs_nitro=spec["connectionTracking"].given,
        needs_nested_virtualization=spec["cpuOptions"]["nestedVirtualization"].spelling == "enabled",
        zones=FrozenMap({each["zone"].spelling: each["zoneID"].spelling for each in subnets}),
        reservations=tuple(dict.fromkeys(_reservations(spec["capacityReservationSelectorTerms"].items(), status))),
    )


def ami_family(spec: Field) -> AmiFamily:
    return _stated_family(spec) or AmiFamily.AL2


def _stated_family(spec: Field) -> AmiFamily | None:
    """None if a placeholder hides it. An AWSNodeTemplate that names none runs AL2. Upstream: `AMIFamily`."""
    terms = spec["amiSelectorTerms"]
    sources = (spec["amiFamily"], *(each["alias"] for each in terms.items()))
    by_name = {each.lower(): each for each in AmiFamily}
    named = (by_name.get(each.spelling.partition("@")[0].lower()) for each in sources)
    hidden = any(each.is_placeholder for each in (terms, *sources))
    return next(filter(None, named), None if hidden else AmiFamily.AL2)


def read_kubelet(field: Field) -> Kubelet | None:
    """None if it leaves the room on a node as it is."""
    if not any(field[key].given for key in KUBELET_ROOM):
        return None
    thresholds = ((name, _threshold(field["evictionHard"][signal])) for signal, name in _EVICTION_SIGNALS.items())
    return Kubelet(
        max_pods=_count(field["maxPods"]),
        pods_per_core=_count(field["podsPerCore"]),
        kube_reserved=_amounts(field["kubeReserved"]),
        system_reserved=_amounts(field["systemReserved"]),
        eviction_hard=FrozenMap({name: each for name, each in thresholds if each is not None}),
    )


def _disk(spec: Field, family: AmiFamily) -> int | None:
    """None if a placeholder hides it, or the family that decides it. Upstream: `ephemeralStorage`."""
    mappings = spec["blockDeviceMappings"].items()
    device = "/dev/sda1" if family.is_windows else "/dev/xvdb" if family is AmiFamily.BOTTLEROCKET else "/dev/xvda"
    roots = [each for each in mappings if each["rootVolume"].spelling.lower() == "true"]
    named = mappings[-1:] if family is AmiFamily.CUSTOM else [m for m in mappings if m["deviceName"].spelling == device]
    sizes = [each["ebs"]["volumeSize"] for each in (*roots[:1], *named[:1])]
    deciding = (spec["blockDeviceMappings"], *sizes, *(each["deviceName"] for each in mappings))
    if _stated_family(spec) is None or any(each.is_placeholder for each in deciding):
        return None
    return next(filter(None, map(_amount, sizes)), _WINDOWS_DISK if family.is_windows else _DISK)


def _auto_mode_disk(spec: Field) -> int | None:
    size = spec["ephemeralStorage"]["size"]
    return None if size.is_placeholder else _amount(size) or _AUTO_MODE_DISK


def _reservations(terms: list[Field], status: Field) -> Iterator[Reservation]:
    """Those that the status lists and the terms still select, and one for each term that the status says nothing of."""
    listed = {each["id"].spelling: each for each in status["capacityReservations"].items()}
    for term in terms:
        wanted = term["id"].spelling or None
        found = {name: each for name, each in listed.items() if wanted in (None, name)}
        if not found:
            yield Reservation(id=wanted)
        for name, each in found.items():
            yield Reservation(
                id=name,
                instance_type=each["instanceType"].spelling or None,
                zone=each["availabilityZone"].spelling or None,
                kind=each["reservationType"].spelling or "default",
                interruptible=each["interruptible"].spelling == "true",
                size=0 if each["state"].spelling == "expiring" else None,
            )


def _threshold(field: Field) -> int | Fraction | None:
    """A threshold of 100% is off."""
    if _PERCENTAGE.fullmatch(field.spelling):
        return Fraction(field.spelling[:-1]) / 100 % 1
    return _amount(field)


def _amounts(field: Field) -> Resources:
    amounts = ((each.name, _amount(each)) for each in field.entries())
    return Resources({name: amount for name, amount in amounts if amount is not None})


def _count(field: Field) -> int | None:
    amount = _amount(field)
    return None if amount is None else amount // ONE


def _amount(field: Field) -> int | None:
    if not field.given:
        return None
    try:
        return max(parse_quantity(field.spelling), 0)
    except SpellingError:
        field.unmodelled(f"{quoted(field.spelling)} is not a plain amount, so the field is taken as unset")
        return None
