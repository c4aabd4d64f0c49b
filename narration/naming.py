"""Names for the reader. The model reuses generated names; a story gives each object one of its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, View
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.names import GENERATED

_MOST_LISTED = 12
_FEW = 3
_LIST = re.compile(rf"{GENERATED.pattern}(?:, (?:{GENERATED.pattern}|[^\s,;:()<]+))+")


@lru_cache(maxsize=1 << 14)
def natural_order(name: str) -> tuple[str | int, ...]:
    """A sort key that puts `web-2` before `web-10`."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]{1,9})", name)))


def roll_call(names: Iterable[str]) -> str:
    """Names in order. Of a great many, only the first few."""
    ordered = sorted(names, key=natural_order)
    if len(ordered) <= _MOST_LISTED:
        return ", ".join(ordered)
    return f"{', '.join(ordered[:_FEW])} and {len(ordered) - _FEW:,} more"


class Names:
    def __init__(self, start: View, starting_nodes: Mapping[str, str]) -> None:
        self._labels = dict(starting_nodes)
        self._taken = {*starting_nodes.values(), *start[NODES], *start[PODS]}
        self._counts: Counter[str] = Counter()
        self.said: dict[Hashable, Any] = {}
        """What has been put in these names since the last of them was given. Each sentence draws every object again."""
        for pod in sorted(start[PODS].values(), key=lambda pod: (len(pod.name), pod.name)):
            self._name_pod(pod)

    def notice(self, change: Change) -> None:
        """Name whatever this change creates."""
        row = change.after
        if change.before is not None or row is None:
            return
        if change.kind is PODS:
            self._taken.add(row.name)
            self.said.clear()
            self._name_pod(row)
        elif change.kind is CLAIMS:
            self._assign(row.name, row.pool)
        elif change.kind is INSTANCES and row.name != row.claim:
            self._assign(row.name, row.machine.pool)

    def _name_pod(self, pod: Pod) -> None:
        self._assign(pod.name, pod.spec.workload.rpartition("/")[2])

    def _assign(self, name: str, stem: str) -> None:
        while GENERATED.fullmatch(name):
            self._counts[stem] += 1
            label = f"{stem}-{self._counts[stem]}"
            if label not in self._taken:
                self._labels[name] = label
                self.said.clear()
                return

    def __call__(self, text: str) -> str:
        named = self._substitute(_LIST.sub(self._resort, text))
        # A scheduler's reasons come as "name: why; name: why".
        clauses = named.split("; ")
        if len(clauses) > 1 and {*self._labels.values(), *self._taken} >= {c.partition(": ")[0] for c in clauses}:
            clauses.sort(key=natural_order)
        return "; ".join(clauses)

    def _resort(self, match: re.Match[str]) -> str:
        """A list was sorted by the model's names, which puts the generated ones first. Words may follow it."""
        items = match[0].split(", ")
        members = list(takewhile(lambda item: item in self._labels or item in self._taken, items))
        named = [roll_call(map(self._substitute, members))] if members else []
        return ", ".join([*named, *items[len(members) :]])

    def _substitute(self, text: str) -> str:
        return GENERATED.sub(lambda match: self._labels.get(match[0], match[0]), text)
