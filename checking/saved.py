"""Opening a saved report."""

from __future__ import annotations

import os
from pathlib import Path

from dovetail.reports.json_reader import ReportError, read_report
from dovetail.reports.report import Report
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.files import name_of, read_bytes


def open_report(path: str | os.PathLike[str]) -> Report:
    """Read a JSON report from a file, or from standard input for `-`. Raises `BadInput`."""
    # The cap on the size of a manifest does not apply: whatever dovetail wrote, it must be able to read.
    data = read_bytes(Path(path), any_size=True)
    try:
        return read_report(data)
    except ReportError as error:
        raise BadInput(Problem(error.message, name_of(path), error.line, error.help)) from None
