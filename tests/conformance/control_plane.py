"""A real etcd and kube-apiserver on free ports of the loopback interface, and the programs that attach to them."""

import json
import secrets
import socket
from contextlib import ExitStack, closing, contextmanager

from tests.conformance import programs
from tests.conformance.api import LOOPBACK, Api, manifest

_ATTEMPTS = 3
_NEEDLESS_ADMISSION = (
    # These want a service account for each pod, a RuntimeClass for its overhead, and a kubelet for each node.
    *("ServiceAccount", "RuntimeClass", "TaintNodesByCondition"),
    # These have nothing to enforce here, and take time to find that out.
    *("LimitRanger", "ResourceQuota", "PodSecurity"),
)
_ATTACHED = "attached"


@contextmanager
def control_plane(folder, admission=()):
    """`admission` names the plugins to keep, of those that are otherwise off."""
    for attempt in range(1, _ATTEMPTS + 1):
        with ExitStack() as stack:
            plane = ControlPlane(folder / f"attempt-{attempt}", stack)
            try:
                plane.start(admission)
            except programs.ExitedError as error:
                # Another process can take a port between our finding it free and the program's binding it.
                if attempt < _ATTEMPTS and "address already in use" in str(error):
                    continue
                raise
            yield plane
            return


def _free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


class ControlPlane:
    def __init__(self, folder, stack):
        folder.mkdir(mode=0o700)
        self.folder = folder
        self.programs = []
        self.api = None
        self._stack = stack
        self._token, self._attached_token = secrets.token_hex(16), secrets.token_hex(16)

    def start(self, admission):
        client_port, peer_port, port = _free_ports(3)
        clients, peers = f"http://{LOOPBACK}:{client_port}", f"http://{LOOPBACK}:{peer_port}"
        self._write_credentials(port)
        etcd = self._run(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            f"--initial-cluster=default={peers}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
        )
        # Its own log, and not a connection, shows that the port is ours and not some other etcd's.
        self.wait_for("etcd", lambda: "ready to serve client requests" in etcd.log.read_text())
        server = self._run(
            "kube-apiserver",
            f"--etcd-servers={clients}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            "--cert-dir=certs",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            # It insists on a key for tokens that no test asks for. The one that it makes for TLS will do.
            "--service-account-key-file=certs/apiserver.key",
            "--service-account-signing-key-file=certs/apiserver.key",
            f"--service-account-issuer=https://{LOOPBACK}:{port}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--enable-priority-and-fairness=false",
            f"--disable-admission-plugins={','.join(each for each in _NEEDLESS_ADMISSION if each not in admission)}",
        )
        self.wait_for("the API server's port", lambda: "Serving securely" in server.log.read_text())
        self.api = self._stack.enter_context(closing(Api(port, self._token, self.folder / "certs/apiserver.crt")))
        self.wait_for("the API server", lambda: self.api.send("GET", "/readyz")[0] == 200)
        self.wait_for("the default namespace", lambda: self.api.get("/api/v1/namespaces/default"))
        self._authorize_attached()

    def _authorize_attached(self):
        """They may read everything, and write only status. Storing their events would slow every case."""
        group = "rbac.authorization.k8s.io"
        statuses = ["pods/status", "poddisruptionbudgets/status"]
        rules = [
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": ["*"], "resources": statuses, "verbs": ["patch", "update"]},
        ]
        self.api.create(manifest(f"{group}/v1", "ClusterRole", _ATTACHED, rules=rules))
        role, user = ({"apiGroup": group, "kind": kind, "name": _ATTACHED} for kind in ("ClusterRole", "User"))
        self.api.create(manifest(f"{group}/v1", "ClusterRoleBinding", _ATTACHED, roleRef=role, subjects=[user]))

    def attach(self, name, *arguments):
        """Start a client of the API server. It listens on no port."""
        self._run(
            name,
            "--kubeconfig=kubeconfig",
            "--leader-elect=false",
            f"--bind-address={LOOPBACK}",
            "--secure-port=0",
            *arguments,
        )

    def wait_for(self, what, attempt):
        return programs.wait_for(what, attempt, self.programs)

    def _run(self, name, *arguments):
        self.programs.append(self._stack.enter_context(programs.running(name, *arguments, folder=self.folder)))
        return self.programs[-1]

    def _write_credentials(self, port):
        (self.folder / "tokens.csv").write_text(
            f"{self._token},admin,admin,system:masters\n{self._attached_token},{_ATTACHED},{_ATTACHED}\n"
        )
        cluster = {"server": f"https://{LOOPBACK}:{port}", "certificate-authority": "certs/apiserver.crt"}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._attached_token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))
