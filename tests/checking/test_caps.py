"""Caps hold in work that never calls the watchdog. Each test makes one stage endless."""

import json

import pytest

from dovetail.checking import check, session
from dovetail.explorer.runtime.system import Runtime


def endless(*_, **__):
    while True:
        pass


@pytest.mark.parametrize("command", [["explore"], ["simulate", "--runs", "1"]])
@pytest.mark.parametrize(("owner", "stage"), [(check, "assemble"), (Runtime, "initial")])
def test_a_cap_stops_the_building_of_the_first_state(dovetail, scenario, monkeypatch, command, owner, stage):
    monkeypatch.setattr(owner, stage, endless)
    result = dovetail(*command, scenario(), "--max-time", "0.01", "-o", "json")
    (run,) = json.loads(result.out)["runs"]
    assert (result.code, run["complete"], run["stats"]["states"]) == (3, False, 0)
    assert {each["verdict"] for each in run["properties"]} == {"inconclusive"}


def test_a_cap_stops_the_reading(dovetail, scenario, monkeypatch):
    monkeypatch.setattr(session, "_READING_GRACE_SECONDS", 0.01)
    monkeypatch.setattr(session, "load", endless)
    result = dovetail("explore", scenario(), "--max-time", "0.01")
    assert (result.code, result.err) == (3, "Stopped by the cap on time before the search began, with no verdict.\n")
