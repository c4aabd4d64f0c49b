"""Telling apart the clusters of a repository."""

import json
from pathlib import Path

import pytest

from tests import audited, repositories
from tests.audit.test_rendering import CHART
from tests.audited import deployment, document, node_class, pdb, pool
from tests.repositories import doubts, write

audit, renderers = audited.audit, repositories.renderers

SOUND = (deployment(), pdb(maxUnavailable=1))
BLOCKED = (deployment(), pdb(minAvailable=1))


def by_cluster(result):
    return sorted((each["property"], *each["clusters"]) for each in result.findings)


def test_folders_of_one_environment_go_together_and_share_the_rest(audit):
    write(
        {
            "pools/prod/pool.yaml": pool(),
            "pools/stg/pool.yaml": pool(types=["m5.large"]),
            "big.yaml": deployment("big", cpu=3),
        }
    )
    write({"apps/web-production.yaml": BLOCKED, "apps/web-staging.yaml": SOUND})
    result = audit(".")
    assert (by_cluster(result), doubts(result)) == ([("drift-completes", "prod"), ("pods-schedulable", "staging")], [])


def test_the_folders_above_the_input_name_no_cluster(audit, tmp_path):
    write(
        {
            f"dev/repo/{each}/{env}/a.yaml": content
            for each, content in (("pools", pool()), ("apps", SOUND))
            for env in ("dev", "prod")
        }
    )
    assert audit(tmp_path / "dev" / "repo").report["audit"]["clusters"] == ["dev", "prod"]


def test_examples_that_each_have_a_pool_are_judged_apart(audit):
    write({"spot/all.yaml": (pool(), *SOUND), "gpu/all.yaml": (pool(), *BLOCKED)})
    write({"big/all.yaml": (pool("big", types=["m5.8xlarge"]), deployment("big", cpu=20))})
    result = audit(".", "--emit", ".out")
    assert (by_cluster(result), doubts(result)) == ([("drift-completes", "gpu")], [])
    assert {each.stem for each in Path(".out").iterdir()} == {each["scenario"] for each in result.report["runs"]}


def test_a_shared_workload_that_suits_only_some_examples_is_a_doubt(audit):
    write({"a/pool.yaml": pool(), "b/pool.yaml": pool(types=["m5.large"]), "web.yaml": deployment(cpu=3)})
    result = audit(".")
    assert (result.code, result.findings) == (3, [])


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": deployment("db"), "b.yaml": deployment("db", 2)},
        {"a/db.yaml": deployment("db"), "b/db.yaml": deployment("db")},
        {"a.yaml": (deployment("db"), deployment("db", 2))},
    ],
)
def test_two_objects_of_one_name_withhold_the_verdict_and_the_rest_is_judged(audit, files):
    write(files | {"pool.yaml": pool(), "pdb.yaml": pdb("db", maxUnavailable=1)})
    result = audit(".")
    assert (result.code, "Deployment/db is also defined" in doubts(result)[0]) == (3, True)
    write({"web.yaml": BLOCKED})
    assert audit(".").only["file"] == "web.yaml"


def test_files_of_one_environment_go_together_beside_a_copy_that_names_none(audit):
    write({f"pool{each}.yaml": pool() for each in ("", "-dev", "-prod")} | {"prod-and-dev/db.yaml": deployment("db")})
    write({"web-dev.yaml": SOUND, "web-prod.yaml": BLOCKED})
    assert sorted(audit(".").report["audit"]["clusters"]) == ["dev", "pool.yaml", "prod"]


def test_a_provisioner_and_a_pool_of_one_name_are_rivals(audit):
    write({"old/pool.yaml": document("karpenter.sh/v1alpha5", "Provisioner", "default", spec={}), "new/a.yaml": pool()})
    assert audit(".").report["audit"]["clusters"] == ["new", "old"]


def test_an_object_whose_name_is_yet_to_be_filled_in_is_left_out(audit):
    write({"web.yaml": deployment("web-RUN_ID"), "pool.yaml": pool()})
    result = audit(".")
    assert (result.code, result.report["audit"]["workloads"]) == (3, [])


def test_a_broken_manifest_refuses_one_cluster_and_is_a_doubt_among_several(audit):
    write({"prod/all.yaml": (pool(), *BLOCKED), "dev/all.yaml": (pool(weight="heavy"), *SOUND)})
    assert (audit("dev").code, by_cluster(audit("."))) == (2, [("drift-completes", "prod")])


def test_a_baseline_does_not_excuse_another_cluster(audit):
    write({"prod/pool.yaml": pool(), "dev/pool.yaml": pool(), "prod/pdb.yaml": BLOCKED[1], "web.yaml": deployment()})
    Path(".old.json").write_text(json.dumps(audit(".").report))
    assert audit(".", "--baseline", ".old.json").code == 0
    Path("prod/pdb.yaml").rename("pdb.yaml")
    assert audit(".", "--baseline", ".old.json").code == 1


def test_an_accept_entry_is_used_if_one_cluster_uses_it(audit):
    write({"prod/all.yaml": (pool(), *BLOCKED), "dev/all.yaml": pool()})
    write({".dovetail.yaml": {"accept": [{"property": "drift-completes", "object": "pdb/web", "reason": "known"}]}})
    assert audit(".").only["accepted"] == "known"


@pytest.mark.usefixtures("renderers")
def test_the_settings_name_clusters_with_their_values_and_versions(audit):
    clusters = {"blue": {"paths": ["app"], "karpenter": "v1.9"}, "green": {"paths": ["app"], "values": ["tight.yaml"]}}
    write(CHART | {"tight.yaml": {"least": 3}, "examples/a.yaml": BLOCKED, ".dovetail.yaml": {"clusters": clusters}})
    result = audit(".")
    assert (by_cluster(result), result.report["audit"]["karpenter"]) == ([("drift-completes", "green")], "v1.9, v1.14")
    write({".dovetail.yaml": {"clusters": {"blue": {"paths": ["gone"]}}}})
    assert "`gone`, which does not exist" in audit(".").err


def test_flux_says_which_folders_a_cluster_has(audit):
    def deploying(*folders):
        api = "kustomize.toolkit.fluxcd.io/v1"
        return tuple(document(api, "Kustomization", each, spec={"path": f"./{each}"}) for each in folders)

    write({"pools/pool.yaml": pool(), "shop/web.yaml": BLOCKED, "blog/web.yaml": SOUND})
    write({"clusters/east/all.yaml": deploying("pools", "shop"), "clusters/west/all.yaml": deploying("pools", "blog")})
    result = audit(".")
    assert (by_cluster(result), doubts(result)) == ([("drift-completes", "east")], [])
    assert audit("clusters/west").code == 0
    write({"clusters/west/more.yaml": deploying("elsewhere")})
    assert audit("clusters/west").code == 3


@pytest.mark.usefixtures("renderers")
@pytest.mark.parametrize("helm", [{"valueFiles": ["../tight.yaml"]}, {"parameters": [{"name": "least", "value": "3"}]}])
def test_argo_cd_says_how_a_chart_is_installed(audit, helm):
    spec = {"source": {"path": "app", "helm": helm}, "destination": {"namespace": "shop"}}
    write(
        CHART
        | {"tight.yaml": {"least": 3}, "argo.yaml": document("argoproj.io/v1alpha1", "Application", "a", spec=spec)}
    )
    result = audit(".")
    assert (result.only["object"], doubts(result)) == ("PodDisruptionBudget/shop/web", [])


def test_a_node_class_beside_its_pool_is_not_missing_for_a_wrong_guess(unsearched):
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "gpu"}
    gpu, its_class = pool("gpu", node={"nodeClassRef": reference}), node_class("gpu")
    write({"common.yaml": (pool(), node_class()), "pool-a.yaml": gpu, "pool-b.yaml": gpu})
    write({"class-x.yaml": its_class, "class-y.yaml": its_class})
    result = unsearched(".")
    assert (result.code, result.findings) == (3, [])
