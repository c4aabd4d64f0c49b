"""The cluster at every step, as one picture.

Each look that an object has is drawn once, with the steps for which it lasts. So the page grows with the changes, and
the script only has to show and hide.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import define, field

from dovetail.reports.result import ClusterObject, Trace

GONE = "gone"
_TONES = {
    "good": ("ready", "running", "present"),
    "coming": ("not launched", "booting", "joined", "registered", "pending", "waiting", "queued"),
    "going": ("deleting", "terminating", "held at the gate"),
    "bad": ("not ready", "no Node"),
}


@define
class Look:
    object: ClusterObject
    first: int
    last: int


@define
class Box:
    """A pool with its nodes, or a node with its pods. The name of the pool for unmanaged nodes is None."""

    name: str | None
    looks: list[Look] = field(factory=list)
    boxes: dict[str, Box] = field(factory=dict)
    pods: list[Look] = field(factory=list)


@define
class Drawing:
    pools: dict[str | None, Box] = field(factory=dict)
    unbound: list[Look] = field(factory=list)
    commands: list[Look] = field(factory=list)
    others: list[Look] = field(factory=list)


def draw(trace: Trace) -> Drawing:
    drawing = Drawing()
    looks = list(_looks(trace))
    pools = {look.object.name: look.object.parent for look in looks if look.object.kind == "Node"}

    def pool_box(name: str | None) -> Box:
        return drawing.pools.setdefault(name, Box(name))

    def node_box(name: str) -> Box:
        return pool_box(pools.get(name)).boxes.setdefault(name, Box(name))

    for look in looks:
        match look.object:
            case ClusterObject(kind="NodePool", name=name):
                pool_box(name).looks.append(look)
            case ClusterObject(kind="Node", name=name):
                node_box(name).looks.append(look)
            case ClusterObject(kind="Pod", parent=node):
                (drawing.unbound if node is None else node_box(node).pods).append(look)
            case ClusterObject(kind="Command"):
                drawing.commands.append(look)
            case _:
                drawing.others.append(look)
    return drawing


def tone(phase: str) -> str:
    return next((name for name, phases in _TONES.items() if phase in phases), "spent")


def _looks(trace: Trace) -> Iterator[Look]:
    """Those of one object come together, so that it keeps its place. One that goes is shown going, for one step."""
    history: dict[tuple[str, str], list[Look]] = {}
    for number, objects in enumerate((trace.start, *(step.changed for step in trace.steps))):
        for each in objects:
            looks = history.setdefault((each.kind, each.name), [])
            if looks:
                looks[-1].last = min(looks[-1].last, number - 1)
            looks.append(Look(each, number, number if each.phase == GONE else len(trace.steps)))
    return (look for looks in history.values() for look in looks)
