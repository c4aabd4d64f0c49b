"""A dead end says why nothing happens, and a run that holds says how it ends."""

import json

import pytest
from attrs import evolve

from dovetail.reports.console.gate import gate_lines
from dovetail.reports.console.run import run_lines
from dovetail.reports.formats import FORMATS
from dovetail.reports.json_reader import read_report
from dovetail.reports.report import Report
from dovetail.reports.wording import ending
from tests.support import node, pdb, pool, run, scenario, workload

WEB, POOL = "Deployment/web", "NodePool/default"
SOON = {"consolidateAfter": "0s"}
TERM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
PREFERS = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": TERM}]}
REQUIRES = {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}
APART = "spec.template.spec.affinity.podAntiAffinity"


def web(cpu=1, **spec):
    return workload(replicas=2, cpu=cpu, **spec)


@pytest.mark.parametrize(
    ("disruption", "documents", "culprit", "field", "words"),
    [
        (SOON, [web(), pdb(minAvailable=2)], "PodDisruptionBudget/web", "spec.minAvailable", "allows no eviction"),
        (
            SOON,
            [web(annotations={"karpenter.sh/do-not-disrupt": "true"})],
            WEB,
            "spec.template.metadata.annotations",
            "do-not-disrupt",
        ),
        (SOON, [web(affinity={"podAntiAffinity": PREFERS})], WEB, APART, "preferred pod anti-affinity"),
        (SOON, [web(affinity={"podAntiAffinity": REQUIRES})], WEB, APART, "kept off the other nodes"),
        (SOON, [web(cpu=3)], POOL, "spec.template.spec.requirements", "no cheaper one"),
        ({}, [web()], POOL, "spec.disruption.consolidateAfter", "Never"),
        (
            SOON | {"consolidationPolicy": "WhenEmpty"},
            [web()],
            POOL,
            "spec.disruption.consolidationPolicy",
            "not empty",
        ),
        (SOON | {"budgets": [{"nodes": "0"}]}, [web()], POOL, "spec.disruption.budgets", "budget 0"),
    ],
)
def test_a_dead_end_says_once_what_keeps_the_nodes(disruption, documents, culprit, field, words):
    keys = {"nodes": [node("a", WEB), node("b", WEB)], "check": [{"settles-at": {"nodes": {"default": 1}}}]}
    (result,) = run(scenario(pool(disruption=disruption), *documents, bounds={"total": 0}, **keys)).properties
    (step,) = result.trace.steps[result.trace.loop :]
    assert (step.actor, step.summary) == ("disruption", "does not consolidate a, b")
    (blocker,) = (each for each in step.blockers if words in each.message)
    assert (blocker.object, blocker.field) == (culprit, field)
    assert blocker.place.line > 1


def test_a_preference_is_not_blamed_where_the_pods_would_not_fit_anyway():
    keys = {"nodes": [node("a", WEB), node("b", WEB)], "check": [{"settles-at": {"nodes": {"default": 1}}}]}
    loaded = scenario(pool(disruption=SOON), web(cpu=3, affinity={"podAntiAffinity": PREFERS}), **keys)
    assert [each.object for each in run(loaded).properties[0].trace.steps[-1].blockers] == [POOL]


def at_its_limit():
    loaded = scenario(pool(limits={"cpu": 4}), workload(replicas=3), nodes=[node("a", WEB)], check=["pods-scheduled"])
    return run(loaded)


def test_a_run_that_holds_sums_up_its_end():
    found = at_its_limit()
    assert ending(found) == [
        "The cluster settles with 1 node at $0.200 an hour.",
        "2 pods of Deployment/web stay pending (default: all instance types exceed its limits).",
    ]
    (blocker,) = found.settled.pending[0].blockers
    assert (blocker.object, blocker.field) == (POOL, "spec.limits")
    for lines in (run_lines(found, 200), gate_lines([found], 200)):
        assert any("stay pending" in line.plain for line in lines)


@pytest.mark.parametrize("format_", ["html", "junit", "sarif", "markdown"])
def test_every_format_tells_of_pods_that_stay_pending(format_):
    assert "stay pending" in FORMATS[format_](Report(runs=(at_its_limit(),)))


def test_the_summary_is_saved():
    found = at_its_limit()
    text = FORMATS["json"](Report(runs=(found,)))
    assert json.loads(text)["runs"][0]["settled"]["pending"][0]["most"] == 2
    assert read_report(text).runs[0].settled == found.settled


def test_a_taint_is_named_as_the_field_that_keeps_a_pod_pending():
    tainted = pool(template={"taints": [{"key": "gpu", "effect": "NoSchedule"}]})
    (pending,) = run(scenario(tainted, workload(), check=["pods-scheduled"])).settled.pending
    assert [each.field for each in pending.blockers] == ["spec.template.spec.taints"]


def test_a_summary_of_a_search_that_was_cut_short_says_so():
    found = at_its_limit()
    partial = evolve(found, settled=evolve(found.settled, complete=False, most_nodes=3, most_cost=1.5))
    assert ending(partial)[0] == (
        "In the runs that were searched, the cluster settles with 1 to 3 nodes at $0.200 to $1.50 an hour."
    )
