"""Measure each bundled bug, and write the tables of docs/bugs.md: python -m tools.build_bug_table

It needs Go, and takes minutes.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import groupby
from multiprocessing import Pool

from attrs import evolve, frozen

from dovetail.checking.check import check
from dovetail.confirm.job import confirm_run
from dovetail.confirm.releases import release_of
from dovetail.controllers.objects.behaviors import VERSIONS
from dovetail.explorer.search.caps import Caps
from dovetail.reports.confirmation import Confirmed
from dovetail.reports.result import Verdict
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import Overrides, load
from tools.build_tables import DOCS, with_table

PAGE = DOCS / "bugs.md"
_CAPS = Caps(states=300_000)
_SHORT_NAMES = {"kubernetes-sigs/karpenter": "", "aws/karpenter-provider-aws": "aws", "volcano-sh/volcano": "volcano"}


@frozen
class Bug:
    title: str
    scenario: str
    variant: str | None = None

    def load(self, version: str | None = None) -> Loaded:
        """With only the checks that it is expected to break, if it has any."""
        loaded = load(self.scenario, variant=self.variant, overrides=Overrides(karpenter=version))
        checks = tuple(each for each in loaded.scenario.checks or () if each.id in loaded.expect_violated)
        return evolve(loaded, scenario=evolve(loaded.scenario, checks=checks)) if checks else loaded


TABLES = {
    "reports": (
        Bug("A NodeClaim that no longer exists stops all provisioning", "stranded-claim"),
        Bug("A restart during a launch starts two instances", "restart-during-launch"),
        Bug("A NodeClaim outlives its force-deleted Node", "claim-outlives-node"),
        Bug("A busy node is deleted as empty while the API is slow", "throttled-empty-node"),
        Bug("A scheduled budget leaves a reason unlimited", "budget-omits-a-reason"),
        Bug("A static pool deletes its own drift replacement", "static-drift-stall"),
        Bug("A node smaller than predicted is launched for ever", "node-smaller-than-predicted"),
        Bug("A sold-out replacement ends in a like-for-like swap", "like-for-like-swap"),
        Bug("A preferred spread launches a node that is never used", "soft-spread-surplus"),
        Bug("An undeclared startup taint doubles a launch", "undeclared-startup-taint"),
        Bug("A Volcano gang stays one node short", "gang-one-node-short"),
        Bug("A node is kept for a pod that its queue will not admit", "full-queue-idle-node"),
    ),
    "kamera": (
        Bug("KAR-1: A batch of pods overruns `limits.nodes`", "node-limit-batch"),
        Bug("KAR-2: A pool at `limits.nodes` launches one more", "node-limit-sequential"),
        Bug("KAR-5: A limit on an unknown resource limits nothing", "limit-on-absent-resource"),
        Bug("KAR-6: A full pool does not spill into the next", "node-limit-spillover"),
        Bug("KAR-10: A node class that is not ready gets a claim", "node-class-not-ready"),
        Bug("KAR-12: A node is deleted as empty under a pod", "empty-node-race"),
        Bug("KAR-13: A new node is consolidated too early", "new-node-consolidation"),
        Bug("KAR-14: A budget is exceeded across passes", "budget-across-passes"),
        Bug("KAR-16: Labels depend on the order of hydration", "new-node-labels"),
        Bug("KAR-19: The node limit fails beside an empty node", "node-limit-larger-pod"),
        Bug("KAR-19: The node limit fails during its removal", "node-limit-disruption"),
        Bug("KAR-21: The registration timeout deletes a booting claim", "slow-registration"),
        Bug("KAR-23: A pod is planned onto a node that is going", "node-after-its-claim"),
    ),
    "found": (
        Bug("A drift command runs on an untainted node", "untainted-after-restart"),
        Bug("A failed taint stops a static pool's rollout", "static-reservation-leak"),
        Bug("A claim that has gone stops a static pool's rollout", "static-stranded-count"),
        Bug("Scaling down deletes a node that the pool needs", "static-scale-down-overshoot"),
        Bug("A drifted static pool ends with no nodes", "static-pool-emptied"),
        Bug("kube-scheduler preempts a Volcano pod for ever", "two-schedulers-preempt"),
    ),
    "others": (
        Bug("A command is forgotten, and its other node stays tainted", "orphaned-command"),
        Bug("A command that succeeds at its timeout is rolled back", "upstream-late-success"),
        Bug("A lost reply to a create launches a second node", "lost-create-reply"),
        Bug("Nodes that are leaving do not count towards `limits.nodes`", "node-limit-three-counts", "v1.14"),
        Bug("A gang is nominated to a node that cannot hold it", "volcano-gang"),
        Bug("A failed eviction strands Volcano's preemptor", "volcano-preemption", "eviction-fails"),
        Bug("A node that never registers is launched for ever", "launch-loop"),
        Bug("A PDB blocks a drain for ever", "blocked-drain"),
        Bug("A rollout and a consolidation take every replica", "rollout-meets-consolidation"),
        Bug("A zone spread launches a node that is never used", "zone-spread"),
        Bug("A pod selects a tainted pool that it does not tolerate", "selector-and-taint", "selector-only"),
        Bug("A pool drops the zone of a volume, and strands its pod", "zonal-volume"),
    ),
    "changes": (
        Bug("A burst of pods overshoots a soft limit", "soft-limit-overshoot"),
        Bug("A soft limit of zero lets a new pool launch", "soft-limit-zero", "new-pool"),
        Bug("Two commands pass the termination gate on one slot", "pipelined-overrun"),
        Bug("A NotReady node blocks its own removal", "pipelined-self-block"),
        Bug("A command that waits at the gate keeps its start slot", "pipelined-start-slot"),
        Bug("One slow drain wastes a start slot", "pipelined-slow-drain"),
        Bug("A late success is recorded as a failure", "pipelined-late-success"),
        Bug("A scheduled freeze turns a success into a failure", "pipelined-scheduled-freeze"),
        Bug("A retry asks again for the slot of a deleted node", "pipelined-partial-delete"),
        Bug("A half-done merge is stuck under a tight budget", "pipelined-partial-replace", "tight-budget-orphan"),
        Bug("A blocked drain keeps the slot that a retry needs", "pipelined-blocked-retry"),
        Bug("A pool shrinks until the gate can never pass", "pipelined-outgrown-budget"),
        Bug("A node is deleted after its replacement has gone", "pipelined-lost-replacement"),
        Bug("A pod that gains `do-not-disrupt` at the gate is not spared", "pipelined-stale-decision"),
    ),
}
BUGS = [bug for table in TABLES.values() for bug in table]


def modelled_row(bug: Bug) -> str:
    """The cells of a bug's row that need only the model."""
    scenario = f"`{bug.scenario}`" + (f", variant `{bug.variant}`" if bug.variant else "")
    versions = spell_versions([version for version in VERSIONS if _fails(bug.load(version))])
    return f"| {bug.title} | {_link(bug.load().source)} | {scenario} | {versions} |"


def confirmed_on(bug: Bug) -> str:
    """The real release on which all the bug's counterexamples are confirmed, or else what became of one. Needs Go."""
    loaded = bug.load()
    run = confirm_run(check(loaded, caps=_CAPS).run, loaded)
    results = [each.confirmation.result for each in run.properties if each.confirmation]
    if other := next((each for each in results if each is not Confirmed.CONFIRMED), None):
        return other.words
    release = release_of(loaded.karpenter)
    return release.version if results and release else ""


def _fails(loaded: Loaded) -> bool:
    verdicts = {each.verdict for each in check(loaded, caps=_CAPS).run.properties}
    if Verdict.VIOLATED not in verdicts and Verdict.INCONCLUSIVE in verdicts:
        raise RuntimeError(f"{loaded.name} is inconclusive on {loaded.karpenter}")
    return Verdict.VIOLATED in verdicts


def spell_versions(failing: Collection[str]) -> str:
    stretches = (list(stretch) for fails, stretch in groupby(VERSIONS, failing.__contains__) if fails)
    return ", ".join(_spell_stretch(each[0], each[-1]) for each in stretches) or "none"


def _spell_stretch(first: str, last: str) -> str:
    if first == last:
        return first
    if first == VERSIONS[0]:
        return "all" if last == VERSIONS[-1] else f"up to {last}"
    return f"from {first}" if last == VERSIONS[-1] else f"{first} to {last}"


def _link(source: str | None) -> str:
    parts = re.fullmatch(r"https://github\.com/(([^/]+)/[^/]+)/(?:issues|pull)/(\d+)", source or "")
    if parts is None:
        return f"[source]({source})" if source else ""
    return f"[{_SHORT_NAMES.get(parts[1], parts[2])}#{parts[3]}]({source})"


def main() -> None:
    with Pool() as pool:
        modelled = dict(zip(BUGS, pool.map(modelled_row, BUGS), strict=True))
    page = PAGE.read_text("utf-8")
    for marker, bugs in TABLES.items():
        rows = (f"{modelled[bug]} {confirmed_on(bug)}".rstrip() + " |" for bug in bugs)
        page = with_table(page, marker, ("Bug", "Source", "Scenario", "Fails in", "Confirmed on"), rows)
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
