"""Make the picture of the HTML report that the README shows, from a real search.

Run it from the repository's root, with Playwright installed and `chromium` on the PATH:

    python -m tools.screenshot_report
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import dovetail
from dovetail.reports.html import render_html
from dovetail.reports.report import Report

SCENARIO = "empty-node-race"
IMAGE = Path(__file__).parent.parent / "docs" / "images" / "report.png"
WIDTH = 1280
MARGIN = 68
"""Room below the trace for the controls."""
# Subpixel text has coloured fringes once the picture is scaled, and compresses badly.
FLAGS = ["--disable-background-networking", "--disable-lcd-text"]


def main() -> None:
    program = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    html = render_html(Report(runs=(dovetail.explore(SCENARIO),)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        page = browser.new_page(viewport={"width": WIDTH, "height": 1600}, device_scale_factor=1.25, offline=True)
        page.set_content(html)
        page.locator(".step.misled").first.click()
        bottom = page.evaluate("document.querySelector('.trace').getBoundingClientRect().bottom")
        page.set_viewport_size({"width": WIDTH, "height": round(bottom) + MARGIN})
        page.screenshot(path=IMAGE)
    print(f"{IMAGE}: {IMAGE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
