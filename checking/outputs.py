"""Where the reports that `-o` asks for go."""

from __future__ import annotations

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from dovetail._version import VERSION
from dovetail.reports.console.screen import Screen, without_log_commands
from dovetail.reports.formats import FORMATS
from dovetail.reports.report import Report
from dovetail.reports.result import NoGraphError
from dovetail.scenarios.errors import BadInput, Problem


@frozen
class Output:
    """A `path` of None is standard output."""

    format: str
    path: Path | None

    def write(self, report: Report) -> None:
        try:
            text = FORMATS[self.format](evolve(report, version=VERSION))
        except NoGraphError as error:
            advice = "GraphML is for a small search: use `explore` with fewer pods and nodes, or with lower bounds"
            raise BadInput(Problem(f"cannot write GraphML: {error}", help=advice)) from None
        text = without_log_commands(text, r"\u{:04x}" if self.format in ("json", "sarif") else "&#{};")
        if self.path is None:
            Screen(sys.stdout).write(text)
            return
        try:
            if _is_stream(self.path):
                self.path.write_text(text, encoding="utf-8")
            else:
                _replace(self.path.resolve(), text)
        except OSError as error:
            raise BadInput(_unwritable(self.path, error)) from error


def plan_outputs(requests: Sequence[str]) -> list[Output]:
    """Read each `FORMAT[=PATH]`, and refuse now whatever would fail after the search."""
    outputs, problems = [], []
    taken: set[str | None] = set()
    for request in requests:
        format_, equals, path = request.partition("=")
        output = Output(format_, Path(path) if path not in ("", "-", "/dev/stdout") else None)
        place = None if output.path is None else os.path.realpath(output.path)
        if format_ not in FORMATS:
            advice = f"the formats are: {', '.join(FORMATS)}. To write a file, use -o json=report.json"
            problems.append(Problem(f"unknown output format `{format_}`", help=advice))
        elif equals and not path:
            problems.append(Problem(f"`-o {request}` names no file", help=f"for standard output, use -o {format_}"))
        elif place in taken:
            problems.append(Problem(f"two reports would go to {output.path or 'standard output'}"))
        elif output.path is not None:
            try:
                _probe(output.path)
            except OSError as error:
                problems.append(_unwritable(output.path, error))
        taken.add(place)
        outputs.append(output)
    if problems:
        raise BadInput(problems)
    # Only GraphML can still be refused after the search, and that must not cost the other reports.
    return sorted(outputs, key=lambda each: each.format == "graphml")


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, must be written to and never replaced."""
    return path.exists() and not path.is_file()


def _probe(path: Path) -> None:
    if path.is_dir():
        raise OSError(errno.EISDIR, "it is a folder")
    if path.exists() and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    if not _is_stream(path):
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise OSError(errno.ENOENT, "its folder does not exist")
        tempfile.TemporaryFile(dir=folder).close()


def _replace(path: Path, text: str) -> None:
    """Whatever happens, the file holds either its old contents or all of the new."""
    draft = path.with_name(f".dovetail-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> Problem:
    return Problem(f"cannot write the report to {path}: {str(error.strerror).lower()}")
