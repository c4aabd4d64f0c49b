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
    about: str | None = None
    """The object that it writes."""
    departure: tuple[str, str] | None = None
    """Its kind, and what it means here."""
    metrics: Readings = field(factory=dict)
    folded: bool = False
