"""Everything that a command has to say. It is the one input of every format."""

from __future__ import annotations

from attrs import frozen

from reports.findings import Audit
from reports.result import Run


@frozen(kw_only=True)
class Report:
    runs: tuple[Run, ...]
    audit: Audit | None = None
    """If it is given, its findings are the verdict, and `runs` are only their evidence."""

    @classmethod
    def of_audit(cls, audit: Audit) -> Report:
        return cls(runs=audit.runs, audit=audit)
