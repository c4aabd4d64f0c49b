"""LimitRanges: the requests and limits that a container gets by default, and the bounds that a pod must keep.

Upstream: the LimitRanger admission plugin, and `SetDefaults_LimitRangeItem`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from dovetail.controllers.objects.resources import ONE, Resources, spell
from dovetail.scenarios.manifests.containers import Amounts
from dovetail.scenarios.reading.fields import Field, words

CONTAINER, POD, CLAIM = "Container", "Pod", "PersistentVolumeClaim"
_ITEM_FIELDS = words("type min max default defaultRequest maxLimitRequestRatio")


@frozen
class LimitRangeItem:
    source: str
    """The LimitRange, as `Kind/name`."""
    type: str
    least: Resources
    most: Resources
    ratios: Resources
    defaults: Amounts

    def breaches(self, amounts: Amounts) -> Iterator[str]:
        """Each continues a sentence that starts with the container or the pod."""
        requests, limits = amounts.requests, amounts.limits
        for name, least in self.least.items():
            if requests.get(name, 0) < least:
                yield f"requests {spell(requests.get(name, 0))} {name}, and {self.source} sets a min of {spell(least)}"
        for name, most in self.most.items():
            if name not in limits:
                yield f"has no limit on {name}, and {self.source} sets a max of {spell(most)}"
            elif (asked := max(limits[name], requests.get(name, 0))) > most:
                yield f"may use {spell(asked)} {name}, and {self.source} sets a max of {spell(most)}"
        for name, ratio in self.ratios.items():
            if not (requests.get(name) and limits.get(name)) or limits[name] * ONE > requests[name] * ratio:
                yield f"needs a limit on {name} of at most {ratio / ONE:g} times its request, under {self.source}"


def read_limit_range(top: Field) -> Iterator[LimitRangeItem]:
    for item in top["spec"].only(("limits",))["limits"].items():
        item.only(_ITEM_FIELDS)
        least, most = item["min"].resources(), item["max"].resources()
        limits = Resources(most | item["default"].resources())
        defaults = Amounts(Resources(least | limits | item["defaultRequest"].resources()), limits)
        ratios = item["maxLimitRequestRatio"].resources()
        yield LimitRangeItem(top.subject, item["type"].text(), least, most, ratios, defaults)


def of_type(items: Iterable[LimitRangeItem], kind: str) -> list[LimitRangeItem]:
    return [each for each in items if each.type == kind]


def container_defaults(items: Sequence[LimitRangeItem]) -> Amounts:
    """Where two set a default, the API server may take either. This takes the first."""
    defaults = Amounts()
    for item in of_type(items, CONTAINER):
        defaults = defaults.with_defaults(item.defaults)
    return defaults
