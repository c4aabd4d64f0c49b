"""Write the report that every later release must open and replay: python -m tools.save_first_report

Run it for a new report format. It never replaces the file, which stands for the reports that users keep.
"""

from __future__ import annotations

from pathlib import Path

from attrs import evolve

import dovetail
from dovetail._version import VERSION
from dovetail.reports.json_report import FORMAT, render_json
from dovetail.reports.report import Report

FILE = Path(__file__).parents[1] / "tests" / "checking" / "saved" / f"format-{FORMAT}.json"
# A plain run, a pause, a dead end, a cycle with a fault, and a run with no counterexample.
_RUNS = (
    ("node-limit-batch", None),
    ("empty-node-race", None),
    ("volcano-gang", None),
    ("launch-loop", None),
    ("node-limit-batch", "reserved"),
)

if __name__ == "__main__":
    runs = (dovetail.explore(name, variant=variant) for name, variant in _RUNS)
    report = Report(runs=tuple(evolve(run, file=Path(run.file).name) for run in runs), version=VERSION)
    FILE.parent.mkdir(exist_ok=True)
    with FILE.open("x", encoding="utf-8") as stream:
        stream.write(render_json(report))
