"""Judging a case by running the whole model, with no pauses or stale reads. Its assertions become invariants."""

from unittest.mock import patch

from attrs import evolve

from dovetail.properties.views import VIEWS, Column, ListOf, Scalar
from tests import support
from tests.upstream.cases import scenario

# Upstream asserts on the types that a claim asks for. Users' invariants cannot see them.
_TYPES = Column(
    ListOf(Scalar.TEXT), lambda _, claim: [each.name for each in claim.request.types] if claim.request else []
)
_CLAUSES = {
    "nodes": "nodes.size() == {0} && claims.filter(c, c.node == '').size() == 0",
    "commands": "commands.size() == {0}",
    "kept": "nodes.exists(n, n.name == '{0}' && !n.deleting) && !claims.exists(c, c.name == '{0}' && c.deleting)",
    "gone": "!nodes.exists(n, n.name == '{0}') && !claims.exists(c, c.name == '{0}')",
    "cel": "{0}",
}


def _expressions(clauses):
    for key, values in clauses.items():
        for value in values if isinstance(values, list) else [values]:
            yield _CLAUSES[key].format(value)


def load(case):
    invariants = [
        {"name": f"{moment} {number}", "expression": text, "when": "settled" if moment == "then" else "always"}
        for moment in ("then", "always", "reaches")
        for number, text in enumerate(_expressions(case.get(moment, {})))
    ]
    with patch.dict(VIEWS["claims"].columns, types=_TYPES):
        return scenario(
            case,
            bounds={"pauses": 0, "staleReads": 0, "faults": case.get("faults", {})},
            invariants=invariants,
            check=[*(each["name"] for each in invariants), *case.get("check", ())],
        )


def disagreements(case):
    loaded, unreached = load(case), {}

    def watched(invariant):
        """An invariant that always holds, and notes whether its expression was ever true."""
        unreached[invariant.name] = invariant.test.expression

        def test(views):
            if invariant.name in unreached and invariant.test(views):
                del unreached[invariant.name]
            return True

        return evolve(invariant, test=test)

    invariants = tuple(
        watched(each) if each.name.startswith("reaches") else each for each in loaded.scenario.invariants
    )
    loaded = evolve(loaded, scenario=evolve(loaded.scenario, invariants=invariants))
    with patch.dict(VIEWS["claims"].columns, types=_TYPES):
        run = support.run(loaded, seeds=range(case["sampled"]) if "sampled" in case else None)
    if "then" in case and not run.outcomes:
        yield "no run settles"
    for each in run.properties:
        if each.trace:
            yield "\n  ".join([f"{each.name}: {each.message}", *support.story(each)])
        elif each.verdict != "holds" and "sampled" not in case:
            yield f"{each.name}: {each.message}"
    yield from (f"no state has {expression}" for expression in unreached.values())
