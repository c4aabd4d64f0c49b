from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import ON_DEMAND_ONLY, has_pdb, is_never_evicted, span, spot_pool
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.objects.labels import DISRUPTED

_DEFAULT_GRACE_SECONDS = 30
_SPOT_NOTICE_SECONDS = 120


class ShutdownHasTime(AdviceRule):
    """A pod that asks for extra time to shut down gets it.

    terminationGracePeriodSeconds is cut short by a pool's terminationGracePeriod, and by the two minutes' notice of a
    spot interruption. A pod that tolerates karpenter.sh/disrupted is not evicted at all, and dies with its node.

    Where that breaks a PDB too, it is reported under min-available. A workload that asks for spot is let pass.

        terminationGracePeriodSeconds: 900   # in the pod
        terminationGracePeriod: 5m           # in the pool: too short
        terminationGracePeriod: 1h
    """

    name = "shutdown-has-time"

    def check(self) -> Iterator[Diagnostic]:
        for app in self.apps:
            if app.pod.grace_seconds > _DEFAULT_GRACE_SECONDS:
                location = app.locate("spec", "terminationGracePeriodSeconds")
                for cause, remedy in self._shortfalls(app):
                    message = f"{app.name} asks for {span(app.pod.grace_seconds)} to shut down, but {cause}"
                    yield self.warning(location, message, remedy)

    def _shortfalls(self, app: App) -> Iterator[tuple[str, str]]:
        needs = app.pod.grace_seconds
        if not (app.long_running and has_pdb(self.inventory, app)):
            if is_never_evicted(app):
                cause = f"it tolerates the taint {DISRUPTED.key}, so it is never evicted and dies with its node"
                yield cause, "tolerate only the taints that it needs, each by its key"
            for pool in self.inventory.pools_for(app):
                if (grace := pool.pool.template.grace_seconds) is not None and grace < needs:
                    cause = f"{pool.name} ends every drain after {span(grace)}"
                    yield cause, f"raise terminationGracePeriod in {pool.name} well above {span(needs)}"
        if needs > _SPOT_NOTICE_SECONDS and (spot := spot_pool(self.inventory, app)):
            cause = f"{spot.name} can put it on spot, where an interruption leaves it {span(_SPOT_NOTICE_SECONDS)}"
            yield cause, f"{ON_DEMAND_ONLY}, or make it stop within {_SPOT_NOTICE_SECONDS} s"
