"""The scenarios of an audit. Each is a document like any other, so `explore` runs it with the same verdict."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import yaml
from attrs import define, evolve, field

from dovetail.audit.findings import KEEPS_A_REPLICA, Diagnostic, Location, several
from dovetail.audit.offerings import PoolOfferings
from dovetail.audit.reduced_cluster import ReducedCluster
from dovetail.reports.wording import take_name
from dovetail.scenarios.catalog.provider import AWS_BEHAVIORS
from dovetail.scenarios.manifests.writer import Data, filled

MOST_DEPARTURES = 2

_FAULTS = {"one-instance-per-claim": "restart", "no-leaked-instance": "restart", "state-syncs": "noCapacity"}
"""The fault that each of these properties needs before it can fail."""
_LONGEST_NAME = 100
_MOST_UNSHARED = 24


@define(eq=False, kw_only=True)
class AuditPlan:
    name: str
    story: str
    pool: PoolOfferings
    cluster: ReducedCluster
    events: tuple[Data, ...]
    equivalents: list[tuple[str, str]] = field(factory=list)
    """The other workloads that reduce to the same cluster, names aside, each with the name of its pool."""
    checks: tuple[str, ...]
    suspects: list[Diagnostic] = field(factory=list)
    """Each is a finding if its property is violated."""
    custom_objects: list[Data] = field(factory=list)
    """The manifests of the kinds that plug-ins declare. They are not reduced."""
    explained: frozenset[str] = frozenset()
    """Properties whose violation has a cause that was found with no search."""

    @property
    def location(self) -> Location:
        """Where a violation is reported if no field is suspected."""
        return self.pool.locate()

    @property
    def workloads(self) -> list[str]:
        """Every workload that it stands for."""
        return [self.cluster.workload.name, *(name for name, _ in self.equivalents)]

    def text(self, header: Mapping[str, Any], departures: int) -> str:
        """The plan as a scenario file. `header` has the version and the behaviors."""
        names = [name if pool == self.pool.name else f"{name} in {pool}" for name, pool in self.equivalents]
        others = f" It also stands for {several(names)}." if names else ""
        faults = {_FAULTS[each]: 1 for each in self.checks if each in _FAULTS and departures}
        if faults and self.pool.on_aws:
            # The scenario lists its own types, and so does not get these by default.
            header = {**header, "behaviors": {**AWS_BEHAVIORS, **header.get("behaviors", {})}}
        scenario = {
            "apiVersion": "dovetail/v1",
            "kind": "Scenario",
            "name": self.name,
            "description": f"{self.story}{others}",
            **header,
            **self.cluster.keys(),
            **filled(events=list(self.events)),
            "bounds": filled(total=departures, faults=faults),
            "check": [*map(_check, self.checks)],
        }
        return yaml.dump_all(
            [scenario, *self.cluster.manifests(), *self.custom_objects], Dumper=_Dumper, sort_keys=False, width=120
        )


def _check(name: str) -> object:
    return {"min-available": {"id": name, "atLeast": 1}} if name == KEEPS_A_REPLICA else name


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """kubectl takes `y` for a flag and `1e3` for a number, where PyYAML sees no need for quotes."""
        plain = re.fullmatch(r"[A-Za-z][^\n]+", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_str)


class Plans:
    """Collects plans, and merges those that a search could not tell apart."""

    def __init__(self) -> None:
        self._by_signature: dict[tuple[PoolOfferings, Hashable], AuditPlan] = {}
        self._names: set[str] = set()

    def merged(self) -> tuple[AuditPlan, ...]:
        """While they are few, each pool keeps its own, so that a trace is told in that pool's names."""
        if len(self._by_signature) <= _MOST_UNSHARED:
            return tuple(self._by_signature.values())
        shared: dict[Hashable, AuditPlan] = {}
        for (pool, signature), plan in self._by_signature.items():
            if first := shared.get(signature):
                equivalents = [(plan.cluster.workload.name, pool.name), *plan.equivalents]
                plan = evolve(
                    first, equivalents=first.equivalents + equivalents, suspects=first.suspects + plan.suspects
                )
            shared[signature] = plan
        return tuple(shared.values())

    def add(
        self,
        kind: str,
        story: str,
        pool: PoolOfferings,
        small: ReducedCluster,
        checks: Sequence[str],
        suspects: Sequence[Diagnostic] = (),
        *,
        events: Sequence[Data] = (),
        explained: frozenset[str] = frozenset(),
    ) -> None:
        checks = tuple(dict.fromkeys(checks))
        signature = pool, (kind, small.signature(), checks, len(events), explained)
        if plan := self._by_signature.get(signature):
            plan.equivalents.append((small.workload.name, pool.name))
        else:
            plan = self._by_signature[signature] = AuditPlan(
                name=self._unused_name(kind, pool.pool.name, small.workload.name.partition("/")[2]),
                story=story,
                pool=pool,
                cluster=small,
                events=tuple(events),
                checks=checks,
                explained=explained,
            )
        plan.suspects += suspects

    def _unused_name(self, *parts: str) -> str:
        """A name that no other plan has, and that is safe as a file name."""
        return take_name(re.sub(r"[^a-z0-9]+", "-", "-".join(parts).lower())[:_LONGEST_NAME].strip("-"), self._names)
