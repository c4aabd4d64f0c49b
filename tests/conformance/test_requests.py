"""Our store and the real API server answer the same requests alike."""

import pytest
from attrs import evolve

from dovetail.controllers.objects import subresources
from dovetail.controllers.objects.workloads import Share
from dovetail.explorer.runtime import commits, writes
from dovetail.explorer.runtime.names import Version
from dovetail.explorer.runtime.view import View
from tests import support
from tests.conformance import model_store, sequences
from tests.conformance.listening import addresses_listened_on
from tests.conformance.real_store import RealStore
from tests.conformance.requests import CLAIM, GENERATED, NODE, POD, Bind, Create, Delete, Evict, Lock, Patch, Sequence
from tests.conformance.sampling import compare

pytestmark = pytest.mark.xdist_group("conformance-requests")

_RUNNING = (Create(POD, "a"), Bind("a"))
_FINE_POINTS = (
    Sequence([Create(POD, "a", finalizer=True), Delete(POD, "a"), Patch(POD, "a", {"finalizer": False})]),
    Sequence([*_RUNNING, Delete(POD, "a"), Patch(POD, "a", {"finished": True}), Delete(POD, "a")]),
    Sequence([Create(CLAIM, "a", finalizer=True), Delete(CLAIM, "a"), Patch(CLAIM, "a", {"deleting": False})]),
)


@pytest.fixture(scope="module")
def real(plane):
    return RealStore(plane)


@pytest.fixture(scope="module")
def written(real):
    def ask(sequence):
        return real.answers(sequence, sequences.is_sendable_among_locks)

    return compare(sequences.writes(), ask, check, count=260, examples=_FINE_POINTS)


@pytest.fixture(scope="module")
def evicted(real):
    return compare(sequences.evictions(), lambda each: real.answers(each, sequences.is_sendable), check, count=90)


def ours(sequence, real_answers):
    return model_store.answers(sequence, [index for index, answer in enumerate(real_answers) if answer])


def first_difference(sequence, real_answers):
    for request, real_answer, our_answer in zip(
        sequence.requests, real_answers, ours(sequence, real_answers), strict=True
    ):
        if real_answer and _less_known_differences(request, real_answer, our_answer) != our_answer:
            return f"{request}\nreal: {real_answer}\nours: {our_answer}"
    return None


def _less_known_differences(request, answer, our_answer):
    if answer.after and answer.after.get("node"):
        answer = evolve(answer, after={**answer.after, "nominated": None})
    if isinstance(request, Evict) and answer.before and answer.before["deleting"]:
        answer = evolve(answer, new_version=our_answer.new_version)
    return answer


def check(sequence, real_answers):
    difference = first_difference(sequence, real_answers)
    assert difference is None, difference


def test_both_stores_answer_alike(written, evicted):
    assert len(written.agreed) + len(evicted.agreed) >= 300


def _effect(answer):
    if answer.status != "ok":
        return answer.status
    if not answer.after:
        return "removed"
    if not answer.new_version:
        return "no change"
    return "marked" if answer.after["deleting"] and not answer.before["deleting"] else "changed"


def test_the_writes_reach_every_outcome(written):
    def outcomes(sequence, answers):
        for request, answer in zip(sequence.requests, answers, strict=True):
            if answer:
                yield "requests"
                verb = type(request).__name__
                yield f"{request.kind} {verb}: {answer.status if verb == 'Create' else _effect(answer)}"
                if getattr(request, "lock", None):
                    yield f"lock {request.lock}: {answer.status}"
                if verb == "Create" and request.name == GENERATED:
                    yield "generated name"

    of_any_kind = {
        "Create": ("ok", "conflict"),
        "Patch": ("changed", "no change", "conflict", "not found", "invalid", "removed"),
        "Update": ("changed", "no change", "conflict"),
        "Delete": ("marked", "removed", "no change", "not found"),
    }
    expected = {
        *(
            f"{kind} {verb}: {each}"
            for kind in (CLAIM, NODE, POD)
            for verb in of_any_kind
            for each in of_any_kind[verb]
        ),
        *(f"Pod Bind: {each}" for each in ("changed", "conflict", "not found")),
        *(f"Pod Evict: {each}" for each in ("marked", "removed", "not found")),
        *(f"lock {lock}: {each}" for lock in Lock for each in ("ok", "conflict")),
        "generated name",
    }
    assert expected - set(written.report("sequences of writes", outcomes)) == set()


def test_the_evictions_reach_every_outcome(evicted):
    def outcomes(sequence, answers):
        for request, answer in zip(sequence.requests, answers, strict=True):
            yield from ["requests"] * bool(answer)
            if isinstance(request, Evict):
                pod = answer.before
                state = next((key for key in ("deleting", "finished", "ready") if pod[key]), None)
                yield f"{state or ('unready' if pod['node'] else 'unbound')} pod: {answer.code}"
                yield from (f"budget allows {min(count, 2)}" for count in answer.budgets.values())
                yield from ("budget has no total" for name in answer.budgets if name not in answer.health)

    expected = {
        *(f"ready pod: {code}" for code in (201, 429, 500)),
        *(f"unready pod: {code}" for code in (201, 429)),
        *(f"{state} pod: 201" for state in ("unbound", "deleting", "finished")),
        *(f"budget allows {count}" for count in (0, 1, 2)),
        "budget has no total",
    }
    assert expected - set(evicted.report("sequences of evictions", outcomes)) == set()


def misread(write, *, request=lambda each: each, row=lambda each: each):
    """A store that answers as if the request, or the row, were a little different."""
    right = write.applied_to
    return write, "applied_to", lambda self, found, truth: right(request(self), found and row(found), truth)


def misjudged(name, change):
    right = getattr(subresources, name)
    return subresources, name, lambda subject, *others: right(change(subject), *others)


MISTAKES_IN_WRITES = {
    "locks are ignored": misread(writes.Patch, request=lambda each: evolve(each, lock=None)),
    "a pause never outdates a lock": (commits, "substitute", lambda task, _: task),
    "a stale cache gives current locks": (View, "version", lambda _, kind, name: Version(kind, name, current=True)),
    "a create overwrites": misread(writes.Create, row=lambda _: None),
    "grace periods are always kept": misread(writes.Delete, request=lambda each: evolve(each, at_once=False)),
    "grace periods are never kept": misread(writes.Delete, request=lambda each: evolve(each, at_once=True)),
    "a delete ignores finalizers": misread(writes.Delete, row=lambda each: evolve(each, finalizer=False)),
    "a second delete starts afresh": misread(writes.Delete, row=lambda each: evolve(each, deleting=False)),
    "a bound pod can be bound again": misread(subresources.Bind, row=lambda each: evolve(each, node=None)),
}
MISTAKES_IN_EVICTIONS = {
    "budgets are ignored": (subresources, "_protected", lambda *_: False),
    "unready pods are judged as Ready": misjudged("_protected", lambda pod: evolve(pod, ready=True)),
    "maxUnavailable is ignored": misjudged("budget_status", lambda each: evolve(each, max_unavailable=None)),
    "percentages round down": (Share, "of", lambda it, total: it.number * total // 100 if it.percent else it.number),
}


@pytest.mark.parametrize("mistake", [*MISTAKES_IN_WRITES, *MISTAKES_IN_EVICTIONS])
def test_a_mistaken_model_would_disagree(written, evicted, monkeypatch, mistake):
    agreed = (written if mistake in MISTAKES_IN_WRITES else evicted).agreed
    monkeypatch.setattr(*{**MISTAKES_IN_WRITES, **MISTAKES_IN_EVICTIONS}[mistake])
    assert any(first_difference(sequence, answers) for sequence, answers in agreed)


def last_answers(real, requests, *manifests):
    """The real one, and ours."""
    sequence = Sequence(requests, manifests) if manifests else Sequence(requests)
    answers = real.answers(sequence)
    return answers[-1], ours(sequence, answers)[-1]


def test_known_difference_binding_clears_a_nomination(real):
    answers = last_answers(real, [Create(POD, "a"), Patch(POD, "a", {"nominated": "here"}), Bind("a")])
    assert [each.after["nominated"] for each in answers] == ["here", None]


def test_known_difference_evicting_a_terminating_pod_keeps_its_version(real):
    answers = last_answers(real, [*_RUNNING, Delete(POD, "a"), Evict("a")])
    assert [each.new_version for each in answers] == [True, False]


def test_known_difference_a_budget_protects_a_bound_pod_that_is_still_pending(real):
    requests = [Create(POD, "a"), Bind("a", starts=False), Evict("a")]
    answers = last_answers(real, requests, support.pod("bare"), support.pdb("bare", minAvailable=1))
    assert [each.status for each in answers] == ["ok", "refused"]


def test_known_difference_a_pod_with_no_grace_period_is_still_marked_first(real):
    answers = last_answers(real, [*_RUNNING, Delete(POD, "a")], support.pod("bare", terminationGracePeriodSeconds=0))
    assert [_effect(evolve(each, before=answers[0].before)) for each in answers] == ["removed", "marked"]


def test_known_difference_a_pod_forgets_a_forced_delete_that_a_finalizer_held_up(real):
    held = [Create(POD, "a", finalizer=True), Bind("a"), Delete(POD, "a", at_once=True)]
    answers = last_answers(real, [*held, Patch(POD, "a", {"finalizer": False})])
    assert [each.after is None for each in answers] == [True, False]


def test_the_programs_listen_on_loopback_only(plane, real):
    assert addresses_listened_on(plane.programs) == {"etcd": {"127.0.0.1"}, "kube-apiserver": {"127.0.0.1"}}
