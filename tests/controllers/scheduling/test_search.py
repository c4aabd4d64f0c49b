"""The search gives every outcome of upstream's arbitrary choices, once each, without trying every order."""

import os
import subprocess
import sys
from collections import Counter
from itertools import permutations
from math import comb
from pathlib import Path

from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from dovetail.controllers.objects.labels import CAPACITY_TYPE, HOSTNAME, ZONE, Toleration
from dovetail.controllers.objects.workloads import HostPort, Preference
from dovetail.controllers.scheduling.node_order import NodeOrder
from dovetail.controllers.scheduling.scheduler import PodQueue, Scheduler
from dovetail.controllers.scheduling.solve import solutions, solve
from dovetail.controllers.scheduling.walk import ends
from tests.controllers.scheduling.builders import (
    DEDICATED,
    LARGE,
    SMALL,
    amounts,
    instance_type,
    pool,
    problem,
    replicas,
    spec,
    spread,
    target,
    term,
    where,
)

CONSTRAINTS = [
    {},
    {},
    {"node_selector": where(ZONE, "In", "a")},
    {"node_selector": where("team", "NotIn", "x")},
    {"node_selector": where("team", "In", "y")},
    {"required_nodes": (where(ZONE, "In", "c"), where(CAPACITY_TYPE, "Exists")), "spreads": spread()},
    {"preferred_nodes": (Preference(1, where(ZONE, "In", "b")),)},
    {"tolerations": (Toleration(),)},
    {"host_ports": (HostPort(80),)},
    {"spreads": spread()},
    {"spreads": spread(HOSTNAME, hard=False)},
    {"spreads": spread(), "anti_affinity": term(ZONE, "db")},
    {"affinity": term(ZONE)},
    {"affinity": term(HOSTNAME, "db")},
    {"anti_affinity": term(HOSTNAME)},
    {"anti_affinity": term(ZONE, weight=1)},
]


@st.composite
def problems(draw):
    specs = [
        spec(app, draw(st.sampled_from([1, 1, 2])), **draw(st.sampled_from(CONSTRAINTS)))
        for app in ("web", "db", "api")
    ]
    counts = draw(st.sampled_from([(2, 2, 0), (2, 1, 1), (1, 1, 1), (3, 1, 0), (1, 2, 1)]))
    targets = [
        target(
            f"n{number}",
            draw(st.sampled_from("aab")),
            draw(st.sampled_from([SMALL, SMALL, LARGE])),
            taints=draw(st.sampled_from([(), (), (), (DEDICATED,)])),
            pods=draw(st.sampled_from([(), (), (specs[0],), (specs[1],)])),
            initialized=draw(st.sampled_from([True, True, False])),
        )
        for number in range(draw(st.integers(0, 3)))
    ]
    return problem(
        [pod for each, count in zip(specs, counts, strict=True) for pod in replicas(each, count)],
        targets,
        pools=draw(st.sampled_from([[], [pool()], [pool(), pool("first", 1, requirements=where(ZONE, "In", "a"))]])),
        remaining=draw(st.sampled_from([{}, {"default": amounts(cpu=4), "first": amounts(cpu=2)}])),
        version=draw(st.sampled_from(["v1.8", "v1.14"])),
    )


def outcome(placed, claims, failed):
    """A solution with pods known by their workload, and claims in no order."""

    def bag(items):
        return frozenset(Counter(items).items())

    def app(name):
        return name.split("-")[0]

    return (
        bag((app(name), on) for name, on in placed),
        bag((pool_name, request, bag(map(app, names))) for pool_name, request, names in claims),
        bag((app(name), reason) for name, reason in failed),
    )


def outcomes(whole, rename=lambda name: name):
    return [
        outcome(
            [(name, rename(on)) for name, on in each.placed.items()],
            [(claim.pool.name, claim.request, claim.pods) for claim in each.claims],
            each.failed.items(),
        )
        for each in solve(whole)
    ]


def by_brute_force(whole):
    """Run upstream's loop for every order of pods and of nodes. Only the placing of one pod is the scheduler's."""
    scheduler = Scheduler(whole)
    # Give each pod a rank of its own, so that nothing relies on pods of one shape being alike.
    ranked = [
        (name, shape)
        for shape, sets in zip(scheduler.shapes, scheduler.replicas, strict=True)
        for names in sets
        for name in names
    ]
    names, scheduler.shapes = zip(*ranked, strict=True)
    scheduler._worth_retrying = [True] * len(names)
    nodes = range(len(whole.targets))
    found = set()

    def run(state, queue, last_length):
        if not queue or last_length.get(queue[0]) == len(queue):
            placed = [(names[rank], each.name) for each in state.nodes for rank in each.load]
            claims = [(c.template.pool.name, c.request(), [names[rank] for rank in c.load]) for c in state.claims]
            found.add(outcome(placed, claims, [(names[rank], scheduler.why_unplaced(state, rank)) for rank in queue]))
            return
        head, *rest = queue
        for after in set(scheduler.step(evolve(state, queue=PodQueue((), (head,))))):
            failed = bool(after.queue.requeued)
            after = evolve(after, order=state.order)
            if failed:
                run(after, [*rest, head], {**last_length, head: len(queue)})
            else:
                run(after, rest, last_length)

    queues = {
        tuple(sorted(order, key=lambda rank: scheduler.shapes[rank].size, reverse=True))
        for order in permutations(range(len(names)))
    }
    line_ups = {tuple(sorted(order, key=lambda n: not whole.targets[n].initialized)) for order in permutations(nodes)}
    for start in scheduler.starts():
        for line_up in line_ups:
            order = NodeOrder(tuple(sum(1 << each for each in line_up[: line_up.index(n)]) for n in nodes))
            for queue in queues:
                run(evolve(start, order=order), list(queue), {})
    return found


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(problems())
def test_the_search_finds_what_trying_every_order_finds_and_repeats_nothing(whole):
    assert Counter(outcomes(whole)) == Counter(by_brute_force(whole))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(problems(), st.data())
def test_solutions_do_not_depend_on_names_or_on_the_order_of_the_input(whole, data):
    old = [each.name for each in whole.targets]
    new = dict(zip(old, data.draw(st.permutations(old)), strict=True))
    numbers = data.draw(st.permutations(range(len(whole.pods))))
    pods = [evolve(pod, name=f"{pod.name.split('-')[0]}-{n}") for pod, n in zip(whole.pods, numbers, strict=True)]
    renamed = evolve(
        whole,
        pods=tuple(data.draw(st.permutations(pods))),
        targets=tuple(data.draw(st.permutations([evolve(each, name=new[each.name]) for each in whole.targets]))),
        pools=whole.pools[::-1],
        bound=tuple((pod, evolve(on, name=new[on.name])) for pod, on in reversed(whole.bound)),
        repelling=tuple((pod, evolve(on, name=new[on.name])) for pod, on in reversed(whole.repelling)),
    )
    assert Counter(outcomes(renamed)) == Counter(outcomes(whole, new.get))


def test_the_output_does_not_depend_on_the_hash_seed():
    script = """
from tests.controllers.scheduling.builders import *
from dovetail.controllers.scheduling.solve import solve
pods = replicas(spec(spreads=spread()), 3) + replicas(spec("db", affinity=term(ZONE, "db")), 2) + replicas(spec("api"))
print(solve(problem(pods, [target("n0", kind=SMALL), target("n1", "b", SMALL)], zones=("a", "b", "c"))))
"""
    root = Path(__file__).parents[3]
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], cwd=root, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


def steps_to_solve(whole):
    scheduler, steps = Scheduler(whole), []

    def step(state):
        steps.append(state)
        return scheduler.step(state)

    list(ends(scheduler.starts(), step, lambda state: state.queue.is_spent))
    return len(steps)


def test_identical_pods_fill_identical_nodes_in_one_step_each():
    whole = problem(replicas(spec(cpu=3), 30), [target(f"n{n}", initialized=False) for n in range(30)])
    assert len(solve(whole)) == 1
    assert steps_to_solve(whole) == 30


def test_any_of_the_identical_nodes_can_be_the_ones_that_get_pods():
    found = solve(problem(replicas(spec(cpu=3), 3), [target(f"n{n}") for n in range(8)]))
    assert len({frozenset(each.placed.values()) for each in found}) == len(found) == comb(8, 3)


def test_nodes_that_differ_cost_their_subsets_and_not_their_orders():
    targets = [target(f"n{n}", kind=instance_type(f"t{n}", 4 + n)) for n in range(7)]
    whole = problem(replicas(spec(anti_affinity=term(HOSTNAME)), 7), targets)
    assert len(solve(whole)) == 1
    assert steps_to_solve(whole) == 2**7 - 1


def test_one_order_of_nodes_holds_for_the_whole_pass():
    found = solve(problem(replicas(spec(), 3), [target("n0"), target("n1", kind=instance_type("huge", 8))]))
    assert sorted(sorted(each.placed.values()) for each in found) == [["n0"] * 3, ["n1"] * 3]


def test_workloads_that_ask_for_the_same_are_searched_as_one():
    whole = problem([pod for n in range(20) for pod in replicas(spec(f"app{n}", cpu=0.1))])
    assert len(solve(whole)) == 1
    assert steps_to_solve(whole) == 20


def test_workloads_that_each_need_a_claim_have_one_solution():
    (solution,) = solve(problem([pod for n in range(40) for pod in replicas(spec(f"app{n}", cpu=3))]))
    assert len(solution.claims) == 40


def test_two_workloads_of_one_size_can_share_claims_in_any_mix():
    found = solve(problem(replicas(spec("web", 2), 5) + replicas(spec("db", 2), 5)))
    mixed = [sum(len({name[0] for name in claim.pods}) == 2 for claim in each.claims) for each in found]
    assert sorted(mixed) == [1, 3, 5]


def test_the_first_solution_of_a_large_problem_comes_without_the_others():
    pods = [pod for n in range(10) for pod in replicas(spec(f"app{n}", 0.5, spreads=spread(app=f"app{n}")), 100)]
    first = next(solutions(problem(pods, [target(f"n{n}", "ab"[n % 2]) for n in range(100)])))
    assert len(first.placed) == 800
    assert sum(len(claim.pods) for claim in first.claims) == 200
