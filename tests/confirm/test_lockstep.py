"""A model that is wrong must not get past real Karpenter. The model of another release stands in for a wrong one."""

import pytest
from attrs import evolve

from dovetail.checking.check import check
from dovetail.confirm.controls import control_for
from dovetail.confirm.job import confirm_run
from dovetail.confirm.trial import try_course
from dovetail.properties.catalog import properties_for
from dovetail.reports.confirmation import Confirmed
from dovetail.scenarios.loader import Overrides, load
from tests import support

pytestmark = pytest.mark.xdist_group("go")


def run_that_holds(loaded):
    description, course = control_for(loaded.scenario, properties_for(loaded.scenario)[0], inevitable=False)
    assert description.startswith("another order")
    return course


def test_a_write_that_the_model_alone_makes_is_a_divergence(program):
    loaded = load("node-limit-sequential")
    (result,) = confirm_run(check(loaded).run, loaded, build=lambda _: program("v1.11")).properties
    assert result.confirmation.result is Confirmed.DIVERGED
    assert result.trace.steps[result.confirmation.divergence.step].actor == "provisioner"


def test_a_reconcile_that_the_model_thinks_idle_is_run_all_the_same(program):
    """The model of v1.11 launches no second node, and says that the limit holds. Karpenter v1.10 does launch one."""
    course = run_that_holds(load("node-limit-sequential", overrides=Overrides(karpenter="v1.11")))
    assert try_course(program("v1.11"), course).violation is None
    assert try_course(program("v1.10"), course).violation == "NodePool default has 2 nodes; its limit is 1"


def test_a_confirmation_does_not_stand_if_its_control_fails(program, monkeypatch):
    holds = run_that_holds(load("node-limit-sequential", overrides=Overrides(karpenter="v1.11")))
    monkeypatch.setattr("dovetail.confirm.job.control_for", lambda *_, **__: ("a control", holds))
    loaded = load("node-limit-sequential")
    (result,) = confirm_run(check(loaded).run, loaded).properties
    assert (result.confirmation.result, result.confirmation.control.holds) == (Confirmed.DIVERGED, False)


def test_a_stranded_claim_heals_before_v1_13_in_the_model_and_on_the_real_controllers(program):
    assert set(support.verdicts(load("stranded-claim", overrides=Overrides(karpenter="v1.11"))).values()) == {"holds"}
    loaded = load("stranded-claim")
    results = confirm_run(check(loaded).run, loaded, version="v1.11").properties
    assert {each.confirmation.result for each in results} == {Confirmed.NOT_REPRODUCED}


def test_a_whole_rollout_with_daemons_and_a_pdb_stays_in_lockstep(program):
    loaded = support.scenario(
        support.pool(disruption={"consolidateAfter": "30s"}),
        support.workload(replicas=2),
        support.workload("agent", kind="DaemonSet", cpu="100m"),
        support.pdb(maxUnavailable=1),
        nodes=[support.node("old", "Deployment/web", count=2, drifted=True)],
        check=["drift-completes"],
    )
    course = run_that_holds(loaded)
    trial = try_course(program("v1.14"), course)
    assert (trial.difference, trial.violation, trial.followed) == (None, None, len(course.steps))


def test_a_free_run_waits_for_a_pod_that_takes_over_a_minute_to_be_ready(program):
    keys = {"nodes": [support.node("a", "Deployment/web")], "events": [{"delete": "Node/a"}]}
    slow = support.workload(annotations={"dovetail/ready-after": "90s"}), support.pdb(maxUnavailable=1)
    loaded = support.scenario(support.pool(), *slow, check=["termination-completes"], **keys)
    trial = try_course(program("v1.14"), evolve(run_that_holds(loaded), steps=()))
    assert (trial.failure, trial.violation) == (None, None)
    assert "deleted node" in {entry["msg"] for _, entry in trial.logs}
