"""The model's workload controllers and the real ones leave the same pods."""

import os

import pytest

from dovetail.controllers.objects.workloads import Share, UpdateStrategy
from dovetail.controllers.world import deployments, jobs, stateful_sets
from tests import support
from tests.conformance.lifecycles import (
    EVICT,
    FAIL,
    READY,
    READY_ON_B,
    SILENCE,
    STOP,
    SUCCEED,
    Lifecycle,
    expected,
    job,
    owner,
    random_lifecycle,
    version,
)
from tests.conformance.real_workloads import disagreements

pytestmark = pytest.mark.xdist_group("conformance-workloads")

_SEED = int(os.environ.get("DOVETAIL_CONFORMANCE_SEED", "1"))
_RANDOM = 16
_IGNORES = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
_FAILS = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}]}
_EVERY_POD = {"selector": {}}


def _tolerating(*seconds):
    rule = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
    return {"tolerations": [rule if each is None else rule | {"tolerationSeconds": each} for each in seconds]}


_DOUBLED_UP = [READY, READY, READY_ON_B]
_WEB = owner("Deployment", 2)
_EXAMPLES = [
    Lifecycle([owner("Deployment", 3)], [*_DOUBLED_UP, {"replicas": 2}]),
    Lifecycle([owner("Deployment", 3)], [*_DOUBLED_UP, {"replicas": 1}]),
    Lifecycle([owner("Deployment", 4)], [*[READY] * 4, version(1), {"replicas": 8}, {"replicas": 2}]),
    Lifecycle([_WEB], [READY, READY, {"paused": True}, version(1), EVICT, {"replicas": 3}, {"paused": False}]),
    Lifecycle([owner("StatefulSet", 3)], [*[READY] * 3, {"replicas": 1}, STOP, STOP]),
    Lifecycle([job(backoffLimit=0)], [READY, EVICT, STOP]),
    Lifecycle([job(backoffLimit=1)], [READY, EVICT]),
    Lifecycle([job(backoffLimit=0, parallelism=2)], [READY, FAIL]),
    Lifecycle([job(backoffLimit=0, podFailurePolicy=_IGNORES)], [READY, EVICT, STOP]),
    Lifecycle([job(podFailurePolicy=_FAILS)], [READY, FAIL]),
    Lifecycle([job(completions=3, parallelism=2, completionMode="Indexed")], [READY, SUCCEED, READY, SUCCEED]),
    Lifecycle([job(completions=2, completionMode="Indexed", backoffLimitPerIndex=0)], [READY, FAIL]),
    Lifecycle([job(parallelism=2)], [READY, SUCCEED]),
    Lifecycle([job(ttlSecondsAfterFinished=0)], [READY, SUCCEED]),
    Lifecycle([job(), _WEB, support.pdb(maxUnavailable=1, **_EVERY_POD)], [READY, SUCCEED, READY, READY]),
    Lifecycle([job(), _WEB, support.pdb(minAvailable=1, **_EVERY_POD)], [READY, SUCCEED, READY, READY]),
    Lifecycle([_WEB, support.pod("bare"), support.pdb(maxUnavailable=1, **_EVERY_POD)], [READY] * 3),
    Lifecycle([_WEB, support.pdb(maxUnavailable=1)], [READY, READY, version(1), READY, STOP, READY]),
    *(Lifecycle([owner("Deployment", 1, _tolerating(*each))], [READY, SILENCE]) for each in ([1], [None], [None, 1])),
]
_CASES = [*_EXAMPLES, *(random_lifecycle(_SEED * _RANDOM + number) for number in range(_RANDOM))]


@pytest.fixture(scope="module")
def modelled():
    return [(case, expected(case)) for case in _CASES]


def test_the_real_controllers_leave_the_same_pods_after_each_action(plane, modelled):
    if found := disagreements(plane, modelled):
        pytest.fail("\n\n".join(found), pytrace=False)


@pytest.mark.parametrize(
    ("where", "name", "mistake"),
    [
        (Share, "rounded_down", Share.of),
        (UpdateStrategy, "surge", lambda self, replicas: 1),
        (deployments, "_rescaled", lambda _workload, _strategy, before, _: before.sizes),
        (stateful_sets, "is_available", lambda *_: True),
        (jobs, "_after_failures", lambda _policy, status, *_: status),
    ],
)
def test_the_cases_would_expose_a_mistake(modelled, monkeypatch, where, name, mistake):
    monkeypatch.setattr(where, name, mistake)
    assert any(expected(case) != shown for case, shown in modelled)
