from __future__ import annotations

from collections.abc import Iterator

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import (
    HOUR,
    ON_DEMAND_ONLY,
    has_pdb,
    is_annotated,
    longest_run,
    moves_pods,
    span,
    spot_pool,
)
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic
from dovetail.controllers.objects.jobs import FailureAction
from dovetail.controllers.objects.workloads import Owner
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT

_ANNOTATE = f'annotate its pods {DO_NOT_DISRUPT}: "true"'


class WorkIsProtected(AdviceRule):
    """A workload that cannot just be started again elsewhere is protected from being moved.

    Consolidation evicts any pod that no annotation or PDB protects. That is costly for:

    - a Pod with no owner, which nothing creates again
    - a Job whose activeDeadlineSeconds is over an hour, which starts from the beginning
    - a gang, all of whose members wait or start again when one goes

    A Job is faulted as well if its nodes expire before its deadline, or if it has no retries and can land on spot.
    One that a single eviction fails is reported under jobs-survive. A workload of one replica is faulted if its nodes
    last less than a day, as expiry launches no replacement beforehand.

    These are let pass: pods of negative priority, Helm's hooks, a Job whose podFailurePolicy ignores disruption, and
    one that ends within the pool's consolidateAfter.

        annotations: {karpenter.sh/do-not-disrupt: "true"}   # in the pod template
    """

    name = "work-is-protected"

    def check(self) -> Iterator[Diagnostic]:
        for app in self.apps:
            policy = app.workload.job
            expects_eviction = app.pod.priority < 0 or (policy and policy.on_disruption is FailureAction.IGNORE)
            is_hook = app.document.root.spelling("metadata", "annotations", "helm.sh/hook")
            if not (expects_eviction or is_hook or is_annotated(app)):
                yield from self._interrupted(app)
                if not has_pdb(self.inventory, app):
                    yield from self._consolidated(app)
                    yield from self._expired(app)

    def _consolidated(self, app: App) -> Iterator[Diagnostic]:
        if (loss := self._loss(app)) is None:
            return
        needs = longest_run(app)
        remedy = "run it as a Deployment or a StatefulSet" if app.long_running else _ANNOTATE
        for pool in filter(moves_pods, self.inventory.pools_for(app)):
            if needs is None or needs > (pool.pool.consolidate_after or 0):
                message = f"{pool.name} can evict {app.name} at any time to save a node, and {loss}"
                location = app.locate("metadata", "annotations")
                yield self.warning(location, message, f"{remedy}, or use a pool with consolidationPolicy: WhenEmpty")

    def _loss(self, app: App) -> str | None:
        """What one eviction costs, if that is much."""
        if app.pod.owner is Owner.POD:
            is_owned = app.template()["metadata"]["ownerReferences"].filled
            return None if is_owned else "it has no owner to create it again"
        if app.long_running or _has_no_retries(app):
            return None
        if (gang := self.inventory.groups.get(app.pod.group or "")) and gang.min_member > 1:
            return f"its gang cannot run with fewer than {gang.min_member} pods"
        needs = longest_run(app) or 0
        return f"up to {span(needs)} of work then starts again" if needs > HOUR else None

    def _expired(self, app: App) -> Iterator[Diagnostic]:
        needs = longest_run(app) or 0
        for pool in self.inventory.pools_for(app):
            if (expiry := pool.pool.template.expire_seconds) is None:
                continue
            location = pool.locate("template", "spec", "expireAfter")
            cause = f"the nodes of {pool.name} expire after {span(expiry)}"
            if expiry < needs:
                message = f"{app.name} may run for {span(needs)}, but {cause}"
                yield self.warning(location, message, f"raise it well above {span(needs)}, or {_ANNOTATE}", app)
            elif app.long_running and app.most == 1 and expiry < 24 * HOUR:
                message = f"{cause}, and the one pod of {app.name} is then down until a new node has booted"
                yield self.warning(location, message, "raise it, or run two replicas under a PodDisruptionBudget", app)

    def _interrupted(self, app: App) -> Iterator[Diagnostic]:
        if _has_no_retries(app) and (pool := spot_pool(self.inventory, app)):
            yield self.warning(
                app.locate("spec", "nodeSelector"),
                f"{app.name} allows no retry, and {pool.name} can put it on spot, so one interruption fails it",
                f"{ON_DEMAND_ONLY}, or add a podFailurePolicy that ignores DisruptionTarget",
            )


def _has_no_retries(app: App) -> bool:
    policy = app.workload.job
    return policy is not None and 0 in (policy.backoff_limit, policy.backoff_limit_per_index)
