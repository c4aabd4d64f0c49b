from dovetail import _manual
from dovetail.audit.catalog import audit_checks
from dovetail.controllers.objects.behaviors import Behavior
from dovetail.controllers.objects.registry import built_in
from dovetail.properties.catalog import properties_in
from dovetail.scenarios.finding import bundled


def test_everything_is_listed_and_can_be_explained(dovetail):
    code, listing, _ = dovetail("list")
    assert code == 0
    for name in (*bundled(), *properties_in(built_in()), *audit_checks(), *built_in().named(Behavior)):
        assert f"\n  {name} " in listing
        code, page, _ = dovetail("explain", name)
        assert code == 0
        assert page.startswith(f"{name} · a ")


def test_a_scenario_is_explained_with_its_variants(dovetail):
    page = dovetail("explain", "node-limit-batch").out
    assert "nodes-within-limit to be violated" in page
    assert "\n  reserved " in page


def test_a_name_with_two_meanings_gets_both(dovetail, monkeypatch):
    scenarios = {"state-syncs": bundled()["node-limit-batch"]}
    monkeypatch.setattr(_manual, "bundled", lambda: scenarios)
    page = dovetail("explain", "state-syncs").out
    assert "state-syncs · a property" in page
    assert "state-syncs · a scenario" in page


def test_a_near_miss_is_offered_the_right_name(dovetail):
    code, _, err = dovetail("explain", "softlimit")
    assert code == 2
    assert "did you mean `softLimits`?" in err
