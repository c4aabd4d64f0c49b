"""Real Karpenter treats volumes and daemons as the model does."""

import pytest

from dovetail.checking.check import check
from dovetail.confirm.job import confirm_run
from dovetail.confirm.trial import try_course
from dovetail.reports.confirmation import Confirmed
from dovetail.scenarios.loader import load
from tests.confirm.test_lockstep import run_that_holds
from tests.storage import EBS, claim, mounts, scratch, storage_class, with_claim_template
from tests.support import MEDIUM, node, pdb, pool, scenario, workload

pytestmark = pytest.mark.xdist_group("go")

ONE_DISK = MEDIUM | {"resources": {f"attachable-volumes-csi-{EBS}": 1}}
DB = with_claim_template(workload("db", kind="StatefulSet", replicas=2))
RUNS = {
    "a drift moves each replica within its zone": (
        (DB, pdb("db", maxUnavailable=1), storage_class()),
        {
            "nodes": [node(zone, "StatefulSet/db", zone=zone, drifted=True) for zone in "ab"],
            "check": ["drift-completes"],
        },
    ),
    "a claim is bound on its first node": ((workload(**mounts("data")), claim(), storage_class("b")), {}),
    "an immediate claim is bound first": (
        (workload(**mounts("data")), claim(), storage_class("b", mode="Immediate")),
        {},
    ),
    "the attachment limit costs a second node": (
        (workload(replicas=2, cpu=1, **scratch("tmp")), storage_class("b")),
        {"instanceTypes": [ONE_DISK]},
    ),
    "a daemon preempts": (
        (
            workload(replicas=2, cpu=2),
            workload("agent", kind="DaemonSet", cpu=1, priorityClassName="system-node-critical"),
        ),
        {
            "zones": ["a"],
            "nodes": [node("a", "Deployment/web", "Deployment/web")],
            "events": [{"apply": "DaemonSet/agent"}],
        },
    ),
}


def test_a_pod_is_stranded_by_its_volume_on_real_karpenter(program):
    loaded = load("zonal-volume")
    results = confirm_run(check(loaded).run, loaded, build=lambda _: program("v1.14")).properties
    assert [each.confirmation.result for each in results if each.trace] == [Confirmed.CONFIRMED]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_stays_in_lockstep(program, name):
    documents, keys = RUNS[name]
    course = run_that_holds(scenario(pool(), *documents, **{"zones": ["a", "b"], "check": ["pods-scheduled"]} | keys))
    trial = try_course(program("v1.14"), course)
    assert (trial.difference, trial.violation, trial.followed) == (None, None, len(course.steps))
