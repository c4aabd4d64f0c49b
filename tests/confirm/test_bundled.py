"""Every bundled counterexample that concerns released Karpenter, on that release."""

import pytest

from dovetail.confirm.job import confirm_run
from dovetail.reports.confirmation import Confirmed
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tests import support
from tools.build_bug_table import BUGS, PAGE, confirmed_on

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("go")]


@pytest.mark.parametrize("name", bundled())
def test_each_counterexample_is_confirmed_beside_a_control(name):
    for loaded in (load(name, variant=each) for each in (None, *variants_of(name))):
        for result in confirm_run(support.run(loaded), loaded).properties if loaded.expect_violated else ():
            if found := result.confirmation:
                needs_a_checkout = found.result is Confirmed.UNSUPPORTED and "--source" in found.reason
                followed = found.result is Confirmed.CONFIRMED and found.control and not found.divergence
                assert needs_a_checkout or followed, (loaded.variant, result.name, found.account)


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.scenario)
def test_the_table_of_bugs_names_the_release_that_confirms_each(bug):
    (row,) = (line for line in PAGE.read_text().splitlines() if line.startswith(f"| {bug.title} |"))
    assert row.split("|")[-2].strip() == confirmed_on(bug)
