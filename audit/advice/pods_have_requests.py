from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.resources import PODS

_CROWD = 5
"""Fewer pods than this are unlikely to overload even a small node."""


class PodsHaveRequests(AdviceRule):
    """Karpenter is told how large the pods are.

    It sizes nodes by requests alone. Pods that have none take no room, so it packs them onto the cheapest node that
    has enough pod slots, and consolidates any larger one away. They then starve each other and the kubelet.

    This is reported where five or more such pods share a pool. The defaults of a LimitRange count as requests.

        resources: {requests: {cpu: 250m, memory: 512Mi}}
    """

    name = "pods-have-requests"

    def check(self) -> Iterator[Diagnostic]:
        crowds: dict[PoolOfferings, list[App]] = {}
        for app in self.apps:
            if app.most and app.pod.requests.keys() == {PODS} and (pool := self.inventory.first_pool(app)):
                crowds.setdefault(pool, []).append(app)
        for pool, apps in crowds.items():
            for app in apps if sum(each.most for each in apps) >= _CROWD else ():
                yield self.warning(
                    app.locate("spec", "containers", 0, "resources"),
                    f"{app.name} asks for no CPU or memory, so {pool.name} packs its pods onto the cheapest node that "
                    "has slots for them, whatever they use",
                    "set requests, or give the namespace a LimitRange with defaultRequest",
                )
