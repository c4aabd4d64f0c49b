from __future__ import annotations

from collections.abc import Iterator, Sequence

from dovetail.audit.advice.rule import AdviceRule
from dovetail.audit.advice.terms import HOUR, span
from dovetail.audit.apps import App
from dovetail.audit.findings import Diagnostic, several
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.timetable import first_gap
from dovetail.controllers.objects.cron import BadSchedule, parse_schedule
from dovetail.controllers.objects.pools import Window
from dovetail.scenarios.manifests import kinds
from dovetail.scenarios.manifests.pods import DO_NOT_DISRUPT
from dovetail.scenarios.reading.units import SpellingError, parse_duration

_WAIT = ("disruption", "consolidateAfter")


class ConsolidationStarts(AdviceRule):
    """In a pool that is meant to consolidate, a node can become a candidate.

    A node must first go for consolidateAfter with no pod arriving or ending. It never does if it expires sooner, or if
    CronJobs start a pod on it at least that often. And no node is a candidate, even when empty, while it runs a pod
    with do-not-disrupt, which a DaemonSet puts on them all.

    The scheduler favours the emptiest node, so a CronJob's pods tend to land on the very node that should go.

        schedule: "*/10 * * * *"   # in a CronJob
        consolidateAfter: 1h       # never reached
        consolidateAfter: 2m
    """

    name = "consolidation-starts"

    def check(self) -> Iterator[Diagnostic]:
        for pool in self.inventory.known_pools:
            if pool.is_dynamic and (wait := pool.pool.consolidate_after) is not None:
                yield from self._expires_first(pool, wait)
                yield from self._reset_by_cron_jobs(pool, wait)
                yield from self._held_by_daemons(pool)

    def _expires_first(self, pool: PoolOfferings, wait: int) -> Iterator[Diagnostic]:
        if (expiry := pool.pool.template.expire_seconds) is not None and 0 < expiry <= wait:
            yield self.warning(
                pool.locate(*_WAIT),
                f"no node of {pool.name} is ever consolidated, even an empty one: it expires after {span(expiry)}, "
                f"and consolidateAfter is {span(wait)}",
                "lower it to a few minutes, or write Never if that is meant",
            )

    def _reset_by_cron_jobs(self, pool: PoolOfferings, wait: int) -> Iterator[Diagnostic]:
        jobs = [app for app in self.apps if _schedule(app) and pool in self.inventory.pools_for(app)]
        alone = [app for app in jobs if _leave_no_pause([app], wait)]
        if culprits := alone or (jobs if _leave_no_pause(jobs, wait) else []):
            yield self.warning(
                pool.locate(*_WAIT),
                f"a node of {pool.name} that keeps getting the pods of {several([app.name for app in culprits])} "
                f"is never consolidated: each restarts the wait of {span(wait)}, and the next comes before it ends",
                "lower consolidateAfter to less than the pause between runs, or run them in a pool of their own",
            )

    def _held_by_daemons(self, pool: PoolOfferings) -> Iterator[Diagnostic]:
        """Without a grace period they block drift too, and a search reports that."""
        if pool.pool.template.grace_seconds is None:
            return
        for daemon in self.inventory.daemons:
            if daemon.pod.do_not_disrupt and all(daemon.pod in each.group.daemons for each in pool.shapes()):
                yield self.warning(
                    daemon.locate("metadata", "annotations", DO_NOT_DISRUPT),
                    f"no node of {pool.name} is ever consolidated, even an empty one: each runs a pod of "
                    f"{daemon.name}, which has do-not-disrupt",
                    "remove the annotation: a drain evicts the pods of DaemonSets last in any case",
                )


def _schedule(app: App) -> str:
    """Empty unless it is a CronJob that is not suspended."""
    root = app.document.root
    is_active = app.document.kind is kinds.CRON_JOB and root.spelling("spec", "suspend") != "true"
    return root.spelling("spec", "schedule") if is_active else ""


def _leave_no_pause(jobs: Sequence[App], wait: int) -> bool:
    """Whether their runs, taken together, are never more than `wait` seconds apart."""
    windows, runs_a_day = [], 0
    for text in map(_schedule, jobs):
        try:
            if text.startswith("@every "):
                if parse_duration(text.removeprefix("@every ")) <= wait:
                    return True
                continue
            schedule = parse_schedule(text)
        except (BadSchedule, SpellingError):
            continue
        windows.append(Window(text, wait))
        runs_a_day += len(schedule.hours) * len(schedule.minutes)
    # Counting is far cheaper than a timetable, and rules out nearly every case.
    return runs_a_day * wait >= 24 * HOUR and first_gap(windows) is None
