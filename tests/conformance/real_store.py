"""Sending a sequence to the real API server."""

from copy import deepcopy
from itertools import count

from tests.conformance import requests
from tests.conformance.api import collection_of, condition, manifest, path_of
from tests.conformance.real_budgets import DisruptionController
from tests.conformance.requests import CLAIM, FIELDS, GENERATED, NODE, POD, Answer, Lock, name_of

_GROUP = "dovetail.test"
_FINALIZER, _FLAG = f"{_GROUP}/hold", f"{_GROUP}/flag"
_VERSIONS = {CLAIM: f"{_GROUP}/v1", NODE: "v1", POD: "v1"}
_STATUSES = {200: "ok", 201: "ok", 404: "not found", 409: "conflict", 422: "invalid", 429: "refused"}

_CLAIM_DEFINITION = manifest(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    f"nodeclaims.{_GROUP}",
    spec={
        "group": _GROUP,
        "scope": "Cluster",
        "names": {"kind": CLAIM, "plural": "nodeclaims"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
)


class RealStore:
    def __init__(self, plane):
        self._api = plane.api
        self._numbers = count()
        self._api.create(_CLAIM_DEFINITION)
        self._disruption = DisruptionController(plane)
        plane.wait_for("the custom resource", lambda: self._api.get(f"/apis/{_VERSIONS[CLAIM]}/nodeclaims"))

    def answers(self, sequence, sendable=lambda request, before: True):
        """One answer for each request. It is None if that was not sent: it had no copy to lock with, or is not
        `sendable` to the object as it then was."""
        run = _Run(self._api, self._disruption, f"run-{next(self._numbers)}", sequence)
        return [run.send(request, sendable) for request in sequence.requests]


class _Run:
    """Each sequence has a namespace, and a prefix for names that are in none, so nothing needs clearing away."""

    def __init__(self, api, disruption, namespace, sequence):
        self._api, self._disruption, self._namespace = api, disruption, namespace
        self._objects, self._cache, self._history = {}, {}, []
        self._generated = f"{namespace}-{GENERATED}"
        api.create(manifest("v1", "Namespace", namespace))
        self._budgets, self._templates = [], {}
        for document in (*sequence.manifests, *sequence.absent):
            placed = {**document, "metadata": {**document["metadata"], "namespace": namespace}}
            if document["kind"] == "PodDisruptionBudget":
                self._budgets.append(placed)
            else:
                self._templates[name_of(document)] = self._install(placed, exists=document not in sequence.absent)

    def _install(self, document, *, exists):
        """Create an owner, and give the metadata and spec of its pods. No controller runs that would make them."""
        if document["kind"] == POD:
            return document["metadata"], document["spec"]
        template = document["spec"]["template"]
        reference = _reference(self._api.create(document) if exists else document)
        if document["kind"] == "Deployment":
            metadata = {**document["metadata"], "ownerReferences": [reference]}
            replica_set = {**document, "kind": "ReplicaSet", "metadata": metadata}
            reference = _reference(self._api.create(replica_set) if exists else replica_set)
        return {**template["metadata"], "ownerReferences": [reference]}, template["spec"]

    def send(self, request, sendable):
        self._history.append(dict(self._objects))
        if isinstance(request, requests.CatchUp):
            self._cache = dict(self._objects)
            return None
        generates = isinstance(request, requests.Create) and request.name == GENERATED
        name = self._generated if request.name == GENERATED else f"{self._namespace}-{request.name}"
        stub = manifest(_VERSIONS[request.kind], request.kind, name, self._scope(request.kind))
        old = None if generates else self._objects.get(path_of(stub))
        copy = self._copy_read(request, path_of(stub))
        if (getattr(request, "lock", None) and not copy) or not sendable(request, _fields(old)):
            return None
        statuses = ()
        if isinstance(request, requests.Evict):
            with self._disruption.settled(self._budgets) as statuses:
                code, body = self._request(request, stub, copy)
        else:
            code, body = self._request(request, stub, copy)
        if generates:
            self._generated = stub["metadata"]["name"] = body["metadata"]["name"]
        new = self._objects[path_of(stub)] = self._api.get(path_of(stub))
        changed = _version(new) != _version(old)
        return Answer(_status(code, body), _fields(new), changed, *statuses, before=_fields(old), code=code)

    def _scope(self, kind):
        return {"namespace": self._namespace} if kind == POD else {}

    def _copy_read(self, request, path):
        match getattr(request, "lock", None):
            case Lock.PAUSED:
                return self._history[max(len(self._history) - 1 - request.age, 0)].get(path)
            case Lock.CACHED:
                return self._cache.get(path)
        return None

    def _request(self, request, stub, copy):
        send, path = self._api.send, path_of(stub)
        match request:
            case requests.Create():
                return send("POST", collection_of(stub), self._new_object(request, stub))
            case requests.Patch():
                body = _merge_patch(request.changes)
                if request.kind == POD and "ready" in request.changes:
                    body["status"]["conditions"] = _with_readiness(self._objects.get(path), request.changes["ready"])
                path += "/status" if "status" in body else ""
                if isinstance(request, requests.Update):
                    return send("PUT", path, _merged(copy, body))
                lock = {"metadata": {"resourceVersion": _version(copy)}} if copy else {}
                return send("PATCH", path, _merged(lock, body, keep_nulls=True))
            case requests.Delete():
                return send("DELETE", path, {"gracePeriodSeconds": 0} if request.at_once else None)
            case requests.Bind():
                code, body = send(
                    "POST", f"{path}/binding", {**stub, "kind": "Binding", "target": {"name": request.node}}
                )
                if code == 201 and request.starts:
                    self._api.must("PATCH", f"{path}/status", {"status": {"phase": "Running"}})
                return code, body
        return send("POST", f"{path}/eviction", {**stub, "apiVersion": "policy/v1", "kind": "Eviction"})

    def _new_object(self, request, stub):
        metadata, spec = self._templates[request.workload] if request.kind == POD else ({}, {})
        metadata = {**metadata, **stub["metadata"], "finalizers": [_FINALIZER] * request.finalizer}
        if request.name == GENERATED:
            del metadata["name"]
            metadata["generateName"] = f"{self._namespace}-"
        return {**stub, "metadata": metadata, "spec": spec}


def _reference(owner):
    metadata = owner["metadata"]
    identity = {"name": metadata["name"], "uid": metadata.get("uid", "gone")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **identity}


def _status(code, body):
    if code == 500 and "more than one PodDisruptionBudget" in body["message"]:
        return "refused"
    return _STATUSES.get(code) or f"{code}: {body['message']}"


def _version(document):
    return document and document["metadata"]["resourceVersion"]


def _with_readiness(pod, ready):
    """The conditions that a kubelet would write: it leaves alone those of binding and eviction."""
    conditions = pod["status"].get("conditions", []) if pod else []
    if not ready:
        return [each for each in conditions if each["type"] != "Ready"]
    return conditions if pod and condition(pod, "Ready") else [*conditions, {"type": "Ready", "status": "True"}]


def _merge_patch(changes):
    body = {}
    for key, value in changes.items():
        body = _merged(body, _spelling(key, value), keep_nulls=True)
    return body


def _spelling(key, value):
    def conditions(kinds):
        return {"status": {"conditions": [{"type": each, "status": "True"} for each in kinds] or None}}

    match key:
        case "finalizer":
            return {"metadata": {"finalizers": [_FINALIZER] if value else None}}
        case "deleting":
            return {"metadata": {"deletionTimestamp": "2000-01-01T00:00:00Z" if value else None}}
        case "has_deadline":
            return {"metadata": {"annotations": {_FLAG: "true" if value else None}}}
        case "initialized":
            return {"metadata": {"labels": {_FLAG: "true" if value else None}}}
        case "taints":
            return {"spec": {"taints": [{"key": each, "effect": "NoSchedule"} for each in value] or None}}
        case "conditions":
            return conditions(value)
        case "ready":
            return conditions(["Ready"] * value)
        case "nominated":
            return {"status": {"nominatedNodeName": value}}
        case "finished" if value:
            return {"status": {"phase": "Succeeded"}}
    raise ValueError(f"no request sets {key} to {value}")


def _merged(document, changes, *, keep_nulls=False):
    merged = deepcopy(document)
    for key, value in changes.items():
        if isinstance(value, dict):
            merged[key] = _merged(merged.get(key, {}), value, keep_nulls=keep_nulls)
        elif value is None and not keep_nulls:
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _fields(document):
    if document is None:
        return None
    metadata, spec, status = document["metadata"], document.get("spec", {}), document.get("status", {})
    found = {
        "finalizer": bool(metadata.get("finalizers")),
        "deleting": "deletionTimestamp" in metadata,
        "has_deadline": _FLAG in metadata.get("annotations", {}),
        "initialized": _FLAG in metadata.get("labels", {}),
        "taints": tuple(each["key"] for each in spec.get("taints", ())),
        "conditions": tuple(each["type"] for each in status.get("conditions", ())),
        "ready": condition(document, "Ready") is not None,
        "node": spec.get("nodeName"),
        "nominated": status.get("nominatedNodeName"),
        "finished": status.get("phase") == "Succeeded",
    }
    return {key: found[key] for key in FIELDS[document["kind"]]}
