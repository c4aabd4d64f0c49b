"""Where a controller's view of the cluster differs from the truth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dovetail.controllers.cluster.state import BINDINGS, KNOWN_CLAIMS, STATE_NODES
from dovetail.controllers.objects.kinds import CLAIMS, KARPENTER, NODES, PODS, POOLS, View
from dovetail.controllers.objects.remarks import NONE, Fields
from dovetail.controllers.objects.resources import NODES as NODE_COUNT
from dovetail.controllers.objects.resources import ONE
from dovetail.explorer.runtime.controllers import Process
from dovetail.explorer.runtime.kinds import Kind
from dovetail.narration.charts import counted_usage, staying
from dovetail.narration.fields import differences, fields_of
from dovetail.reports.result import Belief

Naming = Callable[[str], str]
Reading = dict[tuple[str, str], Fields | None]
"""Objects by kind and name, in the reader's names: the model may give a name to another object during a pause."""


def reading(view: View, kinds: Iterable[Kind[Any]], names: Naming) -> Reading:
    return {(kind.name, names(key)): fields_of(row, names) for kind in kinds for key, row in view[kind].items()}


def in_cache(truth: View, process: Process, names: Naming) -> list[Belief]:
    cache = truth.seen_by(process.name)
    seen: Reading = {}
    true: Reading = {}
    for kind in process.watches:
        believed, stored = cache[kind], truth[kind]
        for name in {name for name, _ in believed.items() ^ stored.items()}:
            seen[kind.name, names(name)] = fields_of(believed.get(name), names)
            true[kind.name, names(name)] = fields_of(stored.get(name), names)
    return list(_compare(process.name, "cache", seen, true))


def in_cluster_state(truth: View, names: Naming) -> list[Belief]:
    """Where cluster state trails the cache as well. What it copies from a stale cache is blamed on the cache."""
    cache, states = truth.seen_by(KARPENTER), truth[STATE_NODES]
    seen: Reading = {}
    true: Reading = {}

    def note(kind: Kind[Any], name: str, copy: Fields | None, words: Callable[[Any], Fields | None]) -> None:
        if copy != words(cache[kind].get(name)):
            seen[kind.name, names(name)], true[kind.name, names(name)] = copy, words(truth[kind].get(name))

    def whole(row: Any) -> Fields | None:
        return fields_of(row, names)

    for name in {*truth[KNOWN_CLAIMS], *truth[CLAIMS]}:
        known = truth[KNOWN_CLAIMS].get(name)
        state = states.get(known.provider_id or "") if known else None
        # Of a claim that has not launched, it keeps no copy: only that it exists.
        note(CLAIMS, name, whole(state.claim if state and state.claim else known), whole)
    for name in {*states, *truth[NODES]}:
        note(NODES, name, whole(states[name].node if name in states else None), whole)
    for name in {*truth[BINDINGS], *truth[PODS]}:
        binding = truth[BINDINGS].get(name)
        copy = {"node": names(binding.node) if binding else NONE}
        note(PODS, name, copy, lambda pod: {"node": names(pod.node) if pod and pod.node and not pod.finished else NONE})
    return list(_compare(KARPENTER, "clusterState", seen, true))


def since_pause(process: str, then: Reading, now: Reading, subjects: set[str]) -> list[Belief]:
    """What changed while a reconcile was paused. If some changes involve its `subjects`, only those."""
    changed = list(_compare(process, "pause", then, now))
    rows = (row for reading in (then, now) for row in reading.items())
    touching = {name for (_, name), fields in rows if subjects & {name, *(fields or {}).values()}}
    return [each for each in changed if each.name in touching] or changed


def in_usage(truth: View, pool: str) -> list[Belief]:
    """The count that a new claim is checked against, if it leaves some of the pool's nodes out."""
    if pool not in truth[POOLS] or NODE_COUNT not in truth[POOLS][pool].limits:
        return []
    saw, true = counted_usage(truth, pool).get(NODE_COUNT, 0) // ONE, len(staying(truth, pool))
    counts: Iterator[Reading] = ({(POOLS.name, pool): {NODE_COUNT: str(each)}} for each in (saw, true))
    return list(_compare(KARPENTER, "usage", *counts)) if saw < true else []


def _compare(process: str, source: str, seen: Reading, true: Reading) -> Iterator[Belief]:
    for kind, name in sorted({*seen, *true}):
        for each in differences(seen.get((kind, name)), true.get((kind, name))):
            yield Belief(
                process=process, source=source, kind=kind, name=name, field=each.field, saw=each.before, true=each.after
            )
