from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import (
    HOUR,
    ON_DEMAND_ONLY,
    is_annotated,
    is_never_evicted,
    longest_run,
    span,
    spot_pool,
)
from dovetail.audit.apps import App
from dovetail.audit.budgets import most_allowed
from dovetail.audit.findings import Diagnostic
from dovetail.audit.offerings import PoolOfferings
from dovetail.controllers.objects.labels import DISRUPTED
from dovetail.controllers.objects.pools import Reason
from dovetail.controllers.objects.workloads import CRITICAL_PRIORITIES
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT

_WEEK = 7 * 24 * HOUR


class ProtectionLasts(AdviceRule):
    """A pod with do-not-disrupt is left alone for as long as it needs.

    The annotation stops consolidation. These override it:

    - A pool's terminationGracePeriod. Once a node expires or drifts, its pods are deleted when that has passed. The
      pod may have started a moment before, so a long expireAfter is no help.
    - A spot interruption, after two minutes.
    - Preemption. The scheduler makes room for a pod of higher priority at once, and does not wait for a new node.
    - A toleration of every taint. A drain does not wait for such a pod, so it dies with a node that expires.
    - The annotation's own value, if that is a duration.

    A Job needs its activeDeadlineSeconds, or if it has none an hour. For pods that never finish, a grace period is the
    usual way to end the protection, so it is faulted only where nodes expire within a week.

        expireAfter: 4h
        terminationGracePeriod: 30m   # too short for a Job with activeDeadlineSeconds: 43200
        terminationGracePeriod: 13h
    """

    name = "protection-lasts"

    def check(self) -> Iterator[Diagnostic]:
        for app in filter(is_annotated, self.apps):
            yield from self._timed_out(app)
            for pool in self.inventory.pools_for(app):
                yield from self._expired(app, pool) if app.long_running else self._cut_short(app, pool)
            yield from self._interrupted(app)
            yield from self._preempted(app)
            yield from self._passed_over(app)

    def _timed_out(self, app: App) -> Iterator[Diagnostic]:
        lasts, needs = app.pod.protected_seconds, longest_run(app)
        if lasts and needs and lasts < needs:
            yield self.warning(
                app.locate("metadata", "annotations", DO_NOT_DISRUPT),
                f"{app.name} may run for {span(needs)}, and is protected only for the first {span(lasts)}",
                f'write {span(needs)}, or "true"',
            )

    def _cut_short(self, app: App, pool: PoolOfferings) -> Iterator[Diagnostic]:
        grace, expiry = pool.pool.template.grace_seconds, pool.pool.template.expire_seconds
        needs = min(filter(None, (longest_run(app), app.pod.protected_seconds)), default=None)
        drains = expiry is not None or most_allowed(pool.pool, Reason.DRIFTED, 1)
        if grace is None or not drains or grace >= (needs or HOUR):
            return
        length = f"may run for {span(needs)}" if needs else "has no deadline"
        trigger = "drifts" if expiry is None else f"drifts or reaches its expireAfter of {span(expiry)}"
        remedy = f"raise it above {span(needs)}" if needs else "raise it, set activeDeadlineSeconds below it"
        yield self.warning(
            pool.locate("template", "spec", "terminationGracePeriod"),
            f"{app.name} has do-not-disrupt and {length}, but when a node of {pool.name} {trigger}, its "
            f"terminationGracePeriod kills the pod within {span(grace)}",
            f"{remedy}, or run the Job in a pool that has none",
            app,
        )

    def _expired(self, app: App, pool: PoolOfferings) -> Iterator[Diagnostic]:
        grace, expiry = pool.pool.template.grace_seconds, pool.pool.template.expire_seconds
        if app.pod.do_not_disrupt and grace is not None and expiry is not None and expiry + grace < _WEEK:
            yield self.warning(
                pool.locate("template", "spec", "expireAfter"),
                f"{app.name} has do-not-disrupt, but its pods are deleted at least every {span(expiry + grace)}: the "
                f"nodes of {pool.name} expire, and its terminationGracePeriod then overrides the annotation",
                "raise expireAfter, or run the workload in a pool with expireAfter: Never",
                app,
            )

    def _interrupted(self, app: App) -> Iterator[Diagnostic]:
        if pool := spot_pool(self.inventory, app):
            message = f"{app.name} has do-not-disrupt, but {pool.name} can put it on spot, which EC2 takes back at will"
            yield self.warning(
                app.locate("spec", "nodeSelector"), message, f"{ON_DEMAND_ONLY}, and let a pool offer it"
            )

    def _preempted(self, app: App) -> Iterator[Diagnostic]:
        if app.pod.priority_class and not app.pod.priority:
            return  # Its class may be absent from the input, and have any value.
        pools = set(self.inventory.pools_for(app))
        for rival in self.apps:
            # Every cluster has critical add-ons, which no class of the user's can outrank.
            outranks = rival.pod.priority > app.pod.priority and rival.pod.priority_class not in CRITICAL_PRIORITIES
            if outranks and rival.pod.preempts and pools.intersection(self.inventory.pools_for(rival)):
                yield self.warning(
                    app.locate("spec", "priorityClassName"),
                    f"{app.name} has do-not-disrupt, but the scheduler ignores that, and preempts its pods when "
                    f"{rival.name}, of higher priority, finds no room",
                    f"give it a priority of {rival.pod.priority} or more, or give {rival.name} a PriorityClass with "
                    "preemptionPolicy: Never",
                )
                return

    def _passed_over(self, app: App) -> Iterator[Diagnostic]:
        expiring = [each for each in self.inventory.pools_for(app) if each.pool.template.expire_seconds is not None]
        if expiring and not app.long_running and is_never_evicted(app):
            yield self.warning(
                app.locate("spec", "tolerations"),
                f"{app.name} has do-not-disrupt, but it tolerates the taint {DISRUPTED.key}, so a node of "
                f"{expiring[0].name} that expires is terminated without waiting for it",
                "tolerate only the taints that it needs, each by its key",
            )
