from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import moves_pods, names_spot
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.disruption.simulation import SPOT_CHOICES
from dovetail.controllers.objects.pools import SPOT_TO_SPOT_CONSOLIDATION


class SpotConsolidates(AdviceRule):
    """A spot pool that consolidates can replace a node with a smaller one.

    That takes the feature gate SpotToSpotConsolidation, which is off by default, and 15 instance types that are
    cheaper than the node. Otherwise a large spot node stays for as long as one pod has nowhere else to go.

    The gate is judged only if Karpenter's own Deployment is in the input.

        - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.large, m6i.4xlarge]}   # too few
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
    """

    name = "spot-consolidates"

    def check(self) -> Iterator[Diagnostic]:
        gate = SPOT_TO_SPOT_CONSOLIDATION.name
        for pool in filter(moves_pods, self.inventory.known_pools):
            if not names_spot(pool.pool.template.requirements):
                continue
            prices = {each.name: each.spot_price for each in pool.types if not each.is_reserved}
            dearest = max(prices.values(), default=0)
            cheaper = sum(price < dearest for price in prices.values())
            location = pool.locate("template", "spec", "requirements")
            lead = f"no spot node of {pool.name} is ever replaced by a smaller one"
            if 0 < cheaper < SPOT_CHOICES:
                yield self.warning(
                    location,
                    f"{lead}: even with {gate} on, that takes {SPOT_CHOICES} cheaper instance types, and its dearest "
                    f"type has {cheaper}",
                    "allow more instance types, such as whole families or categories",
                )
            elif cheaper and not self.inventory.installation.gates.get(gate, True):
                message = f"{lead}: Karpenter's Deployment leaves the feature gate {gate} off"
                yield self.warning(location, message, f"add {gate}=true to FEATURE_GATES in that Deployment")
