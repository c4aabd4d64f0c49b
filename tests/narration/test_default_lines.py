"""Any write gets a line, whatever its kind and its controller."""

import pytest
from attrs import frozen

from dovetail.controllers.disruption.conditions import RECENT_EVENTS
from dovetail.controllers.objects.kinds import NODES, PODS, POOLS
from dovetail.controllers.objects.labels import Labels
from dovetail.controllers.objects.pools import NodePool, NodeTemplate
from dovetail.explorer.runtime.kinds import Home, Kind, Resource
from dovetail.explorer.runtime.monitors import Attempt, Change, Record
from dovetail.explorer.runtime.view import WORLD
from dovetail.explorer.runtime.writes import Assign, Result
from dovetail.narration.moment import Moment
from dovetail.narration.naming import ReaderNames
from dovetail.narration.steps import StepTeller


@frozen
class Widget(Resource):
    size: int = 1


class Empty(dict):
    config = None


WIDGETS = Kind("Widget", Home.API)
SEEN = Kind("seen widget", Home.MEMORY, process="operator")
RELABELLED = NodePool("w", NodeTemplate(labels=Labels({"tier": "gold"})))


def crowded(tier):
    """With more labels than fit in a line."""
    labels = {f"example.com/label-{number}": "same" for number in range(10)}
    return NodePool("w", NodeTemplate(labels=Labels({**labels, "tier": tier})))


@pytest.mark.parametrize(
    ("kind", "before", "after", "summary", "fields"),
    [
        (WIDGETS, None, Widget("w"), "creates Widget w", [("exists", "no", "yes")]),
        (WIDGETS, Widget("w"), Widget("w", 2), "updates Widget w", [("size", "1", "2")]),
        (WIDGETS, Widget("w"), Widget("w", deleting=True), "deletes Widget w", [("deleting", "no", "yes")]),
        (POOLS, NodePool("w"), RELABELLED, "updates NodePool w", [("template.labels.tier", "none", "gold")]),
        (POOLS, crowded("gold"), crowded("iron"), "updates NodePool w", [("template.labels.tier", "gold", "iron")]),
        (SEEN, None, True, "notes seen widget w", [("exists", "no", "yes")]),
    ],
)
def test_a_write_that_its_kind_has_no_words_for_is_told(kind, before, after, summary, fields):
    truth = Empty({NODES: {}, PODS: {}})
    attempt = Attempt(Assign(kind, "w", after), Result(), Change(kind, "w", before, after))
    record = Record(("operator", ""), "operator", False, (attempt,))
    (line,) = StepTeller(record, Moment(truth, truth), "operator", ReaderNames(truth, {}), []).lines
    assert (line.step.summary, line.step.folded) == (summary, kind is SEEN)
    assert [(each.field, each.before, each.after) for each in line.step.writes[0].fields] == fields


def test_a_wait_of_karpenters_is_told_as_a_change_to_its_memory():
    truth, kind = Empty({NODES: {}, PODS: {}}), RECENT_EVENTS
    attempt = Attempt(Assign(kind, "a", None), Result(), Change(kind, "a", True, None))
    record = Record(("pod event interval", "a"), WORLD, False, (attempt,))
    (line,) = StepTeller(record, Moment(truth, truth), "pod event interval", ReaderNames(truth, {}), []).lines
    assert (line.step.process, line.step.writes[0].store) == ("Karpenter", "memory")
