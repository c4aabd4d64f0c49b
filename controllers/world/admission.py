"""Creating a pod through the API server's admission."""

from __future__ import annotations

from dovetail.controllers.objects.kinds import PODS, QUOTAS, REPLICA, View
from dovetail.controllers.objects.quotas import why_not_admitted
from dovetail.controllers.objects.remarks import Stalls
from dovetail.controllers.objects.workloads import Pod
from dovetail.explorer.runtime.plans import Plan, do
from dovetail.explorer.runtime.writes import Assign, create


def admit(view: View, pod: Pod, *bookkeeping: Assign) -> Plan:
    """Create the pod with its owner's `bookkeeping`, or say why it is refused. The caller must watch `QUOTAS`."""
    spec = pod.spec
    if (spec.refusal or spec.charges) and (refusal := why_not_admitted(spec, view[QUOTAS], view[PODS].values())):
        return do(facts=[Stalls("cannot create a pod of {}", (refusal,), subjects=[spec.workload])])
    return Plan((create(PODS, pod, family=REPLICA),), at_once=bookkeeping)
