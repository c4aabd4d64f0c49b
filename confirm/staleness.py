"""Following the stale reads in the model's steps, so that real Karpenter misses what the model's does."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

from dovetail.confirm.cluster import EVERY_COUNTERPART, RealCluster
from dovetail.confirm.comparing import is_visible
from dovetail.confirm.counterparts import STATE_INFORMERS
from dovetail.confirm.objects import BY_KIND
from dovetail.confirm.protocol import Reconcile
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER
from dovetail.explorer.runtime.kinds import Kind, is_new_version
from dovetail.explorer.runtime.monitors import Attempt, CaughtUp, Departed, Entry, Restarted

_Saved = tuple[dict[Kind[Any], deque[bool]], set[tuple[Kind[Any], str]]]


class Staleness:
    def __init__(self, cluster: RealCluster) -> None:
        self._cluster = cluster
        self._backlogs: defaultdict[Kind[Any], deque[bool]] = defaultdict(deque)
        """For each change that the model's watch has yet to show, whether it is visible."""
        self._held: set[tuple[Kind[Any], str]] = set()
        """The objects that are held back between the cache and cluster state."""
        self.late: dict[Reconcile, set[str]] = {}
        """The claims that are held back too, until the reconcile that created each has gone on."""

    @property
    def is_level(self) -> bool:
        """False while the model's watch withholds a change that is not visible, which the real one has shown."""
        return all(map(all, self._backlogs.values()))

    def saved(self) -> _Saved:
        return {kind: deque(each) for kind, each in self._backlogs.items()}, set(self._held)

    def restore(self, saved: _Saved, instead: Iterable[Entry]) -> None:
        """Forget the stale reads of a step that was not taken after all, and follow what happened instead."""
        backlogs, self._held = saved
        self._backlogs = defaultdict(deque, backlogs)
        self.follow(instead)

    def follow(self, entries: Iterable[Entry], reads: Iterable[str] = ()) -> None:
        """Hold back what the model has missed after these entries. The reads in the functions `reads` wait too."""
        for entry in entries:
            match entry:
                case Attempt(change=change) if change and self._backlogs[change.kind]:
                    if is_new_version(change.before, change.after):
                        self._backlogs[change.kind].append(is_visible(change))
                case Departed(process=process, change=change) if change and process == KARPENTER:
                    if entry.memory:
                        self._held.add((change.kind, change.name))
                    else:
                        self._backlogs[change.kind].append(is_visible(change))
                case CaughtUp(process=process, kind=kind, name=name) if process == KARPENTER:
                    if entry.memory:
                        self._held.discard((kind, name))
                    else:
                        self._backlogs[kind].popleft()
                case Restarted(process=process) if process == KARPENTER:
                    self._backlogs.clear()
                    self._held.clear()
                    self.late.clear()
        cluster = self._cluster
        cluster.watches.behind = {kind: sum(backlog) for kind, backlog in self._backlogs.items()}
        objects = self._held | {(CLAIMS, name) for names in self.late.values() for name in names}
        held = (Reconcile(STATE_INFORMERS[k], cluster.names.real(BY_KIND[k].family, name)) for k, name in objects)
        cluster.hold((*EVERY_COUNTERPART, *held), reads)
