"""A plan's nodes over its waves, as the cells of a grid."""

from __future__ import annotations

from attrs import frozen

from dovetail.reports.forecast import PlannedNode, Preview


@frozen
class Bar:
    """Each wave has two half-columns, since a replacement comes before the node that it replaces goes."""

    node: PlannedNode
    start: int
    end: int
    look: str


def bars(plan: Preview) -> list[Bar]:
    """The nodes that come, go or drift, each new one below the last that it replaces."""
    last = 2 * plan.waves + 7
    moving = [each for each in plan.nodes if each.drift or each.added is not None or each.removed is not None]
    places = {each.name: (each.removed is None, each.removed or 0, index) for index, each in enumerate(moving)}

    def place(node: PlannedNode) -> tuple[object, ...]:
        above = (places[name] for name in node.replaces if name in places)
        return node.pool, max(above, default=places[node.name]), bool(node.replaces)

    return [
        Bar(
            node,
            start=1 if node.added is None else 2 * node.added + 3,
            end=last if node.removed is None else 2 * node.removed + 5,
            look="new" if node.added is not None else "stuck" if node.removed is None else "old",
        )
        for node in sorted(moving, key=place)
    ]


def counts(plan: Preview) -> list[tuple[str, int]]:
    """Each column's title, and the nodes that there are at its end."""

    def after(wave: int) -> int:
        born = (each for each in plan.nodes if each.added is None or each.added <= wave)
        return sum(each.removed is None or each.removed > wave for each in born)

    waves = [(f"wave {wave}" if wave else "applied", after(wave)) for wave in range(plan.waves + 1)]
    return [("now", after(-1)), *waves, ("settled", after(plan.waves + 1))]
