"""The protocol in Promela. Only the search is timed, and not the compiling."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from benchmarks.cases import Bench, Measured
from benchmarks.two_phase.rules import (
    ABORTED,
    ANNOUNCED,
    COMMITTED,
    HEARD,
    PHASE,
    PREPARED,
    UNDECIDED,
    WORKING,
    state_count,
)


def _promela(managers: int) -> str:
    names = [f"m{index}" for index in range(managers)]
    undecided = f"decision == {UNDECIDED}"

    def someone(phase: int) -> str:
        return " || ".join(f"({name} & {PHASE}) == {phase}" for name in names)

    rules = [
        f"({someone(COMMITTED)}) && ({someone(ABORTED)}) -> assert(false)",
        f"{undecided} -> decision = {ABORTED}",
        f"{undecided} && ({' & '.join(names)} & {HEARD}) -> decision = {COMMITTED}",
    ]
    for name in names:
        rules += [
            f"{undecided} && ({name} & {ANNOUNCED}) -> {name} = {name} | {HEARD}",
            f"({name} & {PHASE}) == {WORKING} -> {name} = {name} | {PREPARED | ANNOUNCED}",
            f"({name} & {PHASE}) == {WORKING} -> {name} = {name} | {ABORTED}",
            f"decision != {UNDECIDED} -> {name} = ({name} & {ANNOUNCED | HEARD}) | decision",
        ]
    options = "".join(f"  :: d_step {{ {rule} }}\n" for rule in rules)
    return f"byte decision, {', '.join(names)};\nactive proctype protocol() {{\n  do\n{options}  od\n}}\n"


def with_spin(bench: Bench, managers: int, folder: Path) -> Measured:
    (folder / "commit.pml").write_text(_promela(managers))
    for command in (["spin", "-a", "commit.pml"], ["cc", "-O2", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"]):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    # Its default hash table is far larger than this needs, which would count against its memory.
    measured, output = bench.command([str(folder / "pan"), f"-w{state_count(managers).bit_length() + 1}"], folder)
    stored = re.search(r"(\d+) states, stored", output)
    if measured.verdict or not stored:
        return measured._replace(verdict=measured.verdict or "failed")
    return measured._replace(states=int(stored[1]), verdict="holds" if "errors: 0" in output else "violated")
