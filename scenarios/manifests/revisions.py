"""Which changes to a node class drift its nodes.

Upstream: `EC2NodeClass.Hash`, and pkg/cloudprovider/drift.go in aws/karpenter-provider-aws. The provider compares what
a selector finds in the account. Only the selector is known here, so a changed one is taken to find something else.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from attrs import evolve

from dovetail.controllers.objects.node_classes import NodeClass, Revision
from dovetail.controllers.objects.scenario import Manifest, Put, Remove, Scenario
from dovetail.scenarios.manifests.aws_classes import ami_family
from dovetail.scenarios.manifests.documents import Document
from dovetail.scenarios.reading.fields import words

_NOT_HASHED = words(
    """amiFamily amiSelectorTerms subnetSelectorTerms securityGroupSelectorTerms capacityReservationSelectorTerms
    ipPrefixCount"""
)
_METADATA_DEFAULTS = {
    "httpEndpoint": "enabled",
    "httpProtocolIPv6": "disabled",
    "httpPutResponseHopLimit": 1,
    "httpTokens": "required",
}


def read_revision(document: Document) -> Revision:
    """Digests of the parts whose change drifts nodes. No value is validated, since they are only compared."""
    top = document.reopen()
    spec = top["spec"]
    if not spec.given and not top["status"]["amis"].given:
        return Revision()
    static = {each.name: each.as_data() for each in spec.entries() if each.name not in _NOT_HASHED}
    options = {each.name: each.as_data() for each in spec["metadataOptions"].entries() if each.given}
    static |= {"metadataOptions": _METADATA_DEFAULTS | options, "amiFamily": ami_family(spec)}
    return Revision(
        static=_digest(static),
        images=_digest(
            {
                "terms": spec["amiSelectorTerms"].as_data(),
                "found": [e["id"].as_data() for e in top["status"]["amis"].items()],
            }
        ),
        security_groups=_digest(spec["securityGroupSelectorTerms"].as_data()),
        subnets=tuple(_digest(each.as_data()) for each in spec["subnetSelectorTerms"].items()),
    )


def _digest(value: Any) -> str:
    """As upstream, a list counts as a set, and an empty field as one that is not there."""
    if isinstance(value, dict):
        value = {key: digest for key, each in value.items() if (digest := _digest(each))} or None
    elif isinstance(value, list):
        value = sorted(map(_digest, value)) or None
    return "" if value in (None, "") else hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def with_numbered_revisions(scenario: Scenario) -> Scenario:
    """Replace digests with numbers, so that a saved scenario, whose values are hidden, gives the very same model."""
    numbers: dict[tuple[str, str], str] = {}

    def number(part: str, digest: str) -> str:
        return numbers.setdefault((part, digest), str(len(numbers)))

    def numbered(each: Manifest) -> Manifest:
        if not isinstance(each, NodeClass) or each.revision == Revision():
            return each
        old = each.revision
        revision = Revision(
            static=number("static", old.static),
            images=number("images", old.images),
            security_groups=number("security groups", old.security_groups),
            subnets=tuple(number("subnets", term) for term in old.subnets),
        )
        return evolve(each, revision=revision)

    objects = tuple(map(numbered, scenario.objects))
    events = (
        evolve(each, action=evolve(each.action, objects=tuple(map(numbered, each.action.objects))))
        if isinstance(each.action, Put | Remove)
        else each
        for each in scenario.events
    )
    return evolve(scenario, objects=objects, events=tuple(events))
