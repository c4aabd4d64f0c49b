"""Names for the reader. The model reuses generated names; a trace gives each object one of its own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from dovetail.controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, View
from dovetail.controllers.objects.remarks import NAME_LIST
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.monitors import Change
from dovetail.explorer.runtime.names import GENERATED

_MOST_LISTED = 12
_FEW = 3
_PLACEHOLDER = re.compile(f"{NAME_LIST.pattern}|{GENERATED.pattern}")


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
        return "".join(piece for piece, _ in self.pieces(text))

    def pieces(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text with its placeholders filled in, in pieces. Each comes with whether it is an object's name."""
        position = 0
        for match in _PLACEHOLDER.finditer(text):
            yield text[position : match.start()], False
            yield from self._listed((match[1] or match[0]).split(", "))
            position = match.end()
        yield text[position:], False

    def _listed(self, names: list[str]) -> Iterator[tuple[str, bool]]:
        """Of a great many, only the first few."""
        labels = sorted((self._labels.get(name, name) for name in names), key=natural_order)
        shown = labels if len(labels) <= _MOST_LISTED else labels[:_FEW]
        for index, label in enumerate(shown):
            yield from ((", " if index else "", False), (label, True))
        if more := len(labels) - len(shown):
            yield f" and {more:,} more", False
