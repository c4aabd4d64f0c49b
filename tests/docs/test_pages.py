import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def local_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        yield (page.parent / path if path else page), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def leads_somewhere(target, anchor):
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in local_links(page) if not leads_somewhere(*link)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in local_links(PAGES[0])}


def test_the_readme_shows_what_the_demo_prints(monkeypatch):
    def timeless(text):
        return re.sub(r"in [0-9.]+ s", "", text)

    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8")
    printed = subprocess.check_output([sys.executable, "-m", "dovetail", "explore", "node-limit-batch"], cwd=ROOT)
    assert timeless(printed.decode()) in timeless(PAGES[0].read_text("utf-8"))
