import re
from xml.etree import ElementTree

import pytest
from attrs import evolve

from dovetail.reports.findings import Audit, Finding, Severity, Undecided
from dovetail.reports.junit import render_junit
from dovetail.reports.markdown.page import render_markdown
from dovetail.reports.markdown.text import escaped
from dovetail.reports.report import Report
from dovetail.reports.result import Departure, Ignored, Place, Trace, TracedWrite, TraceStep, Verdict
from dovetail.reports.sarif import render_sarif
from tests.reports.readers import charts_in, junit_outcomes, markdown_tokens, place_in, sarif_run
from tests.reports.samples import holding, inconclusive, report_of, run_of, violated

MIXED = run_of(
    violated("surprise"),
    violated("known", expected=Verdict.VIOLATED),
    holding("mended", expected=Verdict.VIOLATED),
    holding("fine"),
    inconclusive("open"),
    inconclusive("also-open"),
)
NASTY = '<b x="1">&amp; ]]> [a](b) *c* `d` ``` | {0}; %%{init}%% #1 @me $x$ end\n# e \x1b[31m\x00\udcff\uffff'


def finding(name, severity=Severity.ERROR, **changes):
    made = Finding(
        property=name,
        severity=severity,
        object="NodePool/default",
        file="pools.yaml",
        line=7,
        field="spec.limits.cpu",
        message="It is too low",
        help="raise it",
    )
    return evolve(made, **changes)


AUDIT = Audit(
    karpenter="v1.14",
    findings=(
        finding("error"),
        finding("accepted", accepted="we know"),
        finding("old", in_baseline=True),
        finding("nodes-within-limit", Severity.WARNING, scenario="batch"),
    ),
    runs=(run_of(violated(), violated("not-a-finding"), inconclusive()),),
    complete=False,
    departures=1,
)


def nasty_reports():
    step = TraceStep(actor=NASTY, summary=NASTY, detail=NASTY, departure=Departure(kind="pause", summary=NASTY))
    result = violated(NASTY, message=NASTY, object=NASTY, trace=Trace(steps=(step,)))
    ignored = (Ignored(file=NASTY, line=1, object=NASTY, field=NASTY, message=NASTY),)
    run = run_of(result, scenario=NASTY, variant=NASTY, description=NASTY, file="a b#\udcff.yaml", ignored=ignored)
    texts = dict.fromkeys(("object", "field", "message", "help", "scenario"), NASTY)
    findings = (finding(NASTY, **texts), finding("other", accepted=NASTY))
    audit = Audit(karpenter="v1.14", findings=findings, runs=(run,))
    return [report_of(run), report_of(run, run), Report.of_audit(audit)]


def test_junit_fails_surprises_and_takes_inconclusive_for_an_error():
    assert {name: outcome for (_, name), outcome in junit_outcomes(render_junit(report_of(MIXED))).items()} == {
        "surprise": "failure",
        "known": None,
        "mended": "failure",
        "fine": None,
        "open": "error",
        "also-open": "error",
    }


def test_a_junit_failure_has_the_place_the_bounds_and_the_steps():
    report = report_of(run_of(violated(place=Place("pools.yaml", 9))))
    body = ElementTree.fromstring(render_junit(report)).find(".//failure").text
    assert "--> pools.yaml:9" in body
    assert "up to 1 pause" in body
    assert "3  provisioner     creates default-2" in body


def test_two_scenarios_of_one_name_stay_two_suites():
    outcomes = junit_outcomes(render_junit(report_of(run_of(holding()), run_of(holding(), file="other.yaml"))))
    assert [suite for suite, _ in outcomes] == ["batch", "batch [2]"]


def test_sarif_has_a_result_for_each_violation_and_one_for_a_search_cut_short():
    run = sarif_run(render_sarif(report_of(MIXED)))
    assert [(each["ruleId"], each["level"]) for each in run["results"]] == [
        ("surprise", "error"),
        ("known", "note"),
        ("mended", "error"),
        ("inconclusive", "warning"),
    ]
    assert all(run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])
    assert len(run["results"][0]["codeFlows"][0]["threadFlows"][0]["locations"]) == 3


def test_a_fingerprint_survives_a_moved_line_and_tells_variants_apart():
    def fingerprint(line, **changes):
        report = report_of(run_of(violated("p", place=Place("pools.yaml", line)), **changes))
        return sarif_run(render_sarif(report))["results"][0]["partialFingerprints"]["primaryLocationLineHash"]

    assert fingerprint(1) == fingerprint(2) != fingerprint(1, variant="other")


def test_a_violation_with_no_steps_is_valid_in_every_format():
    report = report_of(run_of(violated(trace=Trace(steps=()))))
    assert "codeFlows" not in sarif_run(render_sarif(report))["results"][0]
    assert list(junit_outcomes(render_junit(report)).values()) == ["failure"]
    assert charts_in(render_markdown(report)) == []


@pytest.mark.parametrize(("fail_on", "failures"), [(Severity.ERROR, 1), (Severity.WARNING, 2)])
def test_an_audit_fails_by_its_findings_and_not_by_its_runs(fail_on, failures):
    outcomes = list(junit_outcomes(render_junit(Report.of_audit(evolve(AUDIT, fail_on=fail_on)))).values())
    assert (outcomes.count("failure"), outcomes.count("error"), len(outcomes)) == (failures, 0, 5)


def test_sarif_of_an_audit_leaves_out_what_is_accepted():
    results = sarif_run(render_sarif(Report.of_audit(AUDIT)))["results"]
    assert [(each["level"], "codeFlows" in each) for each in results] == [("error", False), ("warning", True)]
    assert {place_in(each) for each in results} == {("pools.yaml", 7)}


def test_a_doubt_with_no_place_is_an_error_and_a_notification():
    doubt = Undecided(object=None, file=None, line=None, message="There is no pool", help="add one")
    report = Report.of_audit(Audit(karpenter="v1.14", findings=(), doubts=(doubt,)))
    assert list(junit_outcomes(render_junit(report)).values()) == ["error"]
    run = sarif_run(render_sarif(report))
    assert run["results"] == []
    assert "no pool" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert render_markdown(report).startswith("## ? ")


def test_a_gate_charts_only_its_surprises():
    page = render_markdown(report_of(MIXED, run_of(violated(expected=Verdict.VIOLATED), scenario="quiet")))
    assert page.startswith("## ✗ dovetail: 2 runs of 1 scenario: 1 not as expected, 1 as expected")
    assert len(charts_in(page)) == 1
    assert "### ✗ surprise in batch" in page


def test_a_chart_draws_writes_departures_and_the_cycle():
    write = TracedWrite(store="cloud", verb="create", kind="Instance", name="a")
    steps = (
        TraceStep(actor="kubelet", summary="idles", folded=True),
        TraceStep(actor="queue", summary="reads", departure=Departure(kind="pause", summary="stops")),
        TraceStep(actor="lifecycle", summary="launches a", writes=(write,)),
        TraceStep(actor="lifecycle", summary="fails", writes=(evolve(write, status="error"),)),
    )
    (chart,) = charts_in(render_markdown(report_of(run_of(violated(message="no", trace=Trace(steps=steps, loop=2))))))
    assert [line.strip() for line in chart.splitlines()] == [
        "sequenceDiagram",
        "participant a0 as queue",
        "participant a1 as lifecycle",
        "participant cloud as cloud provider",
        "Note over a0: 2. reads",
        "Note over a0: ▲ pause#58; stops",
        "loop for ever",
        "a1->>cloud: 3. launches a",
        "a1-xcloud: 4. fails",
        "end",
        "Note over a0,cloud: ✗ no",
    ]


@pytest.mark.parametrize("runs", [150, 600])
def test_a_long_page_is_cut_to_fit_a_comment_and_says_so(runs):
    page = render_markdown(report_of(*[run_of(violated())] * runs))
    assert 60_000 < len(page) <= 65_536
    assert markdown_tokens(page)[-2].content.startswith("The rest is left out")


@pytest.mark.parametrize(
    "text", ["<i>a</i>", "[a](b)", "a|b", "1. a", "- a", "# a", "~~a~~", "&lt;", "a\\", "_a_", "    a"]
)
def test_escaped_text_reads_as_it_was_written(text):
    tokens = markdown_tokens(escaped(text))
    assert [(each.type, each.content) for each in tokens[1:-1]] == [("text", text.strip())]


@pytest.mark.parametrize("report", nasty_reports())
def test_users_text_stays_text(report):
    xml = render_junit(report)
    assert xml.isascii()
    assert '<b x="1">&amp; ]]>' in ElementTree.fromstring(xml).find(".//failure").get("message")

    message = sarif_run(render_sarif(report))["results"][0]["message"]["text"]
    assert r"\[a\](b)" in message
    assert "{{0}}" in message

    page = render_markdown(report)
    assert page.replace("\n", "").isprintable()
    tokens = markdown_tokens(page)
    assert not {each.type for each in tokens} & {"html_inline", "link_open", "em_open", "code_inline", "code_block"}
    assert all(re.match("</?details>", each.content) for each in tokens if each.type == "html_block")
    assert not any("@me" in each.content or "#1" in each.content for each in tokens if each.type == "text")
    for line in charts_in(page)[0].splitlines()[1:]:
        label = re.split(" as |: ", line, maxsplit=1)[1]
        assert re.fullmatch(r"([\w .,/✗▲-]|#\d+;|<br/>)+", label)


def test_a_file_name_becomes_a_uri():
    assert place_in(sarif_run(render_sarif(nasty_reports()[0]))["results"][0]) == ("a%20b%23%FF.yaml", 1)
