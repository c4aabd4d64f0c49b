"""Whole commands, from start to exit: the gate on more workers, and `simulate` on more nodes."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.cases import Bench, Measured, heading, show

_VERDICT_EXITS = (0, 1, 3)
# It lasts until its input is closed, which also happens if this process is killed.
_CLUSTER = """
import sys, warnings
import dask
from distributed import Client, LocalCluster
# Dask's own profiler interrupts a worker a hundred times a second.
dask.config.set({"distributed.worker.profile.enabled": False})
# The only way to have a worker's health checks on loopback, and no dashboard.
warnings.filterwarnings("ignore", "Setting `dashboard`")
with LocalCluster(
    n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
    worker_dashboard_address="127.0.0.1:0", dashboard=False,
    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
) as cluster:
    with Client(cluster) as client:
        for run in (client.run, client.run_on_scheduler):
            run(lambda: bool(__import__("dovetail.checking.workers.remote")))
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def _dovetail(bench: Bench, *words: str) -> tuple[Measured, list[dict[str, Any]]]:
    """Also gives the runs of the report, less their timings."""
    measured, output = bench.command([sys.executable, "-m", "dovetail", *words, "-o", "json"], exits=_VERDICT_EXITS)
    if measured.verdict or not output:
        return measured._replace(verdict=measured.verdict or "failed: no report"), []
    runs = json.loads(output)["runs"]
    for run in runs:
        del run["stats"]["seconds"]
    return measured._replace(states=sum(run["stats"]["states"] for run in runs)), runs


@contextmanager
def _local_cluster() -> Iterator[str]:
    pipe, root = subprocess.PIPE, Path(__file__).parents[1]
    with subprocess.Popen([sys.executable, "-c", _CLUSTER], cwd=root, stdin=pipe, stdout=pipe, text=True) as cluster:
        assert cluster.stdout is not None
        yield cluster.stdout.readline().strip()


def gate(bench: Bench, paths: Sequence[str]) -> None:
    heading(f"The gate of {', '.join(paths) or 'the bundled scenarios'}, by the clock on the wall")
    bench = bench._replace(processor_time=False)
    alone, expected = _dovetail(bench, "gate", *paths, "--workers", "1")
    if not show("one worker", alone).finished:
        return

    def beside(name: str, *options: str) -> Measured:
        measured, runs = _dovetail(bench, "gate", *paths, *options)
        if measured.finished:
            same = f"the same report, {alone.seconds / measured.seconds:.2f}x as fast"
            measured = measured._replace(verdict=same if runs == expected else "failed: the report differs")
        return show(name, measured)

    beside("two workers", "--workers", "2")
    if find_spec("distributed") is None:
        print("Dask: skipped. Install the `dask` extra.")
        return
    with _local_cluster() as address:
        beside("two Dask workers", "--scheduler", address)
    print("The Dask cluster was already running, with dovetail imported. Its row has the client's memory.")


def simulate(bench: Bench, sizes: Sequence[int]) -> None:
    heading("One simulated run, with ten pods to a node and a limit of one node too few; its states are its steps")
    times = {}
    with TemporaryDirectory() as folder:
        for nodes in sizes:
            bench.call("benchmarks.clusters:write", "over_limit", nodes, folder)
            measured, runs = _dovetail(bench, "simulate", f"{folder}/over_limit-{nodes}.yaml", "--runs", "1")
            if measured.finished:
                times[nodes] = measured.seconds
                measured = measured._replace(verdict=", ".join(each["verdict"] for each in runs[0]["properties"]))
            show(f"{nodes} nodes, {10 * nodes:,} pods", measured)
    least = min(times, default=0)
    for nodes in sorted(times)[1:]:
        print(f"{nodes / least:.1f}x the nodes: {times[nodes] / times[least]:.1f}x the time")
