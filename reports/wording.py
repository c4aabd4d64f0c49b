"""Phrases that every rendering shares, so that a result reads the same wherever it is shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from dovetail.reports.result import (
    Blocker,
    FaultBound,
    PendingPods,
    PropertyResult,
    Run,
    RunBounds,
    Settled,
    Trace,
    Verdict,
)

_DEPARTURES = {"pause": "pause", "staleRead": "stale read", "earlyTimer": "early timer"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def abridged(items: Sequence[str], shown: int) -> str:
    """Such as "a, b and 4 more". A single further item is named, as that is no longer."""
    more = len(items) - shown
    return listed([*items[:shown], f"{more:,} more"] if more > 1 else items)


def take_name(stem: str, taken: set[str]) -> str:
    """Add the first free name of `stem`, `stem-2`, `stem-3` and so on to `taken`, and return it."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name)
    return name


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else f"{int(seconds // 60)} min {int(seconds % 60)} s"


def setting(value: bool | str) -> str:
    """A behavior's value as it is typed."""
    return str(value).lower() if isinstance(value, bool) else value


def settings(behaviors: Mapping[str, bool | str]) -> str:
    return " + ".join(f"{name}={setting(value)}" for name, value in behaviors.items())


def conditions(run: Run) -> list[str]:
    """What a run's verdicts are claims about."""
    behaviors = (f"{name}={setting(value)}" for name, value in run.behaviors.items())
    plugins = (f"plug-in {each.name}" for each in run.plugins)
    return [f"Karpenter {run.karpenter}", *plugins, *behaviors, bounds_phrase(run.bounds)]


def conditions_line(run: Run) -> str:
    return " · ".join(conditions(run))


def run_line(run: Run) -> str:
    """A run in one line, with no word on what was expected."""
    verdicts = [f"{each.name} violated" for each in run.properties if each.verdict is Verdict.VIOLATED]
    if undecided := sum(each.verdict is Verdict.INCONCLUSIVE for each in run.properties):
        verdicts.append(f"{undecided} inconclusive")
    if holding := sum(each.verdict is Verdict.HOLDS for each in run.properties):
        verdicts.append(f"{holding} {'holds' if holding == 1 else 'hold'}")
    return f"{run_title(run)}: {', '.join(verdicts)} ({conditions_line(run)})"


def effort(run: Run) -> str:
    if run.stats.runs is not None:
        steps = counted(run.stats.states, "step")
        return f"{counted(run.stats.runs, 'random run')}, {steps} in {duration(run.stats.seconds)}"
    return f"{counted(run.stats.states, 'state')} in {duration(run.stats.seconds)}"


def title(scenario: str, variant: str | None) -> str:
    return scenario if variant is None else f"{scenario} ({variant})"


def run_title(run: Run) -> str:
    return title(run.scenario, run.variant)


def departure_name(kind: str) -> str:
    return _DEPARTURES.get(kind, f"{kind} fault")


def holds_vacuously(result: PropertyResult) -> bool:
    return result.verdict is Verdict.HOLDS and not result.exercised


def bare_verdict(result: PropertyResult) -> str:
    """The verdict in words, with nothing on what was expected."""
    return "holds (not exercised)" if holds_vacuously(result) else result.verdict.value


def holding_phrase(results: Sequence[PropertyResult]) -> str:
    """Of properties that nothing broke, such as "3 hold, 2 not exercised". One that never came up is not counted in."""
    if len(results) == 1:
        return f"{results[0].name} {verdict_phrase(results[0])}"
    holding = sum(each.exercised for each in results)
    if holding == len(results):
        return f"all {holding} hold"
    idle = f"{len(results) - holding} not exercised"
    return f"{holding} {'holds' if holding == 1 else 'hold'}, {idle}" if holding else idle


def verdict_phrase(result: PropertyResult) -> str:
    expected_to_fail = result.expected is Verdict.VIOLATED
    if found := result.confirmation:
        return found.phrase if found.walks else f"violated in the model, {found.phrase}"
    if result.verdict is Verdict.VIOLATED:
        return "violated, as expected" if expected_to_fail else "violated"
    if result.verdict is Verdict.INCONCLUSIVE:
        return "inconclusive"
    holds = bare_verdict(result)
    return f"{holds}, but was expected to be violated" if expected_to_fail else holds


def bounds_phrase(bounds: RunBounds) -> str:
    """Such as "up to 1 pause, 2 stale reads (lag 2), 2 in all". The total is left out where it limits nothing."""
    allowances = [
        (bounds.pauses, "pause", ""),
        (bounds.stale_reads, "stale read", f" (lag {bounds.lag})"),
        (bounds.early_timers, "early timer", ""),
        *((fault.times, departure_name(fault.name), _narrowing(fault)) for fault in bounds.faults if fault.times),
    ]
    limited = [counted(times, noun) + note for times, noun, note in allowances if times and bounds.total]
    if limited and bounds.total < sum(times or 0 for times, _, _ in allowances):
        limited.append(f"{bounds.total} in all")
    clauses = [f"up to {', '.join(limited)}"] if limited else []
    clauses += [f"unlimited {noun}s{note}" for times, noun, note in allowances if times is None]
    always = [f"{fault.name}{_narrowing(fault)} every time" for fault in bounds.faults if fault.times is None]
    if not clauses:
        clauses = ["no pauses or stale reads" if always else "no pauses, stale reads or faults"]
    order = [] if bounds.reorderings is None else [reorderings_phrase(bounds.reorderings)]
    return "; ".join(clauses + always + order)


def reorderings_phrase(most: int) -> str:
    return f"up to {counted(most, 'reordering')}" if most else "no reordering"


def _narrowing(fault: FaultBound) -> str:
    return f" ({', '.join(f'{key}={value}' for key, value in fault.where.items())})" if fault.where else ""


def likelihood(result: PropertyResult, trace: Trace, bounds: RunBounds) -> str:
    """What has to go wrong for this violation to happen."""
    # A fault that strikes every time is part of the scenario, and no piece of bad luck.
    always = {fault.name for fault in bounds.faults if fault.times is None}
    counted_faults = {fault.name for fault in bounds.faults if fault.times}
    taken = [
        (index, step.departure.kind)
        for index, step in enumerate(trace.steps)
        if step.departure and step.departure.kind not in always - counted_faults
    ]
    if taken and not result.inevitable:
        once = _tally([kind for index, kind in taken if index < trace.stem])
        each_turn = _tally([kind for index, kind in taken if index >= trace.stem])
        return f"It takes {', then '.join(filter(None, [once, each_turn and f'{each_turn} on every turn']))}."
    nothing = f"no pause, stale read or {'further ' if always else ''}fault"
    if result.inevitable:
        return f"No ordering avoids this, and it needs {nothing}."
    return f"It needs {nothing}{'' if result.inevitable is None else ', only an unlucky ordering'}."


def _tally(kinds: Sequence[str]) -> str:
    return listed([counted(count, departure_name(kind)) for kind, count in Counter(kinds).items()])


def ending(run: Run) -> list[str]:
    """How the runs end, if some property holds: their nodes and cost, and then the pods that stay pending."""
    settled = run.settled
    if settled is None or not any(each.verdict is Verdict.HOLDS for each in run.properties):
        return []
    nodes = _between(f"{settled.fewest_nodes:,}", f"{settled.most_nodes:,}") + " node" + "s" * (settled.most_nodes != 1)
    cost = f" at {_between(money(settled.least_cost), money(settled.most_cost))} an hour" if settled.most_cost else ""
    subject = "The cluster settles" if settled.complete else "In the runs that were searched, the cluster settles"
    first = f"{subject} with {nodes}{cost}{'' if settled.pending else ', and no pod pending'}."
    return [first, *_pending_phrases(settled)]


def _pending_phrases(settled: Settled) -> list[str]:
    """Workloads whose pods stay pending for the same reason share a sentence."""
    groups: dict[tuple[str, bool], list[PendingPods]] = {}
    for each in settled.pending:
        why = "; ".join(blocker.message for blocker in each.blockers)
        groups.setdefault((why, each.fewest == each.most), []).append(each)
    phrases = []
    for (why, certain), group in groups.items():
        pods = listed([f"{counted(each.most, 'pod')} of {each.workload}" for each in group])
        verb = "stays" if sum(each.most for each in group) == 1 else "stay"
        lead = f"{pods} {verb} pending" if certain else f"Up to {pods} can stay pending"
        phrases.append(f"{lead} ({why})." if why else f"{lead}.")
    return phrases


def pointer(blocker: Blocker) -> str | None:
    """The field to look at, and where it is."""
    if blocker.place is None or blocker.field is None:
        return None
    return f"{blocker.place.file}:{blocker.place.line} {blocker.object} {blocker.field}"


def _between(least: str, most: str) -> str:
    return most if least == most else f"{least} to {most}"


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 1 else f"${dollars:.3f}"
