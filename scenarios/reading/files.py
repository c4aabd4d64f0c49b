"""Finding and reading files. Every input is read here, so that a command knows which files it must not replace."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NoReturn

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.limits import MOST_BYTES
from dovetail.scenarios.reading.syntax import Tree, parse

STANDARD_INPUT = Path("-")
SUFFIXES = (".yaml", ".yml", ".json")

# How a JSON report starts, and a SARIF one.
_OWN_REPORT = re.compile(
    rb'\{\s*("format": \d+,\s*"(runs|findings|fix|comparison)"|"\$schema": .*"driver": \{\s*"name": "dovetail")',
    re.DOTALL,
)
_REPORT_HEAD = 400


class Inputs:
    """The files that have been read since `record`. Each is known by its inode, so under any spelling or link."""

    def __init__(self) -> None:
        self._inodes: set[tuple[int, int]] = set()

    @classmethod
    def record(cls) -> Inputs:
        _inputs.set(inputs := cls())
        return inputs

    def add(self, descriptor: int) -> None:
        status = os.fstat(descriptor)
        self._inodes.add((status.st_dev, status.st_ino))

    def __contains__(self, path: Path) -> bool:
        # A device or a pipe is written to, and never replaced.
        if not path.is_file():
            return False
        status = path.stat()
        return (status.st_dev, status.st_ino) in self._inodes


_inputs: ContextVar[Inputs | None] = ContextVar("inputs", default=None)


def name_of(path: str | os.PathLike[str]) -> str:
    """What messages call a file."""
    return "<stdin>" if Path(path) == STANDARD_INPUT else os.fspath(path)


def read_trees(path: Path) -> list[Tree]:
    """The documents in a file. Raises `BadInput`."""
    return parse(read_bytes(path), name_of(path))


def read_bytes(path: Path, *, any_size: bool = False) -> bytes:
    """The contents of a file, or of standard input for `-`. Raises `BadInput`."""
    if path == STANDARD_INPUT and sys.stdin is None:
        raise BadInput(Problem("cannot be read: it is closed", name_of(path)))
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
            data = stream.read(-1 if any_size else MOST_BYTES + 1)
            if data and (inputs := _inputs.get()) is not None:
                with suppress(OSError):  # A stream in memory has no descriptor.
                    inputs.add(stream.fileno())
    except OSError as error:
        _cannot_read(error)
    if len(data) > MOST_BYTES and not any_size:
        raise BadInput(Problem(f"the file is larger than {MOST_BYTES // 10**6} MB", name_of(path), help="split it"))
    return data


def mentions(data: bytes, pattern: re.Pattern[bytes]) -> set[bytes]:
    """The matches of an ASCII pattern in a file that may not parse. Without its zero bytes, UTF-16 matches too."""
    return {match[0] for match in pattern.finditer(data.replace(b"\0", b""))}


def is_folder(path: Path) -> bool:
    # Unlike `Path.is_dir`, this never raises, not even for a name that is too long.
    return os.path.isdir(path)  # noqa: PTH112


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def files_under(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """The YAML and JSON files at any depth. A report of an earlier run is no input, so the next run may replace it."""
    return (f for f in every_file_under(folder) if f.name.lower().endswith(suffixes) and not is_own_report(f))


def every_file_under(folder: Path) -> Iterator[Path]:
    """In a fixed order, through links too. Hidden files belong to other tools."""
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_cannot_read, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            file = Path(parent, name)
            if not name.startswith(".") and (name.lower().endswith(SUFFIXES) or file.is_file()):
                yield file


def is_own_report(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as stream:
        return bool(_OWN_REPORT.match(stream.read(_REPORT_HEAD)))
    return False


def _cannot_read(error: OSError) -> NoReturn:
    raise BadInput(Problem(f"cannot be read: {(error.strerror or str(error)).lower()}", error.filename)) from None
