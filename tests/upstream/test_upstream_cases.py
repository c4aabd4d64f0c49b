"""Karpenter's own tests, restated.

Each suite's specs are cut, in file order, into stretches as long as its `stride`. The case is the first spec of each
stretch that a scenario can express, chosen from upstream's text before it is run. A table of specs gives its first
entry. The suites for static pools, `Balanced`, cluster state, expiration and garbage collection are not sampled.

Assertions on metrics, events and messages are dropped. Upstream's fake instance types have one operating system each,
and are offered in every zone, on demand and as spot.
"""

import re
from math import ceil

import pytest

from tests.upstream import cases, passes, runs
from tests.upstream.cases import CASES, SUITES

_JUDGES = {"passes": passes, "runs": runs}


def _marked(case):
    known = [pytest.mark.xfail(reason=case["differs"], strict=True, raises=AssertionError)] if "differs" in case else []
    return pytest.param(case, id=case["id"], marks=known)


@pytest.mark.parametrize("case", [_marked(case) for case in CASES])
def test_the_model_agrees_with_upstream(case):
    found = list(_JUDGES[case["judge"]].disagreements(case))
    assert not found, "\n".join([case["spec"], *found])


@pytest.mark.parametrize("case", [pytest.param(case, id=case["id"]) for case in CASES if "control" in case])
def test_a_case_fails_without_its_cause(case):
    assert list(_JUDGES[case["judge"]].disagreements({**case, **case["control"]}))


def test_each_stretch_has_a_case_or_is_passed_over():
    for suite in SUITES:
        taken, passed_over = len(suite["cases"]), sum(map(len, suite.get("passedOver", {}).values()))
        assert taken <= ceil(suite["specs"] / suite["stride"]) <= taken + passed_over


def test_every_key_is_described():
    """The judges pass over a key that they do not know, so a misspelt one would assert nothing."""
    described = {"id", *re.findall(r"`(\w+)`", cases.__doc__)}
    parts = (part for case in CASES for part in (case, case.get("control", {}), *case.get("passes", ())))
    assert {key for part in parts for key in part} <= described
