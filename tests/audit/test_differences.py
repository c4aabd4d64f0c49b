"""What the trace of a finding says of its reduced cluster."""

from tests import audited
from tests.audited import deployment, pdb, pool
from tests.repositories import write

audit = audited.audit


def test_a_cited_scenario_says_how_it_differs_from_the_manifests(audit):
    write({"all.yaml": (pool(), deployment(replicas=3), deployment("other"), pdb(minAvailable=3))})
    result = audit("all.yaml")
    (reduction,) = result.report["audit"]["scenarioReductions"]
    assert reduction["scenario"] == result.findings[0]["scenario"]
    assert {
        "Deployment/web: 1 replica here, in place of 3",
        "PodDisruptionBudget/web: minAvailable 1 here, in place of minAvailable 3",
        "left out: 1 other workload",
    } <= set(reduction["changes"])
