"""docs/bugs.md, and the README's table of bugs, say what the bundled scenarios do."""

import re

import pytest

from dovetail.controllers.objects.behaviors import VERSIONS
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tools.build_bug_table import BUGS, PAGE, README, measure, spell_versions, with_table


def test_every_bundled_scenario_with_a_violation_has_a_row():
    rows = set(re.findall(r"^\|[^|]*\|[^|]*\| `([\w-]+)`", PAGE.read_text(), re.MULTILINE))
    assert rows == {bug.scenario for bug in BUGS}
    for name in bundled().keys() - rows:
        assert not any(load(name, variant=each).expect_violated for each in (None, *variants_of(name))), name


@pytest.mark.thorough
@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.scenario)
def test_the_verdicts_by_version_are_true(bug):
    measured = measure(bug)
    assert measured.untimed_row in PAGE.read_text()
    if bug.headline and "<!-- bugs -->" in README.read_text():
        assert measured.headline_row in README.read_text()


@pytest.mark.parametrize(
    ("failing", "spelt"),
    [
        (VERSIONS, "all"),
        ((), "none"),
        (VERSIONS[:3], "up to v1.10"),
        (VERSIONS[3:], "from v1.11"),
        (("v1.9", "v1.10", "latest"), "v1.9 to v1.10, latest"),
    ],
)
def test_versions_are_spelt_in_stretches(failing, spelt):
    assert spell_versions(failing) == spelt


def test_only_the_text_between_the_markers_is_replaced():
    text = "a\n<!-- t -->\nold\n<!-- /t -->\nb"
    assert with_table(text, "t", ["H"], [r"| \1 |"]) == "a\n<!-- t -->\n| H |\n|---|\n| \\1 |\n<!-- /t -->\nb"
    assert with_table(text, "other", ["H"], []) == text
