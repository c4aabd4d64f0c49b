"""Every scenario that ships gives the verdicts that it expects."""

from pathlib import Path

import pytest

from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load, variants_of
from tests.support import run

FILES = {**bundled(), "example": Path(__file__).parents[2] / "examples" / "rollout.yaml"}
RUNS = [(name, variant) for name, file in FILES.items() for variant in (None, *variants_of(file))]


@pytest.mark.parametrize(("name", "variant"), RUNS)
def test_each_verdict_is_as_expected(name, variant):
    results = run(load(FILES[name], variant=variant)).properties
    assert results
    assert {each.name: each.verdict for each in results} == {each.name: each.expected for each in results}


def test_a_batch_overruns_the_limit_in_four_steps_whatever_the_order():
    (overrun,) = run(load("node-limit-batch")).properties
    assert (len(overrun.trace.steps), overrun.inevitable) == (4, True)


@pytest.mark.parametrize("name", ["lost-create-reply", "zone-spread"])
def test_a_race_is_not_called_inevitable(name):
    assert {each.inevitable for each in run(load(name)).properties if each.trace} == {False}
