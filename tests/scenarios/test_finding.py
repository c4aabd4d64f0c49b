import pytest

from dovetail.scenarios.errors import BadInput
from dovetail.scenarios.finding import bundled, find_scenarios
from dovetail.scenarios.loader import load


def test_scenarios_are_found_once_each_and_other_files_are_passed_over(folder, make):
    scenario = folder.scenario()
    folder.write("deep/pool.yaml", "# for the dovetail scenario\n" + make.pool())
    folder.write("chart/templates/web.yaml", "replicas: {{ .Values.expected }}")
    folder.write("chaos.yaml", "apiVersion: chaos.example.com/v1\nkind: Scenario")
    folder.write(".venv/copy.yaml", scenario.read_text())
    assert find_scenarios([folder.path, scenario, "launch-loop"]) == (scenario, bundled()["launch-loop"])


@pytest.mark.parametrize(
    "damage",
    [
        ("dovetail/v1", "dovtail/v1"),
        ("dovetail/v1", "dovetail/v2"),
        ("kind: Scenario", "kind: Senario"),
        ("apiVersion: dovetail/v1\nkind: Scenario", ""),
        ("zones: [a]", "zones: [a"),
        ("zones: [a]", "zones: [\xe9]"),
        ("---\n", ""),
    ],
)
def test_a_broken_scenario_is_found_so_that_loading_it_can_fail(folder, damage):
    path = folder.scenario("zones: [a]\ncheck: [pods-scheduled]")
    path.write_bytes(path.read_text().replace(*damage).encode("latin-1"))
    assert find_scenarios([folder.path]) == (path,)
    with pytest.raises(BadInput):
        load(path)


def test_finding_nothing_is_bad_input(folder, make):
    folder.write("pool.yaml", make.pool())
    with pytest.raises(BadInput, match="there is no scenario in"):
        find_scenarios([folder.path])
    with pytest.raises(BadInput, match=r"there is no scenario in .*pool\.yaml"):
        find_scenarios([folder.scenario(), folder.path / "pool.yaml"])
    with pytest.raises(BadInput, match="no file or bundled scenario"):
        find_scenarios([folder.scenario(), folder.path / "missing"])
