"""docs/upstream-tests.md says what the case files hold."""

import re
from collections import Counter
from math import ceil
from pathlib import Path

from tests.upstream.cases import CASES, SUITES

PAGE = (Path(__file__).parents[2] / "docs" / "upstream-tests.md").read_text()


def _with(*keys, among=CASES):
    return [case for case in among if any(key in case for key in keys)]


def _first_try(cases):
    return len(cases) - len(_with("mended", "differs", "fixed", among=cases))


def test_the_totals():
    for text in (
        f"against {len(CASES)} cases",
        f"| Agreed at the first try | {_first_try(CASES)} |",
        f"| Agree since their restatement was mended | {len(_with('mended'))} |",
        f"| Known differences | {len(_with('differs'))} |",
        f"so {len(_with('repeats'))} cases repeat",
        f"except in {len(_with('sampled'))} large cases",
        f"So {len(_with('control'))} cases have a control",
    ):
        assert text in PAGE
    if fixed := _with("fixed"):
        assert f"| Agree since the model was corrected | {len(fixed)} |" in PAGE


def test_the_counts_by_suite():
    for suite in SUITES:
        cases, passed = suite["cases"], sum(map(len, suite.get("passedOver", {}).values()))
        assert f"| `{suite['file']}` | {suite['specs']} | {passed} | {len(cases)} | {_first_try(cases)} |" in PAGE
        assert len(cases) <= ceil(suite["specs"] / suite["stride"]) <= len(cases) + passed


def test_the_counts_by_reason():
    reasons = Counter(
        reason for suite in SUITES for reason, lines in suite.get("passedOver", {}).items() for _ in lines
    )
    assert {reason: int(count) for reason, count in re.findall(r"^\| `(\w+)` \| (\d+) \|", PAGE, re.M)} == reasons


def test_every_miss_is_listed():
    assert set(re.findall(r"`(\S+\.go:\d+)`", PAGE)) == {case["id"] for case in _with("mended", "differs", "fixed")}
    for case in _with("differs"):
        assert f"| `{case['id']}` | {case['differs']} |" in PAGE


def test_every_key_is_described():
    """The judges pass over a key that they do not know, so a misspelt one would assert nothing."""
    described = {"id", *re.findall(r"`(\w+)`", PAGE.partition("## The case files")[2])}
    parts = (part for case in CASES for part in (case, case.get("control", {}), *case.get("passes", ())))
    assert {key for part in parts for key in part} <= described
