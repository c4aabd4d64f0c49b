"""The answers of `why` and `plan` in words, laid out once for the console, Markdown and HTML."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from dovetail.reports.forecast import (
    Explanation,
    Fate,
    Forecast,
    NodeAnswer,
    Outlook,
    PendingAnswer,
    PlannedNode,
    Preview,
    RaceSearch,
)
from dovetail.reports.result import Blocker, Run
from dovetail.reports.wording import abridged, bounds_phrase, counted, listed, money, pointer

BAD, DOUBTFUL, GOOD, PLAIN, ADDED, REMOVED, CHANGED = "✗?✓·+-~"

_HOURS_A_MONTH = 730
_NAMES_SHOWN = 4
_OUTLOOKS = {Outlook.STAYS: BAD, Outlook.UNKNOWN: DOUBTFUL, Outlook.LAUNCHES: ADDED}
_FATES = {
    Fate.DELETED: REMOVED,
    Fate.REPLACED: CHANGED,
    Fate.LEAVING: REMOVED,
    Fate.LAUNCHING: ADDED,
    Fate.UNKNOWN: DOUBTFUL,
}


@frozen
class Detail:
    text: str
    place: str | None = None


@frozen
class Entry:
    mark: str
    subject: str
    text: str
    details: tuple[Detail, ...] = ()


@frozen
class Topic:
    """A list of entries, or a table whose first row is its head."""

    title: str
    entries: tuple[Entry, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()


@frozen
class Outline:
    command: str
    headline: str
    facts: tuple[str, ...]
    topics: tuple[Topic, ...]


def outline_of(forecast: Explanation | Preview, runs: Sequence[Run]) -> Outline:
    outline = _of_plan(forecast, runs) if isinstance(forecast, Preview) else _of_why(forecast)
    assumed = Topic("Assumed", tuple(Entry(PLAIN, "", each) for each in forecast.assumptions))
    topics = (each for each in (*outline.topics, _not_judged(forecast), assumed) if each.entries or each.table[1:])
    return Outline(outline.command, outline.headline, outline.facts, tuple(topics))


def _not_judged(forecast: Forecast) -> Topic:
    """Fields that are left out for one reason are told together."""
    alike = defaultdict(list)
    for each in forecast.ignored:
        if each.withholds:
            alike[each.field.rpartition(".")[2].partition("[")[0], each.message].append(each)
    entries = [Entry(DOUBTFUL, "", each) for each in forecast.doubts]
    for (field, message), (first, *more) in alike.items():
        subject = f"{first.field} of {first.object}" + (f" and {len(more):,} more" if more else "")
        remedy = Detail(f"if that changes nothing here, pass --accept {field}", f"{first.file}:{first.line}")
        entries.append(Entry(DOUBTFUL, subject, message, (remedy,)))
    return Topic("Not judged, so the rest may be wrong", tuple(entries))


def _details(blockers: Iterable[Blocker]) -> tuple[Detail, ...]:
    return tuple(Detail(each.message, pointer(each)) for each in blockers)


def _hourly(cost: float) -> str:
    return f"{money(cost)}/h"


def _difference(change: float) -> str:
    return f"{_hourly(abs(change))} (${abs(change) * _HOURS_A_MONTH:,.0f} a month)"


def _some(names: Sequence[str]) -> str:
    return abridged(names, _NAMES_SHOWN)


def _when(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def _of_why(found: Explanation) -> Outline:
    pending = sum(len(each.pods) for each in found.pending)
    facts = [f"Karpenter {found.karpenter}", f"as of {_when(found.time)}", counted(len(found.nodes), "node")]
    costs = [each.cost for each in found.nodes if each.cost is not None]
    facts += [_hourly(sum(costs))] if costs else []
    fates = list(Fate)
    nodes = sorted(found.nodes, key=lambda each: (fates.index(each.fate), -(each.saving or 0)))
    alike = defaultdict(list)
    for node in nodes:
        alike[_node_entry(node, expiry=bool(found.about))].append(node.node)
    headline = found.first.summary if found.first else f"About {listed(found.about) or 'this cluster'}"
    topics = (
        Topic("Pending pods", tuple(map(_pending_entry, found.pending))),
        Topic(
            "Nodes",
            tuple(Entry(e.mark, f"{_some(names)} {e.subject}", e.text, e.details) for e, names in alike.items()),
        ),
    )
    return Outline("why", headline, (*facts, counted(pending, "pending pod")), topics)


def _pending_entry(answer: PendingAnswer) -> Entry:
    nodes = (Detail(f"not on {each.message}") for each in answer.nodes)
    details = (*nodes, *_details(answer.pools))
    return Entry(
        _OUTLOOKS.get(answer.outlook, PLAIN), f"{_some(answer.pods)} ({answer.workload})", answer.summary, details
    )


def _node_entry(node: NodeAnswer, *, expiry: bool) -> Entry:
    """Without the node's name, so that nodes which fare alike share it."""
    traits = [node.pool, node.instance_type, node.pool and node.capacity_type, node.cost and _hourly(node.cost)]
    details = [*([Detail(f"it is drifted: {node.drift}")] if node.drift else []), *_details(node.blockers)]
    if node.fate is Fate.KEPT and node.saving:
        details.append(Detail(f"with nothing in the way, consolidating it would save {_difference(node.saving)}"))
    elif node.fate is Fate.KEPT and node.saving is not None:
        details.append(Detail("even with nothing in the way, consolidating it would save nothing"))
    elif node.saving:
        details.append(Detail(f"that {'saves' if node.saving > 0 else 'adds'} {_difference(node.saving)}"))
    details += [Detail(f"it expires at {_when(node.expires)}")] if expiry and node.expires else []
    mark = BAD if node.fate is Fate.LEAVING and node.blockers else _FATES.get(node.fate, PLAIN)
    return Entry(mark, f"({', '.join(str(each) for each in traits if each)})", node.summary, tuple(details))


def _of_plan(plan: Preview, runs: Sequence[Run]) -> Outline:
    drifted = sum(bool(each.drift) for each in plan.nodes)
    added, removed = (sum(getattr(each, key) is not None for each in plan.nodes) for key in ("added", "removed"))
    moves = f"{drifted:,} to drift, {added:,} to launch, {removed:,} to remove" + (
        f", in {counted(plan.waves, 'wave')}" if plan.waves else ""
    )
    verdict = "may break nothing, but not all could be judged" if plan.undecided else "breaks nothing"
    headline = f"The change {f'breaks {listed(plan.breaks)}' if plan.breaks else verdict}. Nodes: {moves}"
    version = f"Karpenter {plan.karpenter}" + (f" → {plan.upgrade}" if plan.upgrade else "")
    marks = {"create": ADDED, "delete": REMOVED, "update": CHANGED}
    changes = tuple(Entry(marks[each.action], each.object, _some(each.fields) or each.action) for each in plan.changes)
    stuck = tuple(
        Entry(
            BAD if each.new else PLAIN,
            each.object,
            each.message + ", as without the change" * (not each.new),
            _details(each.blockers),
        )
        for each in sorted(plan.stuck, key=lambda each: not each.new)
    )
    differences = tuple(Entry(ADDED if each.on else REMOVED, each.name, each.meaning) for each in plan.differences)
    topics = (
        Topic(
            "Changes",
            changes or (() if plan.upgrade else (Entry(PLAIN, "", "No object that the model reads changes."),)),
        ),
        Topic(
            "Behaviors that differ",
            differences or ((Entry(PLAIN, "", "None that is modelled."),) if plan.upgrade else ()),
        ),
        Topic("Stuck", stuck),
        Topic("Cost", tuple(_cost(plan))),
        Topic("Races", tuple(_races(plan, runs))),
        _availability(plan),
        Topic("Nodes", table=(("Wave", "Node", "Pool", "Why", "Replaced by"), *_node_rows(plan.nodes))),
    )
    return Outline("plan", headline, (version, f"as of {_when(plan.time)}"), topics)


def _cost(plan: Preview) -> Iterator[Entry]:
    change = round(plan.cost_after - plan.cost_before, 6)
    text = f"{_difference(change)} {'more' if change > 0 else 'less'}" if change else "no difference"
    drifts_anyway = plan.cost_unchanged != plan.cost_before
    details = [Detail(f"without the change, it would settle at {_hourly(plan.cost_unchanged)}")] * drifts_anyway
    yield Entry(PLAIN, f"{_hourly(plan.cost_before)} → {_hourly(plan.cost_after)}", text, tuple(details))


def _availability(plan: Preview) -> Topic:
    moved = [each for each in plan.workloads if not each.before == each.lowest == each.after]
    moved.sort(key=lambda each: each.lowest / each.before if each.before else 1)
    rows = [(each.workload, *map(str, (each.before, each.lowest, each.after))) for each in moved]
    return Topic("Ready pods", table=(("Workload", "Before", "Lowest", "After"), *rows))


def _node_rows(nodes: Sequence[PlannedNode]) -> Iterator[tuple[str, ...]]:
    successors: defaultdict[str, list[str]] = defaultdict(list)
    for node in nodes:
        for name in node.replaces:
            successors[name].append(f"{node.name} ({node.instance_type}, {node.capacity_type})")
    rows: list[tuple[int | None, tuple[str, ...]]] = []
    for node in nodes:
        name = f"{node.name} ({node.instance_type})"
        if node.added is not None and not node.replaces:
            rows.append((node.added, (name, node.pool, "launched", "")))
        if node.removed is not None or node.drift:
            why = f"Drifted: {node.drift}" if node.drift else node.reason or "deleted"
            by = listed(successors[node.name]) or ("stuck" if node.removed is None else "no new node")
            rows.append((node.removed, (name, node.pool, why, by)))
    for wave, cells in sorted(rows, key=lambda row: (row[0] is None, row[0] or 0)):
        yield ("-" if wave is None else str(wave), *cells)


def _races(plan: Preview, runs: Sequence[Run]) -> Iterator[Entry]:
    if not plan.searched:
        yield Entry(PLAIN, "", "Not searched, as --no-search says.")
    elif not (plan.searches or plan.doubts):
        yield Entry(PLAIN, "", "The change touches no node or running pod, so there is nothing to search.")
    for search in plan.searches:
        yield _race_entry(search, runs[search.after])


def _race_entry(search: RaceSearch, after: Run) -> Entry:
    results = {each.name: each for each in after.properties}
    details = [Detail(f"{name}: {results[name].message}") for name in search.breaks]
    details += dict.fromkeys(
        Detail(results[name].message or "undecided before the change") for name in search.undecided
    )
    details += [Detail(f"the change mends {listed(search.mends)}")] if search.mends else []
    exercised = sum(each.exercised for each in after.properties)
    mark, text = (BAD, f"breaks {listed(search.breaks)}") if search.breaks else (GOOD, "no new race")
    if search.undecided and not search.breaks:
        mark, text = DOUBTFUL, f"{len(search.undecided)} of {len(results)} properties are undecided"
    effort = f"{counted(after.stats.states, 'state')}, {exercised} of {len(results)} properties exercised"
    searched = Detail(f"searched with {bounds_phrase(after.bounds)}: {effort}")
    return Entry(mark, search.cluster, text, (*details, searched))
