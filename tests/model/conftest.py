import shutil
import textwrap
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    """Work in a copy of the examples."""
    shutil.copytree(Path(__file__).parents[2] / "examples" / "plugins", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def plugin():
    """Write `mine.py`. Its first line has the imports and a manager, so the given code starts on line 2."""

    def write(code):
        head = "from attrs import evolve, frozen; from dovetail.model import *; mine = Manager('mine')\n"
        Path("mine.py").write_text(head + textwrap.dedent(code).lstrip("\n"))
        return "mine.py"

    return write
