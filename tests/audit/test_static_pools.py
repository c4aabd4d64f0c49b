import pytest

from tests.audited import deployment, pdb, pool

GUARD = pdb(maxUnavailable=1)


def test_a_sound_static_pool_is_searched_and_has_no_findings(audit):
    result = audit(pool(replicas=2, limits={"nodes": 3}), deployment(replicas=3), GUARD)
    assert (result.code, result.findings) == (0, [])
    assert [each["scenario"] for each in result.report["runs"]] == ["scale-up-default-web", "drift-default-web"]


def test_a_limit_with_no_room_for_a_replacement(audit):
    result = audit(pool(replicas=2, limits={"nodes": 2}), deployment(replicas=3), GUARD, "--include", "expire")
    assert result.summary == [("error", "drift-completes", "NodePool/default", "spec.limits.nodes")]
    assert result.only["help"] == "raise it to 3 or more"


def test_it_launches_its_cheapest_type_whatever_the_pods_ask_for(audit):
    assert "m5.large, its cheapest type" in audit(pool(replicas=2), deployment(cpu=3)).only["message"]
    assert audit(pool(replicas=2, types=["m5.xlarge"]), deployment(cpu=3)).findings == []
    assert audit(pool(replicas=2), pool("dynamic"), deployment(cpu=3)).findings == []


def test_more_pods_than_its_nodes_hold(audit):
    web = deployment(replicas=4, cpu=1)
    finding = audit(pool(replicas=2, limits={"nodes": 3}), web, GUARD).only
    assert finding["help"].startswith("raise spec.replicas to 4 and spec.limits.nodes to 5")
    assert audit(pool(replicas=4, limits={"nodes": 5}), web, GUARD).findings == []


@pytest.mark.thorough
def test_the_race_that_deletes_a_replacement_is_a_finding_only_on_request(audit):
    # The one node needs room for a surge pod too, or the audit warns that a rollout cannot complete.
    cluster = pool(replicas=1), deployment(replicas=3, cpu="400m"), GUARD
    quiet = audit(*cluster, departures=2)
    assert (quiet.code, quiet.findings) == (0, [])
    assert "--include drift-completes shows it" in " ".join(quiet.out.split())
    asked = audit(*cluster, "--include", "drift-completes", departures=2)
    assert "takes the replacement of a drifted node for one too many" in asked.only["message"]
