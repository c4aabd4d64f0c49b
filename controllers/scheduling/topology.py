"""Where the pods of every topology group are, as a pass goes on.

Upstream: scheduling/topology.go (AddRequirements, Record).
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from typing import Generic, TypeVar

from attrs import frozen

from dovetail.controllers.objects.labels import HOSTNAME, Taint
from dovetail.controllers.scheduling.groups import Tally, TopologyGroup, TopologyType
from dovetail.controllers.scheduling.requirements import ANYTHING, Requirements, conflict, narrow
from dovetail.controllers.scheduling.shapes import PodShape, Relaxation
from dovetail.explorer.runtime.values import FrozenMap

T = TypeVar("T")


@frozen
class Fit(Generic[T]):
    """The `ways` in which a pod could be added, and why it could be refused. Map order can make both possible."""

    ways: tuple[T, ...] = ()
    refusal: str | None = None

    @staticmethod
    def of(outcomes: Iterable[T | str]) -> Fit[T]:
        """Sort outcomes into ways and, where they are words, refusals."""
        distinct = dict.fromkeys(outcomes)
        ways = tuple(each for each in distinct if not isinstance(each, str))
        return Fit(ways, next((each for each in distinct if isinstance(each, str)), None))

    @staticmethod
    def first_of(alternatives: Iterable[Fit[T]]) -> Fit[T]:
        """Try each in turn, until one is sure to fit."""
        ways: list[T] = []
        refusal = None
        for each in alternatives:
            ways += each.ways
            if (refusal := each.refusal) is None:
                break
        return Fit(tuple(dict.fromkeys(ways)), refusal)


class Topology(FrozenMap[TopologyGroup, Tally]):
    """Tallies by the identity of their group."""

    __slots__ = ()

    def host_counts(self, hostname: str) -> dict[TopologyGroup, int]:
        return {group: tally.counts.get(hostname, 0) for group, tally in self.items() if group.key == HOSTNAME}

    def constrain(
        self,
        shape: PodShape,
        attempt: Relaxation,
        node: Requirements,
        host_counts: Mapping[TopologyGroup, int],
        open_keys: frozenset[str] = frozenset(),
    ) -> Iterator[Requirements | str]:
        """Each way to narrow a node or claim to domains that the pod may enter, or else the reason against.

        Every group chooses without regard to the others, so two on one key can disagree where a common choice exists.

        Upstream: AddRequirements, and the test of its result in both CanAdd functions.
        """
        choices: list[list[Requirements]] = []
        for identity in self._binding(shape, attempt):
            tally, key, selected = self[identity], identity.key, identity in shape.selected_by
            allowed = attempt.strict.get(key, ANYTHING)
            if key == HOSTNAME:
                admitted = tally.admits_host(host_counts.get(identity, 0), selected, allowed)
            else:
                answers = tally.next_domains(selected, allowed, node.get(key, ANYTHING))
                choices.append([FrozenMap({key: domains}) for domains in answers])
                admitted = bool(answers)
            if not admitted:
                yield f"{identity.rule} allows no {key} that it offers"
                return
        for chosen in product(*choices):
            narrowed = node
            for domains in chosen:
                narrowed = narrow(narrowed, domains)
            yield (conflict(node, narrowed, open_keys) if chosen else None) or narrowed

    def bars_for_good(self, shape: PodShape, attempt: Relaxation, hostname: str) -> bool:
        """Whether a host is closed to the pod by a count that can only grow."""
        return any(
            not tally.admits_host(tally.counts.get(hostname, 0), identity in shape.selected_by, ANYTHING)
            for identity in self._binding(shape, attempt)
            if identity.key == HOSTNAME and identity.rule is not TopologyType.AFFINITY and (tally := self.get(identity))
        )

    def _binding(self, shape: PodShape, attempt: Relaxation) -> Iterable[TopologyGroup]:
        """Upstream: getMatchingTopologies."""
        inverse = [
            identity for identity in self if identity.rule is TopologyType.INVERSE and identity in shape.selected_by
        ]
        return dict.fromkeys([*(group.identity for group in attempt.groups), *inverse])

    def record(
        self, shape: PodShape, taints: Collection[Taint], node: Requirements
    ) -> tuple[Topology, list[TopologyGroup]]:
        """Count a placed pod, and say which groups did. Upstream: Record."""
        changed = {}
        for identity, tally in self.items():
            counted = identity in (shape.repels if identity.rule is TopologyType.INVERSE else shape.selected_by)
            if not counted or not tally.group.includes(taints, node):
                continue
            domains = node.get(identity.key, ANYTHING)
            pinned = not domains.complement and len(domains.values) == 1
            # Anti-affinity closes every domain that the claim could still land in. The others wait to be sure.
            if pinned or identity.rule in (TopologyType.ANTI_AFFINITY, TopologyType.INVERSE):
                changed[identity] = tally.record(domains.values)
        return (Topology({**self, **changed}) if changed else self), list(changed)
