"""Running a comparison over seeded cases, and keeping the real answers for the tests that check the comparison."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import yaml
from attrs import define, field
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.support import read_manifests

_SEED = int(os.environ.get("DOVETAIL_CONFORMANCE_SEED", "1"))
_ROUNDS = 10
_SETTINGS = settings(
    deadline=None,
    database=None,
    phases=(Phase.generate, Phase.shrink),
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)


@define
class Sample:
    answers: dict = field(factory=dict)
    """Each distinct case that agreed, with what the real programs made of it, by the case's `repr`."""
    disagreement: AssertionError | None = None

    @property
    def agreed(self):
        """Pairs of a case and its real answer. Fails with the smallest disagreement, if there was one."""
        if self.disagreement:
            pytest.fail(
                "\n".join([str(self.disagreement), *getattr(self.disagreement, "__notes__", ())]), pytrace=False
            )
        return list(self.answers.values())

    def report(self, title, outcomes):
        """Count the outcomes of all cases. `pytest -s` shows the counts."""
        counts = Counter(outcome for case, answer in self.agreed for outcome in outcomes(case, answer))
        print(f"\n{len(self.answers)} {title}", *(f"{n:7} {name}" for name, n in sorted(counts.items())), sep="\n")
        return counts


def compare(cases, ask_real, check_model, *, count, examples=()):
    """Try the examples and at least `count` distinct random cases.

    `check_model(case, answer)` asserts that the model gives the answer which `ask_real(case)` got.
    """
    sample = Sample()

    def agree(case):
        if repr(case) not in sample.answers:
            answer = ask_real(case)
            check_model(case, answer)
            sample.answers[repr(case)] = case, answer

    try:
        for each in examples:
            agree(each)
        # Hypothesis repeats some cases, so a further round makes up the number.
        for attempt in range(_ROUNDS):
            if (missing := count + len(examples) - len(sample.answers)) > 0:
                options = settings(_SETTINGS, max_examples=missing + 10)
                seed(_SEED * _ROUNDS + attempt)(options(given(case=cases)(agree)))()
    except AssertionError as error:
        sample.disagreement = error
    return sample


def some(*values):
    """One of the values. Repeat one to make it likelier."""
    return st.sampled_from(values)


def read(documents):
    """What our manifest reader makes of these, by name."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "manifests.yaml")
        path.write_text(yaml.dump_all(documents, Dumper=_Dumper))
        return {each.name: each for each in read_manifests([path]).objects} if documents else {}


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):
    def ignore_aliases(self, data):
        return True
