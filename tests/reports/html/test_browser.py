"""The page in real Chromium, and its scrolling and focus in Firefox too.

`visit` also fails a test in which the page logs or requests anything.
"""

import pytest
from attrs import evolve

from dovetail.reports.report import Report
from tests.reports.html.examples import AS_SHOWN, audit_report, comparison_by_variant, poisoned, report_on, searched

# One worker runs them all, so that each browser starts once.
pytestmark = pytest.mark.xdist_group("browser")

PHONE = {"width": 360, "height": 740}
LAPTOP = {"width": 1280, "height": 800}

# Whether an element is what the reader sees at each of its corners: in the window, and under no bar.
IN_VIEW = """selector => {
  const element = document.querySelector(selector);
  const { left, right, top, bottom } = [...element.getClientRects()][0];
  const corners = [left + 5, right - 5].flatMap((x) => [[x, top + 5], [x, bottom - 5]]);
  return corners.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
}"""


def in_view(page, selector):
    return page.evaluate(IN_VIEW, selector)


def of_element(page, selector, expression):
    return page.evaluate(f"selector => document.querySelector(selector).{expression}", selector)


def address(page):
    # `page.url` is Playwright's copy, which can be a moment behind.
    return page.evaluate("location.hash")


def selected(page):
    return int(page.locator(".step.current").get_attribute("data-step"))


def shown(page, selector):
    return [" ".join(text.split()) for text in page.locator(f"{selector}:visible").all_inner_texts()]


def press(page, key, times):
    """The step that is selected after each press."""
    steps = []
    for _ in range(times):
        page.keyboard.press(key)
        steps.append(selected(page))
    return steps


def test_the_keys_step_through_a_safety_trace_and_the_cluster_follows(visit):
    page = visit(report_on("node-limit-batch"))
    assert "NodePool default has 2 nodes; its limit is 1" in page.inner_text("h1")
    assert (selected(page), shown(page, ".cluster .node > b")) == (4, ["default-1", "default-2"])

    assert press(page, "ArrowRight", 3) == [1, 2, 3]
    assert shown(page, ".cluster .node") == ["default-1 not launched"]
    assert shown(page, ".selected .changes") == ["NodeClaim default-1 absent → present"]
    assert shown(page, ".legend li") == ["NodeClaims 1", "as Karpenter counts 0", "limit 1"]
    assert address(page) == "#nodes-within-limit.3"

    assert press(page, "j", 2) == [4, 4]
    assert press(page, "ArrowLeft", 5) == [3, 2, 1, 0, 0]
    assert shown(page, ".cluster .node") == []
    assert shown(page, ".tray .pod") == ["web-1 3 cpu", "web-2 3 cpu"]
    assert press(page, "End", 1) + press(page, "Home", 1) == [4, 0]


def test_the_buttons_the_slider_a_row_and_the_chart_each_select_a_step(visit):
    page = visit(report_on("node-limit-batch"))
    page.get_by_label("Previous step").click()
    assert selected(page) == 3
    page.get_by_role("slider").fill("1")
    assert selected(page) == 1
    assert press(page, "ArrowRight", 1) == [2]
    page.click("[data-step='4'] .sentence")
    assert selected(page) == 4
    label = page.locator(".plot text[text-anchor=middle]", has_text="2")
    label.click()
    assert selected(page) == 2
    cursor = page.locator(".cursor").bounding_box()
    assert cursor["x"] < label.bounding_box()["x"] < cursor["x"] + cursor["width"]


def test_an_arrow_runs_from_the_lane_of_its_writer_to_that_of_the_store(visit):
    page = visit(report_on("node-limit-batch"))

    def middle(lane):
        box = page.locator(".names span", has_text=lane).bounding_box()
        return pytest.approx(box["x"] + box["width"] / 2, abs=1.5)

    def ends(step):
        box = page.locator(f"[data-step='{step}'] .arrow").bounding_box()
        return box["x"], box["x"] + box["width"]

    assert ends(3) == (middle("provisioner"), middle("API server"))
    assert ends(1) == (middle("API server"), middle("kube-scheduler"))
    assert page.locator("[data-step='2'] .arrow").count() == 0


def test_stepping_goes_round_a_cycle_and_passes_over_closed_folds(visit):
    trace = searched("launch-loop").properties[0].trace
    turn = [number for number, step in enumerate(trace.steps, 1) if number > trace.loop and not step.folded]
    folded = next(number for number, step in enumerate(trace.steps, 1) if step.folded)
    page = visit(report_on("launch-loop"), f"#cluster-settles.{turn[0]}")
    assert press(page, "ArrowRight", 2 * len(turn)) == [*turn[1:], *turn, turn[0]]
    again = f"Back to step {trace.loop + 1}. This repeats for ever, with new NodeClaims in the place of the old."
    assert shown(page, ".cycle .again") == [again]

    assert not page.is_visible(f"[data-step='{folded}']")
    page.locator(".fold summary").first.click()
    page.click(f"[data-step='{folded - 1}'] .sentence")
    assert press(page, "ArrowRight", 1) == [folded]


def test_a_link_to_a_folded_step_of_a_closed_run_opens_both(visit):
    steps = searched("launch-loop").properties[0].trace.steps
    number, step = next((number, step) for number, step in enumerate(steps, 1) if step.folded)
    page = visit(report_on("node-limit-batch", "launch-loop"), f"#launch-loop--cluster-settles.{number}")
    assert shown(page, ".selected .sentence") == [f"{step.actor} {step.summary}"]
    assert 0 < page.locator("#launch-loop .current").bounding_box()["y"] < page.viewport_size["height"]
    page.keyboard.press("ArrowRight")
    assert address(page).endswith(f"cluster-settles.{number + 1}")


def test_a_stale_view_stands_beside_the_truth(visit):
    page = visit(report_on("pipelined-overrun"))
    page.locator(".gist a", has_text="passes the termination gate").click()
    page.wait_for_selector(".selected :text('passes the termination gate')")
    assert shown(page, ".beliefs caption") == ["Karpenter's cluster state is behind"]
    assert shown(page, ".beliefs tr")[1] == "NodeClaim a not deleting deleting"
    assert shown(page, ".legend li")[:2] == ["deleting or NotReady 2", "as Karpenter counts 1"]
    assert shown(page, ".departs .departure b") == ["stale read"]
    press(page, "Home", 1)
    assert shown(page, ".beliefs") == []


def test_with_scripts_off_the_story_the_last_cluster_and_the_links_remain(visit):
    page = visit(report_on("node-limit-batch"), java_script_enabled=False, viewport=PHONE)
    assert len(shown(page, ".step .sentence")) == 5
    assert shown(page, ".cluster .node > b") == ["default-1", "default-2"]
    assert shown(page, ".legend li")[0] == "NodeClaims 2"
    assert shown(page, "button") == shown(page, ".changes") == []
    page.get_by_label("Step 4").click()
    assert shown(page, ".beliefs td.saw") == ["0 nodes"]


def test_the_theme_follows_the_system_until_the_button_is_used(visit):
    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])

    page = visit(report_on("node-limit-batch"), color_scheme="dark")
    assert brightness() < 50
    page.click(".theme")
    assert brightness() > 200


def test_on_a_phone_the_cluster_opens_as_a_sheet(visit):
    page = visit(report_on("pipelined-overrun"), "#drain-within-budget.1", viewport=PHONE)
    assert shown(page, ".cluster") == []
    page.get_by_role("button", name="Cluster").click()
    assert shown(page, ".cluster .node > b") == ["a", "b", "x"]
    for _ in range(8):
        page.get_by_label("Next step").click()
    assert in_view(page, ".step.current")
    assert in_view(page, ".selected")


@pytest.mark.parametrize("scripts", [True, False])
def test_nothing_overflows_a_phone(visit, scripts):
    for report in (report_on("pipelined-overrun"), report_on("launch-loop", "volcano-gang"), poisoned(audit_report())):
        page = visit(report, viewport=PHONE, java_script_enabled=scripts)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_finding_leads_to_its_trace(visit):
    page = visit(audit_report())
    page.get_by_role("link", name="See how it happens").click()
    assert in_view(page, ".run[open] .reduced")
    assert press(page, "ArrowRight", 2) == [1, 2]


def test_hostile_text_is_shown_as_text(visit):
    page = visit(poisoned(Report(runs=(searched("pipelined-overrun"),))))
    assert press(page, "ArrowRight", 2) == [1, 2]
    assert page.locator("img").count() == 0
    for selector in ("h1", ".description", ".selected .sentence", ".cluster .node > b", "figcaption"):
        assert AS_SHOWN in page.locator(selector).first.text_content()
    assert AS_SHOWN in page.title()


def test_a_long_trace_opens_on_the_step_that_breaks_the_property_and_its_start_is_told(visit):
    page = visit(report_on("pipelined-overrun"))
    assert shown(page, ".selected .sentence") == ["disruption queue deletes NodeClaim b"]
    start = shown(page, ".step.start small")[0]
    assert start.startswith("NodePool default (budget: 2): a (ready, drifted, runs web-1)")
    assert start.endswith("x (not ready)")
    assert {"a pause, stale read or fault", "has a wrong view"} <= set(shown(page, ".key span"))
    top = page.locator(".heads").bounding_box()["y"]
    assert all(each.bounding_box()["y"] >= top for each in page.locator(".names i").all())


def test_the_panel_shows_how_a_static_pool_is_miscounted(visit):
    page = visit(report_on("static-drift-stall"), "#replicas-kept.7")
    assert "counted as: pending disruption → counted as: active" in shown(page, ".selected .changes")[0]
    assert {"replicas: 1", "counted as active", "DisruptionReason"} <= set(shown(page, ".cluster .tag"))
    assert shown(page, ".legend li") == ["neither deleting nor being disrupted 1", "counted as active 2", "replicas 1"]


def test_each_click_in_one_place_is_one_step_and_shows_the_step_with_its_panel(visit_in_each):
    steps = searched("pipelined-partial-delete").properties[0].trace.steps
    numbers = [number for number, step in enumerate(steps, 1) if not step.folded]
    page = visit_in_each(report_on("pipelined-partial-delete"), viewport=LAPTOP)
    for button, expected in (("next", numbers), ("previous", numbers[-2:-5:-1])):
        box = of_element(page, f"[data-go={button}]", "getBoundingClientRect().toJSON()")
        for number in expected:
            page.mouse.click(box["x"] + 9, box["y"] + 9)
            assert in_view(page, f".step.current[data-step='{number}']")
            assert in_view(page, ".inspector")


def test_a_link_shows_its_step_with_the_panel_or_says_that_there_is_none(visit_in_each):
    report = report_on("pipelined-partial-delete")
    last = len(report.runs[0].properties[0].trace.steps)
    page = visit_in_each(report, f"#no-stuck-command.{last}", viewport=LAPTOP)
    assert in_view(page, f".step.current[data-step='{last}']")
    assert in_view(page, ".inspector")
    go = "id => new Promise((done) => { addEventListener('hashchange', () => done()); location.hash = id })"
    for fragment, words in (("other", "nothing at #other"), ("no-stuck-command.99", "There is no step 99")):
        page.evaluate(go, fragment)
        assert words in of_element(page, ".missing", "textContent")
        assert in_view(page, ".missing")
    page.keyboard.press("ArrowLeft")
    assert of_element(page, ".missing", "hidden")


def test_focus_follows_links_and_stays_in_view_with_the_name_of_the_run(visit_in_each):
    page = visit_in_each(report_on("node-limit-batch", "pipelined-partial-delete"), viewport=LAPTOP)
    run, link = "#pipelined-partial-delete", "#_index a[href$='--no-stuck-command']"
    of_element(page, link, "focus()")
    page.keyboard.press("Enter")
    assert in_view(page, f"{run} .counterexample:focus h3")
    of_element(page, f"{run} .cycle .number", "focus()")
    for _ in range(14):
        page.keyboard.press("Shift+Tab")
        assert in_view(page, ":focus")
    assert in_view(page, f"{run} > summary h2")
    assert in_view(page, f"{run} .back")
    of_element(page, f"{run} .back", "focus()")
    page.keyboard.press("Enter")
    assert in_view(page, f"{link}:focus")


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
def test_no_word_of_a_lane_or_a_gauge_is_broken_or_cut_off(visit, viewport):
    broken = """elements => elements.flatMap(({ firstChild: text }) => [...text.data.matchAll(/\\w+/g)].filter(word => {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      return range.getClientRects().length > 1;
    }).flat())"""
    run = searched("static-drift-stall")
    trace = run.properties[0].trace
    gauges = tuple(each for step in searched("empty-node-race").properties[0].trace.steps for each in step.metrics)
    trace = evolve(trace, steps=(*trace.steps[:-1], evolve(trace.steps[-1], metrics=gauges)))
    page = visit(
        Report(runs=(evolve(run, properties=(evolve(run.properties[0], trace=trace),)),)),
        "#replicas-kept.9",
        viewport=viewport,
    )
    if viewport is PHONE:
        assert page.locator(".current .words").bounding_box()["width"] > PHONE["width"] / 2
        page.click(".sheet")
    assert shown(page, ".selected .gauge code")
    assert page.eval_on_selector_all(".names i, .selected .gauge code", broken) == []
    top = page.locator(".heads").bounding_box()["y"]
    assert all(each.bounding_box()["y"] >= top for each in page.locator(".names i").all())


def test_a_comparison_on_a_phone_has_its_conclusion_first_and_every_column_on_screen(visit):
    page = visit(comparison_by_variant(), viewport=PHONE)
    assert shown(page, ".conclusion li")[0] == "✓ Nothing is violated: the-last-variant"
    assert in_view(page, ".conclusion li")
    assert in_view(page, ".matrix td[data-column='the-last-variant']")
