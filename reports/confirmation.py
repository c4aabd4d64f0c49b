"""What became of a counterexample on real Karpenter, as plain data."""

from __future__ import annotations

from enum import StrEnum

from attrs import frozen


class Confirmed(StrEnum):
    CONFIRMED = "confirmed"
    NOT_REPRODUCED = "notReproduced"
    DIVERGED = "diverged"
    UNSUPPORTED = "unsupported"
    AGREED = "agreed"
    """Of walks: every one was compared to its end, and none differs."""
    UNFINISHED = "unfinished"
    """Of walks: some were not compared to their end."""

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
class WalkCounts:
    """Random runs in lockstep. Their seeds count up from `seed`."""

    asked: int
    seed: int
    compared: int
    """To their end, or to a difference."""
    departing: int
    """Those of them that took a departure."""
    differing: tuple[int, ...] = ()
    """The seeds of the walks that have this difference."""

    @property
    def phrase(self) -> str:
        walks = f"{self.compared:,} of {self.asked:,} walk{'s' * (self.asked != 1)}"
        return f"{walks} compared to the end, {self.departing:,} with departures"


@frozen(kw_only=True)
class Confirmation:
    """A counterexample, or random walks, forced on Karpenter's real controllers."""

    result: Confirmed
    karpenter: str | None = None
    """The release or the checkout that ran, in words. None if nothing did."""
    reason: str
    divergence: Divergence | None = None
    control: Control | None = None
    logs: tuple[LogLine, ...] = ()
    walks: WalkCounts | None = None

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
        return [f"{self.heading}: {self.reason}.", *self.notes]

    @property
    def heading(self) -> str:
        return f"{self.phrase[0].upper()}{self.phrase[1:]}"

    @property
    def notes(self) -> list[str]:
        """The divergence and the control, in words."""
        notes = []
        if parted := self.divergence:
            model, real = ("; ".join(each) or "writes nothing" for each in (parted.model, parted.real))
            notes += [f"At step {parted.step + 1}, the model's {parted.actor} {model}.", f"Karpenter's {real}."]
        if self.walks and self.walks.differing:
            notes.append(f"This walk is shrunk. To take it again, give --walks 1 --seed {self.walks.differing[0]}.")
        if self.control:
            notes.append(f"The control {'holds' if self.control.holds else 'fails'}: {self.control.description}.")
        return notes
