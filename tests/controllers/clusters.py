"""Small clusters, and ways of asking what becomes of them."""

from dovetail.checking.assembly.model import assemble
from dovetail.explorer.runtime.system import Runtime
from dovetail.narration.moment import departures_of
from tests.support import MEDIUM, node, run, scenario, story

WEB = "Deployment/web"
SMALL = {"name": "small", "cpu": 2, "memory": "8Gi", "price": 0.1}
LARGE = {"name": "large", "cpu": 8, "memory": "32Gi", "price": 0.3}
SIZES = [SMALL, MEDIUM, LARGE]
PLAIN = {"total": 0}
RUNNING = [node("a", WEB)]
DRIFTED = [node("a", WEB, drifted=True)]
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
EAGER = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}


def only(**faults):
    """Bounds that allow these faults and no other departure."""
    return {"pauses": 0, "staleReads": 0, "faults": faults}


def settled(**event):
    return {**event, "when": "settled"}


def _decided(documents, keys):
    found = run(scenario(*documents, **{"bounds": PLAIN, **keys}))
    assert [each.message for each in found.properties if each.verdict == "inconclusive"] == []
    return found


def broken(*documents, **keys):
    """The properties that are violated. Only plain runs are searched, unless `bounds` is given."""
    return {each.name for each in _decided(documents, keys).properties if each.verdict == "violated"}


def judged(check, *documents, **keys):
    """The result of one property."""
    (result,) = _decided(documents, {"check": [check], **keys}).properties
    return result


def told(check, *documents, **keys):
    """The counterexample to one property, as text."""
    return "\n".join(story(judged(check, *documents, **keys)))


def ends(*documents, describe=lambda each: each.instance_type, **keys):
    """Each way that the cluster settles: a word for each node, and `pending` for each pod without one."""
    found = _decided(documents, {"check": ["cluster-settles"], **keys})
    assert found.properties[0].verdict == "holds"
    return {" ".join([*sorted(map(describe, each.nodes)), *["pending"] * len(each.pending)]) for each in found.outcomes}


def disrupts(*documents, reason=None, **keys):
    """Whether any command starts."""
    check = {"no-disruption": {"reasons": [reason]}} if reason else "no-disruption"
    return judged(check, *documents, **keys).verdict == "violated"


def names_of(step):
    return [step.label.actor[0], *(each.bound for each in departures_of(step.label))]


def last_steps(loaded, *course):
    """The model, and each way in which a course can end. It names the actor of each step, and then its departures."""
    system = Runtime(assemble(loaded.scenario, []).model).unreduced()
    states, steps = system.initial(), []
    for wanted in (each.split(", ") for each in course):
        offered = system.departures if wanted[1:] else system.steps
        steps = [step for state in states for step in offered(state) if names_of(step) == wanted]
        assert steps, [names_of(step) for state in states for step in offered(state)]
        states = dict.fromkeys(step.target for step in steps)
    return system, steps
