"""The cluster part-way through a step. One step takes several sentences, and each shows the cluster as it leaves it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from controllers.objects.kinds import View
from explorer.runtime.kinds import Kind, T
from explorer.runtime.monitors import Change


class Moment(View):
    """The truth before a step, with the step's writes so far. What informers copy shows only once the step ends."""

    def __init__(self, before: View, changes: Sequence[Change]) -> None:
        self.config = before.config
        self._before = before
        self._changes = tuple(changes)

    def __getitem__(self, kind: Kind[T]) -> Mapping[str, T]:
        rows = {**self._before[kind], **{each.name: each.after for each in self._changes if each.kind is kind}}
        return {name: row for name, row in rows.items() if row is not None}
