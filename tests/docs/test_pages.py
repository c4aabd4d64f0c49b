import re
from pathlib import Path

import click
import pytest

from dovetail._cli import cli
from dovetail.controllers.objects.registry import built_in
from dovetail.properties.catalog import properties_in
from tests.sessions import blocks, missing_lines
from tools.build_tables import pages_with_tables, with_table

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def local_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        yield (page.parent / path if path else page), anchor


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def leads_somewhere(target, anchor):
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in local_links(page) if not leads_somewhere(*link)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in local_links(PAGES[0])}


def test_the_demo_finds_the_steps_that_the_readme_shows(dovetail):
    (session,) = blocks(PAGES[0], "console")
    steps = re.findall(r"^ +\d .*", session, re.MULTILINE)
    assert len(steps) == 4
    assert missing_lines(steps, dovetail("explore", "node-limit-batch").out) == []


def test_every_command_option_and_property_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    options = (each for command in cli.commands.values() for each in command.params if isinstance(each, click.Option))
    names = {*cli.commands, *(min(each.opts, key=len) for each in options), *properties_in(built_in())}
    assert [name for name in names if not re.search(rf"[` ]{name}[` ]", manual)] == []


def test_the_generated_tables_are_current():
    stale = [page.name for page, text in pages_with_tables().items() if page.read_text("utf-8") != text]
    assert stale == [], "run python -m tools.build_tables"


def test_only_the_text_between_the_markers_is_replaced():
    text = "a\n<!-- t -->\nold\n<!-- /t -->\nb"
    assert with_table(text, "t", ["H"], [r"| \1 |"]) == "a\n<!-- t -->\n| H |\n|---|\n| \\1 |\n<!-- /t -->\nb"
    with pytest.raises(ValueError, match="<!-- other -->"):
        with_table(text, "other", ["H"], [])
