import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from dovetail.controllers.objects.behaviors import Behavior
from dovetail.controllers.objects.registry import built_in
from dovetail.properties.catalog import properties_in
from dovetail.reports.json_report import render_json
from dovetail.reports.report import Report
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load
from dovetail.scenarios.reading.fields import Field
from tests.reports.test_json_reader import AUDIT, COMPARED, FIXED
from tests.support import MEDIUM, node, pool, scenario
from tools.build_schemas import FOLDER, schema_files

EVERYTHING = Path(__file__).parent.parent / "scenarios" / "everything.yaml.txt"
HEADER = {"apiVersion": "dovetail/v1", "kind": "Scenario"}


@cache
def validator(name):
    return Draft7Validator(json.loads((FOLDER / f"{name}.schema.json").read_text()))


@cache
def closed_validator():
    """The published schema lets a later release add keys. This one refuses any key that it does not describe."""

    def closed(keys):
        return keys | {"additionalProperties": False} if keys.get("type") == "object" and "properties" in keys else keys

    return Draft7Validator(json.loads((FOLDER / "report.schema.json").read_text(), object_hook=closed))


@pytest.mark.parametrize(("name", "text"), schema_files().items(), ids=list(schema_files()))
def test_the_published_schemas_are_valid_and_current(name, text):
    Draft7Validator.check_schema(json.loads(text))
    assert (FOLDER / name).read_text() == text, "run: python -m tools.build_schemas"


def test_every_bundled_scenario_fits_the_schema():
    for path in (*bundled().values(), EVERYTHING):
        for document in yaml.safe_load_all(path.read_text()):
            # An editor reads YAML 1.2, which has no dates.
            validator("scenario").validate(json.loads(json.dumps(document, default=str)))


@pytest.mark.parametrize(
    "mistake",
    [
        {"bonds": {}},
        {"apiVersion": "dovetail/v2"},
        {"karpenter": "v1.2"},
        {"behaviors": {"claimCreation": "eager"}},
        {"bounds": {"faults": {"restart": "always"}}},
        {"check": [{"pods-scheduled": {"count": "all"}}]},
        {"events": [{"restart": "karpenter", "clock": "2024-01-01T18:00"}]},
        {"nodes": [{"name": "a"}]},
        {"variants": {"other": {"variants": {}}}},
    ],
    ids=str,
)
def test_the_schema_and_the_loader_both_refuse(mistake):
    assert not validator("scenario").is_valid(HEADER | mistake)
    with pytest.raises(BadInput):
        scenario(pool(), **mistake)


def at(path):
    """The parts of the scenario schema that apply to a field, with references and alternatives opened."""
    whole = validator("scenario").schema

    def opened(schema):
        schema = whole["definitions"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        return [schema, *(part for each in schema.get("anyOf", ()) for part in opened(each))]

    def below(schema, key):
        if isinstance(key, int):
            return schema.get("items")
        return schema.get("properties", {}).get(key) or schema.get("additionalProperties")

    parts = [whole["then"]]
    for key in path:
        parts = [part for each in parts if (child := below(each, key)) for part in opened(child)]
    return parts


@pytest.fixture
def accepted(monkeypatch, tmp_path):
    """The keys and the fixed choices that the loader asks for at each path, as it reads all there is to write."""
    asked = {"only": defaultdict(set), "choice": defaultdict(set)}

    def path_of(field):
        return (*path_of(field.parent), 0 if isinstance(field.key, int) else field.key) if field.parent else ()

    def spy_on(method):
        original = getattr(Field, method)

        def spy(field, options, *rest, **named):
            # Manifests have a subject, and a choice that says `what` it is names something of this scenario.
            if field.node and not field.subject and not (method == "choice" and len(rest) > 1):
                asked[method][path_of(field)] |= set(options)
            return original(field, options, *rest, **named)

        monkeypatch.setattr(Field, method, spy)

    spy_on("only")
    spy_on("choice")
    faults = {name: {"times": 1} for name in at(("bounds", "faults"))[0]["properties"]}
    with pytest.raises(BadInput):
        scenario(
            pool(),
            behaviors={name: switch.values[0] for name, switch in built_in().named(Behavior).items()},
            instanceTypes=[MEDIUM],
            nodes=[node("a")],
            bootTaints=[{"pool": "default", "key": "k", "effect": "NoSchedule"}],
            volcano={"actions": ["allocate"]},
            bounds={"faults": faults},
            events=[{"restart": "karpenter"}, *({"startFault": {name: {}}} for name in faults if name != "restart")],
            invariants=[{"name": "", "expression": "true"}],
            check=[
                {name: {"reasons": ["Empty"]} if name == "no-disruption" else {}} for name in properties_in(built_in())
            ],
            variants={"other": {}},
        )
    load(EVERYTHING)
    return asked


def test_the_schema_has_exactly_the_keys_that_the_loader_takes(accepted):
    # The keys of these maps are a scenario's own names.
    fixed = {path: keys for path, keys in accepted["only"].items() if any("properties" in each for each in at(path))}
    free = {path[-1] for path in accepted["only"].keys() - fixed.keys()}
    assert free == {"allocatable", "actualAllocatable", "nodes"}
    assert {(), ("behaviors",), ("events", 0), ("check", 0, "settles-at"), ("bounds", "faults", "lostReply")} < set(
        fixed
    )
    for path, keys in fixed.items():
        assert {key for each in at(path) for key in each.get("properties", ())} == keys - {""}, path


def test_the_schema_has_exactly_the_choices_that_the_loader_takes(accepted):
    listed = {path: {value for each in at(path) for value in each.get("enum", ())} for path in accepted["choice"]}
    listed = {path: values - {None} for path, values in listed.items() if values}
    assert {("behaviors", "claimCreation"), ("events", 0, "when"), ("bootTaints", 0, "effect")} < set(listed)
    assert listed == {path: accepted["choice"][path] for path in listed}


@pytest.mark.parametrize("report", [Report.of_audit(AUDIT), COMPARED, FIXED])
def test_a_report_fits_the_schema_with_its_required_keys_and_not_without(report):
    saved = json.loads(render_json(report))
    validator("report").validate(saved | {"addedLater": 1})
    closed_validator().validate(saved)
    assert not closed_validator().is_valid(saved | {"addedLater": 1})
    del saved["runs"][0]["properties"][0]["trace"]["steps"][0]["actor"]
    assert not validator("report").is_valid(saved)
