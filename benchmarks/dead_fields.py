"""Shows which fields differ among states that behave alike: python -m benchmarks.dead_fields SCENARIO

It builds every state of a small scenario, and sorts them by strong bisimulation. A field that often tells such states
apart may be dead. That is a lead and no proof: `Model.live` says what must hold in every scenario.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

from attrs import fields, has

from dovetail.checking.assembly.model import assemble
from dovetail.explorer.runtime.system import Runtime
from dovetail.explorer.runtime.tables import State
from dovetail.properties.catalog import properties_for
from dovetail.scenarios.loader import load

_SHOWN = 15


def _classes(runtime: Runtime[Any]) -> list[list[State]]:
    states = [runtime.representative(each) for each in runtime.initial()]
    edges: dict[State, set[tuple[Hashable, State]]] = {each: set() for each in states}
    for state in states:
        for step in (*runtime.distinct_steps(state), *runtime.distinct_departures(state)):
            target = runtime.representative(step.target)
            edges[state].add((step.marks, target))
            if target not in edges:
                edges[target] = set()
                states.append(target)
    labels = {
        state: hash((frozenset(runtime.marks(state)), frozenset(each.property for each in runtime.obligations(state))))
        for state in states
    }
    while True:
        classes: dict[Hashable, list[State]] = {}
        for state in states:
            future = frozenset((marks, labels[target]) for marks, target in edges[state])
            classes.setdefault((labels[state], future), []).append(state)
        if len(classes) == len(set(labels.values())):
            return list(classes.values())
        labels = {state: number for number, alike in enumerate(classes.values()) for state in alike}


def _differences(path: str, one: Any, other: Any) -> Iterator[str]:
    if one != other and has(type(one)) and type(one) is type(other):
        for field in fields(type(one)):
            yield from _differences(f"{path}.{field.name}", getattr(one, field.name), getattr(other, field.name))
    elif one != other:
        yield path


def main(path: str) -> None:
    scenario = load(path).scenario
    runtime = Runtime(assemble(scenario, properties_for(scenario)).model)
    classes = _classes(runtime)
    found: Counter[str] = Counter()
    for first, *others in classes:
        for other in others:
            tables = ((kind, runtime.truth(first)[kind], runtime.truth(other)[kind]) for kind in runtime.model.rows)
            pairs = ((kind.name, one.get(key), two.get(key)) for kind, one, two in tables for key in {*one, *two})
            found.update({each for pair in pairs for each in _differences(*pair)} or ["timers, lags or pauses"])
    print(f"{sum(map(len, classes)):,} states, of which {len(classes):,} behave differently")
    for field, states in found.most_common(_SHOWN):
        print(f"{states:9,}  {field}")


if __name__ == "__main__":
    main(sys.argv[1])
