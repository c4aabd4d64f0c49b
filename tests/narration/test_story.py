"""What a trace records beside its sentences."""

from functools import cache

import pytest
from attrs import astuple

from dovetail.controllers.objects.kinds import NODES, PODS
from dovetail.controllers.objects.remarks import listed
from dovetail.narration.fields import differences
from dovetail.narration.naming import ReaderNames
from dovetail.scenarios.finding import bundled
from dovetail.scenarios.loader import load
from tests.support import node, pool, run, scenario, story, workload


@cache
def trace_of(name):
    return next(each.trace for each in run(load(bundled()[name])).properties if each.trace)


def step_that(trace, words):
    return next(step for step in trace.steps if words in step.summary)


def beliefs(step):
    return [(each.source, each.kind, each.name, each.field, each.saw, each.true) for each in step.beliefs]


def cluster_after(trace, last):
    objects = {(each.kind, each.name): each for each in trace.start}
    for step in trace.steps[: trace.steps.index(last) + 1]:
        objects |= {(each.kind, each.name): each for each in step.changed}
    return {key: each for key, each in objects.items() if each.phase != "gone"}


def figures(chart):
    return {series.name: series.values for series in chart.series}


def test_each_write_of_one_reconcile_has_its_own_picture_and_figures():
    trace = trace_of("node-limit-batch")
    first, second = trace.steps[2:]
    assert [(each.store, each.verb, each.kind, each.name) for each in first.writes] == [
        ("api", "create", "NodeClaim", "default-1")
    ]
    assert [(each.name, each.phase, each.parent) for each in second.changed] == [
        ("default-2", "not launched", "default")
    ]
    (chart,) = trace.charts
    assert figures(chart) == {"NodeClaims": (0, 0, 0, 1, 2), "as Karpenter counts": (0,) * 5, "limit": (1,) * 5}
    assert (beliefs(first), beliefs(second)) == ([], [("usage", "NodePool", "default", "nodes", "0", "1")])


def test_a_merged_sentence_keeps_the_writes_of_each_part():
    assert {each.name for each in trace_of("node-limit-batch").steps[0].writes} == {"web-1", "web-2"}


def test_a_stale_cluster_state_is_set_beside_the_truth_for_those_who_read_it():
    trace = trace_of("pipelined-overrun")
    stale = next(step for step in trace.steps if step.departure)
    missed = ("clusterState", "NodeClaim", stale.writes[0].name, "deleting", "no", "yes")
    gates = [step for step in trace.steps if "passes the termination gate" in step.summary]
    assert (beliefs(gates[0]), beliefs(stale), beliefs(gates[1])[0]) == ([], [missed], missed)
    assert not any(step.beliefs for step in trace.steps if step.actor in ("lifecycle", "kubelet", "termination"))
    last = {name: values[-1] for name, values in figures(trace.charts[0]).items()}
    assert (last["deleting or NotReady"], last["as Karpenter counts"], last["budget"]) == (3, 2, 2)
    nodes = cluster_after(trace, trace.steps[-1])
    assert [nodes["Node", name].phase for name in "abx"] == ["deleting", "deleting", "not ready"]


def test_a_stale_cache_is_set_beside_the_truth_until_it_catches_up():
    trace = trace_of("lost-create-reply")
    assert beliefs(step_that(trace, "creates NodeClaim default-2")) == [
        ("cache", "NodeClaim", "default-1", "exists", "no", "yes")
    ]
    assert beliefs(trace.steps[-1]) == []


def test_a_paused_reconcile_is_shown_what_changed_behind_its_back():
    trace = trace_of("empty-node-race")
    assert beliefs(step_that(trace, "decides to remove")) == []
    assert beliefs(step_that(trace, "taints Node idle")) == [("pause", "Pod", "web", "exists", "no", "on idle")]


def test_with_no_stale_read_karpenter_counts_disruption_rightly_at_every_sentence():
    assert "as Karpenter counts" not in figures(trace_of("empty-node-race").charts[-1])


def test_a_fault_that_always_strikes_is_named_and_never_folded_but_is_no_departure():
    launches = [step for step in trace_of("launch-loop").steps if step.summary.startswith("launches")]
    assert {(step.fault, step.folded, step.departure) for step in launches} == {("neverRegisters", False, None)}


def test_a_machine_keeps_its_name_through_its_phases():
    steps = trace_of("launch-loop").steps
    phases = [each.phase for step in steps for each in step.changed if each.name == "default-1"]
    assert phases == ["not launched", "booting", "deleting", "terminating", "terminated", "gone"]


def test_a_refused_write_is_recorded_with_its_status():
    (write,) = step_that(trace_of("blocked-drain"), "fails to evict").writes
    assert (write.kind, write.status, write.fields) == ("Pod", "refused", ())


def test_memory_is_charted_in_gib_and_the_launch_that_overruns_it_is_open():
    loaded = scenario(pool(limits={"memory": "20Gi"}), workload(replicas=2), behaviors={"softLimits": True})
    trace = next(each.trace for each in run(loaded).properties if each.name == "resources-within-limit")
    lines = figures(trace.charts[0])
    assert (lines["launched"][-1], lines["limit"][-1]) == (32, 20)
    assert [step.folded for step in trace.steps if step.summary.startswith("launches")] == [False, False]


def test_a_limit_is_charted_by_the_count_that_its_property_uses():
    broken = [each for each in run(load(bundled()["node-limit-three-counts"])).properties if each.trace]
    assert len(broken) > 1
    assert {figures(each.trace.charts[0])["NodeClaims"][-1] for each in broken} == {2}


def test_a_run_says_which_controllers_acted_and_which_faults_struck():
    found = run(load(bundled()["launch-loop"]))
    assert found.faults_struck == ("neverRegisters",)
    assert {"provisioner", "lifecycle"} <= set(found.actors)
    assert "kubelet" not in found.actors


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"removes {listed(['<machine 0>', '<machine 1>'])}, and waits", "removes n2, n10, and waits"),
        (f"{listed(['<machine 0>', '<machine 1>', 'db'])} wait", "db, n2, n10 wait"),
        ("moves a pod from <machine 0>, <machine 1> being full", "moves a pod from n10, n2 being full"),
        (listed(["<machine 0>", *(f"p{each}" for each in range(20))]), "n10, p0, p1 and 18 more"),
    ],
)
def test_a_list_is_sorted_by_the_names_that_the_reader_sees(text, told):
    names = ReaderNames({NODES: {"db": None}, PODS: {}}, {"<machine 0>": "n10", "<machine 1>": "n2"})
    assert names(text) == told


def test_a_flag_that_one_copy_lacks_is_no():
    assert list(map(astuple, differences({"marked Drifted": "yes"}, {"marked Launched": "yes"}))) == [
        ("marked Drifted", "yes", "no"),
        ("marked Launched", "no", "yes"),
    ]


@pytest.mark.parametrize(
    ("budget", "why"),
    [
        ({"nodes": "1"}, "budget 1, 1 in use; NotReady or deleting: sick"),
        ({"nodes": "5", "schedule": "0 0 * * 7", "duration": "1h"}, "cannot parse the schedule `0 0 * * 7`"),
    ],
)
def test_a_rollout_that_a_budget_holds_says_what_closed_it(budget, why):
    nodes = [node("old", drifted=True), node("sick", ready=False)]
    loaded = scenario(pool(disruption={"budgets": [budget]}), nodes=nodes, check=["drift-completes"])
    assert why in story(run(loaded).properties[0])[-1]


def test_several_unlaunched_claims_are_told_in_the_plural():
    loaded = scenario(pool(limits={"nodes": 2}), workload(replicas=3), check=["nodes-within-limit"])
    assert "default-1, default-2 have not launched" in story(run(loaded).properties[0])[-1]


def test_what_a_restart_cuts_short_is_not_folded():
    assert not step_that(trace_of("restart-during-launch"), "launches an instance").folded


def test_a_pause_says_what_it_comes_before():
    pause = step_that(trace_of("stranded-claim"), "pauses").departure
    assert pause.summary == "others run before it can update cluster state"
