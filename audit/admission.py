"""Checks that the API server accepts each workload and its pods, and that quotas leave room for them.

Upstream: `ValidatePodSpec` in pkg/apis/core/validation. What makes a pod meaningless is bad input, and never gets here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from dovetail.audit.apps import App
from dovetail.audit.findings import API_ACCEPTS, FITS_WITHIN_LIMITS, Diagnostic, Location, several
from dovetail.audit.inventory import Inventory
from dovetail.controllers.objects.quotas import ResourceQuota
from dovetail.controllers.objects.resources import CPU, MEMORY, ONE, spell
from dovetail.controllers.objects.workloads import Owner
from dovetail.scenarios.manifests.admitted import PodAdmission, PodRefusal
from dovetail.scenarios.manifests.containers import every_container
from dovetail.scenarios.reading.fields import Field


def check_admission(inventory: Inventory) -> Iterator[Diagnostic]:
    for app in inventory.workloads:
        spec = app.template()["spec"]
        admission = PodAdmission(app.pod, spec, inventory.manifests.admission)
        # The first kind keeps the workload itself from being applied, and the second only its pods from being created.
        for what, refusals in ((app.name, _invalid(app, spec)), (f"the pods of {app.name}", admission.refusals())):
            for each in refusals if app.pod.refusal or what == app.name else ():
                location = Location(str(app.document.identity), *each.field.place, each.field.path)
                message = f"the API server refuses {what}: {each.message}"
                yield Diagnostic(API_ACCEPTS, location, message, each.remedy)
    for quota in inventory.objects(ResourceQuota):
        yield from _over_quota(inventory, quota)


def _invalid(app: App, spec: Field) -> Iterator[PodRefusal]:
    containers = every_container(spec)
    for container in containers:
        yield from _invalid_resources(container["resources"])
    for what, items in (("container", containers), ("volume", spec["volumes"].items())):
        names = Counter(each["name"].spelling for each in items)
        for each in [each["name"] for each in items if names[each["name"].spelling] > 1][-1:]:
            yield PodRefusal(each, f"two {what}s are named {each.spelling}", "rename one of them")
    for port in (port for each in containers for port in each["ports"].items() if spec["hostNetwork"].flag()):
        if port["hostPort"].integer(0) not in (0, port["containerPort"].integer(0)):
            yield PodRefusal(port["hostPort"], "on the host's network a hostPort must equal containerPort", "remove it")
    for each in spec["tolerations"].items():
        if each["tolerationSeconds"].given and each["effect"].spelling != "NoExecute":
            message = "tolerationSeconds goes only with the effect NoExecute"
            yield PodRefusal(each["tolerationSeconds"], message, "remove it, or set that effect")
    if app.document.kind.built_in:
        yield from _invalid_for_owner(app, spec)


def _invalid_for_owner(app: App, spec: Field) -> Iterator[PodRefusal]:
    owner, policy = app.pod.owner, spec["restartPolicy"]
    if owner is Owner.JOB and policy.spelling == "Always":
        yield PodRefusal(policy, "a Job's pods cannot always restart", "write OnFailure or Never")
    if owner not in (Owner.JOB, Owner.POD):
        if policy.spelling in ("OnFailure", "Never"):
            yield PodRefusal(policy, "its pods must always restart", "remove it, or use a Job")
        if spec["activeDeadlineSeconds"].given:
            yield PodRefusal(spec["activeDeadlineSeconds"], "its pods cannot have a deadline", "remove it")
    # A StatefulSet's mounts are checked only on its pods, which have its claims too.
    claims = app.document.open(spec.report)["spec"]["volumeClaimTemplates"].items()
    known = {each["name"].spelling for each in (*spec["volumes"].items(), *(each["metadata"] for each in claims))}
    for name in (mount["name"] for each in every_container(spec) for mount in each["volumeMounts"].items()):
        if name.spelling not in known and not name.is_placeholder:
            yield PodRefusal(name, f"it mounts {name.spelling}, which is none of its volumes", "add it under `volumes`")


def _invalid_resources(field: Field) -> Iterator[PodRefusal]:
    """Devices and huge pages cannot be overcommitted."""
    requests, limits = field["requests"].resources(), field["limits"].resources()
    asked = limits | requests
    for name, amount in asked.items():
        is_device, is_pages = "/" in name and "kubernetes.io/" not in name, name.startswith("hugepages-")
        written = field["requests" if name in requests else "limits"][name]
        if is_device and amount % ONE:
            yield PodRefusal(
                written, f"{name} must be a whole number", "round it up, or let the device plugin share it"
            )
        elif (is_device or is_pages) and limits.get(name) != amount and not field["limits"][name].is_placeholder:
            message = f"a request for {name} needs a limit of the same amount"
            yield PodRefusal(written, message, f"set limits.{name} to {spell(amount)}")
        elif is_pages and not any(field[each][key].given for each in ("requests", "limits") for key in (CPU, MEMORY)):
            yield PodRefusal(written, "huge pages need a request for cpu or memory beside them", "add one")


def _over_quota(inventory: Inventory, quota: ResourceQuota) -> Iterator[Diagnostic]:
    """Jobs take turns, so each needs room for only one pod beside the workloads that keep running."""
    apps = [app for app in inventory.apps if quota.name in app.pod.charges and not app.pod.refusal]
    for key, most in quota.hard.items():
        each = {app: amount for app in apps if (amount := app.pod.charges[quota.name].get(key, 0))}
        lasting = {app: app.most * amount for app, amount in each.items() if app.long_running and app.most}
        others = sorted((app for app in each if not app.long_running), key=each.__getitem__)[-1:]
        needs = lasting | {app: each[app] for app in others}
        if (needed := sum(needs.values())) > most:
            names = [app.name for app in sorted(needs, key=needs.__getitem__, reverse=True)]
            largest = " at the largest size" if any(app.least < app.most for app in needs) else ""
            yield Diagnostic(
                FITS_WITHIN_LIMITS,
                inventory.locate(quota, "spec", "hard", key),
                f"the pods of {several(names)} need {spell(needed)} {key}{largest}, and ResourceQuota/{quota.name} "
                f"allows {spell(most)}. The rest are never created, so Karpenter launches nothing for them",
                f"raise it to {spell(needed)}, and further for the extra pods of a rollout or a drain",
                affected=tuple(names),
            )
