import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.controllers.objects.labels import ZONE, selects
from dovetail.controllers.scheduling.drift import meets_requirements
from dovetail.controllers.scheduling.requirements import conflict, of_labels, of_selector
from tests.controllers.scheduling.builders import pool, where

VALUES = ["1", "2", "3", "x"]
expressions = st.one_of(
    st.builds(
        lambda operator, values: where("k", operator, *values),
        st.sampled_from(["In", "NotIn"]),
        st.lists(st.sampled_from(VALUES), min_size=1, max_size=3),
    ),
    st.builds(where, st.just("k"), st.sampled_from(["Exists", "DoesNotExist"])),
    st.builds(where, st.just("k"), st.sampled_from(["Gt", "Lt", "Gte", "Lte"]), st.sampled_from(VALUES[:3])),
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(expressions, min_size=1, max_size=3))
def test_combined_requirements_allow_the_values_that_every_expression_matches(parts):
    selector = sum(parts, ())
    for value in VALUES:
        assert of_selector(selector)["k"].has(value) == selects(selector, {"k": value})


@pytest.mark.parametrize(
    ("selector", "satisfied"),
    [
        (where("k", "NotIn", "x"), True),
        (where("k", "DoesNotExist"), True),
        (where("k", "In", "x"), False),
        (where("k", "Exists"), False),
        (where("k", "Gt", "1"), False),
    ],
)
def test_a_missing_label_satisfies_only_negative_operators_unless_its_key_is_open(selector, satisfied):
    assert (conflict(of_labels({}), of_selector(selector)) is None) == satisfied
    assert conflict(of_labels({}), of_selector(selector), frozenset("k")) is None


def test_a_contradiction_reads_as_does_not_exist():
    assert conflict(of_labels({}), of_selector(where("k", "In", "x") + where("k", "In", "y"))) is None


def test_a_conflict_names_the_key_and_both_sides():
    wanted = of_selector(where("k", "Gt", "2") + where("k", "Lt", "9"))
    assert conflict(of_labels({"k": "1"}), wanted) == "k must be at least 3 and at most 8, but is in [1]"


@pytest.mark.parametrize(("labels", "meets"), [({ZONE: "a", "other": "x"}, True), ({ZONE: "b"}, False), ({}, False)])
def test_a_claim_drifts_when_a_required_label_differs_or_is_missing(labels, meets):
    assert meets_requirements(pool(requirements=where(ZONE, "In", "a")), labels) == meets
