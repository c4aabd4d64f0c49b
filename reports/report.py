"""The report of a command, which every format renders."""

from __future__ import annotations

from attrs import frozen

from dovetail.reports.comparison import Comparison
from dovetail.reports.findings import Audit
from dovetail.reports.fixes import FixSearch
from dovetail.reports.forecast import Explanation, Preview
from dovetail.reports.result import Ignored, Place, Run


@frozen(kw_only=True)
class Report:
    """With an `audit`, a `comparison`, a `fix` or a `plan`, that is the verdict, and `runs` are only its evidence."""

    runs: tuple[Run, ...]
    audit: Audit | None = None
    comparison: Comparison | None = None
    fix: FixSearch | None = None
    why: Explanation | None = None
    plan: Preview | None = None
    version: str = ""
    """Of dovetail."""

    @classmethod
    def of_audit(cls, audit: Audit) -> Report:
        return cls(runs=audit.runs, audit=audit)

    @property
    def forecast(self) -> Explanation | Preview | None:
        return self.why or self.plan

    @property
    def ignored(self) -> tuple[Ignored, ...]:
        """Each field once, however many runs share it."""
        of_runs = (each for run in self.runs for each in run.ignored)
        whole = self.audit or self.forecast
        return tuple(dict.fromkeys((*(whole.ignored if whole else ()), *of_runs)))

    def place_of(self, run: int, name: str) -> Place:
        place = next((each.place for each in self.runs[run].properties if each.name == name), None)
        return place or Place(self.runs[run].file)
