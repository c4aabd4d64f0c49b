from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import names_spot
from dovetail.audit.findings import Diagnostic, several


class InterruptionsAreHandled(AdviceRule):
    """Where a pool buys spot on AWS, something drains a node that is about to be taken back.

    Karpenter hears of an interruption only through the SQS queue that INTERRUPTION_QUEUE names. Without one, the pods
    die with the instance: no PDB is consulted, and no replacement is launched beforehand.

    This is judged only if Karpenter's own Deployment is in the input, and the AWS Node Termination Handler is not.

        settings:
          interruptionQueue: my-cluster   # in the values of Karpenter's chart
    """

    name = "interruptions-are-handled"

    def check(self) -> Iterator[Diagnostic]:
        inventory = self.inventory
        location = inventory.installation.lacks_interruption_queue
        pools = [each.name for each in inventory.pools if each.on_aws and names_spot(each.pool.template.requirements)]
        handlers = (each for each in inventory.workloads if "termination-handler" in each.name)
        if location and pools and not any(handlers):
            yield self.warning(
                location,
                f"Karpenter has no interruption queue, so the spot nodes of {several(pools)} vanish without a drain",
                "create the queue, and set INTERRUPTION_QUEUE (settings.interruptionQueue in the chart)",
            )
