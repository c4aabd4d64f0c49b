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
    assert ("matches nothing" in result.err) == bool(code)


@pytest.mark.parametrize("command", ["explore", "gate"])
def test_an_entry_that_matches_nothing_is_named_once_with_its_line(dovetail, scenario, command):
    entries = [{"field": name, "reason": "harmless"} for name in ("resourceClaims", "nodeName")]
    path = scenario(patches=WITH_DEVICE, check=HOLDING, accept=entries, variants={"same": {}})
    line = next(at for at, text in enumerate(path.read_text().splitlines(), 1) if "nodeName" in text)
    result = dovetail(command, path, "--workers", 1)
    assert (result.code, result.err.count("warning:")) == (0, 1)
    assert f"the `accept` entry for nodeName matches nothing\n  --> {path}:{line}\n" in result.err


def test_an_entry_that_only_a_variant_needs_is_used(dovetail, scenario):
    entries = [{"field": "resourceClaims", "reason": "harmless"}]
    path = scenario(check=HOLDING, accept=entries, variants={"device": {"patches": WITH_DEVICE}})
    result = dovetail("gate", path, "--workers", 1)
    assert (result.code, result.err) == (0, "")
