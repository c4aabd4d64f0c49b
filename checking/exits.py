"""Exit codes, and the error that stands for a defect."""

from __future__ import annotations

import traceback
from enum import IntEnum


class Exit(IntEnum):
    AS_EXPECTED = 0
    SURPRISE = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    DEFECT = 4

    @classmethod
    def of(cls, *, failed: bool, undecided: bool) -> Exit:
        return cls.SURPRISE if failed else cls.INCONCLUSIVE if undecided else cls.AS_EXPECTED


class DefectError(Exception):
    """A fault in dovetail itself. It holds only text, so that it survives the way back from a worker."""

    def __init__(self, message: str, details: str = "", help: str | None = None) -> None:
        super().__init__(message, details, help)
        self.message = message
        self.details = details
        self.help = help

    @classmethod
    def caused_by(cls, error: Exception, doing: str | None = None) -> DefectError:
        where = f", while {doing}" if doing else ""
        message = f"a defect in dovetail{where}: {type(error).__name__}: {error}"
        return cls(message, "".join(traceback.format_exception(error)))
