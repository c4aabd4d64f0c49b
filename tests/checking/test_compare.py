import json

import pytest

from tests.reports.readers import junit_outcomes

FIXED = {"behaviors": {"claimCreation": "reserved"}}


def compared(dovetail, *arguments):
    code, out, _ = dovetail("compare", *arguments, "--workers", 1, "-o", "json")
    report = json.loads(out)
    return code, report["comparison"], report["runs"]


def first_verdicts(table, runs):
    return {column["label"]: runs[column["run"]]["properties"][0]["verdict"] for column in table["columns"]}


def test_by_variant_a_surprise_is_no_failure(dovetail, scenario):
    path = scenario(variants={"fixed": FIXED})
    code, comparison, runs = compared(dovetail, path)
    assert (code, comparison["by"]) == (0, "variant")
    assert first_verdicts(comparison["tables"][0], runs) == {"(base)": "violated", "fixed": "holds"}
    assert set(junit_outcomes(dovetail("compare", path, "-o", "junit").out).values()) == {None}


def test_versions_show_where_upstream_mended_it(dovetail):
    code, comparison, runs = compared(
        dovetail, "node-limit-sequential", "--karpenter", "v1.10", "--karpenter", "1.11.2"
    )
    assert (code, comparison["by"]) == (0, "version")
    assert first_verdicts(comparison["tables"][0], runs) == {"v1.10": "violated", "v1.11": "holds"}


@pytest.mark.parametrize(
    ("options", "labels"),
    [([], [f"v1.{minor}" for minor in range(8, 15)]), (["--karpenter", "v1.12"], ["v1.9", "v1.12"])],
)
def test_by_version_takes_every_release_or_sets_one_beside_the_scenarios(dovetail, scenario, options, labels):
    _, comparison, runs = compared(dovetail, scenario(), "--by", "version", *options)
    assert list(first_verdicts(comparison["tables"][0], runs)) == labels


def test_by_version_leaves_out_the_releases_that_refuse_a_pool_unless_they_are_named(dovetail, scenario):
    balanced = {"spec": {"disruption": {"consolidationPolicy": "Balanced"}}}
    path = scenario(patches={"NodePool/default": balanced})
    code, out, err = dovetail("compare", path, "--by", "version", "-o", "json")
    assert (code, [run["karpenter"] for run in json.loads(out)["runs"]]) == (0, ["v1.14"])
    assert "leaves out v1.8, v1.9, v1.10, v1.11, v1.12 and v1.13" in err
    assert "only from v1.14" in err
    code, out, err = dovetail("compare", path, "--karpenter", "v1.13", "--karpenter", "v1.14")
    assert (code, out, err.count("error:")) == (2, "", 1)


def test_a_behavior_that_only_mends_exits_0(dovetail, scenario):
    path = scenario(variants={"fixed": FIXED})
    code, comparison, _ = compared(dovetail, path.parent, "--behavior", "claimCreation=reserved")
    assert (code, comparison["behaviors"]) == (0, FIXED["behaviors"])
    assert [table["changes"] for table in comparison["tables"]] == [
        [{"property": "nodes-within-limit", "effect": "mends"}],
        [],
    ]


def test_a_behavior_that_breaks_a_property_that_is_not_named_exits_1(dovetail, tmp_path):
    options = (
        "--variant",
        "v1.14",
        "--karpenter=v1.9",
        "--behavior=claimCreation=reserved",
        "-o",
        f"junit={tmp_path / 'a.xml'}",
    )
    code, out, _ = dovetail("compare", "node-limit-spillover", *options)
    assert code == 1
    assert out.startswith("✗ claimCreation=reserved mends 1 verdict and breaks 1, in 1 run")
    assert "pool-b could launch a node" in out
    failed = [test for test, outcome in junit_outcomes((tmp_path / "a.xml").read_text()).items() if outcome]
    assert failed == [("node-limit-spillover (v1.14): with claimCreation=reserved", "pods-scheduled")]


def test_nothing_is_mended_by_a_search_that_was_cut_short(dovetail, scenario):
    code, comparison, _ = compared(dovetail, scenario(), "--behavior", "claimCreation=reserved", "--max-states", 8)
    assert code == 3
    assert {each["effect"] for each in comparison["tables"][0]["changes"]} == {"undecided"}


def test_a_wide_table_fits_a_narrow_screen(dovetail, scenario, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    out = dovetail("compare", scenario(variants={f"a-rather-long-name-{n}": FIXED for n in range(3)})).out
    assert max(map(len, out.splitlines())) <= 60
    assert "nodes-within-limit  ✗    ✓    ✓    ✓" in out
    assert "[4] a-rather-long-name-2" in out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Missing argument"),
        (["node-limit-batch", "--by", "behavior"], "needs a change to try"),
        (["node-limit-batch", "--behavior", "softLimit=true"], "softLimits"),
        (["node-limit-batch", "--karpenter", "v1.9", "--karpenter", "v2"], "v2"),
        (["node-limit-batch", "--variant", "reservd"], "reserved"),
        (["node-limit-batch", "--by", "version", "--variant", "reservd"], "reserved"),
        (["nowhere"], "no file or bundled scenario"),
    ],
)
def test_bad_input(dovetail, arguments, complaint):
    code, out, err = dovetail("compare", *arguments)
    assert (code, out, err.count("error:")) == (2, "", 1)
    assert complaint in err
