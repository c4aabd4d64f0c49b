from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import moves_pods, packed_price
from dovetail.audit.findings import Diagnostic
from dovetail.audit.spreading import needs_own_node, prefers_own_node
from dovetail.scenarios.manifests.placement import PREFERRED

_USUAL_REPLICAS = 3
"""So many are kept apart on purpose, to survive the loss of a node."""
_WASTE = 3


class PreferencesHoldNoNodes(AdviceRule):
    """A mere preference does not keep many nearly idle nodes from being consolidated.

    Karpenter treats preferred anti-affinity as a rule for as long as a new node could meet it. So it launches a node
    for each replica, and never merges them.

    This is reported for more than three replicas, if their nodes cost over three times what all the pool's workloads
    need.

        podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ...}   # over hostnames: a node each
        topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, ...}]
    """

    name = "preferences-hold-no-nodes"

    def check(self) -> Iterator[Diagnostic]:
        inventory = self.inventory
        for app in () if inventory.installation.ignores_preferences else self.apps:
            pod = app.pod
            if not prefers_own_node(pod) or needs_own_node(pod) or not app.long_running or app.least <= _USUAL_REPLICAS:
                continue
            pool = inventory.first_pool(app)
            if pool is None or not moves_pods(pool) or not inventory.has_known_sizes(app):
                continue
            offers = pool.offers(pod)
            tenants = [each for each in self.apps if pool in inventory.pools_for(each)]
            if app.least * min(each.type.price for each in offers) > _WASTE * packed_price(tenants, offers):
                yield self.warning(
                    app.locate("spec", "affinity", "podAntiAffinity", PREFERRED),
                    f"{pool.name} keeps {app.least} nearly idle nodes, one for each pod of {app.name}: Karpenter "
                    "treats its preferred anti-affinity as a rule, and never consolidates them",
                    "spread the pods over zones instead, or set PREFERENCE_POLICY=Ignore in Karpenter's Deployment",
                )
