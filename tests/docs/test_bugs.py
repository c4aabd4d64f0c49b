"""docs/bugs.md says what the bundled scenarios do."""

import re

import pytest

from dovetail.controllers.objects.behaviors import VERSIONS
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tools.build_bug_table import BUGS, PAGE, modelled_row, spell_versions


def test_every_bundled_scenario_with_a_violation_has_a_row():
    rows = set(re.findall(r"^\|[^|]*\|[^|]*\| `([\w-]+)`", PAGE.read_text(), re.MULTILINE))
    assert rows == {bug.scenario for bug in BUGS}
    for name in bundled().keys() - rows:
        assert not any(load(name, variant=each).expect_violated for each in (None, *variants_of(name))), name


@pytest.mark.thorough
@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.scenario)
def test_the_verdicts_by_version_are_true(bug):
    assert modelled_row(bug) in PAGE.read_text()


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
