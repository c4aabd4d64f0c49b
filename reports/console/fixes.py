"""The sets of behaviors that remove a violation, and the story of whatever each one breaks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from dovetail.reports.console.gate import MARKS
from dovetail.reports.console.run import evidence_lines, run_heading
from dovetail.reports.console.text import BLANK, columns, hanging, hint, marker, words
from dovetail.reports.expectations import Standing
from dovetail.reports.fixes import Fix, FixSearch
from dovetail.reports.result import Run
from dovetail.reports.wording import settings


def fix_lines(found: FixSearch, runs: Sequence[Run], width: int, *, all_steps: bool = False) -> Iterator[Text]:
    given = runs[0]
    yield from run_heading(given, width)
    yield BLANK
    standing = Standing.of(failed=found.hopeless, undecided=not found.complete)
    yield from hanging(marker(*MARKS[standing]), words(found.headline, "bold"), width)
    for result in given.properties:
        if result.name in found.violations and result.message:
            yield from hanging("  ", words(result.message), width)
    for number, fix in enumerate(found.fixes, 1):
        yield BLANK
        yield from hanging(words(f"  {number:>2}  ", "dim"), words(settings(fix.behaviors), "cyan"), width)
        yield from hanging("      ", words(fix.price, _colour(fix)), width)
        broken = [each for each in runs[fix.run].properties if each.name in fix.breaks]
        yield from columns([(words(f"✗ {each.name}"), words(each.message or "")) for each in broken], width, "      ")
    yield from [BLANK] * bool(found.remarks)
    for remark in found.remarks:
        yield from hanging("  ", words(remark), width)
    if found.partial:
        yield from hint("--property NAME looks for the fixes of one violation", width)
    elif found.fixes:
        yield from hint(f"dovetail explain {next(iter(found.fixes[0].behaviors))}", width)
    for fix in found.fixes:
        if fix.breaks:
            yield from evidence_lines(runs[fix.run], fix.breaks, width, all_steps=all_steps)


def _colour(fix: Fix) -> str:
    return "red" if fix.breaks else "yellow" if fix.undecided or fix.unexercised else "green"
