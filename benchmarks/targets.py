"""Whole commands in processor time: beside an earlier commit, and in units of a plain search."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from benchmarks.cases import Bench, Measured, heading, show
from benchmarks.two_phase import peers

BASELINE = "e2e504d"
_ROOT = Path(__file__).parents[1]
_VERDICT_EXITS = (0, 1, 3)
_UNIT_MANAGERS = 7
_EVERY_ORDER = {"new_nodes": 8, "drifted": 6, "pipelined_by_name": 3, "gang": 4}
_QUICK = _EVERY_ORDER | {"new_nodes": 6, "pipelined_by_name": 2}


def compile_source(tree: Path = _ROOT) -> None:
    """As installing does. Where Python may not keep bytecode, every command would otherwise compile it all again."""
    subprocess.run([sys.executable, "-m", "compileall", "-q", *(tree / "dovetail").iterdir()], check=True)


@contextmanager
def _checked_out(commit: str) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], cwd=_ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        compile_source(Path(folder))
        yield Path(folder)


def _dovetail(bench: Bench, *words: str, tree: Path = _ROOT) -> tuple[Measured, dict[str, str]]:
    """Run the dovetail of one tree. Also gives each verdict, by scenario, variant and property."""
    command = [sys.executable, "-m", "dovetail", *words, "--max-time", str(bench.cap), "-o", "json"]
    measured, output = bench.command(command, tree, _VERDICT_EXITS)
    if measured.verdict or not output:
        return measured._replace(verdict=measured.verdict or "failed: no report"), {}
    runs = json.loads(output)["runs"]
    verdicts = {
        f"{run['scenario']} {run['variant']} {each['name']}": each["verdict"]
        for run in runs
        for each in run["properties"]
    }
    complete = "inconclusive" not in verdicts.values()
    verdict = ", ".join(sorted(set(verdicts.values()))) if complete else "unfinished: stopped at a cap"
    return measured._replace(states=sum(run["stats"]["states"] for run in runs), verdict=verdict), verdicts


def _written(bench: Bench, family: str, size: int, folder: str) -> str:
    bench.call("benchmarks.clusters:write", family, size, folder)
    return f"{folder}/{family}-{size}.yaml"


def _beside(bench: Bench, name: str, baseline: Path, *words: str) -> float | None:
    """How many times as fast this tree is, if both finish."""
    before, expected = _dovetail(bench, *words, tree=baseline)
    now, verdicts = _dovetail(bench, *words)
    if before.finished and now.finished and not expected.items() <= verdicts.items():
        now = now._replace(verdict="failed: the verdicts differ")
    show(name, now)
    show("  the baseline", before)
    if not (before.finished and now.finished):
        return None
    print(f"  {before.seconds / now.seconds:.1f}x as fast", flush=True)
    return before.seconds / now.seconds


def against_baseline(bench: Bench, commit: str, largest: int, gate: Sequence[str], *, quick: bool) -> None:
    heading(f"Every order and one departure, beside {commit}, in processor time")
    bench, ratios = bench._replace(processor_time=True), []
    with _checked_out(commit) as baseline, TemporaryDirectory() as folder:
        for family, most in (_QUICK if quick else _EVERY_ORDER).items():
            size = min(most, largest)
            ratios.append(
                _beside(bench, f"{family}: {size}", baseline, "explore", _written(bench, family, size, folder))
            )
        if both := [each for each in ratios if each]:
            print(f"Geometric mean of the {len(both)} that both finish: {geometric_mean(both):.1f}x", flush=True)
        # The baseline's scenarios, so that those added since do not count against this tree.
        paths = [str(Path(each).absolute()) for each in gate] or [str(baseline / "scenarios" / "bundled")]
        _beside(bench, "the gate", baseline, "gate", *paths, "--workers", "1")


def in_units(bench: Bench, nodes: int, audited: Sequence[str]) -> None:
    bench = bench._replace(processor_time=True)
    heading("Everyday clusters, in processor time")
    unit = show("the unit: two-phase commit", bench.call(peers.plain, _UNIT_MANAGERS))

    def row(bench: Bench, name: str, *words: str) -> None:
        measured = _dovetail(bench, *words)[0]
        units = f"{'' if measured.finished else 'over '}{measured.seconds / unit.seconds:.1f} units"
        show(name, measured._replace(verdict=f"{measured.verdict}; {units}"))

    with TemporaryDirectory() as folder:
        few, one = min(nodes, 3), ("--reorderings", "1")
        row(bench, f"a change to {few} nodes, plain runs", "explore", _written(bench, "pool_change", few, folder))
        departing = _written(bench, "pool_change_with_departures", few, folder)
        row(bench, "  with default bounds, one reordering", "explore", departing, *one)
        for family in ("drifted", "new_nodes"):
            row(bench, f"{family}: {nodes}, one reordering", "explore", _written(bench, family, nodes, folder), *one)
    if audited:
        heading("Audits on two workers, by the clock on the wall")
    for path in map(Path, audited):
        on_the_wall, command = bench._replace(processor_time=False), ("audit", str(path.absolute()), "--workers", "2")
        row(on_the_wall, path.name, *command)
        row(on_the_wall, "  with --departures 0", *command, "--departures", "0")
