"""Puts generated text into a page of the manual."""

from __future__ import annotations

import re


def with_block(text: str, marker: str, block: str) -> str:
    """Replace what stands between `<!-- marker -->` and `<!-- /marker -->`."""
    opening, closing = f"<!-- {marker} -->", f"<!-- /{marker} -->"
    text, found = re.subn(f"{opening}.*?{closing}", lambda _: f"{opening}\n{block}\n{closing}", text, flags=re.DOTALL)
    if not found:
        raise ValueError(f"the page has no {opening}")
    return text
