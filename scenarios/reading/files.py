"""Files on disk: finding them, and turning their bytes into text."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.limits import MOST_BYTES
from dovetail.scenarios.reading.syntax import Tree, parse

STANDARD_INPUT = Path("-")
SUFFIXES = (".yaml", ".yml", ".json")

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # Before UTF-16's, with which it starts.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_trees(path: Path) -> list[Tree]:
    """The documents in a file. Raises `BadInput`."""
    file = "<stdin>" if path == STANDARD_INPUT else str(path)
    return parse(decode(read_bytes(path), file), file)


def read_bytes(path: Path) -> bytes:
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MOST_BYTES + 1)
        else:
            with path.open("rb") as stream:
                data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        _cannot_read(error)
    if len(data) > MOST_BYTES:
        raise BadInput(Problem(f"the file is larger than {MOST_BYTES // 10**6} MB", str(path), help="split it"))
    return data


def decode(data: bytes, file: str, *, errors: str = "strict") -> str:
    """Text with plain line ends, from UTF-8 or from what Windows tools write."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BadInput(Problem(f"this is not {encoding.upper()} text", file, line, "save the file as UTF-8")) from None
    # Joining files leaves a byte-order mark at the start of each.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero byte of the first character.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data.find(0, 0, 2), "utf-8")


def is_folder(path: Path) -> bool:
    # Unlike `Path.is_dir`, this never raises, not even for a name that is too long.
    return os.path.isdir(path)  # noqa: PTH112


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110


def files_under(folder: Path) -> Iterator[Path]:
    """The YAML and JSON files at any depth, in a fixed order. Hidden ones belong to other tools."""
    for parent, folders, names in os.walk(folder, onerror=_cannot_read):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _cannot_read(error: OSError) -> NoReturn:
    raise BadInput(Problem(f"cannot be read: {(error.strerror or str(error)).lower()}", error.filename)) from None
