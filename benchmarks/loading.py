"""Reading a `kubectl get -o yaml` dump, and one ten times the size."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import MB, Bench, CaseResult, Clock, heading, show

_DEPLOYMENT = """\
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "3"
    creationTimestamp: "2024-01-01T12:00:00Z"
    labels:
      app: app-{n}
    name: app-{n}
    namespace: team-{team}
    resourceVersion: "{n}"
    uid: 00000000-0000-4000-8000-{n:012}
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: app-{n}
    template:
      metadata:
        labels:
          app: app-{n}
      spec:
        containers:
        - env:
          - name: SHARD
            value: "{n}"
          image: registry.example.com/app-{n}:1.0
          name: app
          ports:
          - containerPort: 8080
            protocol: TCP
          resources:
            requests:
              cpu: {cpu}m
              memory: 512Mi
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastTransitionTime: "2024-01-01T12:00:00Z"
      message: Deployment has minimum availability.
      status: "True"
      type: Available
    readyReplicas: 3
"""


def write_dump(path: Path, size: int) -> int:
    """Gives the number of objects."""
    count = 0
    with path.open("w", encoding="utf-8") as stream:
        written = stream.write("apiVersion: v1\nitems:\n")
        while written < size:
            written += stream.write(_DEPLOYMENT.format(n=count, team=count % 50, cpu=100 + count % 900))
            count += 1
        stream.write("kind: List\n")
    return count


def read(path: str) -> CaseResult:
    from dovetail.explorer.collector import collector_off
    from dovetail.scenarios.manifests.reader import read_documents
    from dovetail.scenarios.manifests.sources import gather
    from dovetail.scenarios.reading.report import Diagnostics

    report, clock = Diagnostics(partial=True), Clock()
    with collector_off():
        read_documents(gather([Path(path)], report), report)
    return clock.result(0, "")


def compare(bench: Bench, megabytes: float) -> None:
    heading("Reading a dump of a cluster")
    costs = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "dump.yaml")
        for size in (int(megabytes * MB), int(10 * megabytes * MB)):
            objects = write_dump(path, size)
            costs.append(show(f"{size / MB:g} MB, {objects:,} objects", bench.call(read, str(path))))
    small, large = costs
    if small.finished and large.finished:
        print(f"10x the input: {large.seconds / small.seconds:.1f}x the time, {large.peak / small.peak:.1f}x the peak")
