"""Scenario files: those that the search reads, and those that `--emit` leaves behind."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from attrs import evolve

from dovetail.audit.plans import MOST_DEPARTURES, AuditPlan
from dovetail.checking.exits import DefectError
from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import Overrides, load_text
from dovetail.scenarios.plugins import PluginSource
from dovetail.scenarios.reading.files import exists

_MARK = "# Written by `dovetail audit --emit`."


def file_of(plan: AuditPlan, folder: Path) -> Path:
    return folder / f"{plan.name}.yaml"


def load_plans(
    plans: Mapping[AuditPlan, Mapping[str, object]], folder: Path | None, plugins: tuple[PluginSource, ...] = ()
) -> dict[AuditPlan, Loaded]:
    """Load each plan from its text, under its header, so that what is searched is just what `explore` would read."""
    loaded = {}
    for plan, header in plans.items():
        file = str(file_of(plan, folder)) if folder else None
        try:
            scenario = load_text(
                _signed(plan.text(header, MOST_DEPARTURES)), file or f"<{plan.name}>", Overrides(plugins=plugins)
            )
        except BadInput as error:
            raise DefectError.caused_by(error, f"making up the scenario {plan.name}") from None
        # What it ignores was reported at its place in the real manifests.
        loaded[plan] = evolve(scenario, file=file or plan.location.file, unmodelled=())
    return loaded


def prepare(folder: Path, plans: Iterable[AuditPlan]) -> None:
    """Refuse, before the search, a folder that cannot be written or a file that must not be replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for plan in plans:
            _refuse_if_edited(file_of(plan, folder))
    except OSError as error:
        raise _unwritable(folder, error) from None


def emit(folder: Path, plans: Mapping[AuditPlan, Mapping[str, object]], departures: Mapping[AuditPlan, int]) -> None:
    """Save each plan, with the bounds to which it was searched."""
    try:
        for plan, header in plans.items():
            file = file_of(plan, folder)
            _refuse_if_edited(file)
            file.write_text(_signed(plan.text(header, departures.get(plan, 0))), encoding="utf-8")
    except OSError as error:
        raise _unwritable(folder, error) from None


def _signed(text: str) -> str:
    """The text under a first line by which a later audit can tell that nobody has edited it."""
    return f"{_MARK} Checksum: {hashlib.sha256(text.encode()).hexdigest()[:16]}\n{text}"


def _refuse_if_edited(file: Path) -> None:
    if not exists(file):
        return
    text = file.read_text("utf-8", "replace")
    if text != _signed(text.partition("\n")[2]):
        reason = "which may have been edited" if _MARK in text else "which it did not write"
        remedy = "move it, delete it, or name another folder"
        raise BadInput(Problem(f"--emit would overwrite this file, {reason}", str(file), help=remedy))


def _unwritable(folder: Path, error: OSError) -> BadInput:
    reason = "it is a file" if isinstance(error, FileExistsError) else str(error.strerror).lower()
    return BadInput(
        Problem(f"cannot save scenarios in {folder}: {reason}", help="give --emit a folder that you can write to")
    )
