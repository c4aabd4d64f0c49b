"""A scenario with a field that is not modelled does not pass until the field is accepted."""

import json

import pytest

import dovetail as api

GATED = {"Deployment/web": {"spec": {"template": {"spec": {"schedulingGates": [{"name": "quota"}]}}}}}
NEW_TEMPLATE = {"Deployment/web": {"spec": {"template": {"metadata": {"annotations": {"version": "2"}}}}}}
HOLDING = ["pods-scheduled"]


@pytest.mark.parametrize("command", ["explore", "gate", "compare", "fix"])
@pytest.mark.parametrize("keys", [{"check": HOLDING}, {"expect": {"nodes-within-limit": "violated"}}])
def test_no_command_passes(dovetail, scenario, command, keys):
    options = ("--karpenter", "v1.13") if command == "compare" else ()
    assert dovetail(command, scenario(patches=GATED, **keys), *options).code == 3


def test_an_unexpected_violation_still_fails(dovetail, scenario):
    assert dovetail("explore", scenario(patches=GATED)).code == 1


def test_the_python_api_is_inconclusive(scenario):
    run = api.explore(scenario(patches=GATED, check=HOLDING))
    assert {each.verdict for each in run.properties} == {api.Verdict.INCONCLUSIVE}
    assert "schedulingGates of Deployment/web" in run.properties[0].message


def test_a_changed_pod_template_withholds_the_verdict(dovetail, scenario):
    result = dovetail("explore", scenario(events=[{"patch": NEW_TEMPLATE}], check=HOLDING))
    assert (result.code, "starts no rollout" in result.err) == (3, True)


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"field": "schedulingGates"}, 0),
        ({"field": "spec.template.spec.schedulingGates", "object": "deploy/web"}, 0),
        ({"field": "schedulingGates", "object": "Deployment/other"}, 3),
        ({"field": "Gates"}, 3),
    ],
)
def test_an_accepted_field_withholds_nothing(dovetail, scenario, entry, code):
    path = scenario(patches=GATED, check=HOLDING, accept=[entry | {"reason": "lifted at once"}])
    result = dovetail("explore", path, "-o", "json")
    (ignored,) = json.loads(result.out)["runs"][0]["ignored"]
    assert (result.code, ignored["accepted"]) == (code, None if code else "lifted at once")
