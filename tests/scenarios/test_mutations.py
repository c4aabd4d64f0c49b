"""Whatever is done to valid input, the answer is a result or a refusal that says where."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.controllers.objects.cron import BadSchedule, parse_schedule
from dovetail.controllers.objects.labels import selects
from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.loader import load
from dovetail.scenarios.manifests.selectors import read_label_selector
from dovetail.scenarios.reading.fields import Field
from dovetail.scenarios.reading.report import Diagnostics
from dovetail.scenarios.reading.syntax import parse
from dovetail.scenarios.reading.units import SpellingError, parse_duration, parse_quantity, parse_time
from tests.support import read_manifests

# Its suffix keeps `dovetail gate` from finding it.
EVERYTHING = Path(__file__).with_name("everything.yaml.txt")
TEXT = EVERYTHING.read_text()
DOCUMENTS = [tree.root.as_data() for tree in parse(TEXT.encode(), "")]

ODD_VALUES = [None, True, -1, 0, 1.5, 10**30, "", "x", "${X}", "Pod/db", "a/b/c", "\u00b2", [], [None], ["x"], [[]], {}]
ODD_VALUES += [{"x": None}, [{}], {"$patch": "delete"}]
REMOVED = object()

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def paths_in(value, above=()):
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path for step, below in steps for path in [(*above, step), *paths_in(below, (*above, step))]]


def changed(value, path, new):
    copy = value.copy()
    if len(path) > 1:
        copy[path[0]] = changed(value[path[0]], path[1:], new)
    elif new is REMOVED:
        del copy[path[0]]
    else:
        copy[path[0]] = new
    return copy


def with_one_value_changed(value):
    return st.builds(changed, st.just(value), st.sampled_from(paths_in(value)), st.sampled_from([REMOVED, *ODD_VALUES]))


@st.composite
def mistyped(draw, *originals):
    text = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        typed = draw(st.text("019-+.,/*?eEmhi%:&!|>'\"#{}[]\\ \t\n\x00\u0663\u2028", max_size=3))
        text = text[:at] + typed + text[at + draw(st.integers(0, 3)) :]
    return text


def save(file, documents):
    file.write_text("\n---\n".join(map(json.dumps, documents)))


def problems_of(read, *arguments, **options):
    try:
        result = read(*arguments, **options)
    except BadInput as error:
        assert error.problems  # noqa: PT017
        return error.problems
    hash(result.scenario if read is load else result.objects)
    return ()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("mutations") / "case.yaml"


def test_the_original_is_valid(file):
    save(file, DOCUMENTS)
    assert load(file).scenario == load(EVERYTHING).scenario
    assert load(file, variant="other").scenario == load(EVERYTHING, variant="other").scenario


@seeded
@given(with_one_value_changed(DOCUMENTS), st.sampled_from([None, "other"]))
def test_a_scenario_with_a_value_changed(file, documents, variant):
    save(file, documents)
    assert all(each.file for each in problems_of(load, file, variant=variant))


@seeded
@given(with_one_value_changed(DOCUMENTS[1:]))
def test_manifests_with_a_value_changed(file, documents):
    save(file, documents)
    assert all(each.file and each.line for each in problems_of(read_manifests, [file]))


@seeded
@given(mistyped(TEXT))
def test_a_mistyped_scenario(file, text):
    file.write_text(text, encoding="utf-8")
    assert all(each.file for each in problems_of(load, file))


@seeded
@given(with_one_value_changed({"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "c", "operator": "Exists"}]}))
def test_a_changed_selector_can_always_be_evaluated(written):
    selector = read_label_selector(Field(parse(json.dumps(written).encode(), "f")[0].root, Diagnostics()))
    assert selects(selector, {"a": "b", "c": "1"}) in (True, False)


@pytest.mark.parametrize(
    ("parser", "originals"),
    [
        (parse_quantity, ("500m", "1.5Gi", "1e3")),
        (parse_duration, ("1h30m", "0.5s")),
        (parse_time, ("2024-01-01T18:00", "2024-01-01 18:00:00+02:00")),
        (parse_schedule, ("0 9 * * mon-fri", "*/5 1-3,7 1 jan ?", "@daily")),
    ],
)
@seeded
@given(data=st.data())
def test_a_mistyped_value_is_parsed_or_refused_with_a_reason(parser, originals, data):
    try:
        answer = parser(data.draw(mistyped(*originals)))
    except (SpellingError, BadSchedule) as error:
        answer = error.args[0]
    assert answer not in (None, "")
