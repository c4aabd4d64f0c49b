import io
import os

import pytest

from dovetail.reports.console.diagnostics import error_lines, ignored_lines
from dovetail.reports.console.gate import gate_lines
from dovetail.reports.console.run import run_lines
from dovetail.reports.console.screen import Screen
from dovetail.reports.console.trace import trace_lines
from dovetail.reports.result import Departure, Gauge, Ignored, Stats, Trace, TraceStep, Verdict
from tests.reports.samples import STEPS, holding, inconclusive, run_of, text_of, violated, with_a_chart

PAUSE = Departure(kind="pause", summary="it stops after its reads")


def step(summary, **changes):
    return TraceStep(actor="queue", summary=summary, **changes)


def test_a_violation_opens_with_its_verdict_and_then_tells_its_story():
    assert (
        text_of(run_lines(run_of(violated()), 120))
        == """\
batch · Karpenter v1.9 · up to 1 pause, 1 stale read (lag 2) · 1,867 states in 0.3 s

✗ nodes-within-limit  NodePool default has 2 nodes; its limit is 1
  No ordering avoids this, and it needs no pause, stale read or fault.

  1  kube-scheduler  finds no node for web-1, web-2
  2  provisioner     creates NodeClaim default-1    usage 0, limit 1
  3  provisioner     creates default-2              default-1 has not launched

  help: dovetail explain nodes-within-limit
"""
    )


def test_every_verdict_comes_before_any_story_and_the_worst_come_first():
    run = run_of(
        holding(exercised=False),
        holding("fixed", expected=Verdict.VIOLATED),
        inconclusive(),
        violated(expected=Verdict.VIOLATED),
        complete=False,
    )
    assert text_of(run_lines(run, 120)).splitlines()[2:8] == [
        "✗ nodes-within-limit  violated, as expected",
        "? pods-scheduled      inconclusive",
        "✓ state-syncs         holds (not exercised)",
        "✓ fixed               holds, but was expected to be violated",
        "",
        "  Stopped by the cap on time.",
    ]


def test_steps_that_break_two_properties_are_told_once():
    text = text_of(run_lines(run_of(violated("one"), with_a_chart(violated("two"))), 120))
    assert text.count("finds no node") == 1
    assert "The steps are those shown for one." in text


def test_a_cycle_is_drawn_with_its_departures_and_metrics():
    gauges = (Gauge(name="terminating", pool="default", value=1), Gauge(name="waits", pool="default", value=2))
    steps = (step("starts"), step("reads", departure=PAUSE, folded=True), step("deletes", metrics=gauges))
    assert (
        text_of(trace_lines(Trace(steps=steps, loop=1), 80))
        == """\
     1  queue  starts
  ╭→ 2  queue  reads
  │            ▲ pause: it stops after its reads
  │  3  queue  deletes
  │            → default: terminating = 1, waits = 2
  ╰─ Back to step 2: this repeats for ever.
"""
    )


@pytest.mark.parametrize(
    ("trace", "ending"),
    [
        (Trace(steps=STEPS, dead_end=True), "Dead end: nothing more happens."),
        (Trace(steps=STEPS, dead_end=True, loop=3), "Dead end: nothing more happens."),
        (Trace(steps=STEPS, dead_end=True, loop=2), "Dead end: back to step 3."),
        (Trace(steps=(), dead_end=True), "Dead end: nothing happens at all."),
        (Trace(steps=()), "The cluster starts out like this."),
    ],
)
def test_a_trace_says_how_it_ends(trace, ending):
    assert ending in text_of(trace_lines(trace, 120)).splitlines()[-1]


def test_a_run_of_folded_steps_is_one_line_that_keeps_its_last_metrics():
    hidden = [step("idles", folded=True, metrics=(Gauge(name="waits", pool="p", value=n),)) for n in (1, 2)]
    trace = Trace(steps=(step("starts"), *hidden, step("ends")))
    assert text_of(trace_lines(trace, 80)).splitlines() == [
        "  1  queue  starts",
        "  ⋮  2 steps folded",
        "            → p: waits = 2",
        "  4  queue  ends",
    ]
    assert text_of(trace_lines(trace, 80, all_steps=True)).count("idles") == 2


def test_a_cycle_is_never_folded_away_whole():
    trace = Trace(steps=(step("boots", folded=True), step("retries", folded=True)), loop=1)
    text = text_of(trace_lines(trace, 80))
    assert "boots" not in text
    assert "╭→ 2  queue  retries" in text


@pytest.mark.parametrize("width", [80, 100, 120])
def test_long_text_wraps_within_the_width_and_loses_no_word(width):
    long = " ".join(["節点 word"] * 30)
    steps = (step(long, detail=long, departure=Departure(kind="restart", summary=long)), *STEPS)
    run = run_of(violated(message=long, trace=Trace(steps=steps, loop=0)), holding(), behaviors={"softLimits": True})
    for render in (run_lines(run, width), gate_lines([run], width)):
        lines = list(render)
        assert max(line.cell_len for line in lines) <= width
        assert text_of(lines).count("word") == 4 * 30


def test_the_gate_tells_the_stories_of_surprises_only():
    runs = [
        run_of(violated(expected=Verdict.VIOLATED, message="known")),
        run_of(holding(), holding("other", exercised=False), variant="fixed"),
        run_of(violated(message="news"), holding(), scenario="drift", file="drift.yaml"),
    ]
    text = text_of(gate_lines(runs, 120))
    assert text.splitlines()[:8] == [
        "✗ 3 runs of 2 scenarios: 1 not as expected, 2 as expected",
        "",
        "  scenario  version  bounds     states     time  verdicts",
        "✓ batch     v1.9     [1]         1,867    0.3 s  nodes-within-limit violated, as expected",
        "✓   fixed   v1.9     [1]         1,867    0.3 s  1 holds, 1 not exercised",
        "✗ drift     v1.9     [1]         1,867    0.3 s  nodes-within-limit violated",
        "",
        "  [1]  up to 1 pause, 1 stale read (lag 2)",
    ]
    assert "news" in text
    assert "known" not in text


def test_a_run_that_never_began_gets_only_a_row():
    run = run_of(inconclusive(), complete=False, stats=Stats(states=0, transitions=0, seconds=0, departures=None))
    text = text_of(gate_lines([run], 80))
    assert "not started" in text
    assert text.count("batch") == 1


def test_an_error_gives_the_place_and_the_remedy():
    lines = error_lines("unknown key `bound`", 80, file="a.yaml", line=7, help="did you mean `bounds`?")
    assert text_of(lines) == "error: unknown key `bound`\n  --> a.yaml:7\n  help: did you mean `bounds`?\n"


def test_variants_that_share_an_ignored_field_warn_of_it_once():
    ignored = Ignored(file="a.yaml", line=9, object="Pod/db", field="spec.resourceClaims", message="not modelled")
    text = text_of(ignored_lines([run_of(ignored=(ignored,)), run_of(ignored=(ignored,), variant="v")], 80))
    assert text.count("warning:") == 1
    assert all(part in text for part in ("a.yaml:9", "Pod/db", "spec.resourceClaims", "not modelled"))


def shown(lines, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    Screen(stream).show(lines)
    return stream.buffer.getvalue().decode(encoding)


def test_a_users_text_stays_text():
    odd = "[red]a[/x] :smile: \x1b[2J\r\x9b\u202e\nb"
    steps = (TraceStep(actor=odd, summary=odd, detail=odd, departure=Departure(kind=odd, summary=odd)),)
    run = run_of(violated(odd, message=odd, trace=Trace(steps=steps)), holding(odd), scenario=odd, variant=odd)
    text = shown([*gate_lines([run], 120), *error_lines(odd, 120, file=odd, help=odd)], "utf-8")
    assert r"[red]a[/x] :smile: \x1b[2J\r\x9b\u202e b" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("encoding", ["ascii", "latin-1", "cp437"])
def test_an_old_encoding_gets_plain_symbols(encoding):
    run = run_of(violated(trace=Trace(steps=STEPS, loop=1)), scenario="節")
    text = shown(run_lines(run, 120), encoding)
    assert text.startswith(r"\u7bc0 | Karpenter")
    assert "x nodes-within-limit" in text
    assert ",> 2  provisioner" in text


def test_a_reader_that_has_left_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as stream:
        Screen(stream).show(run_lines(run_of(violated()), 80))
        assert stream.write("more") == len("more")
