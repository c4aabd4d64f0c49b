from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic
from dovetail.audit.offerings import Offer, PoolOfferings
from dovetail.audit.packing import most_pods
from dovetail.controllers.objects.instance_types import ACCELERATORS
from dovetail.controllers.objects.labels import INSTANCE_TYPE, Operator
from dovetail.controllers.objects.pools import Policy

_HARDWARE_LABELS = (INSTANCE_TYPE, "/instance-family", "/instance-category", "/instance-gpu-", "/instance-accelerator-")
_EXCLUDING = (Operator.NOT_IN, Operator.DOES_NOT_EXIST)


class AcceleratorsAreUsed(AdviceRule):
    """A node with a GPU or another accelerator is not bought, or kept, for a pod that asks for none.

    Karpenter takes the first pool that suits a pod, by weight and then by name from z to a. It does not compare the
    prices of pools. So a pool of GPU types needs a taint, or ordinary pods buy its nodes when it comes first, or when
    the pools before it are at their limits. And if it removes only empty nodes, one ordinary pod keeps a node for good.

    These are let pass: a pod that selects such hardware by a label of the instance type, one that may reach a device
    in another way (a DRA claim, a runtime class, NVIDIA_VISIBLE_DEVICES), and one of negative priority.

        taints: [{key: nvidia.com/gpu, effect: NoSchedule}]   # in the pool, and tolerated only by pods that need one
    """

    name = "accelerators-are-used"

    def check(self) -> Iterator[Diagnostic]:
        for app in self.apps:
            if _may_want_hardware(app) or not self.inventory.has_known_sizes(app):
                continue
            for pool in self.inventory.launch_order(app):
                if _all_accelerated(pool.offers(app.pod)) and (why := self._why_used(app, pool)):
                    yield self._blame(app, pool, why)

    def _why_used(self, app: App, pool: PoolOfferings) -> str | None:
        order = self.inventory.launch_order(app)
        earlier, wanted = order[: order.index(pool)], max(app.most, 1)
        buys = f"{pool.name} buys it a {pool.offers(app.pod)[0].type.name} or dearer"
        if not earlier:
            return f"{buys}, as it comes before {order[1].name}" if order[1:] else buys
        if sum(most_pods(app.pod, each.offers(app.pod), each.limits, wanted) for each in earlier) < wanted:
            return f"{buys} once {earlier[-1].name} is at its limits"
        has_nodes = any(self.inventory.first_pool(each) is pool for each in self.apps)
        if has_nodes and app.long_running and pool.pool.policy is Policy.WHEN_EMPTY:
            return f"it can land on a node of {pool.name}, which is then never empty and so never removed"
        return None

    def _blame(self, app: App, pool: PoolOfferings, why: str) -> Diagnostic:
        message, pod = f"{app.name} asks for no accelerator, but {why}", app.pod
        device = next(name for name in ACCELERATORS if name in pool.offers(pod)[0].type.capacity)
        anywhere = evolve(pod, node_selector=(), required_nodes=())
        others = [each for each in self.inventory.known_pools if each is not pool]
        if self.inventory.pools_for(app) == [pool] and anywhere != pod and any(o.offers(anywhere) for o in others):
            location = app.locate("spec", "containers", 0, "resources")
            return self.warning(location, message, f"ask for {device} under limits, or stop selecting that pool")
        if not _all_accelerated(pool.shapes()):
            remedy = f"allow a type with no accelerator that suits {app.name}"
            return self.warning(pool.locate("template", "spec", "requirements"), message, remedy, app)
        if pool.pool.template.taints:
            remedy = f"remove the toleration that lets it onto {pool.name}, or ask for {device} under limits"
            return self.warning(app.locate("spec", "tolerations"), message, remedy)
        remedy = f"add the taint {{key: {device}, effect: NoSchedule}}, and tolerate it only in pods that need one"
        remedy += "" if others else ". Add a pool for the rest"
        return self.warning(pool.locate("template", "spec", "taints"), message, remedy, app)


def _all_accelerated(offers: Sequence[Offer]) -> bool:
    return all(any(map(each.type.capacity.get, ACCELERATORS)) for each in offers)


def _may_want_hardware(app: App) -> bool:
    pod, spec = app.pod, app.template()["spec"]
    asked = (each.key for each in pod.node_expressions if each.operator not in _EXCLUDING)
    variables = (each["name"].spelling for container in spec["containers"].items() for each in container["env"].items())
    return (
        pod.priority < 0
        or any("/" in name for name in pod.requests)
        or any(label in key for key in asked for label in _HARDWARE_LABELS)
        or spec["resourceClaims"].filled
        or spec["runtimeClassName"].filled
        or "NVIDIA_VISIBLE_DEVICES" in variables
    )
