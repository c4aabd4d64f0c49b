"""Finds scenario files, and the bundled scenarios."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.reading.files import exists, files_under, is_folder, mentions, name_of, read_bytes
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.suggestions import nearest, quoted
from dovetail.scenarios.reading.syntax import parse
from dovetail.scenarios.sections.header import is_scenario

_BUNDLED = Path(__file__).parent / "bundled"
_MIGHT_BE_A_SCENARIO = re.compile(rb"dovetail|scenario|instanceTypes|expect", re.IGNORECASE)
_HEADER = re.compile(rb"""\b(apiVersion\W{0,9}dovetail|kind["']?[ :]{1,9}["']?Scenario\b)""", re.IGNORECASE)


def bundled() -> dict[str, Path]:
    """The scenarios that ship with dovetail, by name, group after group."""
    return {path.stem: path for path in sorted(_BUNDLED.glob("*/*.yaml"))}


def locate(path_or_name: str | os.PathLike[str]) -> Path:
    """A file, or else the bundled scenario of that name, or else a folder. Raises `BadInput`."""
    path, name = Path(path_or_name), os.fspath(path_or_name)
    if exists(path) and not is_folder(path):
        return path
    if name in bundled():
        return bundled()[name]
    if name and is_folder(path):
        return path
    beside = [str(each) for each in path.parent.glob("*.y*ml")] if is_folder(path.parent) else []
    meant = nearest(name, beside, likeness=0.8) or nearest(name, bundled())
    remedy = f"did you mean `{meant}`?" if meant else "`dovetail list` shows the bundled scenarios"
    raise BadInput(Problem(f"there is no file or bundled scenario called {quoted(name)}", help=remedy))


def find_scenarios(paths: Iterable[str | os.PathLike[str]]) -> tuple[Path, ...]:
    """The scenario files among files, folders and bundled names, each once. Raises `BadInput`.

    Each path must hold one. A file that only looks like a scenario is included, so that loading it says why not.
    """
    report = Diagnostics()
    found: dict[str, Path] = {}
    for each in paths:
        with report.collecting():
            path = Path(each) if is_folder(Path(each)) else locate(each)
            files = list(filter(_holds_scenario, files_under(path) if is_folder(path) else (path,)))
            if not files:
                remedy = "a scenario file starts with `apiVersion: dovetail/v1` and `kind: Scenario`"
                raise BadInput(Problem(f"there is no scenario in {path}", help=remedy))
            for file in files:
                found.setdefault(os.path.realpath(file), file)
    report.raise_problems()
    return tuple(found.values())


def without_install_path(path: Path) -> str:
    """What reports call a scenario file. They get passed on, so a bundled one has its path in dovetail's repository."""
    return path.relative_to(_BUNDLED.parents[1]).as_posix() if path.is_relative_to(_BUNDLED) else name_of(path)


def _holds_scenario(file: Path) -> bool:
    data = read_bytes(file)
    if not mentions(data, _MIGHT_BE_A_SCENARIO):
        return False
    has_header = bool(mentions(data, _HEADER))
    try:
        trees = parse(data, str(file))
    except BadInput:
        return has_header
    # With a `---` missing, the next document's header replaces the scenario's.
    return any(is_scenario(tree.root) or (bool(tree.repeats) and has_header) for tree in trees)
