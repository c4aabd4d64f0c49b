"""`why`, and the summary of `plan`, on dumps of more and more nodes."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from tempfile import TemporaryDirectory

from benchmarks.cases import Bench, heading, show


def compare(bench: Bench, sizes: Sequence[int]) -> None:
    with TemporaryDirectory() as folder:
        for nodes in sizes:
            bench.call("benchmarks.dumps:write", nodes, folder)
        heading("`why`, with twenty pods to a node")
        _climb(bench, sizes, folder, "why")
        heading("The summary of `plan`, for a change that drifts every node")
        _climb(bench, sizes, folder, "plan", "--apply", f"{folder}/change.json", "--no-search")


def _climb(bench: Bench, sizes: Sequence[int], folder: str, command: str, *options: str) -> None:
    times = {}
    for nodes in sorted(sizes):
        words = [sys.executable, "-m", "dovetail", command, f"{folder}/dump-{nodes}.json", *options, "-o", "json"]
        measured, output = bench.command(words)
        if measured.finished:
            times[nodes], found = measured.seconds, json.loads(output)[command]
            removed = sum(each.get("removed") is not None for each in found["nodes"])
            verdict = (
                f"first: {found['first']['action']}" if command == "why" else f"{removed} go in {found['waves']} waves"
            )
            measured = measured._replace(verdict=verdict)
        show(f"{nodes} nodes, {20 * nodes:,} pods", measured)
    if len(times) > 1:
        *_, small, large = times
        print(f"{large / small:.1f}x the nodes: {times[large] / times[small]:.1f}x the time")
