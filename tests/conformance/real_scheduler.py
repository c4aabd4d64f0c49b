"""Asking the real kube-scheduler which nodes are feasible.

It tells an extender which nodes passed its own filters. Ours turns each of them down, with the node's name as the
reason. So no pod is ever bound, and the pod's `PodScheduled` message lists the feasible nodes.
"""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from threading import Thread

from attrs import frozen

from tests.conformance.api import LOOPBACK, condition, path_of
from tests.conformance.placements import NAMESPACES, SURROUNDINGS, node, pod

_MARKER = "marker"
_PASSED = re.compile(r"passed<([^>]+)>")
_REASON = re.compile(r"[:,] [0-9]+ ((?:[^,.]|\.\w)+)")
_CORDONED = "node(s) were unschedulable"


@frozen
class Verdict:
    feasible: frozenset[str]
    reasons: frozenset[str]
    """The scheduler's own words for why the others are not."""


class _Extender(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        names = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["NodeNames"]
        body = json.dumps({"NodeNames": [], "FailedNodes": {name: f"passed<{name}>" for name in names}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def real_scheduler(plane):
    with ThreadingHTTPServer((LOOPBACK, 0), _Extender) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield _Scheduler(plane, server.server_port)
        finally:
            server.shutdown()


class _Scheduler:
    def __init__(self, plane, extender_port):
        self._plane, self._api = plane, plane.api
        self._numbers = count()
        for document in SURROUNDINGS:
            self._api.create(document)
        # It has none of the topology keys that cases use, so neither it nor its pod counts towards anything.
        marker = {**node(_MARKER), "spec": {"unschedulable": True}}
        marker["metadata"]["labels"] = {_MARKER: "none"}
        self._markers = [
            path_of(self._api.create(each))
            for each in (marker, pod(_MARKER, {"namespace": "kube-system"}, nodeName=_MARKER))
        ]
        configuration = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
            "podInitialBackoffSeconds": 600,
            "podMaxBackoffSeconds": 600,
            "profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
            "extenders": [
                {
                    "urlPrefix": f"http://{LOOPBACK}:{extender_port}",
                    "filterVerb": "filter",
                    "nodeCacheCapable": True,
                    "httpTimeout": "60s",
                }
            ],
        }
        (plane.folder / "scheduler.json").write_text(json.dumps(configuration))
        plane.attach("kube-scheduler", "--config=scheduler.json")

    def verdicts(self, placement):
        """One for each probe."""
        try:
            for each in placement.nodes:
                self._api.create(each)
            for occupant in placement.occupants:
                self._settle(occupant)
            self._catch_up()
            paths = [path_of(self._api.create(probe)) for probe in placement.probes]
            return [self._verdict(path) for path in paths]
        finally:
            self._clear()

    def _settle(self, occupant):
        # A gate keeps the scheduler from trying a nominee, failing, and taking the nomination back.
        held = {"schedulingGates": [{"name": "held"}]} if occupant.state == "nominated" else {"nodeName": occupant.node}
        path = path_of(self._api.create({**occupant.pod, "spec": {**occupant.pod["spec"], **held}}))
        match occupant.state:
            case "terminating":
                self._api.must("DELETE", path)
            case "finished":
                self._api.must("PATCH", f"{path}/status", {"status": {"phase": "Succeeded"}})
            case "nominated":
                self._api.must("PATCH", f"{path}/status", {"status": {"nominatedNodeName": occupant.node}})

    def _catch_up(self):
        """Watches keep their order. So relabel a node and a bound pod, and wait until the scheduler has seen both."""
        labels = {_MARKER: str(next(self._numbers))}
        for path in self._markers:
            self._api.must("PATCH", path, {"metadata": {"labels": labels}})
        term = {"topologyKey": _MARKER, "labelSelector": {"matchLabels": labels}, "namespaces": ["kube-system"]}
        rules = {
            "nodeSelector": labels,
            "tolerations": [{"operator": "Exists"}],
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
        }

        def seen():
            path = path_of(self._api.create(pod(f"barrier-{next(self._numbers)}", **rules)))
            return _MARKER in _PASSED.findall(self._message(path))

        self._plane.wait_for("the scheduler's cache", seen)

    def _message(self, path):
        scheduled = self._plane.wait_for(f"a verdict on {path}", lambda: condition(self._api.get(path), "PodScheduled"))
        if scheduled.get("reason") != "Unschedulable":
            raise RuntimeError(f"the scheduler did not judge {path}: {scheduled}")
        return scheduled["message"]

    def _verdict(self, path):
        message = self._message(path)
        reasons = {reason.strip() for reason in _REASON.findall(message) if not _PASSED.match(reason)}
        # If the pod tolerates the marker's cordon, there is no telling which reason is the marker's.
        reasons = reasons - {_CORDONED} if _CORDONED in reasons else ()
        return Verdict(frozenset(_PASSED.findall(message)) - {_MARKER}, frozenset(reasons))

    def _clear(self):
        for namespace in NAMESPACES:
            self._api.must("DELETE", f"/api/v1/namespaces/{namespace}/pods", {"gracePeriodSeconds": 0})
        self._api.must("DELETE", f"/api/v1/nodes?labelSelector=!{_MARKER}")
