"""Names for the reader. The model reuses generated names; a story gives each object one of its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from controllers.objects.kinds import CLAIMS, INSTANCES, NODES, PODS, View
from controllers.objects.workloads import Pod
from explorer.runtime.monitors import Change
from explorer.runtime.names import GENERATED


class Names:
    def __init__(self, start: View, starting_nodes: Mapping[str, str]) -> None:
        self._labels = dict(starting_nodes)
        self._taken = {*starting_nodes.values(), *start[NODES], *start[PODS]}
        self._counts: Counter[str] = Counter()
        for pod in sorted(start[PODS].values(), key=lambda pod: (len(pod.name), pod.name)):
            self._name_pod(pod)

    def notice(self, change: Change) -> None:
        """Name whatever this change creates."""
        row = change.after
        if change.before is not None or row is None:
            return
        if change.kind is PODS:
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
                return

    def __call__(self, text: str) -> str:
        return GENERATED.sub(lambda match: self._labels.get(match[0], match[0]), text)
