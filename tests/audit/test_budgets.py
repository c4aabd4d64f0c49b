import pytest

from dovetail.audit.budgets import most_together
from dovetail.controllers.objects.pools import Budget, NodePool, Reason
from dovetail.controllers.objects.workloads import Share
from tests.audited import pool

BUDGETS = "spec.disruption.budgets"
CONSOLIDATING = {"consolidateAfter": "1m"}
TEN = {"nodes": "10%"}


def freeze(schedule, duration, **more):
    return {"nodes": "0", "schedule": schedule, "duration": duration, **more}


@pytest.mark.parametrize(
    ("budgets", "field"),
    [
        ([{"nodes": "0"}], "[0].nodes"),
        ([TEN, {"nodes": "0%", "reasons": ["Drifted"]}], "[1].nodes"),
        ([TEN, freeze("@daily", "24h")], "[1].duration"),
        ([freeze("0 0 * * *", "12h"), freeze("0 12 * * *", "12h")], "[0].duration"),
        ([TEN, freeze("0 9 * * 7", "1h")], "[1].schedule"),
        ([TEN, freeze("0 0 31 2 *", "1h")], "[1].schedule"),
    ],
)
def test_a_budget_that_never_opens(audit, budgets, field):
    result = audit(pool(budgets=budgets))
    assert (result.code, result.summary) == (1, [("error", "budget-opens", "NodePool/default", BUDGETS + field)])


@pytest.mark.parametrize(
    "budgets",
    [
        [TEN, freeze("@daily", "23h59m")],
        [TEN, freeze("0 0 * * mon-sat", "24h")],
        [TEN, {"nodes": "0", "reasons": ["Underutilized"]}],
        [{"nodes": "1", "reasons": ["Drifted"]}],
    ],
)
def test_budgets_that_open_for_all_that_the_pool_does(audit, budgets):
    assert audit(pool(budgets=budgets)).findings == []


@pytest.mark.parametrize(
    ("budget", "hole"),
    [
        ({"nodes": "1", "reasons": ["Empty", "Drifted"]}, "Underutilized at any time"),
        (freeze("0 0 * * mon-fri", "24h"), "outside its schedules (such as on Saturday 6 January at 00:00 UTC)"),
    ],
)
def test_a_list_of_budgets_leaves_a_reason_unlimited(audit, budget, hole):
    result = audit(pool(budgets=[budget], disruption=CONSOLIDATING))
    assert result.summary == [("warning", "budget-applies", "NodePool/default", BUDGETS)]
    assert hole in result.only["message"]
    assert audit(pool(budgets=[budget, TEN], disruption=CONSOLIDATING)).findings == []


def test_a_wider_budget_has_no_effect(audit):
    wide = {"nodes": "100%", "reasons": ["Empty"]}
    assert audit(pool(budgets=[TEN, wide], disruption=CONSOLIDATING)).only["field"] == f"{BUDGETS}[1].nodes"
    narrowed = TEN | {"reasons": ["Drifted", "Underutilized"]}
    assert audit(pool(budgets=[narrowed, wide], disruption=CONSOLIDATING)).findings == []


@pytest.mark.parametrize(
    ("share", "nodes", "together"),
    [(Share(50, True), 2, 2), (Share(10, True), 9, 1), (Share(10, True), 10, 2), (Share(1), 10, 1)],
)
def test_replacements_raise_a_percentage(share, nodes, together):
    assert most_together(NodePool("default", budgets=(Budget(share),)), Reason.DRIFTED, nodes) == together
