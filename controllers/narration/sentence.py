"""One line of a story."""

from __future__ import annotations

from attrs import define, field

from controllers.narration.gauges import Readings


@define
class Sentence:
    actor: str
    summary: str
    detail: str | None
    step: int
    """The step of the run that it tells of. One step can take several sentences."""
    stalls: bool = False
    """It tells of something that changed nothing."""
    departure: tuple[str, str] | None = None
    """Its kind, and what it means here."""
    metrics: Readings = field(factory=dict)
    folded: bool = False

    @property
    def text(self) -> str:
        return f"{self.summary} {self.detail or ''} {self.departure[1] if self.departure else ''}"
