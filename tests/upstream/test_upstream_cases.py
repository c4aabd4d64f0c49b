"""Karpenter's own tests, restated. docs/upstream-tests.md gives the method."""

import pytest

from tests.upstream import passes, runs
from tests.upstream.cases import CASES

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
