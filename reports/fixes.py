"""What `fix` found, as plain data. The report's first run is the scenario as it was given."""

from __future__ import annotations

from attrs import frozen

from dovetail.reports.wording import counted, listed, settings


@frozen(kw_only=True)
class Fix:
    """Behaviors with which a complete search finds none of the violations. No fewer of them are known to do so."""

    behaviors: dict[str, bool | str]
    run: int
    """The index of the run that checks every property with them."""
    breaks: tuple[str, ...] = ()
    """Properties that hold without them, and are violated with them."""
    undecided: tuple[str, ...] = ()
    """Properties that they may or may not break."""
    unexercised: tuple[str, ...] = ()
    """Violations that are gone only because what their property is about no longer happens."""

    @property
    def price(self) -> str:
        parts = [f"breaks {listed(self.breaks)}"] if self.breaks else []
        if self.undecided:
            names = listed(self.undecided) if len(self.undecided) < 3 else f"{len(self.undecided)} properties"
            parts.append(f"undecided whether it breaks {names}")
        parts = parts or ["breaks no other property"]
        return "; ".join(parts + [f"{name} is no longer exercised" for name in self.unexercised])


@frozen(kw_only=True)
class PartialFix:
    behaviors: dict[str, bool | str]
    removes: tuple[str, ...]


@frozen(kw_only=True)
class UndecidedSet:
    behaviors: dict[str, bool | str]
    reason: str


@frozen(kw_only=True)
class FixSearch:
    violations: tuple[str, ...]
    """The properties that were to be mended, all at once."""
    fixes: tuple[Fix, ...] = ()
    """Smallest first."""
    partial: tuple[PartialFix, ...] = ()
    """If there is no fix: the smallest sets that remove some of the violations."""
    undecided: tuple[UndecidedSet, ...] = ()
    """Sets whose search was inconclusive. The empty set is the scenario itself."""
    tried: int = 0
    """How many sets were searched."""
    varied: tuple[str, ...] = ()
    """The behaviors in those sets. No other can make a difference to the searches that were run."""
    interrupted: bool = False

    @property
    def complete(self) -> bool:
        """Whether these are all the fixes, and all that they break."""
        return not (self.interrupted or self.undecided or any(each.undecided for each in self.fixes))

    @property
    def hopeless(self) -> bool:
        return bool(self.violations) and self.complete and not self.fixes

    @property
    def headline(self) -> str:
        if not self.violations:
            return "Nothing to fix: no violation" + (
                "" if self.complete else " was found, but the search is inconclusive"
            )
        what = f"the violation{'s' * (len(self.violations) > 1)} of {listed(self.violations)}"
        if self.fixes:
            return f"{counted(len(self.fixes), 'set')} of behaviors remove{'s' * (len(self.fixes) == 1)} {what}"
        return f"No set of behaviors {'removes' if self.complete else 'is known to remove'} {what}"

    @property
    def remarks(self) -> list[str]:
        """Sentences on what else was learned, and on how far the search went."""
        remarks = [f"{settings(each.behaviors)} removes only {listed(each.removes)}." for each in self.partial]
        remarks += [
            f"Undecided{f' with {settings(each.behaviors)}' if each.behaviors else ''}: {each.reason.rstrip('.')}."
            for each in self.undecided
        ]
        if self.interrupted:
            remarks.append("Interrupted, so there may be more fixes.")
        if self.tried:
            remarks.append(f"Tried {counted(self.tried, 'set')}, varying {listed(self.varied)}.")
        elif self.hopeless:
            remarks.append("No behavior plays a part in it.")
        return remarks
