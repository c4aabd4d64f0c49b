"""What the page says, read without a browser."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from attrs import evolve

from dovetail.reports.comparison import Axis, ComparedRun, Comparison, ComparisonTable, Impact, VerdictChange
from dovetail.reports.confirmation import Confirmation, Confirmed, Control, Divergence, LogLine
from dovetail.reports.findings import Reduction
from dovetail.reports.fixes import Fix, FixSearch
from dovetail.reports.html import cluster, gist, phrases, plots, render_html, sequence
from dovetail.reports.json_reader import read_report
from dovetail.reports.json_report import render_json
from dovetail.reports.report import Report
from dovetail.reports.result import Chart, FaultBound, Ignored, Replay, Replayed, Series, Trace, TraceStep, Verdict
from tests.reports.html.examples import AS_SHOWN, audit_report, finding, poisoned, report_on, searched
from tests.reports.samples import BOUNDS, STEPS, holding, inconclusive, report_of, run_of, violated, with_a_chart


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self._text = [], []
        self.source = render_html(report)
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self._text.append(data)

    @property
    def text(self):
        return " ".join("".join(self._text).split())

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]


def comparison_report(tables=1):
    columns = (ComparedRun(label="without", run=0), ComparedRun(label="with", run=1))
    table = ComparisonTable(
        title="batch", columns=columns, changes=(VerdictChange(property="state-syncs", effect=Impact.BREAKS),)
    )
    comparison = Comparison(by=Axis.BEHAVIOR, tables=(table,) * tables, behaviors={"softLimits": True})
    return report_of(run_of(holding()), run_of(violated("state-syncs")), comparison=comparison)


def fix_report():
    fix = Fix(behaviors={"claimCreation": "reserved"}, run=1, breaks=("pods-scheduled",))
    found = FixSearch(violations=("nodes-within-limit",), fixes=(fix,))
    return report_of(run_of(violated()), run_of(violated("pods-scheduled")), fix=found)


def replay_report():
    instead = (TraceStep(actor="provisioner", summary="creates no NodeClaim"),)
    replay = Replay(status=Replayed.STOPPED_FITTING, step=2, saved=STEPS, instead=instead)
    return report_of(run_of(inconclusive(replay=replay), complete=False))


def confirmed_report():
    confirmation = Confirmation(
        result=Confirmed.DIVERGED,
        karpenter="Karpenter v1.9.0",
        reason="they write different things",
        divergence=Divergence(step=1, actor="provisioner", model=("creates a NodeClaim",), real=("patches a Pod",)),
        control=Control(description="one pod at a time", holds=True),
        logs=(LogLine(step=0, time="00:01", controller="provisioner", message="found provisionable pod(s)"),),
    )
    return report_of(run_of(violated(confirmation=confirmation)))


def withheld_report():
    field = Ignored(file="web.yaml", line=9, object="Pod/web", field="spec.x", message="it is new", withholds=True)
    return report_of(run_of(inconclusive(), ignored=(field,)))


def clusters_report():
    reduced = Reduction(pool="NodePool/default", changes=("1 here, in place of 2",), scenario="node-limit-batch")
    changes = {"findings": (finding(clusters=("prod",)),), "doubts": (), "scenario_reductions": (reduced,)}
    return Report.of_audit(evolve(audit_report().audit, clusters=("dev", "prod"), **changes))


EVERY_KIND = {
    "confirmed": confirmed_report,
    "withheld": withheld_report,
    "clusters": clusters_report,
    "run": lambda: report_on("empty-node-race"),
    "holds": lambda: report_of(searched("node-limit-batch", "reserved")),
    "gate": lambda: report_on("node-limit-batch", "launch-loop", "node-limit-batch"),
    "audit": audit_report,
    "comparison": comparison_report,
    "sweep": lambda: comparison_report(tables=2),
    "fix": fix_report,
    "replay": replay_report,
}


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_link_within_the_page_leads_to_one_place(kind):
    page = Page(EVERY_KIND[kind]())
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    assert {link[1:] for link in page.values("href") if link.startswith("#")} - {"top"} <= set(ids)
    assert page.values("src") == []


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_hostile_text_adds_no_markup_and_no_control_character(kind):
    page = Page(poisoned(EVERY_KIND[kind]()))
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("script"), tags.count("img"), page.values("onerror")) == (1, 0, [])
    assert AS_SHOWN in page.text
    assert page.source.replace("\n", "").isprintable()
    assert all(re.fullmatch(r"[\w.-]+", each, re.ASCII) for each in page.values("id"))


@pytest.mark.parametrize("source", ["javascript:alert(1)", " https://a.test", "data:text/html,x", "see the wiki"])
def test_only_a_web_address_becomes_a_link(source):
    page = Page(report_of(run_of(holding(), source=source)))
    assert source not in page.values("href")
    assert source.strip() in page.text
    assert "https://a.test/1" in Page(report_of(run_of(holding(), source="https://a.test/1"))).values("href")


@pytest.mark.parametrize(
    ("report", "headline"),
    [
        (report_of(run_of(holding(), violated())), "✕NodePool default has 2 nodes; its limit is 1"),
        (report_of(run_of(holding(), holding("other"))), "✓All 2 properties hold within these bounds"),
        (report_of(run_of(holding(), inconclusive())), "?No violation was found, but there may be one"),
        (withheld_report(), "?No verdict: the scenario has something that dovetail does not model"),
        (report_of(run_of()), "?No property was checked"),
        (report_of(), "Nothing was checked"),
        (report_of(run_of(holding()), run_of(violated())), "✕2 runs of 1 scenario: 1 not as expected, 1 as expected"),
        (comparison_report(), "✕softLimits=true breaks 1 verdict and mends none, in 1 run"),
        (fix_report(), "✓1 set of behaviors removes the violation of nodes-within-limit"),
        (replay_report(), "?Replayed: pods-scheduled stopped fitting at step 3"),
    ],
)
def test_the_page_opens_on_its_verdict(report, headline):
    assert re.sub("<.*?>", "", re.search("<h1.*</h1>", render_html(report))[0]) == headline


def test_a_property_that_holds_shows_what_was_explored():
    faults = (FaultBound(name="restart", times=1), FaultBound(name="noCapacity", times=1))
    run = searched("node-limit-batch", "reserved")
    text = Page(report_of(evolve(run, bounds=evolve(BOUNDS, faults=faults), faults_struck=("restart",)))).text
    assert re.search(
        "Controllers that changed something .*kube-scheduler .*provisioner .*Faults that struck restart", text
    )
    assert "never struck: noCapacity." in text
    assert "1 node, 1 pod pending default medium, zone a Deployment/web" in text


def test_the_folders_above_a_scenario_stay_private():
    assert "/home/me" not in render_html(report_of(run_of(holding(), file="/home/me/batch.yaml")))


def test_a_gate_lists_surprises_first_and_opens_only_them():
    expected = run_of(violated(expected=Verdict.VIOLATED), scenario="known")
    page = Page(report_of(expected, run_of(violated(), scenario="new")))
    assert [each for each in page.values("href") if each in ("#known", "#new")] == ["#new", "#known"]
    assert [attrs["id"] for _, attrs in page.tags if attrs.get("class") == "run" and "open" in attrs] == ["new"]


def test_an_audit_tells_only_the_violations_that_a_finding_cites():
    page = Page(audit_report())
    assert "1 error, and the audit is inconclusive" in page.text
    for part in ("pools.yaml:12", "limit cpu instead", "Accepted: we know", "No type matches", "2 of 50", "web.yaml:9"):
        assert part in page.text
    assert page.values("data-steps") == ["4"]


def test_steps_that_two_violations_share_are_drawn_once():
    page = Page(report_of(run_of(violated(), with_a_chart(violated("other")))))
    assert page.values("data-steps") == ["3"]
    assert "The steps are those shown for nodes-within-limit." in page.text


def test_a_trace_of_no_steps_says_so():
    assert "nothing happens at all" in Page(report_of(run_of(violated(trace=Trace(steps=(), dead_end=True))))).text
    assert "starts out like this" in Page(report_of(run_of(violated(trace=Trace(steps=()))))).text


def test_a_saved_report_draws_the_same_page():
    report = report_on("empty-node-race")
    assert render_html(read_report(render_json(report))) == render_html(Report(runs=report.runs))


def test_a_race_with_a_pause_is_summed_up_by_what_happened_meanwhile():
    chart = sequence.lay_out(trace := searched("empty-node-race").properties[0].trace)
    summaries = [row.step.summary for row in gist.turning_points(trace, chart)]
    assert summaries == [
        "decides to remove idle",
        "pauses",
        "binds web to idle",
        "taints Node idle",
        "deletes NodeClaim idle",
    ]
    assert [row.step.actor for row in chart.rows if row.paused] == ["scenario", "kube-scheduler"]


def test_a_long_trace_with_no_departure_is_summed_up_by_its_causes():
    chart = sequence.lay_out(trace := searched("pipelined-self-block").properties[0].trace)
    assert [row.step.summary for row in gist.turning_points(trace, chart)] == [
        "decides to remove x",
        "queues the command for x",
        "runs out for the command for x",
        "holds the command for x at the termination gate",
    ]
    short = searched("node-limit-batch").properties[0].trace
    assert gist.turning_points(short, sequence.lay_out(short)) == []


def test_a_pod_is_drawn_where_it_is_at_each_step():
    trace = searched("empty-node-race").properties[0].trace
    bound = next(number for number, step in enumerate(trace.steps, 1) if step.summary.startswith("binds"))
    drawing = cluster.draw(trace)
    assert [(look.first, look.last) for look in drawing.unbound] == [(bound - 1, bound - 1)]
    on_the_node = drawing.pools["default"].boxes["idle"].pods
    assert [(look.first, look.last) for look in on_the_node] == [(bound, len(trace.steps))]


def test_a_plot_shades_only_what_is_over_the_bound_and_breaks_where_there_is_none():
    series = (
        Series(name="n", role="true", values=(0, 2, 2, 1)),
        Series(name="most", role="bound", values=(1, None, 1, 1)),
    )
    plot = plots.plot(Chart(title="", pool=None, series=series), 3)
    assert plot.excess == "M215.0 8.0H307.5V41.0H215.0z"
    assert plot.lines[1].path.count("M") == 2


def test_names_stand_out_and_articles_do_not():
    step = next(
        each for each in searched("pipelined-overrun").properties[0].trace.steps if "replace a " in each.summary
    )
    pieces = phrases.named(step, "summary", step.summary)
    assert "replace [a] with a new" in "".join(f"[{piece}]" if name else piece for piece, name in pieces)


def test_an_audit_that_ran_out_after_the_plain_runs_is_not_inconclusive():
    audit = evolve(audit_report().audit, doubts=(), complete=False, departures=0)
    assert "the audit is inconclusive" not in Page(Report.of_audit(audit)).text


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("static-drift-stall", ["decides to replace", "as pending disruption", "catches up on", "1 node too many"]),
        (
            "gang-one-node-short",
            ["no place", "creates NodeClaim", "worker-1 Schedulable", "patches", "launches nothing"],
        ),
        (
            "lost-create-reply",
            ["creates NodeClaim default-1", "not yet see the creation", "creates NodeClaim default-2"],
        ),
        ("restart-during-launch", ["launches an instance", "restarts", "launches another instance"]),
        ("pipelined-partial-delete", ["fails to delete NodeClaim a", "deletes NodeClaim b", "holds the command"]),
    ],
)
def test_the_summary_has_the_cause(name, causes):
    chart = sequence.lay_out(trace := searched(name).properties[0].trace)
    assert re.search(".*".join(causes), " ".join(row.step.summary for row in gist.turning_points(trace, chart)))


def test_only_the_last_dip_below_a_floor_is_shaded():
    series = (Series(name="n", role="true", values=(0, 1, 0)), Series(name="least", role="floor", values=(1, 1, 1)))
    assert plots.plot(Chart(title="", pool=None, series=series), 2).excess == "M276.7 74.0H400.0V8.0H276.7z"


def test_what_real_karpenter_did_stands_above_the_trace_and_at_its_step():
    text = Page(confirmed_report()).text
    assert re.search("Diverged at step 2 on Karpenter v1.9.0.*The control holds.*The cluster at the start", text)
    assert re.search(r"Real Karpenter logged found provisionable pod\(s\) 2 .*differs it patches a Pod .*3 ", text)


def test_a_withheld_verdict_names_the_field():
    assert "could change a verdict: spec.x of Pod/web: it is new web.yaml:9" in Page(withheld_report()).text


def test_an_audit_of_several_clusters_gives_each_its_findings():
    assert "dev none prod error nodes-within-limit, NodePool/default" in Page(clusters_report()).text


def test_the_trace_of_a_finding_says_how_its_cluster_was_reduced():
    lead = "The finding: .*overrun the limit.*on a reduced cluster.*"
    assert re.search(f"{lead}1 here, in place of 2", Page(clusters_report()).text)
    assert re.search(f"{lead}2 of 50 replicas", Page(audit_report()).text)


def test_a_report_of_format_1_is_drawn_with_every_trace():
    report = read_report((Path(__file__).parents[2] / "checking" / "saved" / "format-1.json").read_text())
    traces = [each.trace for run in report.runs for each in run.properties if each.trace]
    assert traces
    assert set(Page(report).values("data-steps")) == {str(len(each.steps)) for each in traces}


def lanes_inside_karpenter(name):
    chart = sequence.lay_out(next(each.trace for each in searched(name).properties if each.trace))
    return [lane.name for lane in chart.lanes[: chart.inside]]


def test_karpenters_own_waits_are_drawn_inside_it():
    assert "minimum drain time" in lanes_inside_karpenter("pipelined-partial-delete")
    assert "claim timeout" in lanes_inside_karpenter("launch-loop")


def test_karpenters_watches_are_in_the_lane_of_its_memory():
    assert lanes_inside_karpenter("lost-create-reply") == ["memory", "provisioner", "lifecycle", "disruption"]


def test_the_guide_explains_only_the_terms_that_the_page_uses():
    guide = Page(report_on("pipelined-partial-delete")).text.partition("A model, not a live cluster")[2]
    terms = ("Behavior", "Command", "Termination gate", "Sync gate", "Gang")
    assert [term for term in terms if term in guide] == ["Behavior", "Command", "Termination gate"]
