"""A client for an API server on loopback. It never retries, since each answer is evidence."""

import json
import ssl
from http.client import HTTPSConnection

LOOPBACK = "127.0.0.1"

_CLUSTER_WIDE = (
    "Namespace",
    "Node",
    "NodeClaim",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "PersistentVolume",
    "VolumeAttachment",
    "CSINode",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
)


def collection_of(document):
    version, kind = document["apiVersion"], document["kind"]
    root = f"/apis/{version}" if "/" in version else f"/api/{version}"
    scope = "" if kind in _CLUSTER_WIDE else f"/namespaces/{document['metadata'].get('namespace', 'default')}"
    return f"{root}{scope}/{kind.lower()}{'es' if kind.endswith('s') else 's'}"


def path_of(document):
    return f"{collection_of(document)}/{document['metadata']['name']}"


def manifest(version, kind, name, metadata=None, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def condition(document, kind):
    conditions = document.get("status", {}).get("conditions") or ()
    return next((each for each in conditions if each["type"] == kind), None)


class Api:
    def __init__(self, port, token, authority):
        context = ssl.create_default_context(cafile=authority)
        self._connection = HTTPSConnection(LOOPBACK, port, context=context, timeout=60)
        self._token = token

    def close(self):
        self._connection.close()

    def send(self, method, path, body=None):
        """The status code and the body of the answer."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": media}
        try:
            self._connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            response = self._connection.getresponse()
            text = response.read()
        except BaseException:
            self.close()
            raise
        return response.status, json.loads(text) if text.startswith(b"{") else text

    def must(self, method, path, body=None):
        code, answer = self.send(method, path, body)
        if code >= 300:
            raise RuntimeError(f"{method} {path} gave {code}: {answer}")
        return answer

    def create(self, document):
        return self.must("POST", collection_of(document) + "?fieldValidation=Strict", document)

    def get(self, path):
        """None if there is no such object."""
        code, answer = self.send("GET", path)
        if code not in (200, 404):
            raise RuntimeError(f"GET {path} gave {code}: {answer}")
        return answer if code == 200 else None
