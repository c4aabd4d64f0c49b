import shutil
from functools import cache
from importlib.util import find_spec

import pytest

from dovetail.reports.html import render_html
from tests.required import lacking

WIDE = {"width": 1360, "height": 900}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("Playwright is not installed")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=program, args=[*_QUIET, "--disable-gpu", "--disable-software-rasterizer"]
        )
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or lacking("Firefox is not installed")
    if not find_spec("marionette_driver"):
        lacking("Marionette is not installed")
    from tests.reports.html.firefox import FirefoxPage, running

    with running(program, tmp_path_factory.mktemp("firefox")) as driver:
        yield lambda url, viewport: FirefoxPage(driver, url, viewport)


@pytest.fixture(params=["chromium", "firefox"])
def visit_in_each(request, tmp_path):
    """As `visit`, in each browser. A test may use only what a `FirefoxPage` has."""
    if request.param == "chromium":
        return request.getfixturevalue("visit")
    open_url, path = request.getfixturevalue("firefox"), tmp_path / "report.html"

    def open_page(report, fragment="", *, viewport):
        path.write_text(render_html(report), encoding="utf-8")
        return open_url(path.as_uri() + fragment, viewport)

    return open_page


@pytest.fixture(scope="module")
def tab(browser):
    """Gives a tab with scripts on or off, and what it has logged or requested. Tests share it, as each is a process."""

    @cache
    def opened(scripts):
        page, heard = browser.new_page(offline=True, java_script_enabled=scripts), []
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", lambda error: heard.append(str(error)))
        page.on("request", lambda request: request.is_navigation_request() or heard.append(request.url))
        return page, heard

    return opened


@pytest.fixture
def visit(tab, tmp_path):
    """Open a report from a file. Whatever the test then does, the page must log nothing and request nothing else."""
    complaints = []

    def open_page(report, fragment="", *, viewport=WIDE, color_scheme="light", java_script_enabled=True):
        page, heard = tab(java_script_enabled)
        complaints.append(heard)
        path = tmp_path / f"report-{len(complaints)}.html"
        path.write_text(render_html(report), encoding="utf-8")
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=color_scheme)
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    said = [heard.pop() for heard in complaints for _ in list(heard)]
    assert said == []
