from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import span
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.objects.pools import NodeTemplate, Reason

_DEFAULT_EXPIRY = NodeTemplate().expire_seconds or 0


class FreezeHolds(AdviceRule):
    """A pool whose budget forbids replacing nodes at certain times does not replace them by expiry instead.

    Budgets hold back drift and consolidation. They do not hold back expiry: a node that reaches expireAfter starts to
    drain at once, at any hour, together with every other node of its age, and before it has a replacement.

    The default of 720h, or anything longer, is let pass. So is a budget that is only about consolidation.

        budgets: [{nodes: "0", schedule: "0 9 * * mon-fri", duration: 8h}, {nodes: "10%"}]
        expireAfter: 24h     # nodes go during office hours all the same
        expireAfter: Never
    """

    name = "freeze-holds"

    def check(self) -> Iterator[Diagnostic]:
        for pool in self.inventory.pools:
            expiry = pool.pool.template.expire_seconds
            zeros = (each for each in pool.pool.budgets if not each.nodes.number)
            freezes = [each.window for each in zeros if each.window and Reason.DRIFTED in (each.reasons or Reason)]
            if freezes and expiry is not None and expiry < _DEFAULT_EXPIRY:
                yield self.warning(
                    pool.locate("template", "spec", "expireAfter"),
                    f'{pool.name} allows no disruption for {span(freezes[0].seconds)} from "{freezes[0].schedule}", '
                    f"but its nodes expire after {span(expiry)}, and expiry heeds no budget",
                    "write expireAfter: Never, and renew nodes through drift, which does keep to budgets",
                )
