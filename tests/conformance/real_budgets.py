"""Getting the real disruption controller's last word on some PodDisruptionBudgets."""

from contextlib import contextmanager
from itertools import count

from tests import support
from tests.conformance.api import condition, path_of


class DisruptionController:
    def __init__(self, plane):
        self._plane, self._api = plane, plane.api
        self._numbers = count()
        self._marker = path_of(self._api.create(support.pod("marker")))
        self._marker_budget = path_of(self._api.create(support.pdb("marker", minAvailable=1)))
        self._marker_is_ready = False
        plane.attach(
            "kube-controller-manager",
            "--controllers=disruption-controller",
            "--kube-api-qps=5000",
            "--kube-api-burst=5000",
        )

    @contextmanager
    def settled(self, budgets):
        """Put the budgets in force. Gives what each allows, and the health of those that have a total.

        They are made afresh once the controller has seen every pod, so the first status that each gets is final.
        Waiting for the status that the model expects would hide a controller that only passes through it.
        """
        if budgets:
            self._catch_up()
        suffix = next(self._numbers)
        paths, allowed, health = {}, {}, {}
        for each in budgets:
            name = each["metadata"]["name"]
            paths[name] = path_of(
                self._api.create({**each, "metadata": {**each["metadata"], "name": f"{name}-{suffix}"}})
            )
        for each, (name, path) in zip(budgets, paths.items(), strict=True):
            status = self._first_status(path)
            allowed[name] = status["disruptionsAllowed"]
            if status["expectedPods"] or isinstance(each["spec"].get("minAvailable"), int):
                health[name] = status["currentHealthy"], status["desiredHealthy"]
        yield allowed, health
        for path in paths.values():
            self._api.must("DELETE", path)

    def _first_status(self, path):
        def written():
            budget = self._api.get(path)
            return condition(budget, "DisruptionAllowed") and budget["status"]

        return self._plane.wait_for(f"the status of {path}", written)

    def _catch_up(self):
        """A watch keeps its order, so once the controller has seen the marker change, it has seen all before that."""
        self._marker_is_ready = ready = not self._marker_is_ready
        conditions = [{"type": "Ready", "status": str(ready)}]
        self._api.must("PATCH", f"{self._marker}/status", {"status": {"conditions": conditions}})
        self._plane.wait_for(
            "the disruption controller",
            lambda: self._api.get(self._marker_budget)["status"]["currentHealthy"] == int(ready),
        )
