import pkgutil

import pytest

import dovetail


def test_explore_returns_the_run(scenario):
    path = scenario(variants={"fixed": {"behaviors": {"claimCreation": "reserved"}}})
    run = dovetail.explore(path)
    assert isinstance(run, dovetail.Run)
    assert [(each.name, each.verdict) for each in run.properties] == [("nodes-within-limit", "violated")]
    assert dovetail.explore(path, variant="fixed").properties[0].verdict is dovetail.Verdict.HOLDS


def test_bad_input_raises_with_its_place(scenario):
    with pytest.raises(dovetail.BadInput, match=r"batch\.yaml:\d+"):
        dovetail.explore(scenario(bound={}))


def test_an_interrupt_reaches_the_caller(scenario, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("dovetail.explorer.search.caps.Watchdog.__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dovetail.explore(scenario())


def test_nothing_else_is_public():
    assert dir(dovetail) == ["BadInput", "Run", "Verdict", "explore"]
    assert all(each.ispkg or each.name.startswith("_") for each in pkgutil.iter_modules(dovetail.__path__))
    assert not hasattr(dovetail, "check")
