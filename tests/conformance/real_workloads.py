"""Taking lifecycles through the real workload controllers, all at once, each in a namespace of its own."""

import time
from collections import Counter, defaultdict

from dovetail.controllers.objects.labels import NO_EXECUTE, NOT_READY
from tests.conformance import lifecycles
from tests.conformance.api import condition, manifest, path_of
from tests.conformance.lifecycles import EVICT, FAIL, READY_ON_B, SILENCE, STOP, SUCCEED, Observed

_CONTROLLERS = "deployment replicaset statefulset job ttl-after-finished taint-eviction disruption garbage-collector"
# Taint eviction finds a node's pods by an index that only this one adds.
_CONTROLLERS += " node-lifecycle"
_WRITTEN = "pods pods/status replicasets replicasets/status deployments deployments/status statefulsets/status"
_WRITTEN += " controllerrevisions jobs jobs/status"
_QUIET_SECONDS = 0.2
_PATIENCE_SECONDS = 60


def disagreements(plane, cases):
    """`cases` pairs each lifecycle with what the model expects of it.

    One goes on once the real objects have been as expected for a moment. A controller that only passed through that
    state shows at a later action, or in the last look, which all take together.
    """
    _start_controllers(plane)
    runs = [_Run(plane.api, f"case-{number}", *each) for number, each in enumerate(cases)]
    while True:
        for program in plane.programs:
            program.check()
        listed = _by_namespace(plane.api)
        if not [run for run in runs if run.advance(listed[run.namespace])]:
            return [run.complaint(listed[run.namespace]) for run in runs if not run.agrees(listed[run.namespace])]
        time.sleep(_QUIET_SECONDS / 2)


def _start_controllers(plane):
    group = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": ["*"], "resources": _WRITTEN.split(), "verbs": ["create", "update", "patch", "delete"]}]
    plane.api.create(manifest(f"{group}/v1", "ClusterRole", "workloads", rules=rules))
    role = {"apiGroup": group, "kind": "ClusterRole", "name": "workloads"}
    user = {"apiGroup": group, "kind": "User", "name": "attached"}
    plane.api.create(manifest(f"{group}/v1", "ClusterRoleBinding", "workloads", roleRef=role, subjects=[user]))
    names = ",".join(f"{each}-controller" for each in _CONTROLLERS.split())
    plane.attach("kube-controller-manager", f"--controllers={names}", "--kube-api-qps=5000", "--kube-api-burst=5000")


def _by_namespace(api):
    listed = defaultdict(lambda: defaultdict(list))
    for path in ("api/v1/pods", "apis/batch/v1/jobs", "apis/policy/v1/poddisruptionbudgets"):
        for each in api.must("GET", f"/{path}")["items"]:
            listed[each["metadata"]["namespace"]][path.rpartition("/")[2]].append(each)
    return listed


def _is_true(document, kind):
    return (condition(document, kind) or {}).get("status") == "True"


def _pods(listed):
    return {
        each["metadata"]["name"]: lifecycles.state_of(
            each["metadata"]["labels"],
            each["spec"].get("nodeName", "")[-1:],
            ready=_is_true(each, "Ready"),
            deleting="deletionTimestamp" in each["metadata"],
            finished=each["status"]["phase"] in ("Succeeded", "Failed"),
        )
        for each in listed["pods"]
    }


def _observed(listed):
    """None while a Job or a PDB has yet to take in a change, which leaves the pods as they are."""
    uncounted = (each for each in listed["pods"] if each["status"]["phase"] in ("Succeeded", "Failed"))
    budgets = listed["poddisruptionbudgets"]
    if any(each["metadata"].get("finalizers") for each in uncounted):
        return None
    if not all(condition(each, "DisruptionAllowed") for each in budgets):
        return None
    return Observed(
        Counter(_pods(listed).values()),
        sum(_is_true(each, "FailureTarget") for each in listed["jobs"]),
        [each["status"]["disruptionsAllowed"] for each in budgets],
    )


class _Run:
    def __init__(self, api, namespace, lifecycle, expected):
        self._api, self.namespace, self._lifecycle, self._expected = api, namespace, lifecycle, expected
        self._done, self._acted, self._agreed = 0, time.monotonic(), None
        api.create(manifest("v1", "Namespace", namespace))
        if SILENCE in lifecycle.actions:
            api.create(manifest("v1", "Node", f"{namespace}-a"))
        documents = [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in lifecycle.documents]
        self._first = path_of(documents[0])
        for each in documents:
            api.create(each)

    def agrees(self, listed):
        return _observed(listed) == self._expected[self._done]

    def complaint(self, listed):
        return (
            f"{self._lifecycle.documents}\nafter {self._lifecycle.actions[: self._done]}\n"
            f"real:  {_observed(listed)}\nmodel: {self._expected[self._done]}"
        )

    def advance(self, listed):
        """Take the next action if it is time. False once there is nothing more to wait for."""
        now = time.monotonic()
        if not self.agrees(listed):
            self._agreed = None
            return now - self._acted < _PATIENCE_SECONDS
        self._agreed = self._agreed or now
        if now - self._agreed < _QUIET_SECONDS:
            return True
        if self._done == len(self._lifecycle.actions):
            return False
        self._act(self._lifecycle.actions[self._done], listed)
        self._done, self._acted, self._agreed = self._done + 1, now, None
        return True

    def _act(self, action, listed):
        if isinstance(action, dict):
            self._api.must("PATCH", self._first, {"spec": action})
        elif action == SILENCE:
            taints = [{"key": NOT_READY.key, "effect": NO_EXECUTE}]
            self._api.must("PATCH", f"/api/v1/nodes/{self.namespace}-a", {"spec": {"taints": taints}})
        elif name := lifecycles.target_of(action, _pods(listed)):
            pod = next(each for each in listed["pods"] if each["metadata"]["name"] == name)
            self._act_on_pod(action, f"/api/v1/namespaces/{self.namespace}/pods/{name}", pod)

    def _act_on_pod(self, action, path, pod):
        """As the scheduler, the kubelet or the eviction API would."""
        send = self._api.must
        if action == EVICT:
            # With no time, the disruption controller would clear the condition as stale.
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            conditions = [
                *pod["status"]["conditions"],
                {"type": "DisruptionTarget", "status": "True", "lastTransitionTime": now},
            ]
            send("PATCH", f"{path}/status", {"status": {"conditions": conditions}})
            send("DELETE", path)
        elif action == STOP:
            # Only a Job reads how a pod ended, and a StatefulSet would remove a failed pod before we did.
            if pod["metadata"].get("finalizers"):
                send("PATCH", f"{path}/status", _ended(pod, 143))
            send("DELETE", f"{path}?gracePeriodSeconds=0")
        elif action in (SUCCEED, FAIL):
            send("PATCH", f"{path}/status", _ended(pod, int(action == FAIL)))
        else:
            target = {"kind": "Node", "name": f"{self.namespace}-{'b' if action == READY_ON_B else 'a'}"}
            send("POST", f"{path}/binding", manifest("v1", "Binding", pod["metadata"]["name"], target=target))
            running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            send("PATCH", f"{path}/status", {"status": running})


def _ended(pod, code):
    container = {"name": "app", "image": "app", "imageID": "", "state": {"terminated": {"exitCode": code}}}
    conditions = [each for each in pod["status"]["conditions"] if each["type"] != "Ready"]
    phase = "Failed" if code else "Succeeded"
    return {"status": {"phase": phase, "conditions": conditions, "containerStatuses": [container]}}
