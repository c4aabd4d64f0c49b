"""Reading a portable scenario back."""

from __future__ import annotations

import tempfile
from pathlib import Path

from attrs import evolve

from dovetail.scenarios.errors import BadInput, Problem
from dovetail.scenarios.loaded import Loaded
from dovetail.scenarios.loader import Overrides, load
from dovetail.scenarios.reading.files import read_trees


def load_portable(text: str, name: str, overrides: Overrides) -> Loaded:
    """Read `text` just as `explore` would read a file of it. Problems call it `name`. Raises `BadInput`."""
    with tempfile.TemporaryDirectory(prefix="dovetail-") as folder:
        path = Path(folder, "saved.yaml")
        path.write_text(text, encoding="utf-8", errors="surrogatepass")
        try:
            _refuse_other_files(path)
            return load(path, overrides=overrides, allow_vacuous=True)
        except BadInput as bad:
            raise BadInput(
                evolve(each, file=name) if each.file == str(path) else each for each in bad.problems
            ) from None


def _refuse_other_files(path: Path) -> None:
    """The text may be anybody's, so it must not choose what we read."""
    for tree in read_trees(path):
        if listed := tree.root.get("manifests"):
            message = "manifests cannot be used here: a saved scenario holds its own"
            raise BadInput(Problem(message, listed.file, listed.line))
