"""Volcano's objects and its settings."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import frozen

from dovetail.model import Resource, Resources
from dovetail.model.schedulers import Field, Phrase, Pod, ScenarioKey

SCHEDULER_NAME = "volcano"
DEFAULT_QUEUE = "default"
ACTIONS = ("enqueue", "allocate", "preempt", "reclaim", "backfill")
CPU, MEMORY, POD_COUNT = "cpu", "memory", "pods"


def is_best_effort(pod: Pod) -> bool:
    return not any(amount for name, amount in pod.spec.requests.items() if name != POD_COUNT)


@frozen(cache_hash=True)
class PodGroup(Resource):
    min_member: int = 1
    priority: int = 0
    queue: str = DEFAULT_QUEUE
    min_resources: Resources | None = None
    enqueued: bool = False

    def implies(self) -> list[Resource]:
        return [Queue(self.queue), Queue(DEFAULT_QUEUE)]

    def trace_fields(self) -> dict[str, str]:
        return {"enqueued": "yes" if self.enqueued else "no"}

    @staticmethod
    def trace_lines(name: str, before: PodGroup | None, after: PodGroup | None) -> Iterator[Phrase]:
        if before and after and after.enqueued > before.enqueued:
            yield Phrase(f"admits PodGroup {name} to its queue", routine=True)


@frozen(cache_hash=True)
class Queue(Resource):
    """A Volcano queue. A name that `capability` lacks is unlimited."""

    weight: int = 1
    capability: Resources = Resources()
    reclaimable: bool = True


@frozen(kw_only=True)
class VolcanoConfig:
    actions: tuple[str, ...] = ("enqueue", "allocate", "backfill")
    gang_protects_victims: bool = True


def _read_config(field: Field) -> VolcanoConfig:
    field.only(("actions", "gangProtectsVictims"))
    default = VolcanoConfig()
    actions = tuple(item.choice(ACTIONS, "") for item in field["actions"].items())
    if field["actions"].given and field["actions"].sound and "allocate" not in actions:
        field["actions"].reject("lacks allocate, so Volcano would place no pod", "add it")
    return VolcanoConfig(
        actions=actions or default.actions,
        gang_protects_victims=field["gangProtectsVictims"].flag(default.gang_protects_victims),
    )


CONFIG = ScenarioKey("volcano", _read_config)
