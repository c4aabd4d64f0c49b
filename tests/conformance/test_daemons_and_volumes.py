"""Our rules for daemons, volumes and admission give what a real control plane does.

Each case has a node of its own, and all run at once. The scheduler starts last, so its first verdict on a pod is final.
"""

import pytest
from attrs import evolve, frozen

from dovetail.controllers.nomination.filters import SchedulingCycle
from dovetail.controllers.nomination.preemption import preemptions
from dovetail.controllers.objects.kinds import ATTACHMENTS, NODES, PODS, VOLUME_CLAIMS
from dovetail.controllers.objects.resources import Resources
from dovetail.controllers.objects.storage import with_current_volumes
from dovetail.controllers.objects.volumes import VolumeClaim
from dovetail.controllers.objects.workloads import Pod
from dovetail.controllers.world.daemons import wants_daemon
from dovetail.controllers.world.volumes import attach, detach
from dovetail.explorer.runtime.writes import Create
from dovetail.scenarios.reading.units import parse_quantity
from tests.audited import ZONE
from tests.conformance.api import collection_of, condition, manifest, path_of
from tests.conformance.control_plane import control_plane
from tests.conformance.model_scheduler import model_node
from tests.conformance.placements import container, node, pod
from tests.conformance.sampling import read
from tests.storage import EBS, bound_claim, claim, limit_range, mounts, runtime_class, storage_class

pytestmark = pytest.mark.xdist_group("conformance-daemons-and-volumes")

ABSENT, PENDING, PLACED, PREEMPTS = "no pod", "pending", "placed", "preempts"
CONTROLLERS = ("daemonset", "persistentvolume-binder", "ephemeral-volume", "persistentvolume-attach-detach")
CRITICAL = {"priorityClassName": "system-node-critical"}
LIMIT = 2
CLASSES = (
    storage_class(),
    storage_class("b", name="in-b"),
    storage_class("b", "a", name="in-b-or-a"),
    storage_class(name="at-once", mode="Immediate"),
)


@frozen
class Case:
    """A node in zone a, perhaps with a resident, and a pod or a DaemonSet that selects it."""

    outcome: str
    spec: dict
    daemon: bool = False
    resident: dict | None = None
    taint: str | None = None
    storage: tuple = ()


def takes(cpu=0, port=None):
    ports = [{"containerPort": port, "hostPort": port}] if port else []
    return {"containers": [container(resources={"requests": {"cpu": cpu}}, ports=ports)]}


def about_residents(rule):
    term = {"topologyKey": "case", "labelSelector": {"matchLabels": {"role": "resident"}}}
    return {"affinity": {rule: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def ephemeral(class_name):
    template = {"spec": claim(storageClassName=class_name)["spec"]}
    return {"volumes": [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": template}}]}


def disks(*names, zone="a", **options):
    return tuple(each for name in names for each in bound_claim(zone, name, **options))


CASES = {
    "daemon-fits": Case(PLACED, takes(1), daemon=True, resident=takes(3)),
    "daemon-on-a-full-node": Case(PENDING, takes(2), daemon=True, resident=takes(3)),
    "critical-daemon": Case(PREEMPTS, takes(2) | CRITICAL, daemon=True, resident=takes(3)),
    "critical-daemon-too-large": Case(PENDING, takes(5) | CRITICAL, daemon=True, resident=takes(3)),
    "daemon-port-taken": Case(PENDING, takes(port=80), daemon=True, resident=takes(port=80)),
    "critical-daemon-port-taken": Case(PREEMPTS, takes(port=80) | CRITICAL, daemon=True, resident=takes(port=80)),
    "daemon-repelled": Case(PENDING, about_residents("podAntiAffinity"), daemon=True, resident={}),
    "daemon-alone": Case(PENDING, about_residents("podAffinity"), daemon=True),
    "daemon-untolerated": Case(ABSENT, {}, daemon=True, taint="team:NoSchedule"),
    "daemon-tolerates": Case(PLACED, {"tolerations": [{"operator": "Exists"}]}, daemon=True, taint="team:NoExecute"),
    "daemon-soft-taint": Case(PLACED, {}, daemon=True, taint="team:PreferNoSchedule"),
    "daemon-cordon": Case(PLACED, {}, daemon=True, taint="node.kubernetes.io/unschedulable:NoSchedule"),
    "daemon-elsewhere": Case(ABSENT, {"nodeSelector": {ZONE: "b"}}, daemon=True),
    "volume-here": Case(PLACED, mounts("here"), storage=disks("here")),
    "volume-elsewhere": Case(PENDING, mounts("there"), storage=disks("there", zone="b")),
    "volumes-apart": Case(PENDING, mounts("near", "far"), storage=disks("near") + disks("far", zone="b")),
    "class-anywhere": Case(PLACED, mounts("any"), storage=(claim("any"),)),
    "class-elsewhere": Case(PENDING, mounts("b"), storage=(claim("b", storageClassName="in-b"),)),
    "class-second-term": Case(PLACED, mounts("ba"), storage=(claim("ba", storageClassName="in-b-or-a"),)),
    "class-immediate": Case(PENDING, mounts("soon"), storage=(claim("soon", storageClassName="at-once"),)),
    "claim-missing": Case(PENDING, mounts("missing")),
    "ephemeral-here": Case(PLACED, ephemeral("disk")),
    "ephemeral-elsewhere": Case(PENDING, ephemeral("in-b")),
    "one-pod-taken": Case(PENDING, mounts("p"), resident=mounts("p"), storage=disks("p", access="ReadWriteOncePod")),
    "at-the-limit": Case(PLACED, mounts("l2"), resident=mounts("l1"), storage=disks("l1", "l2")),
    "over-the-limit": Case(PENDING, mounts("o3"), resident=mounts("o1", "o2"), storage=disks("o1", "o2", "o3")),
    "shared-counts-once": Case(PLACED, mounts("s1"), resident=mounts("s1", "s2"), storage=disks("s1", "s2")),
    "ephemeral-counts": Case(PENDING, ephemeral("disk"), resident=mounts("e1", "e2"), storage=disks("e1", "e2")),
}


def node_of(name, taint=None):
    taints = [dict(zip(("key", "effect"), taint.split(":"), strict=True))] if taint else []
    return node(name, {"case": name, ZONE: "a"}, taints)


def subject_of(name, case):
    spec = case.spec | {"nodeSelector": {"case": name} | case.spec.get("nodeSelector", {})}
    subject = pod(name, {"labels": {"subject": name}}, **spec)
    if not case.daemon:
        return subject
    template = {"metadata": {"labels": {"subject": name}}, "spec": subject["spec"]}
    return manifest(
        "apps/v1", "DaemonSet", name, spec={"selector": {"matchLabels": {"subject": name}}, "template": template}
    )


def residents_of(name, case):
    labels = {"labels": {"role": "resident"}}
    return [] if case.resident is None else [pod(f"{name}-resident", labels, nodeName=name, **case.resident)]


class Tables(dict):
    """As much of a view as these rules read."""

    def where(self, kind, field, value):
        return {name: row for name, row in self[kind].items() if getattr(row, field) == value}


def modelled_outcome(name, case):
    subject = subject_of(name, case)
    objects = read([*CLASSES, *case.storage, *residents_of(name, case), subject])
    host = model_node(node_of(name, case.taint))
    kind = evolve(host.machine.type, capacity=Resources({f"attachable-volumes-csi-{EBS}": LIMIT * 1000}))
    host = evolve(host, machine=evolve(host.machine, type=kind, zone="a"))
    claims = {key: each for key, each in objects.items() if isinstance(each, VolumeClaim)}
    view = Tables({VOLUME_CLAIMS: claims, NODES: {name: host}})
    spec = objects[f"{subject['kind']}/{name}"].template
    if case.daemon and not wants_daemon(host, spec):
        return ABSENT
    pods = [Pod(name, spec, pinned=name if case.daemon else None)]
    pods += [Pod("resident", objects[f"Pod/{name}-resident"].template, name) for _ in residents_of(name, case)]
    pods = [with_current_volumes(view, each) for each in pods]
    if SchedulingCycle(pods[0], [host], pods).refusal(host) is None:
        return PLACED
    return PREEMPTS if preemptions(pods[0], [host], pods, {}) else PENDING


@pytest.fixture(scope="module")
def plane(tools, tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("control-plane"), admission=("LimitRanger", "RuntimeClass")) as plane:
        api, group = plane.api, "rbac.authorization.k8s.io"
        role = {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"}
        user = {"apiGroup": group, "kind": "User", "name": "attached"}
        api.create(manifest(f"{group}/v1", "ClusterRoleBinding", "writes", roleRef=role, subjects=[user]))
        for each in CLASSES:
            api.create(each)
        for name, case in CASES.items():
            api.create(node_of(name, case.taint))
            drivers = [{"name": EBS, "nodeID": name, "allocatable": {"count": LIMIT}}]
            api.create(manifest("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers}))
            for each in (*case.storage, *residents_of(name, case), subject_of(name, case)):
                api.create(each)
        plane.attach(
            "kube-controller-manager",
            f"--controllers={','.join(f'{each}-controller' for each in CONTROLLERS)}",
            "--flex-volume-plugin-dir=flex",
            "--pvclaimbinder-sync-period=200ms",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
        )
        plane.wait_for("the controllers", lambda: have_settled(api))
        plane.attach("kube-scheduler", "--kube-api-qps=5000", "--kube-api-burst=5000")
        yield plane


def listed(api, version, kind):
    return api.get(collection_of(manifest(version, kind, "")))["items"]


def have_settled(api):
    claims = listed(api, "v1", "PersistentVolumeClaim")
    wanted = sum("ephemeral" in volume for case in CASES.values() for volume in case.spec.get("volumes", ()))
    statuses = [each["status"] for each in listed(api, "apps/v1", "DaemonSet")]
    return (
        sum(each["metadata"]["name"].endswith("-tmp") for each in claims) == wanted
        and all(each["status"]["phase"] == "Bound" for each in claims if "volumeName" in each["spec"])
        and all(each.get("observedGeneration") for each in statuses)
        and all(each["currentNumberScheduled"] == each["desiredNumberScheduled"] for each in statuses)
    )


def real_outcome(api, name):
    """None until the scheduler has decided. It waits to bind a pod whose volume it has asked for."""
    pods = api.get(f"/api/v1/namespaces/default/pods?labelSelector=subject={name}")["items"]
    if not pods:
        return ABSENT
    (subject,) = pods
    claims = listed(api, "v1", "PersistentVolumeClaim")
    selected = {each["metadata"].get("annotations", {}).get("volume.kubernetes.io/selected-node") for each in claims}
    if subject["spec"].get("nodeName") == name or name in selected:
        return PLACED
    if subject["status"].get("nominatedNodeName") == name:
        return PREEMPTS
    return condition(subject, "PodScheduled") and PENDING


@pytest.mark.parametrize("name", CASES)
def test_both_give_a_pod_the_same_fate(plane, name):
    real = plane.wait_for(f"a verdict on {name}", lambda: real_outcome(plane.api, name))
    assert modelled_outcome(name, CASES[name]) == real == CASES[name].outcome


def test_a_disk_moves_to_another_node_only_once_its_first_pod_has_gone(plane):
    api, storage = plane.api, disks("moving")
    for name in ("from", "to"):
        host = node_of(name)
        host["metadata"]["annotations"] = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
        api.create(host)
    for each in storage:
        api.create(each)
    plane.wait_for("the claim", lambda: api.get(path_of(storage[0]))["status"]["phase"] == "Bound")
    first, second = (pod(f"on-{name}", nodeName=name, **mounts("moving")) for name in ("from", "to"))
    spec = read([*storage, first])["Pod/on-from"].template
    view = Tables({NODES: dict.fromkeys(("from", "to")), PODS: {}, ATTACHMENTS: {}})

    def modelled():
        for reconcile, kind in ((detach, ATTACHMENTS), (attach, PODS)):
            for row in list(view[kind].values()):
                for effect in (effect for plan in reconcile(view, row) for effect in plan.effects):
                    view[ATTACHMENTS] = {effect.name: effect.row} if isinstance(effect, Create) else {}
        return [each.node for each in view[ATTACHMENTS].values()]

    def real():
        return listed(api, "storage.k8s.io/v1", "VolumeAttachment")

    def real_nodes():
        return [each["spec"]["nodeName"] for each in real()]

    api.create(first)
    view[PODS]["first"] = Pod("first", spec, "from")
    (attachment,) = plane.wait_for("the attachment", real)
    path = f"/apis/storage.k8s.io/v1/volumeattachments/{attachment['metadata']['name']}"
    api.must("PATCH", f"{path}/status", {"status": {"attached": True}})
    assert modelled() == real_nodes() == ["from"]

    api.create(second)
    view[PODS]["second"] = Pod("second", spec, "to")
    plane.wait_for("the refusal", lambda: any("Multi-Attach" in each["message"] for each in listed(api, "v1", "Event")))
    assert modelled() == real_nodes() == ["from"]

    api.must("DELETE", path_of(first), {"gracePeriodSeconds": 0})
    del view[PODS]["first"]
    plane.wait_for("the second attachment", lambda: "to" in real_nodes())
    assert modelled() == real_nodes() == ["to"]


ADMITTED = {
    "default-request": (limit_range(defaultRequest={"cpu": 1}, default={"cpu": 2}), {}),
    "max-as-default": (limit_range(max={"cpu": 3}, min={"cpu": 1}), {}),
    "own-limit-first": (limit_range(defaultRequest={"cpu": 1}), {"limits": {"cpu": 2}}),
    "over-the-default-limit": (limit_range(default={"cpu": 1}), {"requests": {"cpu": 2}}),
    "under-the-min": (limit_range(min={"cpu": 2}), {"requests": {"cpu": 1}}),
    "over-the-ratio": (limit_range(maxLimitRequestRatio={"cpu": 2}), {"requests": {"cpu": 1}, "limits": {"cpu": 3}}),
    "no-limit-under-a-pod-max": (limit_range("Pod", max={"cpu": 4}), {"requests": {"cpu": 1}}),
    "overhead": (runtime_class(overhead={"podFixed": {"cpu": "250m"}}), {"requests": {"cpu": 1}}),
}


@pytest.mark.parametrize("name", ADMITTED)
def test_both_admit_a_pod_alike(plane, name):
    (rule, resources), api = ADMITTED[name], plane.api
    api.create(manifest("v1", "Namespace", name))
    runtime = {"runtimeClassName": "kata"} if rule["kind"] == "RuntimeClass" else {}
    rule = rule if runtime else rule | {"metadata": rule["metadata"] | {"namespace": name}}
    api.create(rule)
    subject = pod("subject", {"namespace": name}, containers=[container(resources=resources)], **runtime)
    code, answer = api.send("POST", f"{collection_of(subject)}?dryRun=All", subject)
    ours = read([rule, subject])[f"Pod/{name}/subject"].template
    assert (ours.refusal is not None) == (code in (403, 422)), answer
    if ours.refusal is None:
        amounts = answer["spec"]["containers"][0]["resources"]["requests"], answer["spec"].get("overhead", {})
        assert ours.requests["cpu"] == sum(parse_quantity(each.get("cpu", "0")) for each in amounts)
