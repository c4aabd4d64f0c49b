"""Opening a saved report."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from dovetail.reports.json_reader import ReportError, read_report
from dovetail.reports.report import Report
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.files import STANDARD_INPUT, decode


def open_report(path: str | os.PathLike[str]) -> Report:
    """Read a JSON report from a file, or from standard input for `-`. Raises `BadInput`."""
    file = name_of(path)
    try:
        # The cap on the size of a manifest does not apply: whatever dovetail wrote, it must be able to read.
        data = sys.stdin.buffer.read() if Path(path) == STANDARD_INPUT else Path(path).read_bytes()
    except OSError as error:
        reason = (error.strerror or str(error)).lower()
        raise BadInput(Problem(f"cannot be read: {reason}", file, help="-o json=PATH writes a report")) from None
    try:
        return read_report(decode(data, file))
    except ReportError as error:
        raise BadInput(Problem(error.message, file, error.line, error.help)) from None


def name_of(path: str | os.PathLike[str]) -> str:
    return "<stdin>" if Path(path) == STANDARD_INPUT else os.fspath(path)
