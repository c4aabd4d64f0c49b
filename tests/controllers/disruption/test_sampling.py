from dovetail.controllers.objects.kinds import Setup
from tests.support import pool, scenario


def combinations(decisions, *, samples):
    setup = Setup(scenario=scenario(pool()).scenario, tracks_readiness=False, tracks_zones=False, samples=samples)
    return list(setup.enough_combinations(decisions))


def test_a_search_tries_every_combination_of_the_pools_choices():
    assert len(set(combinations(["abc"] * 4, samples=False))) == 3**4


def test_a_random_run_lists_few_and_still_varies_every_pool():
    found = combinations(["abc"] * 10, samples=True)
    assert len(found) == 3
    assert all(set(choices) == set("abc") for choices in zip(*found, strict=True))
