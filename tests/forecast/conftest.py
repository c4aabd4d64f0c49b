import json

import pytest

from benchmarks.dumps import as_list


@pytest.fixture
def written(tmp_path):
    def write(objects, name="dump.json"):
        (tmp_path / name).write_text(as_list(objects))
        return tmp_path / name

    return write


@pytest.fixture
def why(dovetail, written):
    """The answer in JSON, with its nodes by name."""

    def ask(objects, *options, code=0):
        result = dovetail("why", written(objects), "-o", "json", *options)
        assert result.code == code, result.err
        found = json.loads(result.out)["why"]
        return found | {"nodes": {each["node"]: each for each in found["nodes"]}}

    return ask


@pytest.fixture
def plan(dovetail, written):
    def ask(objects, applied, *options, code=0, search=False):
        options += ("--apply", written(applied, "change.json")) if applied else ()
        options += ("--workers", 1) if search else ("--no-search",)
        result = dovetail("plan", written(objects), "-o", "json", *options)
        assert result.code == code, result.err or result.out
        return json.loads(result.out)["plan"]

    return ask
