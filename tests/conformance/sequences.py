"""Random sequences of requests."""

from hypothesis import strategies as st

from tests.conformance.requests import (
    CLAIM,
    GENERATED,
    NODE,
    POD,
    Bind,
    CatchUp,
    Create,
    Delete,
    Evict,
    Lock,
    Patch,
    Sequence,
    Update,
    budget,
    name_of,
    owner,
)
from tests.conformance.sampling import some

_FINISH = {"finished": True, "ready": False}
_FINALIZERS = ({"finalizer": True}, {"finalizer": False})
_CHANGES = {
    CLAIM: (
        *_FINALIZERS * 2,
        {"has_deadline": True},
        {"has_deadline": False, "finalizer": False},
        *({"deleting": each} for each in (False, True)),
        *({"conditions": each} for each in (("Launched",), ("Drifted",), ("Drifted", "Launched"))),
    ),
    NODE: (
        *_FINALIZERS * 2,
        {"initialized": True, "taints": ()},
        {"initialized": False},
        *({"deleting": each} for each in (False, True)),
        *({"taints": each} for each in (("one",), ("two",), ("one", "two"))),
        *({"ready": each} for each in (True, False)),
    ),
    POD: (
        *_FINALIZERS,
        {"ready": True},
        {"ready": False},
        {"nominated": "here"},
        {"nominated": None},
        _FINISH,
        _FINISH,
    ),
}
_VERBS = {
    CLAIM: ("patch", "locked", "locked", "update", "delete", "create", "catch up"),
    NODE: ("patch", "locked", "locked", "update", "delete", "create", "catch up"),
    POD: ("patch", "patch", "locked", "update", "bind", "bind", "delete", "delete", "evict", "create", "catch up"),
}


@st.composite
def writes(draw):
    """Most requests go to one object, so that they meet in every order."""
    kind = draw(some(CLAIM, NODE, POD, POD))
    main = draw(some("a", "a", GENERATED)) if kind == CLAIM else "a"
    requests = [Create(kind, main, draw(some(False, False, True) if kind == POD else some(True, True, False)))]
    requests += draw(some([CatchUp()], [Bind(main), CatchUp()])) if kind == POD else [CatchUp()]
    for _ in range(12):
        name = draw(some(*[main] * 9, "b"))
        match draw(some(*_VERBS[kind])):
            case "patch":
                requests.append(Patch(kind, name, draw(some(*_CHANGES[kind]))))
            case "locked" | "update" as verb:
                lock = draw(some(Lock.PAUSED, Lock.PAUSED, Lock.CACHED))
                # A generated name is known only from its create, so there is no reading it before that.
                age = draw(some(0, 1, 2, 4)) if lock is Lock.PAUSED and name != GENERATED else 0
                changes = draw(some(*_CHANGES[kind]))
                requests.append((Update if verb == "update" else Patch)(kind, name, changes, lock, age))
            case "delete":
                requests.append(Delete(kind, name, draw(some(False, False, True))))
            case "create":
                requests.append(Create(kind, name, draw(st.booleans())))
            case "bind":
                requests.append(Bind(name, draw(some("here", "there"))))
            case "evict":
                requests.append(Evict(name))
            case "catch up":
                requests.append(CatchUp())
    return Sequence(requests)


_SELECTORS = (
    *[{"matchLabels": {"app": "web"}}] * 3,
    {"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "other"]}]},
    {"matchLabels": {"app": "other"}},
    {},
    {},
    None,
)
_AMOUNTS = (
    *({"minAvailable": each} for each in (1, 2, 0, "34%", "50%", "100%")),
    *({"maxUnavailable": each} for each in (1, 2, 0, "10%", "50%", "100%")),
    {},
)
_POLICIES = ({}, {}, {"unhealthyPodEvictionPolicy": "IfHealthyBudget"}, {"unhealthyPodEvictionPolicy": "AlwaysAllow"})


@st.composite
def evictions(draw):
    """Pods of two owners in every state of health, under one budget or two."""
    web = owner(draw(some("Deployment", "StatefulSet", "ReplicaSet")), "web", draw(some(3, 2, 4, 5)))
    other = owner(draw(some("StatefulSet", POD, "Job", "DaemonSet", "Deployment")), "other", draw(some(1, 2, 0)))
    budgets = [
        budget(name, draw(some(*_SELECTORS)), **draw(some(*_AMOUNTS)), **draw(some(*_POLICIES)))
        for name in ("first", "second")[: draw(some(1, 1, 1, 2))]
    ]
    names, requests = ("a", "b", "c", "d"), []
    for name in names:
        requests.append(Create(POD, name, workload=name_of(draw(some(web, other)) if name in "cd" else web)))
        started = [Bind(name), Patch(POD, name, {"ready": True})]
        ends = ([*started, Delete(POD, name)], [Bind(name), Patch(POD, name, _FINISH)])
        requests += draw(some(*[started] * 6, started[:1], started[:1], [], *ends))
    requests += map(Evict, draw(st.permutations(names))[:3])
    if other["kind"] != POD and draw(some(False, False, False, False, True)):
        return Sequence(requests, [web, *budgets], absent=(other,))
    return Sequence(requests, [web, other, *budgets])


def is_sendable(request, before):
    """Leaves out what no kubelet or scheduler would write, and the known differences that would derail the rest."""
    changes = getattr(request, "changes", {})
    if before is None:
        return True
    if request.kind != POD:
        # That would send a second, different timestamp, which a flag cannot stand for.
        return not (changes.get("deleting") and before["deleting"])
    runs = before["node"] and not before["finished"]
    if ("ready" in changes and not runs) or ("nominated" in changes and before["node"]):
        return False
    # With a finalizer, what happens next depends on the grace period that is left, which our pods do not keep.
    alters_grace = getattr(request, "at_once", False) or (before["deleting"] and "finished" in changes)
    return not (before["finalizer"] and runs and alters_grace)


def is_sendable_among_locks(request, before):
    """Evicting a terminating pod gives it a new version only in the real store, so later locks would differ too."""
    return is_sendable(request, before) and not (isinstance(request, Evict) and before and before["deleting"])
