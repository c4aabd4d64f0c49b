"""A scenario with a field that is not modelled does not pass until the field is accepted."""

import json

import pytest

import dovetail as api

WITH_DEVICE = {"Deployment/web": {"spec": {"template": {"spec": {"resourceClaims": [{"name": "gpu"}]}}}}}
HOLDING = ["pods-scheduled"]


@pytest.mark.parametrize("command", ["explore", "gate", "compare", "fix"])
@pytest.mark.parametrize("keys", [{"check": HOLDING}, {"expect": {"nodes-within-limit": "violated"}}])
def test_no_command_passes(dovetail, scenario, command, keys):
    options = ("--karpenter", "v1.13") if command == "compare" else ()
    assert dovetail(command, scenario(patches=WITH_DEVICE, **keys), *options).code == 3


def test_an_unexpected_violation_still_fails(dovetail, scenario):
    assert dovetail("explore", scenario(patches=WITH_DEVICE)).code == 1


def test_the_python_api_is_inconclusive(scenario):
    run = api.explore(scenario(patches=WITH_DEVICE, check=HOLDING))
    assert {each.verdict for each in run.properties} == {api.Verdict.INCONCLUSIVE}
    assert "resourceClaims of Deployment/web" in run.properties[0].message


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"field": "resourceClaims"}, 0),
        ({"field": "spec.template.spec.resourceClaims", "object": "deploy/web"}, 0),
        ({"field": "resourceClaims", "object": "Deployment/other"}, 3),
        ({"field": "Claims"}, 3),
    ],
)
def test_an_accepted_field_withholds_nothing(dovetail, scenario, entry, code):
    path = scenario(patches=WITH_DEVICE, check=HOLDING, accept=[entry | {"reason": "every node has one"}])
    result = dovetail("explore", path, "-o", "json")
    (ignored,) = json.loads(result.out)["runs"][0]["ignored"]
    assert (result.code, ignored["accepted"]) == (code, None if code else "every node has one")
