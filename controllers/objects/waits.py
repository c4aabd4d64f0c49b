"""The tier of a wait whose length a manifest sets."""

from __future__ import annotations

from dovetail.explorer.runtime.plans import Tier


def tier_of(seconds: int) -> Tier:
    if seconds <= 5:
        return Tier.A_SECOND
    if seconds < 60:
        return Tier.SECONDS
    return Tier.A_MINUTE_OR_SO if seconds < 300 else Tier.MINUTES
