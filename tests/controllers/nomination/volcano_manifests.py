"""Volcano's objects, and scenarios in which every node holds exactly one pod."""

from tests.support import node, pod, pool, run, scenario, workload

STOCK = ["enqueue", "allocate", "backfill"]
PREEMPT = ["enqueue", "allocate", "preempt", "backfill"]
RECLAIM = ["enqueue", "allocate", "reclaim", "backfill"]

CLASSES = [
    {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value}
    for name, value in (("low", 1), ("middle", 100), ("high", 1000))
]


def _object(kind, name, spec, group="scheduling.volcano.sh/v1beta1"):
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec}


def group(name, members=1, priority="low", **spec):
    return _object("PodGroup", name, {"minMember": members, "priorityClassName": priority, **spec})


def queue(name, **spec):
    return _object("Queue", name, spec)


def member(name, of, **spec):
    return pod(name, annotations={"scheduling.k8s.io/group-name": of}, schedulerName="volcano", **spec)


def members(name, of, replicas, **spec):
    annotations = {"scheduling.k8s.io/group-name": of}
    return workload(name, replicas=replicas, annotations=annotations, schedulerName="volcano", **spec)


def volcano_job(name, replicas, **spec):
    task = {"name": "worker", "replicas": replicas, "template": {"spec": pod(name)["spec"]}}
    return _object("Job", name, {"schedulerName": "volcano", "tasks": [task], **spec}, "batch.volcano.sh/v1alpha1")


VICTIM = [group("batch"), member("v", "batch")]
PREEMPTOR = [group("urgent", 1, "high"), member("p", "urgent")]
GANG = [group("training", 2, "high"), member("w0", "training"), member("w1", "training")]
NO_LAUNCHES = pool(limits={"cpu": 0})


def cluster(*documents, actions=PREEMPT, protects=False, policy="blocking", nodepool=None, **keys):
    keys = {"nodes": [node("n1", "Pod/v")], "bounds": {"total": 1}, "check": ["pods-scheduled"], **keys}
    volcano = {"actions": actions, "gangProtectsVictims": protects}
    behaviors = {"volcanoNominations": policy}
    return scenario(nodepool or pool(), *CLASSES, *documents, volcano=volcano, behaviors=behaviors, **keys)


def endings(loaded):
    """Each way that a run can end: the pods of every node, and those left pending."""
    result = run(loaded)
    assert result.complete
    return {(tuple(sorted(each.pods for each in end.nodes)), end.pending) for end in result.outcomes}
