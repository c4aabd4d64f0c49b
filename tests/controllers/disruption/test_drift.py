import pytest

from dovetail.controllers.disruption.commands import COMMANDS
from tests.controllers.clusters import (
    DRIFTED,
    PROTECTED,
    RUNNING,
    SIZES,
    WEB,
    broken,
    disrupts,
    ends,
    judged,
    last_steps,
    only,
    settled,
)
from tests.support import node, pdb, pool, scenario, verdicts, workload

OFFICE_HOURS = {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}


def budgeted(*budgets):
    return pool(disruption={"budgets": list(budgets)})


def patch_pool(**spec):
    return {"patch": {"NodePool/default": {"spec": spec}}}


def types_in(*names):
    requirement = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": list(names)}
    return patch_pool(template={"spec": {"requirements": [requirement]}})


@pytest.mark.parametrize("behaviors", [{}, {"pipelinedBudgets": True}])
def test_a_healthy_rollout_breaks_nothing_within_the_default_bounds(behaviors):
    assert not broken(pool(), workload(), nodes=DRIFTED, behaviors=behaviors, bounds={})


@pytest.mark.parametrize(
    ("event", "drifts"),
    [
        ({"drift": "Node/a"}, True),
        (patch_pool(template={"metadata": {"labels": {"team": "web"}}}), True),
        (types_in("large"), True),
        (types_in("medium", "large"), False),
        (patch_pool(weight=5), False),
    ],
)
def test_what_drifts_a_node(event, drifts):
    assert disrupts(pool(), workload(), nodes=RUNNING, instanceTypes=SIZES, events=[event]) == drifts


def test_the_replacement_meets_the_new_requirements():
    assert ends(pool(), workload(), nodes=RUNNING, instanceTypes=SIZES, events=[types_in("large")]) == {"large"}


def test_a_full_pool_can_still_replace_a_node():
    assert not broken(pool(limits={"cpu": 4, "nodes": "1"}), workload(), nodes=DRIFTED)


def test_refusing_at_the_limit_stops_that_and_leaves_no_lasting_taint():
    found = broken(pool(limits={"cpu": 4}), workload(), nodes=DRIFTED, behaviors={"limitComparison": "reaches"})
    assert found == {"drift-completes"}


@pytest.mark.parametrize(
    ("budgets", "clock", "starts"),
    [
        ([OFFICE_HOURS], "2024-01-01T12:00", False),
        ([OFFICE_HOURS], "2024-01-01T17:00", True),
        ([OFFICE_HOURS], "2024-01-06T12:00", True),
        ([{"nodes": "0", "reasons": ["Empty"]}], "2024-01-01T12:00", True),
        ([{"nodes": "5"}, {"nodes": "0", "reasons": ["Drifted"]}], "2024-01-01T12:00", False),
        ([{"nodes": "1%"}], "2024-01-01T12:00", True),
        ([{"nodes": "5", "reasons": ["Empty"], "schedule": "61 * * * *", "duration": "1h"}], "2024-01-01T12:00", False),
    ],
)
def test_the_smallest_active_budget_decides_and_a_bad_schedule_shuts_all(budgets, clock, starts):
    assert disrupts(budgeted(*budgets), workload(), nodes=DRIFTED, clock=clock) == starts


def test_a_rollout_goes_on_when_the_clock_leaves_the_window():
    assert not broken(budgeted(OFFICE_HOURS), workload(), nodes=DRIFTED, events=[settled(clock="2024-01-01T18:00")])


def test_a_node_that_is_not_ready_uses_up_the_budget():
    assert broken(pool(), workload(), nodes=[*DRIFTED, node("x", ready=False)]) == {"drift-completes"}


@pytest.mark.parametrize(("template", "starts"), [({}, False), ({"terminationGracePeriod": "1h"}, True)])
@pytest.mark.parametrize("blocked", [(workload(annotations=PROTECTED),), (workload(), pdb(maxUnavailable=0))])
def test_only_a_grace_period_lets_drift_past_a_blocking_pod(template, starts, blocked):
    assert disrupts(pool(template=template), *blocked, nodes=DRIFTED) == starts


def test_do_not_disrupt_with_a_duration_runs_out():
    assert not broken(pool(), workload(annotations={"karpenter.sh/do-not-disrupt": "10m"}), nodes=DRIFTED)


def test_a_pdb_paces_the_rollout_and_is_kept():
    web = workload(cpu=1, replicas=2)
    assert not broken(pool(), web, pdb(maxUnavailable=1), nodes=[node("a", WEB, WEB, drifted=True)])


@pytest.mark.parametrize("fault", ["writeError", "lostReply", "noCapacity", "launchError", "neverRegisters"])
def test_a_rollout_survives_one_fault(fault):
    assert not broken(pool(), workload(), nodes=DRIFTED, bounds=only(**{fault: 1}))


def test_a_rollout_ends_though_no_patch_of_a_node_is_ever_answered():
    """The retry of a taint reads that it is there, and so does the next pass that registers or initializes a Node."""
    bounds = only(lostReply={"times": "always", "verb": "patch", "kind": "Node"})
    assert judged("drift-completes", pool(), workload(), nodes=DRIFTED, bounds=bounds).verdict == "holds"


def test_a_restart_loses_the_command_and_the_rollout_still_ends():
    found = broken(pool(), workload(), nodes=DRIFTED, bounds=only(restart=1))
    assert found == {"one-instance-per-claim", "no-leaked-instance"}


def test_a_replacement_that_never_initializes_costs_no_node():
    found = broken(pool(), workload(), nodes=DRIFTED, bounds=only(neverReady="always"))
    assert found == {"drift-completes", "no-leaked-instance"}


@pytest.mark.parametrize("field", ["taints", "startupTaints"])
def test_listing_taints_in_another_order_is_not_drift(field):
    taints = [{"key": key, "effect": "NoSchedule"} for key in ("a", "b")]
    events = [patch_pool(template={"spec": {field: taints[::-1]}})]
    assert not disrupts(pool(template={field: taints}), nodes=[node("a")], events=events)


@pytest.mark.parametrize(("stale_reads", "verdict"), [(0, "holds"), (1, "violated")])
def test_a_node_chosen_again_right_after_the_clean_up_can_miss_its_taint(stale_reads, verdict):
    bounds = {**only(restart=1), "staleReads": stale_reads}
    result = judged("taint-before-delete", pool(), nodes=[node("a", drifted=True)], bounds=bounds)
    assert result.verdict == verdict


def test_a_replacement_that_the_limit_always_refuses_does_not_stop_time():
    loaded = scenario(
        pool(limits={"cpu": 4}, disruption={"consolidateAfter": "10m"}),
        workload(),
        nodes=[node("a", "Deployment/web", drifted=True)],
        behaviors={"limitComparison": "reaches"},
        bounds={"total": 0},
        check=["drift-completes", "pods-scheduled"],
    )
    assert verdicts(loaded) == {"drift-completes": "violated", "pods-scheduled": "holds"}


@pytest.mark.parametrize(("kind", "queued"), [("Node", True), ("NodeClaim", False)])
def test_only_the_taint_outlasts_a_reply_that_is_always_lost(kind, queued):
    bounds = only(lostReply={"times": "always", "verb": "patch", "kind": kind})
    system, (step,) = last_steps(scenario(pool(), nodes=[node("a", drifted=True)], bounds=bounds), "disruption")
    assert bool(system.truth(step.target)[COMMANDS]) == queued


@pytest.mark.parametrize(("fault", "drifts"), [("writeError", False), ("lostReply", True)])
def test_a_new_template_drifts_no_node_until_the_hash_of_its_pool_is_written(fault, drifts):
    relabel = {"patch": {"NodePool/default": {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}}}}
    bounds = only(**{fault: {"times": "always", "kind": "NodePool"}})
    assert disrupts(pool(), nodes=[node("a")], events=[relabel], bounds=bounds) == drifts
