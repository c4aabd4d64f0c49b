"""A patch to Karpenter: taint a command's nodes before the 15 seconds of validation, and not after them."""

from dovetail import model
from dovetail.model import NODES, Taint, Together, do, patch

DISRUPTED = Taint("karpenter.sh/disrupted", effect="NoSchedule")
taint_first = model.behavior("taintBeforeValidating", "Consolidation taints its candidates before it validates.")


@model.intercept("before-validation")
def taint_candidates(view, names, proceed):
    # If validation fails, the next pass of the disruption loop removes the taints, as it does after a restart.
    nodes = [view[NODES][name] for name in names if taint_first(view) and name in view[NODES]]
    taints = [
        do(patch(NODES, node.name, lock=view.version(NODES, node.name), taints=node.taints | {DISRUPTED}))
        for node in nodes
    ]
    yield do(Together(taints), then=proceed)
