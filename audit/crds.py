"""Checks what the API server would refuse in a NodePool or an EC2NodeClass, under the CRDs of the audited release.

Upstream: pkg/apis/crds in aws/karpenter-provider-aws. What every release refuses in a pool is bad input, and never
gets here.
"""

from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.crd_schema import (
    FLAG,
    CrdRefusal,
    Rule,
    any_of,
    anything,
    apply,
    array,
    enum,
    holds,
    is_before,
    keyed,
    number,
    record,
    since,
    text,
    too_new,
    value,
)
from dovetail.audit.findings import API_ACCEPTS, Diagnostic, Location
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.node_classes import AWS, AWS_LABELS, TENANCY, AmiFamily, is_unknown_aws_label
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.reading.fields import Field, words
from dovetail.scenarios.reading.suggestions import suggest


def check_crds(inventory: Inventory, release: str) -> Iterator[Diagnostic]:
    pools = ((each, _pool) for each in inventory.documents(kinds.NODE_POOL))
    classes = ((each, _NODE_CLASS) for each in inventory.node_classes if each.kind.group == AWS)
    for document, rule in (*pools, *classes):
        if document.version == "v1":
            for refusal in apply(rule, document.reopen()["spec"], release):
                field = refusal.field
                yield Diagnostic(
                    API_ACCEPTS,
                    Location(str(document.identity), *field.place, field.path),
                    f"the API server refuses {document.identity}: {field.path} {refusal.complaint}",
                    refusal.remedy or "correct it",
                    cause=(document.identity, field.path, refusal.complaint),
                )


# NodePool

_LABELS_SINCE = {
    TENANCY: "v1.9",
    f"{AWS}/capacity-reservation-interruptible": "v1.10",
    f"{AWS}/placement-group-id": "v1.11",
    f"{AWS}/placement-group-partition": "v1.11",
    f"{AWS}/nitro-sandbox": "latest",
}
_KUBERNETES_LABELS = words(
    """beta.kubernetes.io/instance-type beta.kubernetes.io/os beta.kubernetes.io/arch kubernetes.io/arch
    failure-domain.beta.kubernetes.io/region failure-domain.beta.kubernetes.io/zone kubernetes.io/os
    topology.kubernetes.io/zone topology.kubernetes.io/region"""
)
_OPEN_DOMAINS = ("node.kubernetes.io", "node-restriction.kubernetes.io", "kops.k8s.io")
_MOST_LABELS = 100


def _pool(spec: Field, release: str) -> Iterator[CrdRefusal]:
    disruption, template = spec["disruption"], spec["template"]
    if disruption.is_map and not disruption["consolidateAfter"].given and release != "latest":
        remedy = "add `consolidateAfter: 0s`: it has a default only when the whole of `disruption` is left out"
        yield CrdRefusal(disruption["consolidateAfter"], "is missing", remedy)
    for budget in disruption["budgets"].items():
        reasons = [each.spelling for each in budget["reasons"].items()]
        if len(set(reasons)) < len(reasons) and not is_before(release, "v1.13"):
            yield CrdRefusal(budget["reasons"], "repeats a reason", "list each once")
    reference = template["spec"]["nodeClassRef"]
    yield from (CrdRefusal(each, "must not be empty") for each in reference.entries() if not each.filled)
    if "/" in reference["group"].spelling:
        yield CrdRefusal(reference["group"], "must be a group, with no version", "remove the `/` and what follows it")
    labels, on_aws = template["metadata"]["labels"], reference["group"].spelling == AWS
    if len(labels.entries()) > _MOST_LABELS:
        yield CrdRefusal(labels, f"must have at most {_MOST_LABELS} entries")
    for label in labels.entries():
        yield from _label_key(label, label.name, release, on_aws=on_aws)
    for requirement in template["spec"]["requirements"].items():
        yield from _label_key(requirement["key"], requirement["key"].spelling, release, on_aws=on_aws)
        if requirement["operator"].spelling in ("Gte", "Lte") and is_before(release, "v1.9"):
            yield too_new(requirement["operator"], "v1.9")


def _label_key(field: Field, key: str, release: str, *, on_aws: bool) -> Iterator[CrdRefusal]:
    domain = key.partition("/")[0]
    restricted = domain.endswith(("kubernetes.io", "k8s.io")) and not domain.endswith(_OPEN_DOMAINS)
    if "${" in key:
        return
    if on_aws and is_unknown_aws_label(key):
        yield CrdRefusal(field, f"is {key}, which is not a label of the AWS provider", suggest(key, sorted(AWS_LABELS)))
    elif on_aws and key in _LABELS_SINCE and is_before(release, _LABELS_SINCE[key]):
        yield too_new(field, _LABELS_SINCE[key])
    elif is_before(release, "v1.9") and restricted and key not in _KUBERNETES_LABELS:
        yield CrdRefusal(
            field, f"is in the domain {domain}, which is restricted before v1.9", "use a label of your own"
        )


# EC2NodeClass

_TEXT, _FILLED = text(), text(".", "a string that is not empty")
_AMOUNT = r"\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9.]+)?"
_SIGNALS = words(
    "memory.available nodefs.available nodefs.inodesFree imagefs.available imagefs.inodesFree pid.available"
)
_RESERVED = keyed(("cpu", "memory", "ephemeral-storage", "pid"), text(f"^{_AMOUNT}$", "an amount, such as 500Mi"))
_THRESHOLDS = keyed(
    _SIGNALS, text(rf"^(([0-9]{{1,2}}(\.[0-9]{{1,2}})?|100(\.0{{1,2}})?)%||{_AMOUNT})$", "an amount or a percentage")
)
_RESTRICTED_TAGS = (
    "",
    "eks:eks-cluster-name",
    "karpenter.sh/nodepool",
    "karpenter.sh/nodeclaim",
    f"{AWS}/ec2nodeclass",
)
_LARGEST_VOLUMES = {"Gi": 59_000, "G": 64_000, "Ti": 58, "T": 64}
_MOST_TERMS, _MOST_TAGS, _LONGEST_ALIAS = 30, 20, 30
_ALIASED = {each.lower(): each for each in AmiFamily if each is not AmiFamily.CUSTOM}


def _selector_tags(field: Field, release: str) -> Iterator[CrdRefusal]:
    if not field.is_map or len(field.entries()) > _MOST_TAGS:
        yield CrdRefusal(field, f"must be a map of at most {_MOST_TAGS} tags")
    for tag in field.entries():
        yield from apply(_FILLED, tag, release)


def _own_tags(field: Field, release: str) -> Iterator[CrdRefusal]:
    for tag in field.entries():
        yield from apply(_TEXT, tag, release)
        if tag.name in _RESTRICTED_TAGS or tag.name.startswith("kubernetes.io/cluster"):
            yield CrdRefusal(tag, "is a tag that Karpenter keeps to itself", "remove it")


def _alone(key: str, *others: str, in_every_term: bool = False) -> Rule:
    """Most of these rules are written upstream as `!self.all(...)`, so one sound term excuses the rest."""

    def test(terms: Field) -> bool:
        mixed = [term[key].given and any(term[other].given for other in others) for term in terms.items()]
        return not (any(mixed) if in_every_term else mixed and all(mixed))

    return holds(test, f"must not have {key} in one term with {' or '.join(others)}", "give each its own term")


def _alias(field: Field, release: str) -> Iterator[CrdRefusal]:
    name, _, version = field.spelling.partition("@")
    if name not in _ALIASED or not version or len(field.spelling) > _LONGEST_ALIAS:
        yield CrdRefusal(
            field, f"must be FAMILY@VERSION, with one of {', '.join(_ALIASED)}", "write al2023@latest, say"
        )
    elif _ALIASED[name].is_windows and version != "latest":
        yield CrdRefusal(field, "pins a version, which a Windows alias cannot", f"write {name}@latest")


def _images(spec: Field, release: str) -> Iterator[CrdRefusal]:
    terms, family = spec["amiSelectorTerms"], spec["amiFamily"]
    aliases = [term["alias"] for term in terms.items() if term["alias"].given]
    if aliases and len(terms.items()) > 1:
        yield CrdRefusal(terms, "must have no other term beside an alias", "keep the alias or the others")
    if not aliases and terms.filled and not terms.is_placeholder and not family.given:
        yield CrdRefusal(family, "is missing, and no term has an alias", "name the family that the image belongs to")
    for alias in aliases:
        implied = _ALIASED.get(alias.spelling.partition("@")[0])
        if implied and family.spelling in {*AmiFamily} - {implied, AmiFamily.CUSTOM}:
            yield CrdRefusal(family, f"must be {implied} or Custom with the alias {alias.spelling}", "remove it")
    for each in (family, *aliases):
        if each.spelling.lower().startswith("windows2025") and is_before(release, "v1.9"):
            yield too_new(each, "v1.9")


def _is_volume_size(size: object) -> bool:
    digits = str(size).rstrip("GTi")
    return (
        digits.isdecimal() and len(digits) < 6 and 0 < int(digits) <= _LARGEST_VOLUMES.get(str(size)[len(digits) :], 0)
    )


def _collects_in_order(kubelet: Field) -> bool:
    high, low = (kubelet[f"imageGC{each}ThresholdPercent"].integer(None) for each in ("High", "Low"))
    return high is None or low is None or high > low


def _signals(field: Field) -> set[str]:
    return {each.name for each in field.entries()}


_TYPED_KUBELET = record(
    {
        "clusterDNS": array(_TEXT),
        **dict.fromkeys(("maxPods", "podsPerCore"), number(0)),
        **dict.fromkeys(("systemReserved", "kubeReserved"), _RESERVED),
        **dict.fromkeys(("evictionHard", "evictionSoft"), _THRESHOLDS),
        "evictionSoftGracePeriod": keyed(_SIGNALS, _TEXT),
        "evictionMaxPodGracePeriod": number(),
        **dict.fromkeys(("imageGCHighThresholdPercent", "imageGCLowThresholdPercent"), number(0, 100)),
        "cpuCFSQuota": FLAG,
    },
    holds(_collects_in_order, "must have imageGCHighThresholdPercent above imageGCLowThresholdPercent"),
    holds(
        lambda field: _signals(field["evictionSoft"]) == _signals(field["evictionSoftGracePeriod"]),
        "must have the same signals in evictionSoft and evictionSoftGracePeriod",
    ),
)


def _kubelet(field: Field, release: str) -> Iterator[CrdRefusal]:
    """After v1.14 the CRD takes any map."""
    return (anything if release == "latest" else _TYPED_KUBELET)(field, release)


def _interfaces(field: Field, release: str) -> Iterator[CrdRefusal]:
    slots = [
        [each[key].spelling for key in ("networkCardIndex", "deviceIndex", "interfaceType")] for each in field.items()
    ]
    if slots and ["0", "0", "interface"] not in slots:
        yield CrdRefusal(field, "lacks the primary interface", "add card 0, device 0, of the type `interface`")
    efa_cards = [card for card, _, kind in slots if kind == "efa-only"]
    if len({(card, device) for card, device, _ in slots}) < len(slots) or len(set(efa_cards)) < len(efa_cards):
        yield CrdRefusal(field, "must have each device once, and at most one EFA on each card")


def _one_of(first: str, second: str) -> Rule:
    return holds(lambda field: field[first].given != field[second].given, f"must have either {first} or {second}")


_SWITCH = enum("enabled", "disabled")
_VOLUME = record(
    {
        **dict.fromkeys(("deleteOnTermination", "encrypted"), FLAG),
        **dict.fromkeys(("iops", "throughput"), number()),
        **dict.fromkeys(("kmsKeyID", "snapshotID"), _TEXT),
        "volumeInitializationRate": number(100, 300),
        "volumeSize": value("a whole number of Gi, G, Ti or T, up to 64T", _is_volume_size),
        "volumeType": enum("standard", "io1", "io2", "gp2", "sc1", "st1", "gp3"),
    },
    any_of("snapshotID", "volumeSize"),
    holds(
        lambda field: field["snapshotID"].filled or not field["volumeInitializationRate"].given,
        "must have snapshotID beside volumeInitializationRate",
    ),
)
_INTERFACE = {"networkCardIndex": number(0), "deviceIndex": number(0), "interfaceType": enum("interface", "efa-only")}
_TIMEOUTS = {
    "tcpEstablishedTimeout": number(60, 432_000),
    "udpStreamTimeout": number(60, 180),
    "udpTimeout": number(30, 60),
}
_NODE_CLASS = record(
    {
        "subnetSelectorTerms": array(
            record({"tags": _selector_tags, "id": text("subnet-[0-9a-z]+", "a subnet's ID")}, any_of("tags", "id")),
            _alone("id", "tags"),
            least=1,
            most=_MOST_TERMS,
        ),
        "securityGroupSelectorTerms": array(
            record(
                {"tags": _selector_tags, "id": text("sg-[0-9a-z]+", "a security group's ID"), "name": _TEXT},
                any_of("tags", "id", "name"),
            ),
            _alone("id", "tags", "name"),
            _alone("name", "tags"),
            least=1,
            most=_MOST_TERMS,
        ),
        "capacityReservationSelectorTerms": array(
            record(
                {
                    "tags": _selector_tags,
                    "id": text("^cr-[0-9a-z]+$", "a capacity reservation's ID"),
                    "ownerID": text("^[0-9]{12}$", "a string of twelve digits"),
                    "instanceMatchCriteria": enum("open", "targeted"),
                },
                any_of("tags", "id", "instanceMatchCriteria"),
            ),
            _alone("id", "tags", "ownerID", "instanceMatchCriteria"),
            most=_MOST_TERMS,
        ),
        "amiSelectorTerms": array(
            record(
                {"alias": _alias, "tags": _selector_tags, "id": text("ami-[0-9a-z]+", "an image's ID")}
                | dict.fromkeys(("name", "owner", "ssmParameter"), _TEXT),
                any_of("alias", "tags", "id", "name", "ssmParameter"),
            ),
            _alone("id", "alias", "tags", "name", "owner", in_every_term=True),
            _alone("alias", "tags", "name", "owner", in_every_term=True),
            least=1,
            most=_MOST_TERMS,
        ),
        "amiFamily": enum(*AmiFamily),
        **dict.fromkeys(("role", "instanceProfile"), _FILLED),
        **dict.fromkeys(("userData", "context"), _TEXT),
        **dict.fromkeys(("associatePublicIPAddress", "detailedMonitoring"), FLAG),
        "ipPrefixCount": number(0),
        "tags": _own_tags,
        "kubelet": _kubelet,
        "blockDeviceMappings": array(
            record({"deviceName": _TEXT, "ebs": _VOLUME, "rootVolume": FLAG}),
            holds(
                lambda field: sum(each["rootVolume"].flag() for each in field.items()) <= 1,
                "must have one rootVolume at most",
            ),
            most=50,
        ),
        "instanceStorePolicy": enum("RAID0"),
        "metadataOptions": record(
            {
                **dict.fromkeys(("httpEndpoint", "httpProtocolIPv6"), _SWITCH),
                "httpPutResponseHopLimit": number(1, 64),
                "httpTokens": enum("required", "optional"),
            }
        ),
        "networkInterfaces": since("v1.11", array(record(_INTERFACE, required=[*_INTERFACE]), _interfaces, most=150)),
        "placementGroupSelector": since(
            "v1.11",
            record({"name": _FILLED, "id": text("^pg-[0-9a-z]+$", "a placement group's ID")}, _one_of("name", "id")),
        ),
        "connectionTracking": since("v1.13", record(_TIMEOUTS, any_of(*_TIMEOUTS))),
        "cpuOptions": since("v1.13", record({"nestedVirtualization": _SWITCH})),
    },
    _one_of("role", "instanceProfile"),
    _images,
    required=("amiSelectorTerms", "securityGroupSelectorTerms", "subnetSelectorTerms"),
)
