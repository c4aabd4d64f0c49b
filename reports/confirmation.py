"""What became of a counterexample on real Karpenter, as plain data."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen


class Confirmed(StrEnum):
    CONFIRMED = "confirmed"
    NOT_REPRODUCED = "notReproduced"
    DIVERGED = "diverged"
    UNSUPPORTED = "unsupported"

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


@frozen(kw_only=True)
class LogLine:
    """Something that real Karpenter logged."""

    step: int | None
    """The index of the step of the trace during which it did. None for what came after the steps."""
    time: str
    """On the virtual clock."""
    controller: str
    message: str


@frozen(kw_only=True)
class Divergence:
    """The first step at which real Karpenter and the model write different things."""

    step: int
    """Its index in the trace."""
    actor: str
    model: tuple[str, ...]
    real: tuple[str, ...]


@frozen(kw_only=True)
class Control:
    """A run in which the same real controllers should keep the property."""

    description: str
    """How it differs from the counterexample."""
    holds: bool


@frozen(kw_only=True)
class Confirmation:
    """A counterexample, forced on Karpenter's real controllers."""

    result: Confirmed
    karpenter: str | None = None
    """The release or the checkout that ran, in words. None if nothing did."""
    reason: str
    divergence: Divergence | None = None
    control: Control | None = None
    logs: tuple[LogLine, ...] = ()

    @property
    def phrase(self) -> str:
        """Such as "confirmed on Karpenter v1.9.0"."""
        words = self.result.words
        if self.result is Confirmed.DIVERGED and self.divergence:
            words += f" at step {self.divergence.step + 1}"
        return f"{words} on {self.karpenter}" if self.karpenter else words

    @property
    def account(self) -> list[str]:
        """All but the logs, in sentences."""
        return [f"{self.phrase[0].upper()}{self.phrase[1:]}: {self.reason}.", *self.notes]

    @property
    def notes(self) -> list[str]:
        """The divergence and the control, in words."""
        notes = []
        if parted := self.divergence:
            model, real = ("; ".join(each) or "writes nothing" for each in (parted.model, parted.real))
            notes += [f"At step {parted.step + 1}, the model's {parted.actor} {model}.", f"Karpenter's {real}."]
        if self.control:
            notes.append(f"The control {'holds' if self.control.holds else 'fails'}: {self.control.description}.")
        return notes
