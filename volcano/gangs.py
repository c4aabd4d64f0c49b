"""What Volcano tells the rest of the model: about its gangs, its queues and its nominations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dovetail.model import PODS, Resource, Resources, View, behavior
from dovetail.model.schedulers import Behaviors, Field, OpenManifest, Pod, PodScheduler, Workload, total
from dovetail.volcano.manifests import POD_GROUPS, QUEUES, with_group
from dovetail.volcano.objects import CONFIG, CPU, MEMORY, SCHEDULER_NAME, PodGroup, Queue, is_best_effort

VOLCANO_NOMINATIONS = behavior(
    "volcanoNominations",
    "What Karpenter does for a pod that Volcano has nominated to a node: nothing; launch as for any other pod; "
    "launch only while a pod terminates on that node; or wait a little, credit the room of terminating pods, and "
    "count every member of a gang that cannot start.",
    ("blocking", "ignored", "victimGate", "settle"),
    matters=lambda scenario, _: any(each.template.scheduler == SCHEDULER_NAME for each in scenario.every_workload),
)


class Volcano(PodScheduler):
    def admit(self, workload: Workload, manifest: OpenManifest, template: Field) -> Iterable[Resource]:
        return with_group(workload, manifest, template)

    def gang_size(self, truth: View, pod: Pod) -> int:
        group = truth[POD_GROUPS].get(pod.spec.group or "")
        return group.min_member if group else 1

    def allows(self, truth: View, pod: Pod, others: Sequence[Pod]) -> bool:
        group = truth[POD_GROUPS].get(pod.spec.group or "")
        return group is not None and _queue_could_admit(truth, group) and _queue_has_room(truth, group, pod, others)

    def nomination_policy(self, behaviors: Behaviors) -> str:
        return behaviors[VOLCANO_NOMINATIONS]


def _queue_could_admit(truth: View, group: PodGroup) -> bool:
    """Whether the group's `minResources` fit the queue's capability, beside those of the groups that run in it."""
    if group.queue not in truth[QUEUES]:
        return False
    if group.enqueued or group.min_resources is None or "enqueue" not in CONFIG(truth).actions:
        return True
    running = {pod.spec.group for pod in truth[PODS].values() if pod.node and pod.active}
    others = (each for each in truth[POD_GROUPS].values() if each.queue == group.queue and each.name in running)
    taken = total(each.min_resources or {} for each in others if each != group)
    return _within_capability(truth[QUEUES][group.queue], taken, group.min_resources)


def _queue_has_room(truth: View, group: PodGroup, pod: Pod, others: Sequence[Pod]) -> bool:
    if is_best_effort(pod):
        return True
    fellows = {name for name, each in truth[POD_GROUPS].items() if each.queue == group.queue}
    taken = total(each.spec.requests for each in others if each.node and each.active and each.spec.group in fellows)
    return _within_capability(truth[QUEUES][group.queue], taken, pod.spec.requests)


def _within_capability(queue: Queue, taken: Resources, asked: Resources) -> bool:
    # Volcano reads a capability of no CPU or no memory as no limit.
    limits = ((name, most) for name, most in queue.capability.items() if most or name not in (CPU, MEMORY))
    return all(taken.get(name, 0) + asked[name] <= most for name, most in limits if asked.get(name))
