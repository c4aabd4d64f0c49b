from datetime import UTC, datetime

import pytest

from dovetail.controllers.objects.scenario import (
    Finish,
    NodeEvent,
    NodeEventKind,
    RestartKarpenter,
    SetClock,
    SwitchFault,
)
from dovetail.explorer.runtime.bounds import Fault
from dovetail.volcano.objects import Queue

NODES = "nodes: [{name: a, pool: default, instanceType: medium}, {name: own, instanceType: medium}]\n"


def names(objects):
    return [each.name for each in objects]


@pytest.mark.parametrize(
    ("event", "action", "text"),
    [
        ("finish: po/db", Finish("Pod/db"), "lets Pod/db finish"),
        ("drift: Node/a", NodeEvent(NodeEventKind.DRIFT, "a"), "drifts Node/a"),
        ("expire: node/a", NodeEvent(NodeEventKind.EXPIRE, "a"), "expires Node/a"),
        ("interrupt: Node/own", NodeEvent(NodeEventKind.INTERRUPT, "own"), "interrupts Node/own"),
        ("notReady: Node/a", NodeEvent(NodeEventKind.NOT_READY, "a"), "makes Node/a NotReady"),
        ("ready: Node/a", NodeEvent(NodeEventKind.READY, "a"), "makes Node/a Ready"),
        ("delete: NodeClaim/a", NodeEvent(NodeEventKind.DELETE, "a", of_claim=True), "deletes NodeClaim/a"),
        ("restart: karpenter", RestartKarpenter(), "restarts Karpenter"),
        (
            "clock: 2024-01-01T20:00+02:00",
            SetClock(datetime(2024, 1, 1, 18, tzinfo=UTC)),
            "moves the clock to Monday 2024-01-01 18:00 UTC",
        ),
    ],
)
def test_each_simple_event(folder, event, action, text):
    (read,) = folder.load(f"{NODES}events: [{{{event}, when: settled}}]").scenario.events
    assert (read.action, read.text, read.settled) == (action, text, True)


def test_an_applied_object_is_not_there_at_the_start(folder):
    scenario = folder.load("events: [{apply: Pod/db}]").scenario
    (event,) = scenario.events
    assert "Pod/db" not in names(scenario.objects)
    assert (names(event.action.objects), event.action.create, event.settled) == (["Pod/db"], True, False)


def test_changes_accumulate(folder):
    scenario = folder.load("""
        events:
          - scale: {Deployment/web: 5}
          - patch: {Deployment/web: {spec: {template: {spec: {terminationGracePeriodSeconds: 1}}}}}
    """).scenario
    versions = [each for each in scenario.every_object if each.name == "Deployment/web"]
    assert [(each.replicas, each.template.grace_seconds) for each in versions] == [(2, 30), (5, 30), (5, 1)]
    assert [(each.text, each.action.create) for each in scenario.events] == [
        ("scales Deployment/web to 5", False),
        ("patches Deployment/web", False),
    ]


def test_an_object_that_is_deleted_first_is_there_at_the_start_and_comes_back_as_written(folder):
    events = "events: [{scale: {deploy/web: 5}}, {delete: deploy/web}, {apply: deploy/web}]"
    versions = [each for each in folder.load(events).scenario.every_object if each.name == "Deployment/web"]
    assert [each.replicas for each in versions] == [2, 5, 2]


@pytest.mark.parametrize(
    ("events", "said"),
    [
        ("{aply: Pod/db}", "did you mean `apply`?"),
        ("{when: settled}", "one event, not 0"),
        ("{apply: Pod/db, finish: Pod/db}", "one event, not 2"),
        ("{apply: Pod/db, when: later}", "anytime or settled"),
        ("{apply: Pod/db}, {apply: Pod/db}", "an earlier event"),
        ("{apply: Pod/db, force: true}", "only with `delete`"),
        ("{finish: Deployment/web}", "a bare pod"),
        ("{scale: Deployment/web}", "must map `Kind/name`"),
        ("{scale: {Deployment/web: many}}", "a whole number"),
        ("{scale: {Node/a: 2}}", "cannot act on a node"),
        ("{patch: {Node/a: {spec: {taints: []}}}}", "can be patched here"),
        ("{patch: {Node/a: {}, Pod/db: {}}}", "an event of its own"),
        ("{patch: {Node/b: {}}}", "not a starting node"),
        ("{patch: {Pod/db: {spec: {nodeSelector: {a: b}}}}}", "cannot change once a pod exists"),
        ("{patch: {NodePool/default: {spec: {weight: 0}}}}", "at least 1"),
        ("{patch: {Deployment/web: {spec: {template: {spec: {schedulerName: volcano}}}}}}", "PodGroups"),
        ("{drift: Node/b}", "not a starting node"),
        ("{drift: Node/own}", "no NodeClaim"),
        ("{clock: noon}", "a date and time"),
        ("{restart: volcano}", "must be karpenter"),
    ],
)
def test_an_event_that_is_refused(folder, events, said):
    assert said in folder.refusal(f"{NODES}events: [{events}]")


def test_a_priority_class_cannot_change(folder, make):
    high = make.of("scheduling.k8s.io/v1", "PriorityClass", "high", value=1)
    assert "cannot change during a run" in folder.refusal("events: [{delete: pc/high}]", high)


def test_switched_faults_and_forced_deletes(folder):
    events = "events: [{startFault: {noCapacity: {zone: a}}}, {stopFault: noCapacity}, {delete: Node/a, force: true}]"
    assert [each.action for each in folder.load(NODES + events).scenario.events] == [
        SwitchFault(Fault("noCapacity", None, {"zone": "a"}), on=True),
        SwitchFault(Fault("noCapacity", None), on=False),
        NodeEvent(NodeEventKind.DELETE, "a", force=True),
    ]


def test_the_default_queue_can_be_patched_without_being_written_down(folder):
    scenario = folder.load("events: [{patch: {Queue/default: {spec: {capability: {cpu: 2}}}}}]").scenario
    assert [bool(each.capability) for each in scenario.every_object if isinstance(each, Queue)] == [False, True]
