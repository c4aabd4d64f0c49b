"""A node reaper with a kind of its own. It deletes the node that a ReapRequest names, if that node is idle."""

from attrs import frozen

from dovetail import model
from dovetail.model import DELETE, NODES, PODS, Because, Delete, Sleep, Taint, Tier, do, patch

CORDON = Taint("example.com/reaping", effect="NoSchedule")
cordon_first = model.behavior("cordonFirst", "The reaper taints a node, waits, and looks at its pods again.")
reaper = model.Manager("reaper")


@frozen
class ReapRequest(model.Resource):
    node_name: str


REQUESTS = model.kind(ReapRequest, "example.com/v1", namespaced=False)


def is_idle(view, node):
    return node in view[NODES] and not view[NODES][node].deleting and not view.where(PODS, "node", node)


@reaper.controller(REQUESTS, watches=[NODES, PODS], writes={NODES: [DELETE, "taints"]})
def reap(view, request):
    node = request.node_name
    if not is_idle(view, node):
        return
    if cordon_first(view):
        cordon = patch(NODES, node, lock=view.version(NODES, node), taints=view[NODES][node].taints | {CORDON})
        yield do(cordon, Sleep(Tier.SECONDS), then=LookAgain(node))
    else:
        yield do(Delete(NODES, node), facts=[Because("it runs no pod")])


@frozen
class LookAgain(model.Stage):
    node: str

    def resume(self, view, result):
        if result.ok and is_idle(view, self.node):
            yield do(Delete(NODES, self.node), facts=[Because("it still runs no pod")])


@model.always("reaper-spares-busy-nodes", on=NODES)
def spares_busy_nodes(truth, change):
    """The reaper deletes no node that runs a pod."""
    return not (change.by == "reaper" and change.deletes and truth.where(PODS, "node", change.name))


@model.eventually("idle-nodes-are-reaped", each=REQUESTS)
def idle_nodes_are_reaped(truth, request):
    """The node of each request is deleted, unless it runs a pod."""
    return not is_idle(truth, request.node_name)
