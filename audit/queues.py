"""Checks that Volcano's queues leave room for their workloads.

Volcano calls a pod that its queue holds back Unschedulable, and that is all that Karpenter looks at.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from dovetail.audit.apps import App
from dovetail.audit.findings import FITS_WITHIN_LIMITS, SURPLUS, Diagnostic, several
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.resources import Resources, spell, total
from dovetail.volcano.objects import Queue

_GATE = "scheduling.volcano.sh/queue-allocation-gate"
_IDLE = ". Karpenter still launches nodes for the pods that wait, and they stay idle"


def check_queues(inventory: Inventory) -> Iterator[Diagnostic]:
    for queue in inventory.objects(Queue):
        groups = [each for each in inventory.groups.values() if each.queue == queue.name]
        members = {group: [app for app in inventory.apps if app.pod.group == group.name] for group in groups}
        long_running = [app for apps in members.values() for app in apps if app.long_running]
        yield from _beyond(
            inventory, queue, long_running, _requests(long_running), _IDLE * _misleads(inventory, long_running)
        )
        for group, apps in members.items():
            yield from _beyond(inventory, queue, apps, group.min_resources or Resources(), " before any pod can start")
            # The pods of a job take turns, so the job does finish.
            if _misleads(inventory, apps):
                for diagnostic in _beyond(inventory, queue, apps, _requests(apps), f" to run every pod at once{_IDLE}"):
                    yield evolve(diagnostic, property=SURPLUS, is_error=False)


def _misleads(inventory: Inventory, apps: Sequence[App]) -> bool:
    """A pod behind Volcano's scheduling gate is never called Unschedulable."""
    return any(inventory.pools_for(app) and app.annotation(_GATE) != "true" for app in apps)


def _requests(apps: Sequence[App]) -> Resources:
    return total({name: amount * app.most for name, amount in app.pod.requests.items()} for app in apps)


def _beyond(
    inventory: Inventory, queue: Queue, apps: Sequence[App], needs: Resources, outcome: str
) -> Iterator[Diagnostic]:
    names = [app.name for app in apps]
    for name, most in queue.capability.items():
        if names and needs.get(name, 0) > most:
            yield Diagnostic(
                FITS_WITHIN_LIMITS,
                inventory.locate(queue, "spec", "capability", name),
                f"Queue/{queue.name} admits {spell(most)} {name}, and {several(names)} "
                f"{'need' if len(names) > 1 else 'needs'} {spell(needs[name])}{outcome}",
                f"raise it to {spell(needs[name])}, or run fewer replicas",
                affected=tuple(names),
            )
