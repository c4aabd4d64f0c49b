"""Searches the scenarios of all the clusters together, and only once where several have the same."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from dovetail.audit import emitting
from dovetail.audit.plans import AuditPlan
from dovetail.audit.rounds import Searches, search_in_rounds
from dovetail.checking.session import CommandSession
from dovetail.reports.result import Run
from dovetail.reports.wording import take_name

_MOST_UNSHARED = 100
"""Above this many scenarios, one also stands for those of other clusters that differ from it only in names."""

Header = Mapping[str, object]


class SharedPlans:
    def __init__(self, clusters: Sequence[tuple[Header, Sequence[AuditPlan]]]) -> None:
        """Takes the plans of each cluster, with the version and the behaviors to search them under."""
        by_name = sum(len(plans) for _, plans in clusters) <= _MOST_UNSHARED
        alike: dict[Hashable, tuple[Header, list[AuditPlan]]] = {}
        for header, plans in clusters:
            for plan in plans:
                key = plan if len(clusters) == 1 else (repr(header), _signature(plan), by_name and plan.name)
                alike.setdefault(key, (header, []))[1].append(plan)
        self._headers: dict[AuditPlan, Header] = {}
        self._shared: dict[AuditPlan, AuditPlan] = {}
        names: set[str] = set()
        for header, plans in alike.values():
            name = take_name(plans[0].name, names)
            shared = evolve(plans[0], name=name, suspects=[each for plan in plans for each in plan.suspects])
            self._headers[shared] = header
            self._shared |= dict.fromkeys(plans, shared)

    def search(
        self, included: Collection[str], departures: int, emit: Path | None, session: CommandSession, started: float
    ) -> Searches:
        """Each scenario gets at least this many departures. With `emit`, the scenarios are saved there."""
        if emit:
            emitting.prepare(emit, self._headers)
        with session.within_caps():
            scenarios = emitting.load_plans(self._headers, emit, session.overrides.plugins)
        searches = search_in_rounds(scenarios, included, departures, session, started)
        if emit:
            emitting.emit(emit, self._headers, {plan: run.bounds.total for plan, run in searches.runs.items()})
        return searches

    def runs_of(self, plans: Sequence[AuditPlan], searches: Searches) -> dict[AuditPlan, Run]:
        """One cluster's plans, each under the name of the scenario that was searched for it."""
        pairs = ((plan, self._shared[plan]) for plan in plans)
        return {
            evolve(plan, name=shared.name): searches.runs[shared] for plan, shared in pairs if shared in searches.runs
        }


def _signature(plan: AuditPlan) -> Hashable:
    events = tuple(tuple(each) for each in plan.events)
    return plan.cluster.signature(), plan.checks, plan.explained, events, repr(plan.custom_objects)
