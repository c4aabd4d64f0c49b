"""Only names that can really be swapped are taken for twins."""

from random import Random

from dovetail.explorer.runtime.names import generated
from dovetail.explorer.runtime.tables import Tables
from dovetail.explorer.runtime.twins import Swaps
from dovetail.explorer.runtime.values import Bag

NAMES = [generated("box", index) for index in range(3)]


def random_value(random, depth=2):
    if not depth or random.random() < 0.3:
        return random.choice([*NAMES, "x"])
    return random.choice([tuple, frozenset, Bag])(random_value(random, depth - 1) for _ in range(random.randrange(4)))


def is_harmless(table, index):
    return Swaps("box").by_table[table] >> index & 1


def test_a_swap_that_is_called_harmless_leaves_the_table_as_it_is():
    found = 0
    for seed in range(2000):
        random, tables = Random(seed), Tables(intern=True)
        table = tables.of((key, random_value(random)) for key in random.sample([*NAMES, "a"], random.randrange(1, 3)))
        for index in (1, 2):
            if is_harmless(table, index):
                assert tables.symmetric[table, NAMES[index - 1], NAMES[index]], seed
                found += NAMES[index] in table.names
    assert found > 20


def test_names_in_one_set_are_twins_and_those_in_a_list_are_not():
    tables = Tables(intern=True)
    assert is_harmless(tables.of([("task", ("create", Bag((name, "new") for name in NAMES)))]), 1)
    assert not is_harmless(tables.of([("line", tuple(NAMES))]), 1)
