"""Names for the reader. The model reuses generated names; a trace gives each object one of its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import Any

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, View
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.names import GENERATED

_MOST_LISTED = 12
_FEW = 3
_NAME = re.compile(rf"{GENERATED.pattern}|[^\s,;:()<]+")
_LIST = re.compile(rf"{GENERATED.pattern}(?:, (?:{_NAME.pattern}))+")


@lru_cache(maxsize=1 << 14)
def natural_order(name: str) -> tuple[str | int, ...]:
    """A sort key that puts `web-2` before `web-10`."""
    return tuple(int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]{1,9})", name)))


class ReaderNames:
    def __init__(self, start: View, starting_nodes: Mapping[str, str]) -> None:
        self._labels = dict(starting_nodes)
        self._literal = {*start[NODES], *start[PODS]}
        self._starting = set(starting_nodes.values())
        self._counts: Counter[str] = Counter()
        self.cache: dict[Hashable, Any] = {}
        """For values that have been put in these names. It is emptied whenever a name is given."""
        for pod in sorted(start[PODS].values(), key=lambda pod: (len(pod.name), pod.name)):
            self._name_pod(pod)

    def notice(self, change: Change) -> None:
        """Name whatever this change creates."""
        row = change.after
        if change.before is not None or row is None:
            return
        if change.kind is PODS:
            self._literal.add(row.name)
            self.cache.clear()
            self._name_pod(row)
        elif change.kind is CLAIMS:
            self._assign(row.name, row.pool)
        elif change.kind is INSTANCES and row.name != row.claim:
            self._assign(row.name, row.machine.pool)

    def _name_pod(self, pod: Pod) -> None:
        stem = pod.spec.workload.rpartition("/")[2]
        if pod.spec.ordinal is None:
            self._assign(pod.name, stem)
        elif GENERATED.fullmatch(pod.name):
            # The second pod to be `db-0` is `db-0.2`.
            label = f"{stem}-{pod.spec.ordinal}"
            self._counts[label] += 1
            self._labels[pod.name] = label if self._counts[label] == 1 else f"{label}.{self._counts[label]}"

    def _assign(self, name: str, stem: str) -> None:
        while GENERATED.fullmatch(name):
            self._counts[stem] += 1
            label = f"{stem}-{self._counts[stem]}"
            if label not in self._literal and label not in self._starting:
                self._labels[name] = label
                self.cache.clear()
                return

    def __call__(self, text: str) -> str:
        return GENERATED.sub(lambda match: self._labels.get(match[0], match[0]), self._sorted_lists(text))

    def locate(self, text: str) -> Iterator[tuple[str, int]]:
        """Each node and pod that a text names, with its offset in `self(text)`."""
        shift = 0
        for word in _NAME.finditer(self._sorted_lists(text)):
            label = self._labels.get(word[0], word[0])
            # A node that keeps the scenario's name `a` cannot be told from the article.
            if word[0] in self._labels or (word[0] in self._literal and word[0] != "a"):
                yield label, word.start() + shift
            shift += len(label) - len(word[0])

    def listed(self, names: Iterable[str]) -> str:
        """The model's names, in the order of the reader's. Of a great many, only the first few."""
        ordered = sorted(names, key=lambda name: natural_order(self._labels.get(name, name)))
        if len(ordered) <= _MOST_LISTED:
            return ", ".join(ordered)
        return f"{', '.join(ordered[:_FEW])} and {len(ordered) - _FEW:,} more"

    def _sorted_lists(self, text: str) -> str:
        """`remarks.listed` sorts by the model's names, which mean nothing to a reader. Generated ones come first."""

        def resort(match: re.Match[str]) -> str:
            items = match[0].split(", ")
            members = list(takewhile(lambda item: item in self._labels or item in self._literal, items))
            return ", ".join(filter(None, [self.listed(members), *items[len(members) :]]))

        return _LIST.sub(resort, text)
