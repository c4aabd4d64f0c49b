"""The order in which a pass tries existing nodes, decided only as far as the pass has depended on it.

Upstream sorts initialized nodes first and then by name (sortExistingNodes in scheduling/scheduler.go). Names are
random, so any order is possible, but one order holds for the whole pass. Choosing it up front would cost a factorial.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import frozen

NodeSet = int
"""Bit `n` stands for node `n`."""


@frozen(cache_hash=True)
class NodeOrder:
    before: tuple[NodeSet, ...]
    """For each node, all those known to come earlier, directly or through others."""

    @staticmethod
    def at_start(initialized: Sequence[bool], twins: Iterable[Sequence[int]]) -> NodeOrder:
        """Twins keep the order in which they are listed: any other gives the same solutions with the twins swapped."""
        first = sum(1 << node for node, flag in enumerate(initialized) if flag)
        before = [0 if flag else first for flag in initialized]
        for alike in twins:
            earlier = 0
            for node in alike:
                before[node] |= earlier
                earlier |= 1 << node
        return NodeOrder(tuple(before))

    def may_precede(self, node: int, others: NodeSet) -> bool:
        return not self.before[node] & others

    def deciding(self, node: int, others: NodeSet) -> NodeOrder:
        """The order once `node` is known to precede the rest of `others`."""
        others &= ~(1 << node)
        if not others:
            return self
        earlier = self.before[node] | 1 << node
        return NodeOrder(
            tuple(known | earlier if (known | 1 << each) & others else known for each, known in enumerate(self.before))
        )

    def forgetting(self, node: int) -> NodeOrder:
        """Drop a node that will take no more pods, so that passes which filled nodes in different orders merge."""
        return NodeOrder(tuple(0 if each == node else known & ~(1 << node) for each, known in enumerate(self.before)))
