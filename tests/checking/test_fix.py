import json
import os
import signal
from itertools import product

import pytest
from attrs import evolve

from dovetail.checking import jobs
from dovetail.checking.check import check
from dovetail.checking.fix.trials import alternatives
from dovetail.controllers.objects.behaviors import Behavior
from dovetail.controllers.objects.registry import built_in
from dovetail.reports.result import Verdict
from dovetail.reports.wording import setting
from dovetail.scenarios.loader import Overrides, load


def fixed(dovetail, *arguments):
    code, out, _ = dovetail("fix", *arguments, "-o", "json")
    report = json.loads(out)
    return code, report["fix"], report["runs"]


def test_reserving_keeps_the_limit_but_starves_a_pool(dovetail):
    code, found, runs = fixed(dovetail, "node-limit-spillover", "--behavior=countPlannedNodes=false")
    assert (code, found["violations"], found["complete"]) == (0, ["nodes-within-limit"], True)
    assert [(each["behaviors"], each["breaks"]) for each in found["fixes"]] == [
        ({"claimCreation": "reserved"}, ["pods-scheduled"]),
    ]
    (starved,) = (each for each in runs[found["fixes"][0]["run"]]["properties"] if each["verdict"] == "violated")
    assert "pool-b could launch" in starved["message"]


def test_the_fixes_are_the_smallest_sets_that_trying_every_combination_finds(dovetail, scenario):
    path = scenario()
    names = ("nodeLimitInScheduler", "limitComparison", "countPlannedNodes", "claimCreation", "softLimits")
    working = []
    for values in product(*(built_in().named(Behavior)[name].values for name in names)):
        changed = {
            (name, value)
            for name, value in zip(names, values, strict=True)
            if value != built_in().named(Behavior)[name].values[0]
        }
        overrides = Overrides(behaviors=tuple((name, setting(value)) for name, value in changed))
        if check(load(path, overrides=overrides)).run.properties[0].verdict is Verdict.HOLDS:
            working.append(frozenset(changed))
    smallest = {each for each in working if not any(other < each for other in working)}
    assert {len(each) for each in smallest} >= {1, 2}

    _, found, _ = fixed(dovetail, path)
    assert {frozenset(each["behaviors"].items()) for each in found["fixes"]} == smallest
    assert set(found["varied"]) <= set(names)


def test_a_behavior_that_is_only_read_late_in_a_run_is_found(dovetail):
    code, found, _ = fixed(dovetail, "upstream-late-success")
    assert (code, [each["behaviors"] for each in found["fixes"]]) == (0, [{"timeoutOnlyOnError": True}])


def test_behaviors_about_limits_are_left_out_only_where_they_change_nothing(scenario):
    path = scenario(patches={"NodePool/default": {"spec": {"limits": None}}}, check=["pods-scheduled"])
    given = load(path)
    before = check(given).run
    left_out = {(name, switch.values[-1]) for name, switch in built_in().named(Behavior).items()} - set(
        alternatives(given.scenario)
    )
    assert {("claimCreation", "reserved"), ("countPlannedNodes", True), ("softLimits", True)} <= left_out
    for name, value in left_out:
        after = check(load(path, overrides=Overrides(behaviors=((name, setting(value)),)))).run
        assert (after.properties, after.outcomes) == (before.properties, before.outcomes)


def test_a_behavior_on_the_command_line_stays_and_there_may_be_no_fix(dovetail, scenario):
    pinned = ("claimCreation=parallel", "countPlannedNodes=false", "softLimits=false")
    code, found, _ = fixed(dovetail, scenario(), *(f"--behavior={each}" for each in pinned))
    assert (code, found["fixes"], found["varied"]) == (1, [], ["limitComparison", "nodeLimitInScheduler"])


def test_with_no_fix_for_all_violations_it_says_what_removes_some(dovetail, scenario):
    path = scenario(karpenter="v1.14", check=["nodes-within-limit", {"settles-at": {"pending": 9}}])
    options = ("--behavior=softLimits=false", "--behavior=claimCreation=parallel")
    code, out, _ = dovetail("fix", path, *options)
    assert code == 1
    assert "countPlannedNodes=true removes only nodes-within-limit." in out
    assert dovetail("fix", path, *options, "--property", "nodes-within-limit").code == 0


def test_an_inconclusive_set_is_never_a_fix(dovetail, scenario, monkeypatch):
    def capped_when_reserving(loaded, caps, **options):
        reserves = loaded.switches.get("claimCreation") == "reserved"
        return check(loaded, caps=evolve(caps, states=3) if reserves else caps, **options)

    monkeypatch.setattr(jobs, "check", capped_when_reserving)
    code, found, _ = fixed(dovetail, scenario(karpenter="v1.14"), "--workers", 1)
    assert (code, found["complete"]) == (3, False)
    assert [each["behaviors"] for each in found["fixes"]] == [{"countPlannedNodes": True}]
    assert [each["behaviors"] for each in found["undecided"]] == [{"claimCreation": "reserved"}]


def test_ctrl_c_keeps_the_fixes_that_were_proved_and_claims_nothing_of_their_price(dovetail, scenario, monkeypatch):
    def interrupted_after_the_first_fix(loaded, caps, **options):
        checked = check(loaded, caps=caps, **options)
        if loaded.switches == {"claimCreation": "reserved"} and caps.states != 0:
            os.kill(os.getpid(), signal.SIGINT)
        return checked

    monkeypatch.setattr(jobs, "check", interrupted_after_the_first_fix)
    code, found, runs = fixed(dovetail, scenario(karpenter="v1.14"), "--workers", 1)
    assert (code, found["interrupted"]) == (3, True)
    (only,) = found["fixes"]
    assert "pods-scheduled" in only["undecided"]
    assert runs[only["run"]]["properties"][0]["verdict"] == "holds"


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--max-states", 2], 3)])
def test_nothing_to_fix(dovetail, scenario, options, code):
    result = dovetail("fix", scenario(behaviors={"claimCreation": "reserved"}), *options)
    assert result.code == code
    assert "Nothing to fix" in result.out


def test_an_unknown_property_is_refused_with_the_known_ones(dovetail):
    code, out, err = dovetail("fix", "node-limit-batch", "--property", "nodes")
    assert (code, out) == (2, "")
    assert "nodes-within-limit" in err
