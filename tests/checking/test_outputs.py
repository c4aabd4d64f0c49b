import json
import os
import stat
from pathlib import Path

import pytest

from dovetail.checking.outputs import plan_outputs
from dovetail.scenarios.errors import BadInput
from tests.reports.samples import holding, report_of, run_of

REPORT = report_of(run_of(holding()))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("requests", "complaint"),
    [
        (["report.json"], "unknown output format"),
        (["json="], "names no file"),
        (["json", "json=-"], "two reports would go to standard output"),
        (["json", "json=/dev/stdout"], "two reports would go to standard output"),
        (["json=a", "json=./a"], "two reports would go to a"),
        (["json=."], "it is a folder"),
        (["json=missing/a"], "its folder does not exist"),
        (["json=" + "a" * 300], "file name too long"),
    ],
)
def test_an_output_that_cannot_work_is_refused(requests, complaint):
    with pytest.raises(BadInput, match=complaint):
        plan_outputs(requests)


def test_planning_writes_nothing():
    assert len(plan_outputs(["json=a", "json=b", "json"])) == 3
    assert list(Path().iterdir()) == []


def test_a_report_is_replaced_in_one_move_and_keeps_its_mode_and_links():
    report, link = Path("report.json"), Path("link.json")
    report.write_text("earlier")
    report.chmod(0o640)
    link.symlink_to(report)
    with report.open() as reader:
        plan_outputs(["json=link.json"])[0].write(REPORT)
        assert reader.read() == "earlier"
    assert json.loads(report.read_text())["format"] == 1
    assert stat.S_IMODE(report.stat().st_mode) == 0o640
    assert link.is_symlink()
    assert sorted(Path().iterdir()) == [link, report]


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        plan_outputs(["json=pipe"])[0].write(REPORT)
        assert json.load(reader)["format"] == 1
