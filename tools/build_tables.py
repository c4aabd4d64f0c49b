"""Write the manual's tables that follow from the code: python -m tools.build_tables"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import yaml

from dovetail.controllers.objects.behaviors import RELEASES, Behavior, Switch
from dovetail.controllers.objects.registry import built_in
from tools.markers import with_block

_ROOT = Path(__file__).parents[1]
DOCS = _ROOT / "docs"
_FIRST_PATCH = {"v1.8": "v1.8.1", "v1.14": "v1.14.1"}
"""Where a version begins, if `RELEASES` sets its patch 0 apart."""


def with_table(text: str, marker: str, heads: Sequence[str], rows: Iterable[str]) -> str:
    return with_block(text, marker, "\n".join([f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *rows]))


def _release_rows() -> Iterator[str]:
    switches = sorted(built_in().all(Switch), key=lambda switch: switch.name)
    for release in RELEASES:
        for switch in (each for each in switches if each.since == release):
            name = f" (`{switch.name}`)" if isinstance(switch, Behavior) else ""
            change = switch.meaning.partition(" Without it")[0].removesuffix(".")
            yield f"| {_FIRST_PATCH.get(release, release)} | {change}{name} |"


def _upstream_row() -> str:
    files = (_ROOT / "tests" / "upstream" / "cases").glob("*.yaml")
    suites = [suite for file in files for suite in yaml.safe_load_all(file.read_text("utf-8"))]
    cases = [case for suite in suites for case in suite["cases"]]
    passed_over = sum(len(lines) for suite in suites for lines in suite.get("passedOver", {}).values())
    marked = (sum(key in case for case in cases) for key in ("control", "differs"))
    figures = (len(suites), sum(suite["specs"] for suite in suites), passed_over, len(cases), *marked)
    return f"| {' | '.join(map(str, figures))} |"


def pages_with_tables() -> dict[Path, str]:
    """The text that each page should have."""
    model, bugs = DOCS / "model.md", DOCS / "bugs.md"
    heads = ("Suites", "Specs", "Passed over", "Cases", "With a control", "Known differences")
    return {
        model: with_table(model.read_text("utf-8"), "releases", ("From", "Change"), _release_rows()),
        bugs: with_table(bugs.read_text("utf-8"), "upstream", heads, [_upstream_row()]),
    }


if __name__ == "__main__":
    for page, text in pages_with_tables().items():
        page.write_text(text, "utf-8")
