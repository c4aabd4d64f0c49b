"""Writing repositories for the tests of `audit`, and the programs that render them."""

import os
from pathlib import Path

import pytest
import yaml

from tests.conformance.programs import find
from tests.required import lacking


def write(files):
    """Each file is text, a document, or a tuple of documents."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        documents = content if isinstance(content, tuple) else [content]
        Path(name).write_text(content if isinstance(content, str) else yaml.safe_dump_all(documents, sort_keys=False))


def line_at(finding):
    return finding["file"], Path(finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


def doubts(result):
    return [each["message"] for each in result.report["audit"]["doubts"]]


def program(name):
    found = find(name)
    if found is None:
        lacking(f"{name} is not installed")
    return found


@pytest.fixture
def renderers(monkeypatch, tmp_path_factory):
    """Puts kustomize and helm on PATH, with a home of their own."""
    folders = [str(Path(program(name)).parent) for name in ("kustomize", "helm")]
    monkeypatch.setenv("PATH", os.pathsep.join([*folders, *os.get_exec_path()]))
    for name in ("HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("helm")))
