"""Time and peak memory of reading a `kubectl get -o yaml` dump of 2 MB, and one of 20 MB.

    python -m benchmarks.loading

Each is read in a fresh process. Time is processor time, so that a busy machine changes it little.
"""

from __future__ import annotations

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scenarios.manifests.reader import read_manifests

MB = 10**6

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


class Cost(NamedTuple):
    seconds: float
    peak: int
    growth: int
    """How far the peak is above what the process held before it read anything."""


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


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(path: Path) -> Cost:
    before, start = _peak(), time.process_time()
    read_manifests([path])
    return Cost(time.process_time() - start, _peak(), _peak() - before)


def main() -> None:
    costs = []
    for size in (2 * MB, 20 * MB):
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            path = Path(folder, "dump.yaml")
            objects = write_dump(path, size)
            cost = fresh.submit(measure, path).result()
        costs.append(cost)
        print(f"{size // MB:2} MB, {objects:6,} objects: {cost.seconds:5.2f} s, peak {cost.peak // MB} MB")
    seconds, peak, growth = (large / small for small, large in zip(*costs, strict=True))
    print(f"10x the input: {seconds:.1f}x the time, {peak:.1f}x the peak, {growth:.1f}x the memory that reading adds")


if __name__ == "__main__":
    main()
