import shutil
from pathlib import Path

import pytest

from tests.sessions import follow, missing_lines

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "dovetail" / "examples")
    monkeypatch.chdir(tmp_path / "dovetail")


def test_from_a_repository_to_a_gate(dovetail):
    assert follow(ROOT / "docs/tutorial.md", dovetail) == [1, 1, 0, 0, 1]
    assert "launched twice" in Path("report.html").read_text("utf-8")


def test_from_a_plug_in_to_a_verdict(dovetail):
    assert follow(ROOT / "docs/plugins.md", dovetail) == [0, 1]


def test_a_line_that_is_absent_or_out_of_order_is_missing():
    assert missing_lines(["b  c", "...", "a", "x", "d"], "a b\n c d") == ["a", "x"]
